"""Asks for a deletion: of assets, of files and folders in each, or of the earlier values of a field."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain

from attrs import evolve

from gumleaf.aip import curation_file, rewriting
from gumleaf.aip.earlier_values import EarlierValues
from gumleaf.aip.history import History
from gumleaf.aip.loss import Lost
from gumleaf.aip.reader import Reader
from gumleaf.auditlog import log
from gumleaf.base import stopping
from gumleaf.base.clock import now
from gumleaf.base.problems import (
    ContentError,
    Damage,
    SystemFault,
    UsageError,
    isolated,
    unknown,
)
from gumleaf.base.text import one_line, printable
from gumleaf.catalogue import collections, holdings, redaction
from gumleaf.catalogue import deletions as catalogued
from gumleaf.curation import keeping
from gumleaf.curation.deletion_paths import MAX_FILES, with_the_field
from gumleaf.curation.deletion_scope import (
    after_all_of,
    with_all_its_bytes,
    with_the_values_that_name,
    with_what_quotes_it,
)
from gumleaf.model import ids, names
from gumleaf.model.actors import Actor
from gumleaf.model.deletions import Deletion, hidden, id_of_part, refused
from gumleaf.model.fields import field_name
from gumleaf.preservation import downloads, witnesses
from gumleaf.repository import Repository
from gumleaf.storage import deletions
from gumleaf.storage.locations import Locations

_MAX_ASSETS = 1000
_NO_SUCH_FILE = "No version has such a file or folder. `gumleaf show` lists the files."


def request(
    repository: Repository,
    actor: Actor,
    either_ids: Sequence[str],
    paths: Sequence[str],
    field: str | None,
    reason: str,
    run_id: str,
) -> list[Deletion]:
    """All or none. It does not wait for an asset's lock: an audit must not delay a withdrawal."""
    if not reason.strip():
        raise UsageError("A deletion needs a reason.")
    if field is not None and not field.strip():
        raise UsageError("The field needs a name.")
    if len(either_ids) > _MAX_ASSETS:
        raise UsageError(f"One request covers at most {_MAX_ASSETS:,} assets. Split it.")
    locations, request_id = with_primary(repository), str(uuid.uuid4())
    found = {one[0]: one for one in (_asset(repository, locations, either_id) for either_id in either_ids)}
    parts = []
    for number, (asset_id, external_id, history, version) in enumerate(found.values()):
        asked = Deletion(
            request_id=id_of_part(request_id, number) if len(found) > 1 else request_id,
            parts=len(found),
            asset_id=asset_id,
            external_id=external_id,
            version=version,
            seen_until=after_all_of(history),
            reason=one_line(reason),
            requested_by=printable(actor.name),
            requester=actor.person if actor.is_known else "",
            requested_at=now(),
            flow_run_id=run_id,
        )
        with naming_the_asset(asked):
            parts.append(_checked(repository, locations, history, asked, paths, field and field_name(field)))
    stopping.point_of_no_return()
    with repository.catalogue.writing() as connection:
        for asked in parts:
            catalogued.record(connection, asked)
    for asked in parts:
        downloads.remove(repository, asked.asset_id)
    with isolated([]):  # It is withdrawn. The next audit tells any location that this fails to.
        deletions.spread(locations, parts)
    with isolated([]):
        log_for(repository, actor, parts, "requested")
    return parts


def _checked(
    repository: Repository,
    locations: Locations,
    history: History | None,
    asked: Deletion,
    paths: Sequence[str],
    field: str | None,
) -> Deletion:
    keeping.require_none(repository, locations, asked.asset_id, history)
    if field:
        asked = _of_field(locations, history, asked, field, paths)
    elif paths:
        asked = _of_paths(locations, history, asked, paths)
        require_that_no_name_shows(repository, asked, "Change that first.")
        assert history, "It has those paths"
        asked = with_the_values_that_name(Reader(locations, history), asked, _hidden_in(repository, asked))
    known = witnesses.learn(repository, locations, asked.asset_id)
    witnesses.tell_every_location(locations, known)  # An earlier try may have reached the catalogue alone.
    for other in known:
        if other.state == "requested" and _subject_of(other) == _subject_of(asked):
            raise refused(f"{other.requested_by} has asked for this already, in request {other.request_id[:8]}.")
    return asked


def _subject_of(deletion: Deletion) -> tuple[object, ...]:
    return deletion.path_sha256, deletion.more_sha256, deletion.described


@contextmanager
def naming_the_asset(part: Deletion) -> Iterator[None]:
    """In a refusal, where the request covers several."""
    try:
        yield
    except ContentError as error:
        if part.parts == 1:
            raise
        raise type(error)(evolve(one, message=f"{part.external_id}: {one.message}") for one in error.problems) from None


def require_that_no_name_shows(repository: Repository, deletion: Deletion, advice: str) -> None:
    """A field that names a hidden file or folder is kept from readers by that name, which the deletion erases."""
    paths = _hidden_in(repository, deletion)
    with repository.catalogue.reading() as connection:
        naming = redaction.fields_that_name_the_hidden(connection, deletion.asset_id, paths) if paths else []
    if naming:
        raise refused(
            f"The field {naming[0]} names this hidden file or folder, and would show once it is deleted. {advice}"
        )


