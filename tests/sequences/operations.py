"""What people do to an archive. Each is done to the model too, and returns False where it does not apply now."""

import io
import json
import shutil
import zipfile
from functools import partial
from pathlib import Path

from gumleaf.access.exports.folder import manifest_in
from gumleaf.base.problems import ContentError, GumleafError
from gumleaf.metadata import eark
from gumleaf.model import ids
from gumleaf.web.exports import at_the_desk
from tests.archivematica.stand_in import KEY, USER, storage_service
from tests.deletion.traces import as_
from tests.sequences.expected import File, Request
from tests.sequences.world import AIP_ID
from tests.support import packages
from tests.support.inbox import sweep
from tests.support.nesting import zipped

NAMES = ("page.txt", "letter.txt", "box/note.txt", "box/list.txt")
COLLECTION = "holdings"
_DONE = ("stored", "migrated", "metadata_updated", "duplicate")


def _clear_reviews(site):
    """A SIP that was not stored is the depositor's, and no deletion touches it."""
    if len(site.held()) < len([*site.home.glob("held/[!.]*"), *site.home.glob("claimed/[!.]*")]):
        sweep(site)  # A worker takes up an acceptance that was interrupted.
    for held in site.held():
        site.reject(held.ingest_id)
    for folder in (site.home / "quarantine").iterdir():
        shutil.rmtree(folder)


def _load(world, asset, send):
    """An archivist accepts whatever is held. Returns the result if the change was made."""

    def sent_and_accepted():
        result = send()
        return world.site.accept(result.ingest_id) if result.outcome == "held" else result

    is_blocked, is_repeated = bool(world.is_one_away or asset.open_requests), bool(world.interruption)
    is_blocked |= world.is_any_away and asset.is_in_doubt  # The late location may have what is lost.
    result = world.run(sent_and_accepted)
    _clear_reviews(world.site)
    world.note(f"    {result.outcome}, version {result.version}")
    if is_blocked:
        assert result.outcome not in _DONE, "It was stored while a location was away or a deletion was asked for"
    else:
        assert result.outcome in _DONE[: 3 + is_repeated], (result.outcome, result.problems)
    return result if result.outcome in _DONE else None


def _more_files(world, asset):
    """New files, twins of those that it has, and files under the name or with the bytes of deleted ones."""
    chance, files = world.chance, {}
    texts = [(path, file) for path, file in asset.deleted if path in NAMES]
    twins = [file for path, file in asset.files.items() if path.endswith(".txt")]
    if chance.random() < 0.4:  # Its name is to be found, withheld and erased as its bytes are.
        file = world.new_file()
        files[f"box/{file.word}.txt"] = file
    if twins and chance.random() < 0.25:
        files[chance.choice(NAMES)] = chance.choice(twins)
    if texts and chance.random() < 0.7:
        path, file = chance.choice(texts)
        files[path] = file if chance.random() < 0.3 else world.new_file()
    return files | {chance.choice([name for name in NAMES if name not in files]): world.new_file()}


def _picture(world):
    """Its pixels spell its word, and are not compressed."""
    from PIL import Image

    word = world.new_word()
    grey = Image.frombytes("L", (len(word), 1), word.encode())
    grey.save(output := io.BytesIO(), "BMP")
    return File(output.getvalue(), word)


def _bundle(world):
    """Its word is the name and the text of its member, and an address."""
    word = world.new_word()
    return File(zipped({f"{word}.txt": _member(word)}, zipfile.ZIP_STORED), word)


def _member(word):
    return f"Write to {word}@example.org".encode()


def _sent(world, asset, members):
    return _load(world, asset, lambda: world.site.send(members, "sip.tar"))


def _imported(world, asset, members):
    """The first download finds it on tape. Once it has arrived, another import leaves it alone."""
    with storage_service() as service:
        service.faults[service.add(asset.id, world.site.package(members, "aip.tar").read_bytes())] = ["tape"]
        world.site.configure(archivematica__key=KEY, archivematica__retry_seconds=0.01)
        if result := _load(world, asset, lambda: world.site.import_archivematica(service.url, USER)[0]):
            service.downloads.clear()
            if not (world.storage_is_behind or asset.maybe_lost):
                again = world.site.import_archivematica(service.url, USER)[0]
                assert (again.outcome, service.downloads) == ("duplicate", []), again.problems
    return result


