"""The inbox: claims each finished upload exactly once, and hands SIPs out in their order of arrival."""

import fcntl
import logging
import os
import signal
import stat
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gumleaf import durable, ids
from gumleaf.home import Home
from gumleaf.ingest import tickets
from gumleaf.ingest.tickets import Ticket
from gumleaf.problems import SystemFault
from gumleaf.repository import Repository, run_lock
from gumleaf.sip import kinds, names
from gumleaf.sip.containers import open_container
from gumleaf.sip.extract import extract
from gumleaf.text import printable

_UNFINISHED = (".tmp", ".part", ".filepart", ".partial", ".crdownload")
_BATCH = 200
_FREE_CRASHES = 5
_log = logging.getLogger(__name__)


def waiting(home: Home) -> list[str]:
    listed = os.listdir(home.inbox)
    return [
        n
        for n in listed
        if not (n.startswith(".") or n.lower().endswith(_UNFINISHED) or names.is_litter(n) or n == "lost+found")
    ]


def has_work(home: Home) -> bool:
    """A quick look that needs no catalogue."""
    found = (tickets.find(home, key) for key in tickets.keys(home.claimed, home.held))
    return bool(waiting(home)) or any(entry is None or entry[1].is_due for entry in found)


@contextmanager
def next_sip(repository: Repository) -> Iterator[Ticket | None]:
    """The next SIP that may be loaded now, locked for the caller. None if there is none."""
    while True:
        with _first_free(repository) as ticket:
            if ticket:
                yield ticket
                return
        if not claim(repository):
            yield None
            return


def claim(repository: Repository) -> int:
    home = repository.home
    with repository.catalogue.lock("inbox"):
        settled = time.time_ns() - int(repository.settings.inbox.settle_seconds * 10**9)
        dated = [
            (*times, name)
            for name in waiting(home)
            if (times := _last_change(home.inbox / name)) and times[0] <= settled
        ]
        claimed = 0
        for arrival, _, name in sorted(dated):
            if claimed < _BATCH and not _is_being_written(home.inbox / name):
                claimed += _claim(home, name, arrival)
        return claimed


def _claim(home: Home, name: str, arrival: int) -> bool:
    ticket = Ticket(ingest_id=str(uuid.uuid4()), name=printable(name), arrival_ns=arrival, submitted_by="inbox")
    folder = home.claimed / ticket.key
    (folder / "sip").mkdir(parents=True)
    tickets.save(folder, ticket)
    durable.sync(home.claimed)
    try:
        durable.move(home.inbox / name, folder / "sip" / name)
    except OSError as error:
        if not tickets.sip_in(folder):
            _log.warning("%s cannot be taken from the inbox: %s", ticket.name, error)
            durable.remove(folder)
            return False
    return True


def _tree(path: Path) -> Iterator[str]:
    yield str(path)
    if not path.is_symlink():
        for folder, folders, files in os.walk(path):
            yield from (os.path.join(folder, name) for name in (*folders, *files))


def _last_change(path: Path) -> tuple[int, int] | None:
    """The inode's change time, which a write or a rename moves and no copying tool can set back. Then the date."""
    try:
        return max((status.st_ctime_ns, status.st_mtime_ns) for status in map(os.lstat, _tree(path)))
    except PermissionError:  # The loader will say so.
        return path.lstat().st_ctime_ns, 0
    except OSError:
        return None


def _is_being_written(path: Path) -> bool:
    """Catches a copy that has stalled: Linux refuses a read lease on a file that is open for writing."""
    for name in _tree(path) if hasattr(fcntl, "F_SETLEASE") else ():
        with suppress(OSError):
            if not stat.S_ISREG(os.lstat(name).st_mode):
                continue
            with open(name, "rb") as file:
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # The default signal for a broken lease would kill us.
                try:
                    fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                except BlockingIOError:
                    return True
    return False


@contextmanager
def _first_free(repository: Repository) -> Iterator[Ticket | None]:
    """The earliest SIP that is due and has no earlier one for the same asset before it."""
    home, catalogue = repository.home, repository.catalogue
    with catalogue.lock("inbox"):  # A listing taken during a claim could show a later SIP without an earlier one.
        keys = tickets.keys(home.claimed, home.held)
    taken: set[str | None] = set()

    def may_run(ticket: Ticket) -> bool:
        return ticket.is_due and (ticket.external_id is None or ticket.external_id not in taken)

    for key in keys:
        while (found := tickets.find(home, key)) and (not found[1].identified or may_run(found[1])):
            with catalogue.try_lock(tickets.lock_name(key)) as mine:
                if mine and (found := _identified(repository, key)) and may_run(found[1]):
                    yield _counted(repository, *found)
                    return
            if mine or not found or found[1].identified:
                break
            time.sleep(0.02)  # Another worker is reading its id, on which the order of all later SIPs depends.
        if found:
            taken.add(found[1].external_id)
        elif (home.claimed / key).exists():
            _remove_if_empty(home.claimed / key)
    yield None


def _remove_if_empty(folder: Path) -> None:
    """A claim that died before the SIP was moved. The SIP is still in the inbox."""
    with suppress(OSError):
        if tickets.sip_in(folder) is None:
            durable.remove(folder)


def _identified(repository: Repository, key: str) -> tuple[Path, Ticket] | None:
    if (found := tickets.find(repository.home, key)) is None or (sip := tickets.sip_in(found[0])) is None:
        return None
    folder, ticket = found
    if not ticket.identified:
        # Counted first, so that a SIP that kills its reader is in the end backed off instead of stopping the inbox.
        tickets.save(folder, ticket.model_copy(update={"attempts": ticket.attempts + 1}))
        try:
            external_id = _peek(repository, sip) if ticket.attempts < _FREE_CRASHES else None
            ticket = ticket.model_copy(update={"external_id": external_id, "identified": True})
        finally:
            tickets.save(folder, ticket)
    return folder, ticket


def _peek(repository: Repository, sip: Path) -> str | None:
    """Reads only the package's metadata. One that cannot be read will be rejected, so its order is of no matter."""
    run_id = str(uuid.uuid4())
    work, settings = repository.home.work / run_id, repository.settings
    with repository.catalogue.lock(run_lock(run_id)):
        try:
            if sip.is_symlink():
                return None
            tree = extract(open_container(sip, settings), work, settings.limits, only=names.describes_package)
            own_id = kinds.recognise(tree, work, sip.name).own_id()
            return ids.checked(own_id) if own_id else None
        except Exception as error:
            if isinstance(error, SystemFault | OSError):  # It will be readable later, and must keep its place.
                raise
            return None
        finally:
            durable.remove(work)


def _counted(repository: Repository, folder: Path, ticket: Ticket) -> Ticket:
    """Counted before the attempt, so that a SIP that keeps killing its worker is backed off too."""
    ticket = ticket.model_copy(update={"attempts": ticket.attempts + 1})
    tickets.save(
        folder,
        ticket.backed_off(repository.settings.inbox.retry_seconds) if ticket.attempts > _FREE_CRASHES else ticket,
    )
    return ticket
