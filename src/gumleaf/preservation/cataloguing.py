"""Fills the catalogue from storage. What storage can no longer tell, the catalogue keeps."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from attrs import evolve

from gumleaf.aip import findings, salvage, tombstones
from gumleaf.aip.history import CURATION, HAS_AUDIENCES, Commit, History
from gumleaf.aip.loss import Lost
from gumleaf.aip.reader import Reader
from gumleaf.aip.relinking import relinked
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, Problem
from gumleaf.base.spill import Spool
from gumleaf.catalogue import damage, deletions, events, examinations, forgetting, holdings, repeatable, rights
from gumleaf.catalogue import findings as catalogued_findings
from gumleaf.catalogue.database import Connection
from gumleaf.catalogue.entry import CommitEntry
from gumleaf.metadata.description import describe
from gumleaf.model import corrections
from gumleaf.model.files import FileRecord
from gumleaf.model.findings import Finding
from gumleaf.model.records import Description, Record
from gumleaf.preservation import archivematica, repairs, stored_curation
from gumleaf.repository import Repository
from gumleaf.storage.locations import Locations


def catch_up(repository: Repository, locations: Locations, history: History) -> None:
    """Adds the commits that the catalogue lacks. The caller holds the asset's lock."""
    forget_what_is_deleted(repository, locations, history.asset_id, history)
    with repository.catalogue.reading() as connection:
        known = holdings.known_commits(connection, history.asset_id)
        place = holdings.latest_place(connection, history.asset_id)
    is_in_step = known <= history.head.number and (not known or history.commits[known - 1].place == place)
    if not is_in_step and place <= history.head.place:  # Storage has lost commits, and has gone on without them.
        known = _rewind(repository, history)
    for commit in history.commits[known:]:
        if not commit.is_a_change:
            found = _findings_of(repository, Reader(locations, history), commit)
            with repository.catalogue.writing() as connection:
                if found and holdings.known_commits(connection, history.asset_id, for_update=True) < commit.number:
                    catalogued_findings.record(connection, history.asset_id, commit.number, commit.version, found)
                holdings.advance(connection, history.asset_id, commit.number, has_parity=history.has_parity)
            continue
        entry, problems = _read_entry(Reader(locations, history), commit)
        with repository.catalogue.writing() as connection:
            _add(connection, entry, problems)


def _findings_of(repository: Repository, reader: Reader, commit: Commit) -> Spool[Finding]:
    """The reader reports damage, and the next examination finds again what that has taken."""
    try:
        return findings.read(reader, commit)
    except Damage:
        with repository.catalogue.writing() as connection:
            examinations.put_first(connection, reader.history.asset_id)
        return Spool()


def forget_what_is_deleted(
    repository: Repository, locations: Locations, asset_id: str, history: History | None
) -> None:
    """The catalogue lets go of what storage no longer has, and withdraws what storage has again."""
    with repository.catalogue.reading() as connection:
        approved = {one.request_id: (one, is_gone) for one, is_gone in deletions.approved(connection, asset_id)}
    written = history.tombstones if history else {}
    for request_id in [*approved, *(written.keys() - approved.keys())]:
        deletion, is_forgotten = approved.get(request_id, (None, False))
        if deletion and tombstones.is_due(deletion, history):
            if is_forgotten:
                with repository.catalogue.writing() as connection:
                    deletions.record_afresh(connection, deletion)
        elif not is_forgotten:
            digests: Iterable[str] = deletion.digests if deletion else ()
            if history and request_id in written:
                with suppress(Damage):  # The reader reports it.
                    deletion, digests = tombstones.read(Reader(locations, history), written[request_id])
            if deletion:
                with repository.catalogue.writing() as connection:
                    deletions.record(connection, deletion)
                    forgetting.forget(connection, deletion, digests)
                    deletions.note_forgotten(connection, request_id, digests, now())
    if history and history.is_deleted:
        repository.note_commit(asset_id, history.head.number)


def _rewind(repository: Repository, history: History) -> int:
    """To the last commit that the catalogue has in common with storage. Returns its number."""
    asset_id, number, version = history.asset_id, 0, 0
    with repository.catalogue.writing() as connection:
        known = holdings.known_commits(connection, asset_id, for_update=True)
        if holdings.latest_place(connection, asset_id) > history.head.place:  # Another writer has got further.
            return known
        for commit in (commit for commit in history.commits if commit.is_a_change):
            if holdings.record_digest(connection, asset_id, commit.number) != commit.files["record.json"].sha256:
                break
            number, version = commit.number, commit.version
        holdings.rewind(connection, asset_id, number, version)
    return number


def afresh(repository: Repository, locations: Locations, history: History, *, of_a_job: bool = False) -> list[Problem]:
    """Reads the whole asset again, and returns what could not be read. The caller holds the asset's lock."""
    asset_id = history.asset_id
    forget_what_is_deleted(repository, locations, asset_id, history)
    logged = dict(repairs.read_records(locations, history.inventory.root))
    entries, unreadable = _read_all(locations, history)
    if unreadable:
        catch_up(repository, locations, history)
    else:
        _replace(repository, Reader(locations, history), entries, of_a_job)
    if logged:
        with repository.catalogue.writing() as connection:
            for name in sorted(logged.keys() - events.sources(connection, asset_id)):
                events.add_events(connection, asset_id, [logged[name]], name)
    with repository.catalogue.reading() as connection:
        was_scanned = holdings.was_ever_scanned(connection, asset_id)
    if was_scanned:
        repository.note_scan()
    return unreadable


