"""Carries out deletions that are approved. Every step is safe to repeat, and none can be taken back.

Nothing here depends on how the archive came to be as it is. It compares each decision with what storage has now.
"""

import os
import shutil
from collections import Counter
from contextlib import nullcontext, suppress
from pathlib import Path

from attrs import evolve

from gumleaf.aip import rewriting, tombstones
from gumleaf.aip.history import Commit, History
from gumleaf.aip.reader import Reader
from gumleaf.base import scratch
from gumleaf.base.problems import Code, Damage, Problem, SystemFault, fault, isolated
from gumleaf.base.spill import DiskDict
from gumleaf.base.text import size
from gumleaf.base.version import SOFTWARE
from gumleaf.catalogue import deletions as catalogued
from gumleaf.catalogue import forgetting, holdings, log, sqlite_file
from gumleaf.catalogue.database import sqlite_path
from gumleaf.model.curation import Curation
from gumleaf.model.deletions import Deletion
from gumleaf.model.files import OWN_TAR
from gumleaf.preservation import cataloguing, downloads, losses, recalling, stored_curation, witnesses
from gumleaf.preservation.remains import Remains
from gumleaf.preservation.witnesses import Decisions
from gumleaf.repository import Repository, replica_lock
from gumleaf.storage import attempts, commits, deletions, ocfl, reading, switching
from gumleaf.storage.backend import Backend, RecallRefused
from gumleaf.storage.disk import Disk
from gumleaf.storage.locations import Locations

_PENDING = Problem(Code.DELETION_PENDING, "", "A deletion in this asset is approved, and could not be finished yet.")


class Unreadable(SystemFault):
    """A deletion waits because the files that are to stay are damaged. It has not changed anything yet."""


def finish(repository: Repository, locations: Locations, asset_id: str, *, but_for_free_space: bool = False) -> bool:
    """False if the asset has no requests. Raises if something is left in a location that answers.

    Erasing the catalogue's free space takes as long as the catalogue is large, and serves many assets at once. Without
    it the deletion stays pending, until this is called again. The caller holds the asset's lock.
    """
    known, is_marked = witnesses.learn(repository, locations, asset_id), deletions.unfinished(locations, asset_id)
    if not (known or is_marked) or locations.shared or not locations.has_primary:
        return False
    problems: list[Problem] = []
    with isolated(problems):
        _Erasure(repository, locations, asset_id, known).run(but_for_free_space=but_for_free_space)
    if problems:
        is_damage = all(problem.code in (Code.COPY_DAMAGED, Code.COPY_MISSING) for problem in problems)
        raise (Unreadable if is_damage else SystemFault)([_PENDING, *problems])
    return True


def hand_over(repository: Repository) -> None:
    """Tells a new primary all that the catalogue knows, and what the one before had still to finish."""
    locations = repository.locations()
    witnesses.tell_every_location(locations, witnesses.learn(repository, locations))
    with repository.catalogue.reading() as connection:
        pending = catalogued.pending(connection)
    for deletion, _ in pending:
        deletions.mark(locations, deletion.asset_id, "open")