def import_aip(world, asset):
    """What was deleted as a whole is not imported again."""
    if asset.id != AIP_ID or not asset.files or any(one.words is None for one in asset.requests):
        return False
    world.note("by an import:")
    return send(world, asset, _imported)


def send(world, asset, way=_sent):
    files = {path: file for path, file in asset.files.items() if world.chance.random() < 0.8 and ".tif" not in path}
    files |= _more_files(world, asset) | ({} if asset.files else {"cover.txt": world.new_file()})
    if "picture.bmp" not in files and world.chance.random() < 0.3:
        files["picture.bmp"] = _picture(world)
    if "bundle.zip" not in files and world.chance.random() < 0.5:
        files["bundle.zip"] = _bundle(world)
    title = world.new_word()
    world.note(f"send {asset.id}: { {path: file.word for path, file in files.items()} }")
    members = packages.native({path: file.data for path, file in files.items()}, asset.id, title)
    named = (path for path, file in files.items() if file.word in path)  # These links must share their fate.
    links = (
        {"role": "link", "path": f"link-{n}", "mtime_ns": 0, "target": f"/home/{to}"} for n, to in enumerate(named)
    )
    members["special-files.jsonl"] = "\n".join(map(json.dumps, links)).encode()
    if result := way(world, asset, members):
        asset.add_version(result.version, files)
        asset.title, asset.described = title, set()
        world.changed(asset)


def _can_be_changed(asset):
    return bool(asset.files) and not asset.is_in_doubt


def add_files(world, asset):
    if not _can_be_changed(asset):
        return False
    files = _more_files(world, asset)
    world.note(f"add to {asset.id}: { {path: file.word for path, file in files.items()} }")
    folder = world.site.package({path: file.data for path, file in files.items()}, "added")
    if result := _load(world, asset, lambda: world.site.edit(asset.id, add={path: folder / path for path in files})):
        asset.add_version(result.version, asset.files | files)
        world.changed(asset)


def remove_file(world, asset):
    texts = sorted(path for path in asset.files if path.endswith(".txt"))
    if not _can_be_changed(asset) or len(texts) < 2 or world.interruption:
        return False
    path = world.chance.choice(texts)
    world.note(f"remove {path} from {asset.id}")
    if result := _load(world, asset, lambda: world.site.edit(asset.id, remove=path)):
        asset.add_version(result.version, {name: file for name, file in asset.files.items() if name != path})
        world.changed(asset)


def move_file(world, asset):
    texts = sorted(path for path in asset.files if path.endswith(".txt"))
    if not (_can_be_changed(asset) and texts) or world.interruption:
        return False
    moves = {(old := world.chance.choice(texts)): (new := f"moved/{asset.latest}.txt")}
    world.note(f"move {old} to {new} in {asset.id}")
    if result := _load(world, asset, lambda: world.site.edit(asset.id, move=moves)):
        asset.add_version(result.version, {moves.get(path, path): file for path, file in asset.files.items()})
        asset.moves[result.version], asset.described = moves, {moves.get(path, path) for path in asset.described}
        world.changed(asset)


def describe_file(world, asset):
    """One that is never replaced, so that its description has the word of its bytes."""
    free = sorted(path for path in asset.files.keys() - asset.described if path.startswith(("box/zq", "moved/")))
    if not (_can_be_changed(asset) and free) or asset.may_be_restricted:
        return False
    title = asset.files[path := world.chance.choice(free)].title
    world.note(f"describe {path} in {asset.id}")
    if _load(world, asset, lambda: world.site.edit(asset.id, path=path, fields={"title": title})):
        asset.described.add(path)
        world.changed(asset)


def retitle(world, asset):
    if not _can_be_changed(asset):
        return False
    title = world.new_word()
    world.note(f"retitle {asset.id}")
    if _load(world, asset, lambda: world.site.edit(asset.id, fields={"title": title})):
        asset.title = title
        world.changed(asset)


def convert(world, asset):
    original, copy = asset.files.get("picture.bmp"), "picture.bmp.tif"
    is_free = _can_be_changed(asset) and not (asset.open_requests or world.is_one_away or world.catalogue_is_behind)
    if not (original and is_free) or copy in asset.files or world.interruption:
        return False
    world.note(f"convert {asset.id}")
    result = _load(world, asset, lambda: world.site.convert(asset.id, format="image/bmp", to="tiff")[0])
    data = world.site.retrieve(asset.id, file=copy, override="The model").path.read_bytes()
    asset.add_version(result.version, asset.files | {copy: File(data, original.word)})
    world.changed(asset)


