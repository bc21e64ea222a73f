"""Reads an asset's collection and restrictions from storage. What cannot be read is never taken to be nothing."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import partial

from attrs import evolve

from gumleaf.aip import curation_file as stored
from gumleaf.aip import salvage
from gumleaf.aip.history import CURATION, HAS_AUDIENCES, Commit, History
from gumleaf.aip.loss import Loss, Lost
from gumleaf.aip.reader import Reader
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, GumleafError, Problem, SystemFault
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.catalogue import collections, holdings, links, lookup, redaction
from gumleaf.catalogue import rights as catalogued
from gumleaf.metadata import restrictions
from gumleaf.metadata.content import Content, PlacedMets
from gumleaf.model import ids
from gumleaf.model.curation import BY_COMMAND, INFERRED, Curation, Restriction
from gumleaf.model.files import FileRecord
from gumleaf.preservation import archivematica, downloads
from gumleaf.repository import Repository
from gumleaf.storage.backend import is_only_cold
from gumleaf.storage.locations import Locations

UNREADABLE = "Damage has made its earlier collection and restrictions unreadable"
_HAS_ALL_RIGHTS = 3
"""The first storage format whose `curation.xml` has every restriction that the asset's SIPs make."""


def current(repository: Repository, reader: Reader) -> Curation:
    """That of the latest change. Raises Damage or a SystemFault where it cannot be read."""
    if _latest(reader.history).format_version < _HAS_ALL_RIGHTS:
        return _in_the_catalogue(repository, reader.history) or from_storage(reader)
    return from_storage(reader)


def from_storage(reader: Reader) -> Curation:
    head = _latest(reader.history)
    written = stored.read(reader, head)
    if head.format_version >= _HAS_ALL_RIGHTS:
        return written
    found = _stated_by_every_commit(reader)
    if head.format_version == 1 and CURATION not in head.files:
        return Curation(restrictions=found)
    lacking = (one for one in found if one.key.startswith(INFERRED))
    combined = restrictions.added_to(written.restrictions, lacking)
    followed = restrictions.following_their_files(combined, content_of(reader, head))
    return evolve(written, restrictions=restrictions.added_to(combined, followed))


def implied(reader: Reader) -> Curation:
    """All of it, where an asset of format 1 or 2 has some only in its METS and its files. Otherwise nothing."""
    found = from_storage(reader)
    return Curation() if found == stored.read(reader, _latest(reader.history)) else found


def content_of(reader: Reader, commit: Commit) -> Content:
    return Content(partial(salvage.files, reader, commit), partial(reader.xml_file, commit))


def _latest(history: History) -> Commit:
    return history.select() or history.head


def _stated_by_every_commit(reader: Reader) -> Spool[Restriction]:
    found: Spool[Restriction] = Spool()
    changes = [commit for commit in reader.history.commits if commit.is_a_change]
    for before, commit in zip([None, *changes], changes, strict=False):
        if before is None or commit.is_a_version or not commit.has_the_mets_of(before):
            found = restrictions.added_to(found, _stated_by(reader, commit, found))
        elif found:
            found = _lifted_alike(found, stored.read(reader, before), stored.read(reader, commit))
    return found


def _stated_by(reader: Reader, commit: Commit, known: Spool[Restriction]) -> Iterator[Restriction]:
    content, document = content_of(reader, commit), reader.mets(commit)
    if commit.kind == "content":
        yield from restrictions.stated_by_the_package(PlacedMets(document, content))
        if commit.format_version == 1 and document.summary.is_written_by_gumleaf:
            _, document = archivematica.completed(reader, commit, reader.record(commit), document, must_read=True)
    yield from restrictions.stated(PlacedMets(document, content), known)
    yield from restrictions.following_their_files(known, content)


def _lifted_alike(found: Spool[Restriction], before: Curation, after: Curation) -> Spool[Restriction]:
    """An archivist who has lifted what a SIP said of a file has lifted what the SIP said of it in other words.

    That does not reach to what lasts longer, nor to another file, since the archivist was never shown those.
    """
    standing = DiskDict((one.id, None) for one in before.restrictions if not one.is_lifted)
    lifted: DiskDict[date] = DiskDict()
    for one in after.restrictions:
        if one.is_lifted and one.id in standing and not one.key.startswith(BY_COMMAND):
            lifted[one.path] = max(lifted.get(one.path, date.min), one.until or date.max)
    return Spool(
        evolve(one, is_lifted=True) if (one.until or date.max) <= lifted.get(one.path, date.min) else one
        for one in found
    )


def _in_the_catalogue(repository: Repository, history: History, *, even_outdated: bool = False) -> Curation | None:
    with repository.catalogue.reading() as connection:
        if not even_outdated and catalogued.unread(connection, history.asset_id):
            return None
        return catalogued.of_commit(connection, history.asset_id, _latest(history).files["record.json"].sha256)


def before_a_loss(repository: Repository, asset_id: str, loss: Loss) -> Curation | None:
    """A lost commit may have restricted the asset. Only a catalogue that knew all of them can tell."""
    with repository.catalogue.reading() as connection:
        if holdings.latest_place(connection, asset_id) < (loss.version, loss.revision):
            return None
        if catalogued.unread(connection, asset_id):
            return None
    return _last_catalogued(repository, asset_id)


def _last_catalogued(repository: Repository, asset_id: str) -> Curation | None:
    with repository.catalogue.reading() as connection:
        return catalogued.of_commit(connection, asset_id, catalogued.latest_record(connection, asset_id))