class _Erasure:
    def __init__(self, repository: Repository, locations: Locations, asset_id: str, known: list[Deletion]) -> None:
        self._repository, self._locations, self._asset_id, self._known = repository, locations, asset_id, known
        self._approved = [one for one in known if one.state == "approved"]
        self._report: catalogued.Report = {"erased": [], "out_of_reach": []}
        self._left_in_late_ones: list[Problem] = []
        """They keep the deletion pending, but stop no ingest."""

    def run(self, *, but_for_free_space: bool) -> None:
        locations, problems = self._locations, list[Problem]()
        witnesses.tell_every_location(locations, self._known)
        is_marked, unfinished = bool(deletions.unfinished(locations, self._asset_id)), self._unfinished()
        self._resolve_own_attempts()
        if is_marked:
            tombstones.vouch_for_one_of_format_2(locations.primary, self._asset_id, self._approved)
        has_come_back = not unfinished and self._has_work()
        if not (is_marked or has_come_back or (unfinished and (locations.are_all_here or self._has_work()))):
            return
        deletions.mark(locations, self._asset_id, "open")
        with isolated(problems):
            due = [*unfinished, *self._decisions().due]
            unfinished = due or self._approved
            if is_marked and due:  # Not for the old deletions that a new catalogue learns of.
                self._remove_damaged_catalogues()
            self._erase(problems)
        with isolated(problems):
            self._clean_the_home()
            if but_for_free_space and not (problems or has_come_back):
                return
            forgetting.erase_free_space(self._repository.catalogue)
        if is_cold := bool(recalling.named_in(self._repository, problems)):
            problems = self._recalled(problems)
        self._record(unfinished, [*problems, *self._left_in_late_ones])
        if is_cold:  # Recovery need not try again and again: the audit of what is recalled goes on with it.
            deletions.mark(locations, self._asset_id, None)
        if problems:
            raise SystemFault(problems)
        with self._repository.catalogue.writing() as connection:
            for deletion in dict.fromkeys(unfinished) if has_come_back else ():
                log.add(connection, deletion.log_entry("repeated", SOFTWARE))
        deletions.mark(locations, self._asset_id, "away" if self._approved and locations.down else None)

    def _recalled(self, problems: list[Problem]) -> list[Problem]:
        """The files that stay have to be read."""
        decisions, more = self._decisions(), list[Problem]()
        if history := decisions.history:
            reader = Reader(self._locations, history)
            with suppress(Damage):
                again = (commit for one in decisions.due for commit in _stored_again(reader, one))
                more += recalling.in_the_way_of(reader, {one.files[OWN_TAR] for one in again if one.is_a_version})
        try:
            recalling.ask(self._repository, self._asset_id, recalling.named_in(self._repository, [*problems, *more]))
        except RecallRefused as refusal:
            return list(refusal.problems)
        return [Problem(Code.RECALL_ASKED, "", recalling.WAITS)]

    def _decisions(self) -> Decisions:
        return Decisions.of(self._repository, self._locations, self._asset_id)

    def _unfinished(self) -> list[Deletion]:
        with self._repository.catalogue.reading() as connection:
            return [one for one, _ in catalogued.pending(connection, self._asset_id)]

    def _resolve_own_attempts(self) -> None:
        """Recovery leaves other commits open while a location is away."""
        answering, requests = self._locations.answering, {one.request_id for one in self._approved}
        for attempt in attempts.unfinished(answering.primary, self._asset_id) if self._locations.down else ():
            if attempt.ingest_id in requests:
                commits.resolve(answering, attempt, attempt.number - 1)
                commits.close(answering, attempt)

    def _has_work(self) -> bool:
        """As after a backup was restored, or in a location that was out of the settings meanwhile."""
        if not self._approved:
            return False
        decisions = self._decisions()
        return bool(decisions.due) or any(
            self._is_outdated(backend, decisions.history) or self._remains(backend, decisions.history)
            for backend in self._locations.up
        )

    def _is_outdated(self, backend: Backend, history: History | None) -> bool:
        """Whether this copy takes a history from before a deletion to be the latest."""
        its = reading.root_inventory(backend, self._asset_id)
        return bool(history and its and not History.of(its).tombstones.keys() >= history.tombstones.keys())

    def _remains(self, backend: Backend, history: History | None) -> Remains:
        return Remains(backend, self._asset_id, history, self._approved)

    def _erase(self, problems: list[Problem]) -> None:
        if not self._approved:
            return
        downloads.remove(self._repository, self._asset_id)
        downloads.remove_exported(self._repository, self._asset_id)
        is_fresh = False
        while (decisions := self._decisions()).due:
            self._write_tombstone(decisions)
            is_fresh = True
        for backend in self._locations.prompt:
            with isolated(problems):
                self._clean_and_report(self._locations.without_late, backend, decisions, is_fresh)
        everywhere = self._locations.with_late
        self._left_in_late_ones += everywhere.away
        for backend in everywhere.late_up:
            with isolated(self._left_in_late_ones):
                deletions.spread(evolve(everywhere, up=(backend,)), self._known)
                self._clean_and_report(everywhere, backend, decisions, is_fresh)
        if self._left_in_late_ones:
            everywhere.note_change()

    def _clean_and_report(self, locations: Locations, backend: Backend, decisions: Decisions, is_fresh: bool) -> None:
        catalogue, is_a_replica = self._repository.catalogue, backend.name in self._repository.replica_names
        with catalogue.try_lock(replica_lock(self._asset_id)) if is_a_replica else nullcontext(True) as is_free:
            if not is_free:
                raise fault(Code.BUSY, "This copy is being filled, and is erased after that.", backend.name)
            reasons = self._clean(locations, backend, decisions, is_fresh)
        self._report["out_of_reach"] += [f"{backend.name}: {reason}" for reason in reasons]
        self._report["erased"] += [] if reasons else [backend.name]

    def _clean(self, locations: Locations, backend: Backend, decisions: Decisions, is_fresh: bool) -> list[str]:
        """Returns the reasons why something stays in this copy."""
        history, root = decisions.history, ocfl.object_root(self._asset_id)
        locations.require_writable(backend)
        remains = self._remains(backend, history)
        # A commit is an open attempt before it is an inventory, so no file of a later one passes for an old one.
        if (remains and self._is_being_written(history)) or self._decisions().history != history:
            raise fault(Code.BUSY, "The asset has changed meanwhile.")
        remains.salvage()
        doomed = remains.doomed + (remains.strays if is_fresh and history and history.is_deleted else [])
        if history and history.tombstones and not (decisions.loss and decisions.loss.has_traces):
            switching.switch(locations, backend, history.inventory, doomed)
        else:
            switching.erase(backend, root, doomed)
        return [*remains.in_doubt, *backend.erase_versions(root, remains.is_unwanted)]

    def _write_tombstone(self, decisions: Decisions) -> None:
        repository, locations = self._repository, self._locations
        deletion, history, loss = decisions.due[0], decisions.history, decisions.loss
        digests, implied = digests_of(repository, locations, history, deletion), Curation()
        is_for_all = tombstones.is_for_all(deletion, history)
        if history and not is_for_all:
            require_room(repository, locations, history, deletion)
            implied = stored_curation.implied(Reader(locations, history))
        place = history.head.place if history else (1, 1)
        if is_for_all:  # No number is given twice, and nothing that this deletes is missed any more.
            lost_place = loss.place if loss and not decisions.is_lost_since(deletion) else place
            place = max(place, (deletion.version or 1, 1), lost_place)
        if loss:
            history = losses.make_room(repository, locations, deletion.external_id, loss)
        else:
            history = losses.use_up_lost_numbers(repository, locations, deletion.external_id, history)
            with repository.catalogue.writing() as connection:
                catalogued.record_afresh(connection, deletion)
        if locations.down and self._is_being_written(history):
            raise fault(Code.BUSY, "An ingest of this asset is unfinished, and waits for a location that is away.")
        with repository.scratch_folder() as work:
            after = tombstones.commit(locations.answering, history, place, deletion, digests, implied, work)
        repository.note_commit(self._asset_id, after.head.number)

    def _is_being_written(self, history: History | None) -> bool:
        return attempts.is_open_after(self._locations.primary, self._asset_id, history.head.number if history else 0)

    def _remove_damaged_catalogues(self) -> None:
        if file := sqlite_path(self._repository.settings.catalogue, self._repository.home):
            sqlite_file.remove_set_aside(file)

    def _clean_the_home(self) -> None:
        repository, locations, asset_id = self._repository, self._locations, self._asset_id
        decisions = self._decisions()
        if self._approved:
            self._remove_reports()
        if decisions.loss:  # The catalogue is all that knows of it, and is about to forget.
            repository.note_loss(asset_id, decisions.loss)
        cataloguing.forget_what_is_deleted(repository, locations, asset_id, decisions.history)
        if decisions.loss and decisions.history and not repository.known_commits(asset_id):
            cataloguing.catch_up(repository, locations, decisions.history)
        with suppress(Damage):  # An audit reads a damaged asset again once it is whole.
            if history := repository.find(locations, asset_id):
                # Only reading it again puts the file of a cancelled request back into the index.
                is_cancelled = self._known and max(self._known, key=_decided).state == "cancelled"
                (cataloguing.afresh if is_cancelled else cataloguing.catch_up)(repository, locations, history)

    def _remove_reports(self) -> None:
        """The full lists of its ingests' problems."""
        home = self._repository.home
        with self._repository.catalogue.reading() as connection:
            runs = set(forgetting.runs_of(connection, self._approved[0].external_id))
        with suppress(FileNotFoundError):
            for folder in (one for one in scratch.marked_in(home.reports, home, "report") if one.name in runs):
                scratch.remove(folder)

    def _record(self, concerned: list[Deletion], problems: list[Problem]) -> None:
        report = self._report | {"pending": [str(problem) for problem in (*self._locations.down, *problems)]}
        with self._repository.catalogue.writing() as connection:
            for deletion in dict.fromkeys(concerned):
                catalogued.note_report(connection, deletion.request_id, report)
                if catalogued.outcome_of(deletion, report) == "deleted":
                    entry = deletion.log_entry("deleted", deletion.decided_by or "")
                    log.add(connection, evolve(entry, entry_id=deletion.id_of_its_last_entry))


