"""Whether a producer is still at work on a file or folder."""

import fcntl
import os
import signal
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

Ending = Literal["renamed", "closed", "unseen"]
"""What shows that an upload has ended: a rename, or that no process has a file of it open, or nothing."""
_UNFINISHED = (".tmp", ".part", ".filepart", ".partial", ".crdownload")
_EXPORTS = Path("/var/lib/nfs/etab")
_MOUNTS = Path("/proc/self/mountinfo")
_NETWORK_SHARES = ("nfs", "nfs4", "cifs", "smb3")


def is_unfinished(name: str) -> bool:
    return name.startswith(".") or name.lower().endswith(_UNFINISHED)


def final_name(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(_UNFINISHED) else name


def ending_of(path: Path, changed_ns: int) -> Ending:
    """`changed_ns` is the last change of anything within.

    A write sets a date and a change time alike. A rename sets them apart, as does a tool that restores the date.
    """
    with suppress(OSError):
        status = path.lstat()
        if status.st_ctime_ns != status.st_mtime_ns and status.st_ctime_ns >= changed_ns:
            return "renamed"
        is_remote = _is_on_a_network_share(status.st_dev) or _serves_nfs()
        if not is_remote and all(_is_open_for_writing(name) is False for name in filter(_is_regular, _tree(path))):
            return "closed"
    return "unseen"


def _is_regular(name: str) -> bool:
    return stat.S_ISREG(os.lstat(name).st_mode)


def _serves_nfs() -> bool:
    """The clients of an NFS server write without keeping a file open here."""
    with suppress(OSError):
        return bool(_EXPORTS.read_bytes().strip())
    return False


def last_change(path: Path) -> tuple[int, int] | None:
    """The inode's change time, which a write or a rename moves and no copying tool can set back. Then the date."""
    try:
        statuses = ((status.st_ctime_ns, status.st_mtime_ns) for status in map(os.lstat, _tree(path)))
        changed, dated = next(statuses)
        for other_changed, other_dated in statuses:
            changed, dated = max(changed, other_changed), max(dated, other_dated)
    except PermissionError:  # The loader will say so.
        return path.lstat().st_ctime_ns, 0
    except OSError:
        return None
    return changed, dated


def stamp(path: Path) -> int:
    """A number that changes when anything in the file or folder is written, added, removed or renamed."""
    total = 0
    for name in _tree(path):
        with suppress(OSError):  # What cannot be looked at counts as absent, both times.
            status = os.lstat(name)
            total += hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return total


def is_being_written(path: Path) -> bool:
    """Catches a copy that has stalled: Linux refuses a read lease on a file that is open for writing.

    It answers only the file's owner, or a process with CAP_LEASE. On a network share it also refuses whenever the
    server has not delegated the file to this machine, so there a refusal means nothing.
    """
    for name in _tree(path):
        with suppress(OSError):
            if _is_open_for_writing(name):
                return not _is_on_a_network_share(os.lstat(name).st_dev)
    return False


def _is_open_for_writing(name: str) -> bool | None:
    """None, or an OSError, where the system does not tell."""
    if not hasattr(fcntl, "F_SETLEASE") or not stat.S_ISREG(os.lstat(name).st_mode):
        return None
    with open(name, "rb") as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # The default signal for a broken lease would kill us.
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return True
    return False


def _is_on_a_network_share(device: int) -> bool:
    number = f"{os.major(device)}:{os.minor(device)}"
    with suppress(OSError), _MOUNTS.open(errors="replace") as mounts:
        for line in mounts:
            mount, _, file_system = line.partition(" - ")
            if mount.split()[2:3] == [number]:
                return file_system.partition(" ")[0] in _NETWORK_SHARES
    return False


def _tree(path: Path) -> Iterator[str]:
    yield str(path)
    if not path.is_symlink():
        for folder, folders, files in os.walk(path):
            yield from (os.path.join(folder, name) for name in (*folders, *files))