def _has_members(repository: Repository, asset_id: str) -> bool:
    with repository.catalogue.reading() as connection:
        return collections.has_members(connection, asset_id)


def inherited(repository: Repository, asset_id: str, reader: Reader | None, loss: Loss | None = None) -> Curation:
    """For the next commit, which damage must not keep out. What is unknown restricts, until a person lifts it."""
    if loss and (known := before_a_loss(repository, asset_id, loss)):
        return known
    if reader:
        found = readable(repository, reader) or _in_the_catalogue(repository, reader.history)
    elif loss:
        found = _last_catalogued(repository, asset_id)
    else:  # An id that is new, and yet has members, is that of a collection that was lost with the catalogue.
        found = None if _has_members(repository, asset_id) else Curation()
    if found and not loss:
        return found
    if reader and found is None:  # What format 2 wrote down still counts, though its METS may have said more.
        found = _in_the_catalogue(repository, reader.history, even_outdated=True)
        with suppress(Damage, SystemFault):
            found = found or stored.read(reader, _latest(reader.history))
    found = found or Curation(is_collection=_has_members(repository, asset_id))
    last = loss.version if loss else 0, reader.history.head.number if reader else 0
    unknown = Restriction(key=f"{BY_COMMAND}unreadable-{last[0]}-{last[1]}", reason=UNREADABLE)
    if not (reader and not loss and _latest(reader.history).format_version < HAS_AUDIENCES):
        found, unknown = evolve(found, audience="staff"), evolve(unknown, hides=True)  # As what is lost may have.
    return evolve(found, restrictions=restrictions.added_to(found.restrictions, [unknown]))


def is_in_doubt(known: Curation) -> bool:
    """Whether it stands in for what damage has made unreadable, and no person has looked at it since."""
    return any(one.reason == UNREADABLE and not one.is_lifted for one in known.restrictions)


def any_in_doubt_from(repository: Repository, locations: Locations, collection: str | None) -> bool:
    """Of this collection and those above it. The catalogue stands in for one that is damaged."""
    try:
        for _, found in above(repository, locations, collection):
            if is_in_doubt(found):
                return True
            collection = found.collection
    except Damage:
        with repository.catalogue.reading() as connection:
            line = lookup.line_of(connection, ids.asset_id(collection or ""))
        return any(one is None or is_in_doubt(one) for one in map(partial(_last_catalogued, repository), line))
    return False


def warnings_of(known: Curation) -> Iterator[Problem]:
    if is_in_doubt(known):
        yield Problem(
            Code.RESTRICTED, "", f"{UNREADABLE}. It is restricted until that is lifted. Look at its audience too."
        )


def readable(repository: Repository | None, reader: Reader) -> Curation | None:
    """None where it is damaged or cold. Without a repository, the catalogue has no say."""
    try:
        return current(repository, reader) if repository else from_storage(reader)
    except Damage:
        return None
    except SystemFault as error:
        if is_only_cold(error):
            return None
        raise


def above(repository: Repository, locations: Locations, collection: str | None) -> Iterator[tuple[str, Curation]]:
    """This collection, and then each that it lies in, with their ids."""
    seen = set()
    while collection and collection not in seen:
        seen.add(collection)
        found = _of_collection(repository, locations, collection)
        yield collection, found
        collection = found.collection


def is_a_collection(repository: Repository, locations: Locations, external_id: str) -> bool:
    return _of_collection(repository, locations, external_id).is_collection


def _of_collection(repository: Repository, locations: Locations, collection: str) -> Curation:
    asset_id = ids.asset_id(collection)
    try:
        history = repository.find(locations, asset_id)
    except Lost as lost:
        if known := before_a_loss(repository, asset_id, lost.loss):
            return known
        raise Lost(lost.loss, collection) from None
    if history is None:
        message = f"No location holds the collection {collection}. Restore a backup, or add it again."
        raise SystemFault(locations.down) if locations.down else Damage([Problem(Code.COPY_MISSING, "", message)])
    return current(repository, Reader(locations, history))


def catalogue_if_unread(repository: Repository, either_id: str) -> None:
    """Gives an asset that an earlier gumleaf has catalogued its restrictions and links, if storage can be read now."""
    with repository.catalogue.reading() as connection:
        asset_id = catalogued.unread(connection, either_id)
    with suppress(GumleafError):
        if asset_id and (history := repository.find(locations := repository.locations(), asset_id)):
            _catalogue_again(repository, Reader(locations, history))


def _catalogue_again(repository: Repository, reader: Reader) -> None:
    history, asset_id = reader.history, reader.history.asset_id
    found, digest = from_storage(reader), _latest(history).files["record.json"].sha256
    copies: Spool[tuple[int, FileRecord]] = Spool()
    for commit in (commit for commit in history.commits if commit.is_a_version):
        copies.extend((commit.version, file) for file in reader.copies(commit))
    with repository.catalogue.writing() as connection:
        holdings.known_commits(connection, asset_id, for_update=True)
        if catalogued.latest_record(connection, asset_id) != digest:
            return
        links.record(connection, asset_id, copies)
        catalogued.record(connection, asset_id, digest, found)
        catalogued.note_read_again(connection, asset_id)
        holdings.record_depositor(connection, asset_id, history.depositor)
        redaction.refresh(connection, asset_id)
    if any(not one.is_over(now().date()) for one in found.restrictions):
        downloads.remove_within(repository, asset_id)  # They were made when less was known.
