"""Compares the archive with its model."""

import shutil
from contextlib import suppress
from unittest import mock

from gumleaf.access import links
from gumleaf.access.room import ReadingRoom
from gumleaf.auditlog import log
from gumleaf.base.problems import ContentError
from gumleaf.catalogue import publishing
from gumleaf.catalogue.publishing import Selection
from gumleaf.model import ids
from gumleaf.policy import Principal
from tests.support import packages
from tests.support.judges import assert_valid_ocfl


def _retrieved(world, id, asker=None, **options):
    """The outcome, and what was handed out."""
    with mock.patch.object(log, "write_after_run"):  # Its entry waits for the next step, which saves half the time.
        result = (asker or world.site).retrieve(id, format="tar", to=(folder := world.site.folder / "out"), **options)
        if result.outcome == "waiting":
            assert world.storage_is_behind or world.rotten or world.assets[id].maybe_lost, "A warm copy has it"
            world.after_the_wait()
            _, result = (asker or world.site).job_result(result.job_id)
    try:
        if result.path is None:
            return result, None
        return result, result.path.read_bytes() if options.get("file") else packages.content(result.path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def compare_version(world, asset, number):
    files = asset.versions.get(number, {})
    result, found = _retrieved(world, asset.id, version=number, override="The model")
    said = f"Version {number} of {asset.id} is {result.outcome}: {[str(one) for one in result.problems]}"
    is_shaky = number in asset.maybe_lost or world.is_out_of_reach(asset)
    if not files or any(map(asset.is_withdrawn, files.values())):
        assert found is None, f"{said}, though it is deleted or withdrawn"
        assert result.outcome in ("deleted", "withdrawn") or is_shaky or asset.is_in_doubt or asset.may_be_closed, said
    elif result.outcome == "delivered" or not is_shaky:
        assert found == {path: file.data for path, file in files.items()}, f"{said}; it has {sorted(found or ())}"
    if found is None and (free := sorted(path for path, file in files.items() if not asset.is_withdrawn(file))):
        path = world.chance.choice(free)
        result, data = _retrieved(world, asset.id, version=number, file=path, override="The model")
        assert data == files[path].data or (is_shaky and data is None), f"{path} of version {number}: {result}"


def compare_latest(world, asset):
    """As someone who overrides nothing. What is left after a loss never passes for the latest."""
    result, found = _retrieved(world, asset.id)
    said = f"The latest of {asset.id} is {result.outcome}: {[str(one) for one in result.problems]}"
    is_closed = asset.is_restricted or asset.collection or any(map(asset.is_withdrawn, asset.files.values()))
    if not asset.files:
        assert result.outcome == ("deleted" if asset.latest else "not_found") or world.is_out_of_reach(asset), said
    elif is_closed:
        assert found is None, f"{said}, though it is restricted or withdrawn"
    elif found is not None or not (asset.may_be_closed or world.is_out_of_reach(asset)):
        assert found == {path: file.data for path, file in asset.files.items()}, said


def compare_catalogue(world, asset):
    site = world.site
    listed = {one.request_id: one.outcome for one in site.deletions()}
    for request in asset.requests:
        finished = ["deleted", "pending"] if world.storage_is_behind else ["deleted"]
        allowed = finished if request.state == "approved" else [request.state]
        assert listed.get(request.id) in allowed, f"A request that is {request.state} shows as {listed.get(request.id)}"
    hidden = asset.words_that_are_gone | {file.word for file in asset.files.values() if asset.is_withdrawn(file)}
    assert not hidden or not site.search(" OR ".join(sorted(hidden))), f"Search finds one of {hidden}"
    assert not [one for one in site.personal_data() if (one.member or "").removesuffix(".txt") in hidden]
    is_listed = asset.files and not any(request.words is None for request in asset.open_requests)
    if not asset.is_in_doubt:
        shown = [(one.version, one.title) for one in site.list() if one.external_id == asset.id]
        assert shown == [(asset.latest, asset.title)] * bool(is_listed), f"{asset.id} is listed as {shown}"
    for path in asset.described & asset.files.keys() if is_listed and not asset.may_be_restricted else ():
        assert site.description(asset.id, path).fields == {"title": [asset.files[path].title]}, path


def compare_as_a_reader(world, asset):
    """They get no word but those of the current files that are open to them, and they do get those."""
    is_shown = asset.is_for_readers and not any(request.words is None for request in asset.open_requests)
    current = {path: one for path, one in asset.files.items() if is_shown and not asset.is_withdrawn(one)}
    named = {path: one for path, one in current.items() if one.word not in asset.hidden_words}
    given = {} if asset.is_restricted or asset.collection else {path: one.data for path, one in named.items()}
    is_certain = not (asset.may_be_closed or world.is_out_of_reach(asset))
    result, found = _retrieved(world, asset.id, world.reader)
    said = f"A reader's {asset.id} is {result.outcome}, with {sorted(found or ())}: {list(map(str, result.problems))}"
    assert (found or {}).items() <= given.items() and (not is_certain or (found or {}) == given), said
    if world.catalogue_is_behind or asset.is_in_doubt:
        return
    listed = {one.path for one in world.reader.files() if one.external_id == asset.id}
    assert listed <= named.keys() and (not is_certain or listed == named.keys()), f"A reader's list has {listed}"
    words = {one.word for files in asset.versions.values() for one in files.values()}
    closed = words - {one.word for one in named.values()} | (set() if is_shown else {asset.title})
    closed |= {f"{word}title" for word in closed if asset.described}
    query = " OR ".join(sorted(closed))
    assert not closed or not world.reader.search(query, all_versions=True), f"A reader finds one of {closed}"
    with suppress(ContentError):
        assert not world.reader.members(asset.id, "bundle.zip") or "bundle.zip" in given, "A reader looks inside"


def compare_as_the_public(world, asset):
    """They are told the names of its open files if it is public, and harvesters learn when it no longer is."""
    if world.catalogue_is_behind or asset.is_in_doubt:
        return
    is_shown = asset.audience == "public" and not any(request.words is None for request in asset.open_requests)
    files = ((path, one) for path, one in asset.files.items() if is_shown and not asset.is_withdrawn(one))
    named = {path for path, one in files if one.word not in asset.hidden_words}
    room, listed = ReadingRoom(repository := world.site.repository, Principal()), set()
    asset_id = ids.asset_id(asset.id)
    with suppress(ContentError):
        listed = {one.path for one in room.files(asset_id, 1000, 0)[0]}
    is_certain = not (asset.may_be_closed or world.is_out_of_reach(asset))
    assert listed <= named and (not is_certain or listed == named), f"The public's list has {listed}"
    publishing.note_what_has_changed(repository.catalogue, links.PUBLIC, [asset_id])
    with repository.catalogue.reading() as connection:
        is_harvested = any(one.is_public for one in publishing.told(connection, Selection(asset_id=asset_id), 1))
    assert bool(listed) <= is_harvested <= is_shown, f"Harvesters have it: {is_harvested}"


def compare_by_grants(world, asset):
    """The researcher has what their grant opens, and the collection's archivist knows just what lies in that."""
    is_withdrawn = any(request.words is None for request in asset.open_requests)
    is_certain = not (asset.may_be_closed or world.is_out_of_reach(asset))
    is_opened = asset.grant and asset.grant.restricted and not asset.is_restricted_since_the_grant
    is_opened = is_opened and asset.collection in (None, asset.collection_at_the_grant)
    is_known = asset.grant or asset.audience == "public"
    is_open = is_known and not is_withdrawn and (is_opened or not (asset.is_restricted or asset.collection))
    free = ((path, one) for path, one in asset.files.items() if is_open and not asset.is_withdrawn(one))
    given = {path: one.data for path, one in free if one.word not in asset.hidden_words}
    result, found = _retrieved(world, asset.id, world.researcher)
    said = f"A guest's {asset.id} is {result.outcome}, with {sorted(found or ())}: {list(map(str, result.problems))}"
    assert (found or {}).items() <= given.items() and (not is_certain or (found or {}) == given), said
    if not (world.catalogue_is_behind or asset.may_be_restricted):
        is_listed = asset.id in [one.external_id for one in world.keeper.list()]
        is_theirs = asset.collection or asset.audience == "public"
        assert is_listed == bool(is_theirs and asset.files and not is_withdrawn), f"The keeper's list: {is_listed}"


def compare(world, asset, *, every_version=False):
    numbers = range(1, asset.latest + 1)
    compare_latest(world, asset)
    compare_as_a_reader(world, asset)
    compare_as_the_public(world, asset)
    if asset.grant or world.chance.random() < 0.3:
        compare_by_grants(world, asset)
    for number in numbers if every_version else sorted({*numbers[-1:], *world.chance.sample(numbers, bool(numbers))}):
        compare_version(world, asset, number)
    if not world.catalogue_is_behind:
        compare_catalogue(world, asset)


def require_no_traces(world):
    """Once every location has been looked after, what is gone is in no file at all."""
    gone = [word.encode() for asset in world.assets.values() for word in asset.words_that_are_gone]
    if not gone or world.storage_is_behind or world.catalogue_is_behind:
        return
    # The manual lists receipts, such as that of an import, among what a deletion does not erase.
    in_the_home = (path for path in world.site.home.rglob("*") if path.is_file() and path.name != "receipt.html")
    files = {path: path.read_bytes() for path in in_the_home}
    for place in (place for place in world.places if "://" in place.backend.name):
        files |= place.read()
    # What a lost version has left of its description stays, and may name the file. The result of a deletion says so.
    of_lost_versions = any(asset.maybe_lost or asset.may_be_restricted for asset in world.assets.values())
    described = ("mets.xml", "files.jsonl", ".parity", "premis.xml")
    files = {
        n: data
        for n, data in files.items()
        if not (of_lost_versions and "/logs/" in str(n) and str(n).endswith(described))
    }
    left = [(str(name), word) for name, data in files.items() for word in gone if word in data]
    assert not left, f"Deleted bytes are left: {left}"


def require_valid_storage(world):
    for place in world.places:
        assert not place.backend.names("", "gumleaf-"), "A marker is left"
        with place.opened():
            assert_valid_ocfl(place.backend.name)
