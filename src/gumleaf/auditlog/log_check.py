"""Compares the log's copies, its chain and the catalogue: for `log --verify`, the audit and the rebuild."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from gumleaf.auditlog.log import LOCK, Foreign, location_id, take_in
from gumleaf.base.problems import Code, Problem, SystemFault, first_of
from gumleaf.base.spill import Spool, batched
from gumleaf.base.text import count
from gumleaf.catalogue import holdings, log
from gumleaf.catalogue.log import KnownBatch
from gumleaf.model.log import LogVerification
from gumleaf.model.results import AuditResult
from gumleaf.repository import Repository
from gumleaf.storage import log_batches
from gumleaf.storage.backend import Backend, is_only_cold
from gumleaf.storage.locations import NO_ARCHIVE, Locations
from gumleaf.storage.log_batches import FOLDER, Batch

_AUDITED_UP_TO = "log_audited_up_to"
_SHARE_OF_AN_AUDIT = 0.1
_LEAST_AUDITED = 20


class _Check:
    def __init__(
        self, repository: Repository, where: Locations, *, mends_storage: bool = False, mends_catalogue: bool = False
    ) -> None:
        self.repository, self.catalogue, self.where = repository, repository.catalogue, where
        self.mends_storage, self.mends_catalogue = mends_storage, mends_catalogue
        self.lost: Spool[Problem] = Spool()
        """What nothing can mend."""
        self.damaged: Spool[Problem] = Spool()
        self.unfilled: Counter[str] = Counter()
        """For each location, how many batches it lacks that it is not known to have had."""
        self._failing: set[str] = set()
        self.repaired: Spool[Problem] = Spool()
        self.unread: Spool[Problem] = Spool([*where.down, *where.away])
        self.has_outage = bool(self.unread)
        self.batches = self.entries = 0
        self.head: str | None = None

    def walk(self, after: int = 0) -> Iterator[int]:
        """Checks each later batch that storage or the catalogue knows, and gives its number."""
        stored = (self._numbers_in(backend, after) for backend in self.where.up)
        for number in log_batches.merged(log.numbers(self.catalogue, after), *stored):
            if number > after + 1:
                self._note_gap(after + 1, number - 1)
            try:
                self.check(number)
            except Foreign:
                self._deal_with_foreign(number)
                return
            yield number
            after = number

    def walk_all(self) -> None:
        for _ in self.walk():
            pass

    def _numbers_in(self, backend: Backend, after: int) -> Iterator[int]:
        try:
            yield from log_batches.numbers([backend], after)
        except SystemFault as error:
            self.has_outage = True
            self._note_failure(backend, error)

    def _note_failure(self, backend: Backend, error: SystemFault) -> None:
        """An outage is said once for each location. Cold storage is a matter of one file."""
        if is_only_cold(error):
            self.unread.extend(error.problems)
        elif backend.name not in self._failing:
            self._failing.add(backend.name)
            self.unread.extend(error.problems)

    def _note_gap(self, first: int, last: int) -> None:
        which = f"Batch {first} of the log is" if first == last else f"Batches {first} to {last} of the log are"
        self._note_lost(Code.COPY_MISSING, f"{which} missing in every location that answers.")

    def _note_lost(self, code: Code, message: str) -> None:
        """A location that does not answer may still have the batch."""
        (self.unread if self.has_outage else self.lost).append(Problem(code, FOLDER, message))

    def _known(self, number: int) -> KnownBatch | None:
        with self.catalogue.reading() as connection:
            return log.known_batch(connection, number)

    def check(self, number: int) -> None:
        try:
            known = self._known(number) or self._taken_in(number)
        except SystemFault as error:
            self.unread.extend(error.problems)
            return
        copies = self._copies(number)
        stored = (log_batches.parse(number, data) for _, _, data in copies)
        batch = known and (known.batch or next((one for one in stored if one and one.sha256 == known.sha256), None))
        if not (known and batch):
            self._note_lost(Code.COPY_DAMAGED, f"Batch {number} of the log is changed in every location that has it.")
            return
        before = self._known(number - 1)
        if before and batch.previous not in (None, before.sha256):
            message = f"Batch {number - 1} of the log is not the one that batch {number} follows. One was rewritten."
            self._note_lost(Code.COPY_CONFLICT, message)
        damaged_before = len(self.damaged)
        self._check_catalogue(known, batch)
        holders = set(known.holders)
        for backend in self.where.up:
            own = location_id(self.where, backend)
            files = [(key, data) for holder, key, data in copies if holder is backend]
            sound = [self._check_file(backend, key, data, batch, had_it=own in known.holders) for key, data in files]
            if sound == [True, True]:
                holders.add(own)
            elif (
                backend.name not in self.where.late
                and own not in known.holders
                and any(data is None for _, data in files)
            ):
                self.unfilled[backend.name] += 1
        is_suspect = len(self.damaged) > damaged_before
        if holders != known.holders or is_suspect != known.is_suspect:
            with self.catalogue.writing() as connection:
                log.record_check(connection, number, holders, is_suspect=is_suspect)
        self.batches, self.entries, self.head = self.batches + 1, self.entries + len(batch.entries), batch.sha256

    def _taken_in(self, number: int) -> KnownBatch | None:
        with self.catalogue.lock(LOCK):  # Its writer may be at work.
            if not self._known(number):
                take_in(self.repository, self.where, number)
        return self._known(number)

    def _copies(self, number: int) -> list[tuple[Backend, str, bytes | None]]:
        found = []
        for backend in self.where.up:
            for key in log_batches.keys(number):
                try:
                    found.append((backend, key, log_batches.read(backend, key)))
                except SystemFault as error:
                    self._note_failure(backend, error)
        return found

    def _check_catalogue(self, known: KnownBatch, batch: Batch) -> None:
        with self.catalogue.reading() as connection:
            if known.batch and log.agrees_with(connection, batch):
                return
        message = f"The catalogue's entries are not those of batch {batch.number} of the log."
        if self.mends_catalogue:
            with self.catalogue.writing() as connection:
                log.record_batch(connection, batch, known.holders)
            self.repaired.append(Problem(Code.COPY_REPAIRED, self.catalogue.name, f"{message} They were read again."))
        else:
            self.damaged.append(Problem(Code.CATALOGUE_MISMATCH, self.catalogue.name, message))

    def _check_file(self, backend: Backend, key: str, data: bytes | None, batch: Batch, *, had_it: bool) -> bool:
        """Returns whether the file is sound now."""
        if data == batch.data:
            return True
        path, is_news = f"{backend.name}/{key}", had_it or data is not None
        said = f"This batch of the log {'is missing' if data is None else 'has been changed'}."
        if self.mends_storage:
            try:
                self.where.require_writable(backend)
                if data:
                    log_batches.set_aside(backend, key, data)
                log_batches.restore(backend, key, batch.data)
            except SystemFault as error:
                said += f" It could not be written again: {error}"
            else:
                if is_news:
                    self.repaired.append(Problem(Code.COPY_REPAIRED, path, f"{said} It was written again."))
                return True
        if is_news:
            self.damaged.append(Problem(Code.COPY_MISSING if data is None else Code.COPY_DAMAGED, path, said))
        return False

    def _deal_with_foreign(self, first: int) -> None:
        """Under the lock, and only if no writer has given the number to a batch of the log meanwhile."""
        said = "This batch belongs to another history of the log, as that of a former primary."
        with self.catalogue.lock(LOCK):
            if self._known(first):
                return
            for number in log_batches.numbers(self.where.up[1:], first - 1):
                for backend, key, data in self._copies(number):
                    if not data or backend is self.where.primary:
                        continue
                    path = f"{backend.name}/{key}"
                    if self.mends_storage and not self.where.shared:
                        self.where.require_writable(backend)
                        log_batches.set_aside(backend, key, data)
                        backend.delete(key)
                        self.repaired.append(Problem(Code.COPY_REPAIRED, path, f"{said} It was set aside."))
                    else:
                        self.damaged.append(Problem(Code.COPY_CONFLICT, path, said))


def verify(repository: Repository) -> LogVerification:
    """Reads every copy of every batch, and mends nothing. What it finds comes first in the next audit."""
    repository.require_own_catalogue()
    check = _Check(repository, repository.locations().with_late)
    check.walk_all()
    with repository.catalogue.reading() as connection:
        waiting = log.count_waiting(connection)
    if check.batches and not (check.where.up or check.unread):
        check.unread.append(NO_ARCHIVE)
    advice = "as after it was away or is new. `gumleaf audit` fills it."
    unfilled = [
        Problem(
            Code.COPY_MISSING, name, f"This location lacks {count(number, 'batch', 'batches')} of the log, {advice}"
        )
        for name, number in check.unfilled.items()
    ]
    is_damaged = check.lost or check.damaged or unfilled
    return LogVerification(
        outcome="damaged" if is_damaged else "unchecked" if check.unread else "good",
        entries=check.entries,
        batches=check.batches,
        waiting=waiting,
        head=check.head,
        problems=first_of(chain(check.lost, check.damaged, unfilled, check.unread)),
    )


def known_damage(repository: Repository) -> int:
    """How many batches have been found damaged somewhere, and wait for an audit."""
    with repository.catalogue.reading() as connection:
        return log.count_suspect(connection)


def audit(repository: Repository, max_seconds: float | None) -> AuditResult | None:
    """Within its share of the audit's time, going on where the last one stopped. None if all is well."""
    repairs = repository.settings.audit.repair
    where = (repository.last_locations or repository.locations()).with_late
    check = _Check(repository, where, mends_storage=repairs, mends_catalogue=repairs)
    with suppress(SystemFault):  # The assets' results report an outage.
        if max_seconds is None:
            check.walk_all()
        else:
            _audit_a_part(check, max_seconds * _SHARE_OF_AN_AUDIT)
    if not (problems := first_of(chain(check.lost, check.damaged, check.repaired))):
        return None
    is_damaged = check.lost or check.damaged
    return AuditResult(
        external_id=None, asset_id="", outcome="damaged" if is_damaged else "repaired", problems=problems
    )