def _read_all(locations: Locations, history: History) -> tuple["_Entries", list[Problem]]:
    reader, entries, unreadable = Reader(locations, history), _Entries(), list[Problem]()
    for commit in (commit for commit in history.commits if commit.is_a_change):
        entry, problems = _read_entry(reader, commit)
        entries.append(entry)
        unreadable += problems
    return entries, unreadable


def _replace(repository: Repository, reader: Reader, entries: "_Entries", of_a_job: bool) -> None:
    """Unless the catalogue has got further meanwhile."""
    history, asset_id = reader.history, reader.history.asset_id
    later = [(one, _findings_of(repository, reader, one)) for one in history.commits if one.kind == "findings"]
    with repeatable.writing(repository.catalogue) if of_a_job else repository.catalogue.writing() as connection:
        holdings.known_commits(connection, asset_id, for_update=True)
        if holdings.latest_place(connection, asset_id) <= history.head.place:
            holdings.forget_commits(connection, asset_id)
            for entry in entries:
                holdings.add(connection, entry)
            for commit, found in later:
                catalogued_findings.record(connection, asset_id, commit.number, commit.version, found)
            holdings.advance(connection, asset_id, history.head.number, has_parity=history.has_parity)


def keep_what_is_intact(repository: Repository, locations: Locations, lost: Lost) -> None:
    """For a catalogue that was itself lost. The asset is listed, and is damaged."""
    if (intact := lost.loss.intact) and repository.known_commits(intact.asset_id) < intact.head.number:
        catch_up(repository, locations, intact)
        repository.note_damage(intact.asset_id, (), lost.problems[0])
    with repository.catalogue.writing() as connection:
        if intact and holdings.latest_place(connection, intact.asset_id) < (lost.loss.version, lost.loss.revision):
            rights.record_as_unknown(connection, intact.asset_id)


class _Entries:
    """Commits wait here, so that nobody waits for the catalogue while storage is read. All but the last are on disk."""

    def __init__(self) -> None:
        self._heads: Spool[tuple[CommitEntry, int, int]] = Spool()
        self._values: Spool[str] = Spool()
        self._files: Spool[FileRecord] = Spool()
        self._last: CommitEntry | None = None

    def append(self, entry: CommitEntry) -> None:
        if last := self._last:
            values, files = len(self._values), len(self._files)
            self._values.extend(last.description.values)
            self._files.extend(last.files)
            head = evolve(last, description=evolve(last.description, values=(), of_files=()), files=())
            self._heads.append((head, len(self._values) - values, len(self._files) - files))
        self._last = entry

    def __iter__(self) -> Iterator[CommitEntry]:
        all_values, all_files = iter(self._values), iter(self._files)
        for head, values, files in self._heads:
            description = evolve(head.description, values=Spool(islice(all_values, values)))
            yield evolve(head, description=description, files=Spool(islice(all_files, files)))
        if self._last:
            yield self._last


def _add(connection: Connection, entry: CommitEntry, unreadable: list[Problem]) -> None:
    holdings.add(connection, entry)
    if unreadable:  # The reader has noted which copies are damaged, when the asset had no row to mark.
        damage.record_damage(connection, entry.record.asset_id, (), str(unreadable[0]))


def entry_for(
    history: History, commit: Commit, made: Record, description: Description, files: Iterable[FileRecord]
) -> CommitEntry:
    return CommitEntry(
        commit.number,
        made,
        commit.files["record.json"].sha256,
        description,
        files,
        history.has_parity,
        depositor=history.depositor,
        predates_audiences=history.predates_audiences,
        may_be_closed=(history.select() or history.head).format_version >= HAS_AUDIENCES,
    )


def _read_entry(reader: Reader, commit: Commit) -> tuple[CommitEntry, list[Problem]]:
    """A damaged record, METS or file list is reported, and does not keep the asset out of the catalogue."""
    description, problems = Description(), list[Problem]()
    try:
        made = reader.record(commit)
    except Damage as error:
        made, problems = salvage.record_from_inventory(reader, commit), list(error.problems)
    files: Iterable[FileRecord] = ()
    is_gumleafs = None
    try:
        document = reader.mets(commit)
        made, document = archivematica.completed(reader, commit, made, relinked(document, reader, commit))
        description = describe(document)
        is_gumleafs = document.summary.is_written_by_gumleaf if made.checksums_verified is None else None
    except Damage as error:
        problems += error.problems
    try:
        if commit.is_a_version:
            files = reader.files(commit)
    except Damage as error:
        problems += error.problems
    made = corrections.corrected(made, mets_is_gumleafs=is_gumleafs)
    entry = entry_for(reader.history, commit, made, description, files)
    if commit == reader.history.select():
        entry = evolve(entry, curation=stored_curation.readable(None, reader))
        if entry.curation is None and CURATION in commit.files:
            problems.append(Problem(Code.COPY_DAMAGED, made.external_id, f"{stored_curation.UNREADABLE}."))
    return entry, problems
