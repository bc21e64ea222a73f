"""The log of audits, retrievals, decisions and deletions. Entries wait in the catalogue, and go to storage in batches.

1. Take in the batches that storage has and the catalogue lacks. Their entries then wait no longer.
2. Create the next batch in the primary. This decides it; a writer that loses the race starts again.
3. Copy it to the other locations.
4. Record it in the catalogue. After a writer that died before this, step 1 does it.
"""

from contextlib import suppress

from gumleaf.base.problems import GumleafError, SystemFault
from gumleaf.catalogue import deletions, log
from gumleaf.model.log import MAX_ENTRIES, LogEntry
from gumleaf.repository import Repository
from gumleaf.storage import log_batches
from gumleaf.storage.backend import Backend, misread, put_once
from gumleaf.storage.locations import Locations
from gumleaf.storage.log_batches import Batch

LOCK = "log"
_TAKEN_IN_A_STEP = 20
_STEPS_AFTER_A_RUN, _STEPS_IN_HOUSEKEEPING = 50, 1000


class Foreign(Exception):
    """A batch of another history, as a former primary may have. The primary ends before it, and it does not fit."""


def record(repository: Repository, entry: LogEntry) -> None:
    """Raises a SystemFault if the entry could not be kept."""
    with repository.catalogue.writing() as connection:
        log.add(connection, entry)


def write_now(repository: Repository) -> None:
    """Returns once all that was recorded before the call is in the primary. Raises a SystemFault if it cannot be."""
    where = repository.locations()
    with repository.catalogue.reading() as connection:
        last = log.last_waiting(connection)
    with repository.catalogue.lock(LOCK):
        while _has_waiting(repository, up_to=last):
            _step(repository, where)


def write_after_run(repository: Repository) -> None:
    """Ingests alone are not worth a write, since their entries follow from their commits."""
    with suppress(GumleafError):
        if _has_waiting(repository, but_for_ingests=True):
            # A location that the run has found to be down is not waited for again.
            _write_some(repository, repository.last_locations or repository.locations(), _STEPS_AFTER_A_RUN)


def write_in_housekeeping(repository: Repository) -> None:
    with suppress(GumleafError):  # The entries go on waiting, and whoever needs storage reports the outage.
        if _has_waiting(repository):
            _write_some(repository, repository.locations(), _STEPS_IN_HOUSEKEEPING)


def _write_some(repository: Repository, where: Locations, steps: int) -> None:
    """Nobody waits for the lock. Its holder looks again after letting go, and so takes the others' entries along."""
    for _ in range(steps):
        with repository.catalogue.try_lock(LOCK) as is_free:
            if not is_free:
                return
            _step(repository, where)
        if not _has_waiting(repository):
            return


def _has_waiting(repository: Repository, *, but_for_ingests: bool = False, up_to: int | None = None) -> bool:
    with repository.catalogue.reading() as connection:
        return log.has_waiting(connection, but_for_ingests=but_for_ingests, up_to=up_to)


def _step(repository: Repository, where: Locations) -> None:
    """Takes in some batches, or else writes one. The caller holds the lock."""
    where.require_own()
    if not where.has_primary:
        where.require_all()
    number = _next_number(repository, where)
    if number is None:
        return
    with repository.catalogue.reading() as connection:
        entries, before = log.waiting(connection, MAX_ENTRIES), log.known_batch(connection, number - 1)
        requests = deletions.spoken_of(connection, entries)
    if not entries:
        return
    batch = log_batches.make(number, before.sha256 if before else None, entries, requests)
    key, _ = log_batches.keys(number)
    where.require_a_deciding_primary()
    if put_once(where.primary, key, batch.data):
        where.require_unchanged(where.primary)
        _finish(repository, where, batch, is_just_decided=True)
    elif not take_in(repository, where, number):
        raise misread(where.primary, key)


def _next_number(repository: Repository, where: Locations) -> int | None:
    """None while the catalogue is still behind storage. A number that any file has is never used again."""
    with repository.catalogue.reading() as connection:
        last = log.head(connection)
    taken = 0
    with suppress(Foreign):
        for number in log_batches.numbers(where.up, last):
            taken += take_in(repository, where, number)
            last = number
            if taken == _TAKEN_IN_A_STEP:
                return None
    return last + 1


def _finish(repository: Repository, where: Locations, batch: Batch, *, is_just_decided: bool = False) -> None:
    """A batch that is just decided has been read back from the primary, and the primary's marker after it."""
    holders = []
    for backend in where.up:
        with suppress(SystemFault):  # The audit fills a location that has missed a batch.
            if is_just_decided and backend is where.primary:
                has_both = put_once(backend, log_batches.keys(batch.number)[1], batch.data)
            else:
                where.require_writable(backend)
                has_both = log_batches.copy_to(backend, batch)
            if has_both:
                holders.append(location_id(where, backend))
    with repository.catalogue.writing() as connection:
        log.record_batch(connection, batch, holders)


def location_id(where: Locations, backend: Backend) -> str:
    return where.markers[backend.name].location_id.hex


def take_in(repository: Repository, where: Locations, number: int) -> bool:
    """Puts a stored batch into the catalogue. False if no copy is sound. The caller holds the lock."""
    found = _sound_copies(where, number)
    with repository.catalogue.reading() as connection:
        before, after = (log.known_batch(connection, neighbour) for neighbour in (number - 1, number + 1))
    if after and after.previous:
        found = [(backend, batch) for backend, batch in found if batch.sha256 == after.previous]
    elif before and found and where.has_primary:
        found = [one for one in found if one[0] is where.primary or one[1].previous == before.sha256]
        if not found and next(log_batches.numbers([where.primary], number - 1), None) is None:
            raise Foreign
    if not found:
        return False
    batch = found[0][1]
    if any(other.data != batch.data for _, other in found):  # Then the next batch says which is right.
        vouched = {following.previous for _, following in _sound_copies(where, number + 1)}
        batch = next((one for _, one in found if one.sha256 in vouched), batch)
    with repository.catalogue.reading() as connection:
        was_interrupted = any(log.is_waiting(connection, entry) for entry in batch.entries[:1])
    if was_interrupted and not where.shared:
        _finish(repository, where, batch)
        return True
    holders = {location_id(where, backend) for backend, one in found if one.data == batch.data}
    with repository.catalogue.writing() as connection:
        log.record_batch(connection, batch, holders)
    return True


def _sound_copies(where: Locations, number: int) -> list[tuple[Backend, Batch]]:
    """The primary's first. An outage is raised only if it may hide the one sound copy."""
    found, outage = [], None
    for backend in where.up:
        for key in log_batches.keys(number):
            try:
                if batch := log_batches.parse(number, log_batches.read(backend, key)):
                    found.append((backend, batch))
            except SystemFault as error:
                outage = error
    if outage and not found:
        raise outage
    return found
