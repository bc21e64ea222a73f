"""Fills the catalogue from storage. What storage can no longer tell, the catalogue keeps."""

import tempfile
from contextlib import suppress

from gumleaf.aip.history import Commit, History
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Damage, GumleafError, Problem
from gumleaf.base.streams import write_all
from gumleaf.catalogue import damage, events, holdings
from gumleaf.catalogue.database import Connection
from gumleaf.catalogue.entry import CommitEntry
from gumleaf.metadata import mets
from gumleaf.metadata.description import Description, describe
from gumleaf.metadata.xml import Element
from gumleaf.model import corrections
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
    reader, asset_id = Reader(locations, history), history.asset_id
    read = [_read_entry(reader, commit) for commit in history.commits]
    unreadable = [problem for _, problems in read for problem in problems]
    logged = dict(repairs.read_records(locations, history.inventory.root))
    with repository.catalogue.writing() as connection:
        known = holdings.known_commits(connection, asset_id, for_update=True)
        if known <= history.head.number and not unreadable:
            holdings.forget_commits(connection, asset_id)
            known = 0
        for entry, problems in read[known:]:
            _add(connection, entry, problems)
        for name in sorted(logged.keys() - events.sources(connection, asset_id)):
            events.add_events(connection, asset_id, [logged[name]], name)
    if any(entry.record.virus_scan != "not_scanned" for entry, _ in read):
        repository.note_scan()
    return unreadable


def confirm_events(repository: Repository, asset_id: str) -> None:
    """Settles events that are `unconfirmed`, if storage can be read now."""
    with suppress(GumleafError), repository.catalogue.try_lock(asset_lock(asset_id)) as is_free:
        if is_free and (history := repository.find(locations := repository.locations(), asset_id)):
            afresh(repository, locations, history)


def stored_mets(reader: Reader, commit: Commit) -> Element:
    with tempfile.NamedTemporaryFile() as copy:
        write_all(copy.fileno(), reader.small(commit.files["mets.xml"]))
        return mets.parse(copy.name, "mets.xml")


def _add(connection: Connection, entry: CommitEntry, unreadable: list[Problem]) -> None:
    holdings.add(connection, entry)
    if unreadable:  # The reader has noted which copies are damaged, when the asset had no row to mark.
        damage.record_damage(connection, entry.record.asset_id, (), str(unreadable[0]))


def _read_entry(reader: Reader, commit: Commit) -> tuple[CommitEntry, list[Problem]]:
    """A damaged METS or file list is reported, and does not keep the asset out of the catalogue."""
    made = reader.record(commit)
    description, content, problems = Description("", ()), [], list[Problem]()
    is_gumleafs = None
    try:
        root = stored_mets(reader, commit)
        description, is_gumleafs = describe(root), mets.is_written_by_gumleaf(root)
    except Damage as error:
        problems += error.problems
    try:
        if commit.kind == "content":
            content = [file for file in reader.files(commit) if file.role == "content"]
    except Damage as error:
        problems += error.problems
    made = corrections.corrected(made, mets_is_gumleafs=is_gumleafs)
    return CommitEntry(commit.number, made, commit.files["record.json"].sha256, description, content), problems