def _curate(world, asset, what, operation):
    if not _can_be_changed(asset) or asset.open_requests or world.is_one_away:
        return False
    world.note(f"{what} {asset.id}")
    is_repeated = bool(world.interruption)
    if world.run(operation).outcome != "unchanged" or is_repeated:
        world.changed(asset)
    return True


def restrict(world, asset):
    if asset.is_restricted or not _curate(world, asset, "restrict", lambda: world.site.restrict(asset.id, "Embargo")):
        return False
    asset.is_restricted = asset.is_restricted_since_the_grant = True


def lift(world, asset):
    lifting = partial(world.site.restrict, asset.id, lift=True, all=bool(asset.hidden_words))
    if asset.may_be_restricted or not (asset.is_restricted or asset.hidden_words):
        return False
    if not _curate(world, asset, "lift", lifting):
        return False
    asset.is_restricted, asset.hidden_words = False, set()
    asset.is_restricted_since_the_grant = False


def hide_file(world, asset):
    path = world.chance.choice(sorted(name for name in asset.files if ".tif" not in name) or [None])
    if not _curate(
        world, asset, f"hide {path} in", partial(world.site.restrict, asset.id, "Names", path=path, hide=True)
    ):
        return False
    asset.hidden_words.add(asset.files[path].word)


def set_audience(world, asset):
    is_open = asset.audience in ("readers", "public")
    audience = world.chance.choice(["staff", "inherit"]) if is_open else ("readers", "public")[asset.latest % 2]
    if not _curate(world, asset, f"for {audience}:", partial(world.site.set_audience, asset.id, audience)):
        return False
    asset.audience = audience


def move(world, asset):
    """The collection is restricted."""
    to = None if asset.collection else COLLECTION
    if asset.may_be_restricted or not _curate(world, asset, f"move to {to}", lambda: world.site.move(asset.id, to)):
        return False
    asset.collection = to


def grant_or_revoke(world, asset):
    if not _can_be_changed(asset) or world.is_one_away or world.interruption:
        return False
    if asset.grant:
        world.note(f"revoke the grant on {asset.id}")
        asset.grant = world.site.revoke_grant(asset.grant.grant_id).outcome != "revoked" or None
    else:
        world.note(f"grant on {asset.id}, {'a pass' if (is_a_pass := world.chance.random() < 0.7) else 'plain'}")
        asset.grant = world.site.add_grant(
            "res", asset.id, "reader", until="2999-01-01", restricted=is_a_pass, reason="Thesis"
        )
        asset.is_restricted_since_the_grant, asset.collection_at_the_grant = False, asset.collection


def hold_or_release(world, asset):
    if not _can_be_changed(asset) or world.is_one_away or asset.may_be_restricted:
        return False
    world.note(f"{'end the' if asset.is_held else 'set a'} legal hold on {asset.id}")
    with as_(world.site, "judge" if asset.is_held else "counsel"):
        world.run(lambda: world.site.legal_hold(asset.id, "A lawsuit", lift=bool(asset.is_held)))
    asset.is_held = not asset.is_held
    world.changed(asset)


def _is_refused_for_its_hold(world, what, operation):
    world.note(f"{what}, under a legal hold")
    result = world.run(operation)
    assert result.outcome == "refused" and "legal hold" in result.problems[0].message, result


def request_deletion(world, asset):
    is_whole = world.chance.random() < 0.2 or asset.is_in_doubt
    if not asset.files or asset.open_requests or world.is_out_of_reach(asset) or asset.may_have_another_hold:
        return False
    if asset.is_held:
        asking = partial(world.site.request_deletion, asset.id, "A court order")
        return not world.interruption and _is_refused_for_its_hold(world, f"request the deletion of {asset.id}", asking)
    path = None if is_whole else world.chance.choice(sorted(name for name in asset.files if ".tif" not in name))
    words = None if is_whole else asset.words_that_last_lay_at(path)
    if words and (all(file.word in words for file in asset.files.values()) or _is_unclear(asset, path)):
        return False
    world.note(f"request the deletion of {path or 'all'} in {asset.id}")
    with as_(world.site, "requester"):
        result = world.run(lambda: world.site.request_deletion(asset.id, "A court order", file=path))
    known = {request.id for request in asset.requests}
    [new] = [one for one in world.site.deletions() if one.external_id == asset.id and one.request_id not in known] or [
        result
    ]
    assert new.outcome == "requested", result.problems
    asset.requests.append(Request(new.request_id, words))


