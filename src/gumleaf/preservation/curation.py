"""Reads an asset's collection and restrictions from storage. What cannot be read is never taken to be nothing."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from attrs import evolve

from gumleaf.aip import curation as stored
from gumleaf.aip import salvage
from gumleaf.aip.history import CURATION, Commit, History
from gumleaf.aip.loss import Loss
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Code, Damage, GumleafError, Problem, SystemFault
from gumleaf.base.spill import Spool
from gumleaf.catalogue import curation as catalogued
from gumleaf.catalogue import holdings
from gumleaf.metadata import restrictions
from gumleaf.model import ids
from gumleaf.model.curation import BY_COMMAND, Curation, Restriction
from gumleaf.preservation import archivematica
from gumleaf.repository import Repository
from gumleaf.storage.backend import is_only_cold
from gumleaf.storage.locations import Locations

UNREADABLE = "Damage has made its earlier collection and restrictions unreadable"


def current(repository: Repository, reader: Reader) -> Curation:
    """That of the latest change. Raises Damage or a SystemFault where it cannot be read."""
    head = _latest(reader.history)
    if CURATION not in head.files and head.format_version == 1:
        return _in_the_catalogue(repository, reader.history) or from_storage(reader)
    return from_storage(reader)


def from_storage(reader: Reader) -> Curation:
    head = _latest(reader.history)
    if CURATION in head.files or head.format_version > 1:
        return stored.read(reader, head)
    found: Spool[Restriction] = Spool()
    for commit in (commit for commit in reader.history.commits if commit.is_a_change):
        found = restrictions.added_to(found, _stated_in_format_1(reader, commit, found))
    return Curation(restrictions=found)


def implied(reader: Reader) -> Curation:
    """What an asset of format 1 has only in its METS and its files. Nothing, once a commit has written it down."""
    return Curation() if CURATION in _latest(reader.history).files else from_storage(reader)


def _latest(history: History) -> Commit:
    return history.select() or history.head


def _stated_in_format_1(reader: Reader, commit: Commit, known: Spool[Restriction]) -> Iterator[Restriction]:
    content = restrictions.Content(partial(salvage.files, reader, commit), partial(reader.xml_file, commit))
    document = reader.mets(commit)
    if commit.kind == "content" and document.summary.is_written_by_gumleaf:
        yield from restrictions.stated_by_originals(document, content)
        _, document = archivematica.completed(reader, commit, reader.record(commit), document, must_read=True)
    yield from restrictions.stated(document, content, known)
    yield from restrictions.following_their_files(known, content)


def _in_the_catalogue(repository: Repository, history: History) -> Curation | None:
    with repository.catalogue.reading() as connection:
        return catalogued.of_commit(connection, history.asset_id, _latest(history).files["record.json"].sha256)


def before_a_loss(repository: Repository, asset_id: str, loss: Loss) -> Curation | None:
    """A lost commit may have restricted the asset. Only a catalogue that knew all of them can tell."""
    with repository.catalogue.reading() as connection:
        if holdings.latest_place(connection, asset_id) < (loss.version, loss.revision):
            return None
        return catalogued.of_commit(connection, asset_id, catalogued.latest_record(connection, asset_id))


def inherited(repository: Repository, asset_id: str, reader: Reader | None, loss: Loss | None = None) -> Curation:
    """For the next commit, which damage must not keep out. What is unknown restricts, until a person lifts it."""
    if loss and (known := before_a_loss(repository, asset_id, loss)):
        return known
    found = readable(repository, reader) if reader else Curation()
    if reader and found is None:
        found = _in_the_catalogue(repository, reader.history)
    if found and not loss:
        return found
    found = found or Curation()
    last = loss.version if loss else 0, reader.history.head.number if reader else 0
    unknown = Restriction(key=f"{BY_COMMAND}unreadable-{last[0]}-{last[1]}", reason=UNREADABLE)
    return evolve(found, restrictions=restrictions.added_to(found.restrictions, [unknown]))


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
        history = repository.find(locations, ids.asset_id(collection))
        if history is None:
            raise SystemFault(locations.down) if locations.down else _missing(collection)
        found = current(repository, Reader(locations, history))
        yield collection, found
        collection = found.collection


def _missing(collection: str) -> Damage:
    return Damage([Problem(Code.COPY_MISSING, "", f"No location holds the collection {collection}.")])


def catalogue_if_unread(repository: Repository, either_id: str) -> None:
    """For an asset that an earlier gumleaf has catalogued, if storage can be read now."""
    with repository.catalogue.reading() as connection:
        asset_id = catalogued.unread(connection, either_id)
    with suppress(GumleafError):
        if asset_id and (history := repository.find(locations := repository.locations(), asset_id)):
            found, digest = from_storage(Reader(locations, history)), _latest(history).files["record.json"].sha256
            with repository.catalogue.writing() as connection:
                holdings.known_commits(connection, asset_id, for_update=True)
                if catalogued.latest_record(connection, asset_id) == digest:
                    catalogued.record(connection, asset_id, digest, found)