def _audit_a_part(check: _Check, seconds: float) -> None:
    """Half of the time at most goes to urgent batches, so that one which cannot be mended does not starve the rest."""
    started, catalogue = time.monotonic(), check.catalogue
    location_ids = [location_id(check.where, backend) for backend in check.where.up]
    for done, number in enumerate(log.urgent_numbers(catalogue, location_ids), 1):
        check.check(number)
        if done >= _LEAST_AUDITED and time.monotonic() - started >= seconds / 2:
            break
    stopped_at = 0
    for done, number in enumerate(check.walk(int(catalogue.fact(_AUDITED_UP_TO) or 0)), 1):
        if done >= _LEAST_AUDITED and time.monotonic() - started >= seconds:
            stopped_at = number
            break
    catalogue.set_fact(_AUDITED_UP_TO, str(stopped_at))


def fill(repository: Repository, where: Locations) -> None:
    """Gives each location the batches that it has never had."""
    check = _Check(repository, where, mends_storage=True)
    for number in log.urgent_numbers(repository.catalogue, [location_id(where, backend) for backend in where.up]):
        check.check(number)
        if failures := [problem for problem in check.unread if problem not in (*where.down, *where.away)]:
            raise SystemFault(failures)
        if check.unfilled or check.damaged:  # The audit says why.
            return


def restore(repository: Repository) -> list[Problem]:
    """Brings the catalogue's log up to storage's. Returns what could not be restored."""
    check = _Check(repository, repository.locations().with_late, mends_catalogue=True)
    check.walk_all()
    return first_of(chain(check.lost, (problem for problem in check.unread if problem.code != Code.COPY_COLD)))


def restore_last_audits(repository: Repository) -> None:
    for asset_ids in batched(holdings.asset_ids(repository.catalogue), 200):
        with repository.catalogue.writing() as connection:
            for asset_id in asset_ids:
                log.restore_last_audit(connection, asset_id)