def _is_unclear(asset, path):
    """Nobody knows any more what a lost version had under this name."""
    here = {file.word for n, files in asset.versions.items() if n not in asset.maybe_lost and (file := files.get(path))}
    is_lost = any(path in files and files[path].word not in here for files in asset.versions.values())
    return is_lost or bool(asset.moves and asset.maybe_lost)


def _decided(world, asset, decision, outcomes):
    [request] = asset.open_requests
    world.note(f"{decision} in {asset.id}")
    operation = getattr(world.site, f"{decision}_deletion")
    is_repeated, result = bool(world.interruption), world.run(lambda: operation(request.id))
    world.note(f"    {result.outcome}")
    assert result.outcome in outcomes or is_repeated, (result.outcome, result.problems, result.pending)
    return request


def approve(world, asset):
    if not asset.open_requests or world.is_out_of_reach(asset) or asset.may_have_another_hold:
        return False
    if asset.is_held:
        approving = partial(world.site.approve_deletion, asset.open_requests[0].id)
        is_due = not world.interruption and world.chance.random() < 0.2
        return is_due and _is_refused_for_its_hold(world, f"approve in {asset.id}", approving)
    if asset.is_in_doubt and asset.open_requests[0].words is not None:  # It is refused, and stays open.
        return False
    has_cold = bool(world.places[-1].tape and world.storage_is_behind)
    request = _decided(
        world, asset, "approve", ["pending"] if world.is_any_away else ["deleted", *["pending"] * has_cold]
    )
    world.after_the_wait()
    request.state = "approved"
    asset.erase(request)


def cancel(world, asset):
    if not asset.open_requests or world.chance.random() < 0.5:
        return False
    _decided(world, asset, "cancel", ["cancelled"]).state = "cancelled"


def examine(world, asset):
    if not _can_be_changed(asset) or world.catalogue_is_behind or world.is_one_away:
        return False
    world.note(f"examine {asset.id}")
    [result] = world.run(lambda: world.site.examine(asset.id))
    assert result.outcome in ("changed", "unchanged"), result.problems
    if not (asset.may_be_restricted or asset.open_requests):
        word = next((file.word for path, file in asset.files.items() if path.endswith(".txt")), None)
        assert not word or world.site.search(f"text:{word}"), f"Search does not find {word}"
        if bundle := asset.files.get("bundle.zip"):
            member = f"{bundle.word}.txt"
            assert [one.member for one in world.site.search_files(bundle.word)] == [member]
            assert member in [one.member for one in world.site.personal_data(asset.id)]
            if not (asset.is_restricted or asset.collection or asset.hidden_words or asset.may_be_closed):
                assert b"".join(world.site.open_file(asset.id, "bundle.zip", member=member).chunks()) == _member(
                    bundle.word
                )


def _export(world, id):
    """Into the same folder each time, or at the desk, where a deletion must reach it."""
    override, site = world.chance.choice([None, "The model", "The model"]), world.site
    is_at_the_desk = world.chance.random() < 0.5
    to = Path(at_the_desk(site, id).to if is_at_the_desk else site.folder / f"export-{id or 'all'}")
    world.note(f"export {id or 'all'}{' at the desk' * is_at_the_desk}, with the override {override}")
    results = world.run(lambda: site.export(id, to, override=override))
    if waiting := [one for one in results if one.outcome == "waiting"]:
        world.after_the_wait()
        results = site.job_result(waiting[0].job_id)[1]
    world.note(f"    {', '.join(one.outcome for one in results)}")
    return [one for one in results if one.outcome != "left_over"], to, override


def _is_known_for_certain(world, asset):
    return asset.latest and not (world.is_out_of_reach(asset) or asset.is_in_doubt)


