"""Fills the catalogue from storage. What storage can no longer tell, the catalogue keeps."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from attrs import evolve

from gumleaf.aip.history import Commit, History
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Damage, GumleafError, Problem
from gumleaf.catalogue import damage, events, holdings
from gumleaf.catalogue.database import Connection
from gumleaf.catalogue.entry import CommitEntry
from gumleaf.metadata.description import describe
from gumleaf.model import corrections
from gumleaf.model.files import FileRecord
from gumleaf.model.records import Description
from gumleaf.preservation import repairs
from gumleaf.repository import Repository, asset_lock
from gumleaf.storage.locations import Locations


def catch_up(repository: Repository, locations: Locations, history: History) -> None:
    """Adds the commits that the catalogue lacks. The caller holds the asset's lock."""
    for commit in history.commits[repository.known_commits(history.asset_id) :]:
        entry, problems = _read_entry(Reader(locations, history), commit)
        with repository.catalogue.writing() as connection:
            _add(connection, entry, problems)


def afresh(repository: Repository, locations: Locations, history: History) -> list[Problem]:
    """Reads the whole asset again, and returns what could not be read. The caller holds the asset's lock."""
    asset_id = history.asset_id
    logged = dict(repairs.read_records(locations, history.inventory.root))
    # The reader must not write to the catalogue while this transaction is open, so its reports wait.
    reports: list[tuple[str, Sequence[str], Problem]] = []
    reader = Reader(evolve(locations, report_damage=lambda *report: reports.append(report)), history)
    unreadable: list[Problem] = []
    try:
        with repository.catalogue.writing() as connection:
            _replace_commits(connection, reader)
    except Damage as error:  # Nothing was replaced.
        unreadable += error.problems
    finally:
        for report in reports:
            repository.note_damage(*report)
    if unreadable:
        catch_up(repository, locations, history)
    with repository.catalogue.writing() as connection:
        for name in sorted(logged.keys() - events.sources(connection, asset_id)):
            events.add_events(connection, asset_id, [logged[name]], name)
        was_scanned = holdings.was_ever_scanned(connection, asset_id)
    if was_scanned:
        repository.note_scan()
    return unreadable


def _replace_commits(connection: Connection, reader: Reader) -> None:
    """One commit at a time, so that memory does not grow with their number."""
    history = reader.history
    if holdings.known_commits(connection, history.asset_id, for_update=True) > history.head.number:
        return
    holdings.forget_commits(connection, history.asset_id)
    for commit in history.commits:
        entry, problems = _read_entry(reader, commit)
        if problems:
            raise Damage(problems)
        holdings.add(connection, entry)


def confirm_events(repository: Repository, asset_id: str) -> None:
    """Settles events that are `unconfirmed`, if storage can be read now."""
    with suppress(GumleafError), repository.catalogue.try_lock(asset_lock(asset_id)) as is_free:
        if is_free and (history := repository.find(locations := repository.locations(), asset_id)):
            afresh(repository, locations, history)


def _add(connection: Connection, entry: CommitEntry, unreadable: list[Problem]) -> None:
    holdings.add(connection, entry)
    if unreadable:  # The reader has noted which copies are damaged, when the asset had no row to mark.
        damage.record_damage(connection, entry.record.asset_id, (), str(unreadable[0]))


def _read_entry(reader: Reader, commit: Commit) -> tuple[CommitEntry, list[Problem]]:
    """A damaged METS or file list is reported, and does not keep the asset out of the catalogue."""
    made = reader.record(commit)
    description, problems = Description(), list[Problem]()
    files: Iterable[FileRecord] = ()
    is_gumleafs = None
    try:
        document = reader.mets(commit)
        description = describe(document)
        is_gumleafs = document.summary.is_written_by_gumleaf if made.checksums_verified is None else None
    except Damage as error:
        problems += error.problems
    try:
        if commit.kind == "content":
            files = reader.files(commit)
    except Damage as error:
        problems += error.problems
    made = corrections.corrected(made, mets_is_gumleafs=is_gumleafs)
    return CommitEntry(commit.number, made, commit.files["record.json"].sha256, description, files), problems