def _hidden_in(repository: Repository, deletion: Deletion) -> list[str]:
    """The paths of its hidden files and folders."""
    with repository.catalogue.reading() as connection:
        paths = catalogued.paths_of(connection, deletion)
        paths += filter(deletion.names, {folder for path in paths for folder in names.folders_above(path)})
        return sorted(redaction.hidden_among(connection, deletion.asset_id, paths)) if paths else []


def with_primary(repository: Repository) -> Locations:
    locations = repository.locations()
    locations.require_own()
    if not locations.has_primary and (locations.up or locations.down):
        locations.require_all()
    return locations


def _asset(repository: Repository, locations: Locations, either_id: str) -> tuple[str, str, History | None, int]:
    """Its ids, history and latest version. One that is lost can still be deleted, since storage may have remains."""
    for asset_id in ids.candidates(either_id):
        try:
            history = repository.find(locations, asset_id)
        except Lost as lost:
            require_no_collection(repository, locations, asset_id, lost.loss.intact)
            with repository.catalogue.reading() as connection:
                external_id = holdings.external_id(connection, asset_id) or either_id
            return asset_id, external_id, lost.loss.intact, lost.loss.version
        if history and history.is_deleted:
            raise refused(f"{history.external_id} has been deleted already.")
        if history:
            require_no_collection(repository, locations, asset_id, history)
            return asset_id, history.external_id, history, history.head.version
    raise unknown(f"The archive has no asset {either_id}. Try a search.")


def require_no_collection(repository: Repository, locations: Locations, asset_id: str, left: History | None) -> None:
    """Its restrictions would end with it. One that is damaged is known by the catalogue."""
    with repository.catalogue.reading() as connection:
        is_one = collections.is_collection(connection, asset_id)
    with suppress(Damage):
        is_one = is_one or bool(left and curation_file.read(Reader(locations, left), left.head).is_collection)
    if is_one:
        raise refused("This is a collection, and only assets and files can be deleted.")


def _of_paths(locations: Locations, history: History | None, asked: Deletion, paths: Sequence[str]) -> Deletion:
    if history is None:
        raise unknown(_NO_SUCH_FILE, paths[0])
    reader = Reader(locations, history)
    found = with_all_its_bytes(reader, _naming(reader, asked, paths))
    if not (found.digests or any(rewriting.empty_folders(reader, found))):
        raise unknown("All that lay here has been moved. Name it by its present path.", paths[0])
    if len(found.digests) > MAX_FILES:
        raise refused(f"One request covers at most {MAX_FILES:,} files. Ask for the folders in this one by one.")
    require_other_files(locations, history, found)
    return found


def _naming(reader: Reader, asked: Deletion, paths: Sequence[str]) -> Deletion:
    places = _places(reader, asked, paths)
    first, *more = sorted(map(hidden, places))
    about = {"path_sha256": first, "more_sha256": tuple(more), "is_of_a_folder": any(one[-1] == "/" for one in places)}
    return asked.model_copy(update=about)


def _places(reader: Reader, asked: Deletion, paths: Sequence[str]) -> set[str]:
    """A file goes before a folder of the same name, unless the path ends in a slash, as that of a folder here does."""
    meant = {
        path: [
            names.nfc(spelling) + end
            for end in (("/",) if path.strip().endswith("/") else ("", "/"))
            for spelling in filter(None, names.meant_by(path))
        ]
        for path in paths
    }
    wanted, present = set(chain(*meant.values())), set[str]()
    for commit in reversed(rewriting.versions_seen_by(asked, reader.history)):
        if all(present.intersection(spellings[:1]) for spellings in meant.values()):
            break
        for file in (file for file in reader.listed(commit) if file.role not in ("mets", "provenance")):
            path = names.nfc(file.path) + "/" * (file.role == "folder")
            present |= wanted.intersection((path, *names.folders_above(path)))
    for path in (path for path in paths if present.isdisjoint(meant[path])):
        raise unknown(_NO_SUCH_FILE, path)
    return {next(one for one in meant[path] if one in present) for path in paths}


def _of_field(
    locations: Locations, history: History | None, asked: Deletion, field: str, paths: Sequence[str]
) -> Deletion:
    if history:
        reader = Reader(locations, history)
        marks = with_the_field(reader, _naming(reader, asked, paths), field) if paths else ()
        if paths and not marks:
            raise refused(f"Nothing at these paths has ever had the field {field}.")
        about = {"field": field, "as_of": history.head.place, "described": marks}
        asked = asked.model_copy(update=about | {"path_sha256": hidden(f"/field/{field}")})
        asked = with_what_quotes_it(reader, asked)
        if asked.digests or EarlierValues(reader, asked).in_commits(rewriting.seen_by(asked, history)):
            return asked
    raise refused(f"The field {field} has no earlier values. Its present ones stay, so change or remove those first.")


def require_other_files(locations: Locations, history: History, asked: Deletion) -> None:
    listing = Reader(locations, history).files(history.head)
    if all(asked.is_about(file) for file in listing if file.role == "content"):
        raise refused("The latest version has no other file. Ask for the whole asset to be deleted.")


def log_for(repository: Repository, actor: Actor, parts: Sequence[Deletion], outcome: str) -> None:
    for deletion in parts:
        log.record(repository, deletion.log_entry(outcome, actor.name))
    with suppress(SystemFault):  # Housekeeping writes it later.
        log.write_now(repository)
