"""A folder, or one loose file, read as a container. Links are reported, never followed."""

import os
import stat
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from gumleaf.problems import Code, SystemFault, fault
from gumleaf.settings import Settings
from gumleaf.sip import names
from gumleaf.sip.containers.member import Member, nothing, unreadable, within
from gumleaf.streams import CHUNK


class Folder:
    def __init__(self, path: Path, settings: Settings) -> None:
        self._path, self._limits = path, settings.limits

    def survey(self) -> int:
        total = 0
        for entries, (_, entry) in enumerate(self._walk(), 1):
            total += entry.stat(follow_symlinks=False).st_size if entry.is_file(follow_symlinks=False) else 0
            within(self._limits, entries, total)
        return total

    def members(self) -> Iterator[Member]:
        listed = [_member(name, entry.path, entry.stat(follow_symlinks=False)) for name, entry in self._walk()]
        yield from sorted(listed, key=lambda member: (not names.describes_package(member.name), member.name))
        # A file that appeared meanwhile would be left out without a word.
        if sum(1 for _ in self._walk()) != len(listed):
            raise changed(self._path.name)

    def _walk(self) -> Iterator[tuple[str, os.DirEntry[str]]]:
        waiting = [""]
        while waiting:
            prefix = waiting.pop()
            try:
                with os.scandir(os.path.join(self._path, prefix)) as entries:
                    for entry in entries:
                        name = prefix + entry.name
                        yield name, entry
                        # What lies past a limit is refused by its name, so there is no need to look inside.
                        fits = (
                            name.count("/") <= self._limits.max_depth and len(os.fsencode(name)) <= names.MAX_PATH_BYTES
                        )
                        if fits and entry.is_dir(follow_symlinks=False):
                            waiting.append(name + "/")
            except PermissionError:
                raise unreadable(prefix or self._path.name) from None


class LooseFile:
    """A single file that is itself the content."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def survey(self) -> int:
        return self._path.lstat().st_size

    def members(self) -> Iterator[Member]:
        yield _member(self._path.name, str(self._path), self._path.lstat())


def changed(name: str) -> SystemFault:
    return fault(Code.SIP_CHANGED, "This changed while it was being read. Try again once it is complete.", name)


def _member(name: str, path: str, status: os.stat_result) -> Member:
    if stat.S_ISREG(status.st_mode):
        return Member(name, "file", status.st_size, status.st_mtime_ns, partial(_read, name, path, status))
    return Member(name, "folder" if stat.S_ISDIR(status.st_mode) else "other", 0, status.st_mtime_ns, nothing)


def _read(name: str, path: str, listed: os.stat_result) -> Iterator[bytes]:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except PermissionError:
        raise unreadable(name) from None
    except FileNotFoundError:
        raise changed(name) from None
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
    finally:
        os.close(descriptor)