def export(world, asset):
    if world.catalogue_is_behind or not _is_known_for_certain(world, asset):
        return False
    try:
        [result], to, override = _export(world, asset.id)
    except ContentError:
        assert not asset.files or asset.open_requests, "Only what is deleted or withdrawn is unknown"
    else:
        _compare_export(asset, result, to, override)


def export_all(world, _=None):
    """It leaves nothing out in silence, even if the catalogue is behind."""
    results, to, override = _export(world, None)
    by_id = {one.asset_id: one for one in results}
    assert len(by_id) == len(results) and by_id.keys() <= set(map(ids.asset_id, (*world.assets, COLLECTION))), results
    assert ids.asset_id(COLLECTION) in by_id or world.storage_is_behind, results
    assert [one.folder for one in manifest_in(to).packages] == [one.package for one in results if one.package]
    for asset in (one for one in world.assets.values() if _is_known_for_certain(world, one)):
        result = by_id.get(ids.asset_id(asset.id))
        if result and not (result.outcome == "error" and world.catalogue_is_behind and world.is_any_away):
            _compare_export(asset, result, to, override)
        assert result or not asset.files, f"{asset.id} is left out"


def _compare_export(asset, result, to, override):
    if not asset.files or asset.open_requests or (not override and (asset.is_restricted or asset.collection)):
        assert result.outcome in ("deleted", "withdrawn", "restricted") and not result.package, result
    elif result.package:
        assert override or not asset.hidden_words & {file.word for file in asset.files.values()}
        found = {path: path.read_bytes() for path in (to / result.package).rglob("*") if path.is_file()}
        content = to / result.package / eark.DATA / "content"
        given = {str(path.relative_to(content)): data for path, data in found.items() if content in path.parents}
        assert given == {path: file.data for path, file in asset.files.items()}
        gone = () if asset.maybe_lost else asset.words_that_are_gone
        assert not [(path, word) for path, data in found.items() for word in gone if word.encode() in data]
    else:
        is_closed = result.outcome == "restricted" and not override and asset.may_be_closed
        assert is_closed or asset.may_be_restricted, result


def replicate(world, _=None):
    if not world.places[-1].is_late or world.catalogue_is_behind:
        return False
    world.note("replicate")
    results, late = world.run(world.site.replicate), world.places[-1]
    is_sound = not (world.storage_is_behind or world.rotten or any(one.is_in_doubt for one in world.assets.values()))
    assert late.hidden_markers is None or "error" in [one.outcome for one in results], "It was away"
    if is_sound:
        assert not [one for one in results if one.problems] and not world.site.status().safety.lagging, results
        late.holds = dict(world.places[0].holds)


def audit(world, _=None):
    if world.is_any_away:
        return False
    world.note("audit all")
    results = world.run(lambda: world.site.audit(all=True))
    if any(one.outcome == "waiting" for one in results):
        world.after_the_wait()
        results = world.site.audit(all=True)
    for result in results:
        asset = world.assets.get(result.external_id)
        is_excused = result.outcome == "damaged" and asset and asset.is_in_doubt
        assert result.outcome in ("good", "repaired", *["cold"] * bool(world.places[-1].tape)) or is_excused, result
    for asset in world.assets.values():
        best = max(place.holds.get(asset.id, 0) for place in world.places)
        for place in world.places if not asset.is_in_doubt else ():
            place.holds[asset.id] = best
    world.storage_is_behind, world.rotten = False, set()


def rebuild(world, _=None):
    if world.is_any_away:
        return False
    world.note("rebuild")
    try:
        problems = world.run(world.site.rebuild).problems
    except GumleafError as error:
        problems = error.problems
    assert not problems or world.storage_is_behind or any(one.is_in_doubt for one in world.assets.values()), problems
    world.catalogue_is_behind = False


WEIGHTS = {
    send: 4,
    import_aip: 1,
    add_files: 4,
    remove_file: 1,
    move_file: 2.5,
    describe_file: 3,
    retitle: 1,
    convert: 4,
    restrict: 1,
    lift: 2,
    move: 1,
    hide_file: 1.5,
    set_audience: 1.5,
    grant_or_revoke: 2,
    hold_or_release: 1.5,
    request_deletion: 6,
    approve: 20,
    cancel: 8,
    examine: 2.5,
    export: 2,
    export_all: 1.5,
    replicate: 8,
    audit: 3,
    rebuild: 1,
}