def _decided(deletion: Deletion) -> float:
    return deletion.decided_at.timestamp() if deletion.decided_at else 0


def _stored_again(reader: Reader, deletion: Deletion) -> list[Commit]:
    """Each version that has the file, and the edits on it."""
    history = reader.history
    versions = (one for one in rewriting.seen_by(deletion, history) if one.is_a_version)
    starts = {
        history.last_sip_before(one).number
        for one in versions
        if deletion.field or any(map(deletion.is_about, reader.files(one)))
    }
    return [one for one in history.commits if one.is_a_change and history.last_sip_before(one).number in starts]


def require_room(repository: Repository, locations: Locations, history: History, deletion: Deletion) -> None:
    """What is stored again is there twice before the first goes."""
    sizes = locations.primary.walk(history.inventory.root)
    rewritten = [
        sum(sizes.get(file.path, 0) for file in history.inventory.versions[commit.number - 1].added)
        for commit in _stored_again(Reader(locations, history), deletion)
    ]
    folders = {Path(backend.name): sum(rewritten) for backend in locations.prompt if isinstance(backend, Disk)}
    by_disk: Counter[int] = Counter()
    for folder, needed in (folders | {repository.home.work: max(rewritten, default=0)}).items():
        by_disk[disk := os.stat(folder).st_dev] += needed
        if by_disk[disk] > (free := shutil.disk_usage(folder).free):
            message = (
                f"Storing the other files again takes {size(by_disk[disk])} on this disk, and {size(free)} is free."
            )
            raise fault(Code.DISK_FULL, message, str(folder))


def digests_of(
    repository: Repository, locations: Locations, history: History | None, deletion: Deletion
) -> DiskDict[None]:
    """Of the content that goes. Where a file list is damaged or lost, the catalogue may still know."""
    found: DiskDict[None] = DiskDict()
    with repository.catalogue.reading() as connection:
        latest, _ = holdings.latest_place(connection, deletion.asset_id)
    numbers = range(1, min(latest, deletion.version or latest) + 1)
    listings = [holdings.files_of(repository.catalogue, deletion.asset_id, number) for number in numbers]
    listings += [rewriting.covered(Reader(locations, history), deletion)] if history else []
    for listing in listings:
        with suppress(Damage):
            for file in listing:
                if file.role == "content" and file.size and deletion.is_about(file):
                    found.add(file.sha256, None)
    return found
