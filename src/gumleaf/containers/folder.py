"""A folder, or one loose file, read as a container. Links within a folder are reported, never followed."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path

from gumleaf.base.problems import Code, SystemFault, fault
from gumleaf.base.settings import Settings
from gumleaf.base.streams import CHUNK
from gumleaf.containers import stand_ins
from gumleaf.containers.member import Member, kind_of, nothing, omitted, unreadable, within
from gumleaf.model import names


class Folder:
    def __init__(self, path: Path, settings: Settings) -> None:
        self._path, self._limits = path, settings.limits
        self._surveyed: int | None = None

    def survey(self) -> int:
        within(self._limits, sum(1 for _ in islice(self._walk(), self._limits.max_files + 1)), 0)
        total = self._surveyed = 0
        for name, entry in self._walk():
            member = _listed(name, entry)
            total, self._surveyed = total + member.size, self._surveyed + _signature(member)
        within(self._limits, 0, total)
        return total

    def members(self) -> Iterator[Member]:
        """A package's own metadata comes first, since it says which digests to take of the rest."""
        if self._surveyed is None:
            self.survey()
        listed = signatures = 0
        first = ((name, entry) for name, entry in self._walk(deepest=2) if names.describes_package(name))
        rest = ((name, entry) for name, entry in self._walk() if not names.describes_package(name))
        for name, entry in chain(first, rest):
            yield (member := _listed(name, entry))
            listed, signatures = listed + 1, signatures + _signature(member)
        # A file that came or went meanwhile would be left out without a word.
        if signatures != self._surveyed or sum(1 for _ in self._walk()) != listed:
            raise changed(self._path.name)

    def _walk(self, deepest: int = 2**31) -> Iterator[tuple[str, os.DirEntry[str]]]:
        waiting = [""]
        while waiting:
            prefix = waiting.pop()
            with _translated(prefix or self._path.name), os.scandir(os.path.join(self._path, prefix)) as entries:
                for entry in entries:
                    yield (name := prefix + entry.name), entry
                    if (
                        entry.is_dir(follow_symlinks=False)
                        and name.count("/") < deepest
                        and self._is_within_limits(name)
                        and _can_be_listed(entry.path)
                    ):
                        waiting.append(name + "/")

    def _is_within_limits(self, name: str) -> bool:
        """A folder past them is refused by its name, so there is no need to look inside."""
        return name.count("/") <= self._limits.max_depth and len(os.fsencode(name)) <= names.MAX_PATH_BYTES


class LooseFile:
    """A single file that is itself the content."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def survey(self) -> int:
        return self._path.stat().st_size

    def members(self) -> Iterator[Member]:
        yield _member(self._path.name, os.path.realpath(self._path), self._path.stat())


def changed(name: str) -> SystemFault:
    return fault(Code.SIP_CHANGED, "This changed while it was being read. Try again once it is complete.", name)


@contextmanager
def _translated(name: str) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise unreadable(name) from None
    except FileNotFoundError:
        raise changed(name) from None
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        raise unreadable(name, "Its disk fails to read this. Copy it from a sound one.") from None


def _can_be_listed(folder: str) -> bool:
    """Opening its `.` takes the rights both to read it and to enter it."""
    try:
        os.close(os.open(f"{folder}/.", os.O_RDONLY))
    except OSError as error:
        return not isinstance(error, PermissionError)
    return True


def _listed(name: str, entry: os.DirEntry[str]) -> Member:
    try:
        # A name such as `C:` is no drive here.
        return _member(f"./{name}" if names.is_absolute(name) else name, entry.path, entry.stat(follow_symlinks=False))
    except OSError:
        with _translated(name):
            raise


def _signature(member: Member) -> int:
    """Their sum stands for a whole listing, in whatever order."""
    return hash((member.name, member.size, member.mtime_ns) if member.type == "file" else (member.name, member.target))


def _member(name: str, path: str, status: os.stat_result) -> Member:
    if stat.S_ISREG(status.st_mode):
        return Member(name, "file", status.st_size, status.st_mtime_ns, partial(_read, name, path, status))
    if stat.S_ISLNK(status.st_mode):
        return stand_ins.read(name, status.st_mtime_ns, os.readlink(path))
    if not stat.S_ISDIR(status.st_mode):
        return omitted(name, status.st_mtime_ns, kind_of(status.st_mode))
    if not _can_be_listed(path):
        return omitted(name, status.st_mtime_ns, "unreadable folder")
    return Member(name, "folder", 0, status.st_mtime_ns, nothing)


def _read(name: str, path: str, listed: os.stat_result) -> Iterator[bytes]:
    with _translated(name):
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        left = listed.st_size
        while left and (chunk := os.read(descriptor, min(left, CHUNK))):
            left -= len(chunk)
            yield chunk
        found = os.fstat(descriptor)
        if left or (found.st_ino, found.st_size, found.st_mtime_ns) != (
            listed.st_ino,
            listed.st_size,
            listed.st_mtime_ns,
        ):
            raise changed(name)
    except OSError:
        with _translated(name):
            raise
    finally:
        os.close(descriptor)
