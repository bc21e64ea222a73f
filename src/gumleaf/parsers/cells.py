"""The only folder that a helper can reach. It holds the files of one job at a time.

The kernel never widens what a process may reach, so a helper that stays warm must have its files brought to it.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gumleaf.base.streams import read_at
from gumleaf.parsers.sources import Source

_PREFIX = "gumleaf-parser-"
_MAX_COPIED = 64 << 20


def folder_for(arguments: Sequence[object]) -> Path | None:
    """Where the cell for a job must lie. None for the temporary folder, whose helpers serve one run after another.

    Copying large files there would cost more than to start a helper beside them, which gets them by hard link.
    """
    sizes = {Path(one.place): one.size for one in arguments if isinstance(one, Source) and one.offset is None}
    sizes |= {one: one.stat().st_size for one in arguments if isinstance(one, Path) and one.exists()}
    return next(iter(sizes)).parent if sum(sizes.values()) > _MAX_COPIED else None


class Cell:
    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        if folder is None:
            _remove_abandoned()
        self._path = os.path.abspath(tempfile.mkdtemp(prefix=_PREFIX, dir=folder))
        self._lock = os.open(self._path, os.O_RDONLY)
        if folder is None:
            fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.given, self.own = f"{self._path}/given", f"{self._path}/own"
        os.mkdir(self.given)
        os.mkdir(self.own)

    def exists(self) -> bool:
        return os.path.exists(self.own) and os.path.exists(self.given)

    def remove(self) -> None:
        shutil.rmtree(self._path, ignore_errors=True)
        os.close(self._lock)

    @contextmanager
    def holding(self, arguments: Sequence[object]) -> Iterator["Visit"]:
        visit = Visit(self)
        try:
            for argument in arguments:
                visit.add(argument)
            yield visit
        finally:
            for path in (*visit.given, *visit.wanted):
                _remove(path)
            # One beside the files goes with them, and keeps what serves their next job.
            if self.folder is None and not visit.is_tidy:
                empty(self.own)


class Visit:
    """The arguments of one job, with each file replaced by its path in the cell."""

    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        self.arguments: list[object] = []
        self.given: dict[str, str] = {}
        self.wanted: dict[str, str] = {}
        self.is_tidy = False

    def add(self, argument: object) -> None:
        if isinstance(argument, Source):
            place, offset, size = argument
            data = None if offset is None else read_at(place, offset, size)
            argument = Source(self._give(place, data), None, size)
        elif isinstance(argument, bytes):
            argument = self._give("files", argument)
        elif isinstance(argument, Path) and argument.exists():
            argument = self._give(str(argument), None)
        elif isinstance(argument, Path):
            self.wanted[inside := f"{self._cell.own}/{argument.name}"] = str(argument)
            argument = inside
        self.arguments.append(argument)

    def _give(self, place: str, data: bytes | None) -> str:
        path = f"{self._cell.given}/{len(self.given)}{os.path.splitext(place)[1]}"
        self.given[path] = place
        if data is not None:
            with open(path, "xb") as file:
                file.write(data)
            return path
        try:
            os.link(place, path)
        except OSError:  # It lies on another file system, or on one without hard links.
            shutil.copyfile(place, path)
        return path

    def take_results(self) -> None:
        for inside, outside in self.wanted.items():
            shutil.move(inside, outside)

    def as_outside(self, message: str) -> str:
        for inside, outside in (self.given | self.wanted).items():
            message = message.replace(inside, outside)
        return message


def empty(folder: str) -> None:
    with suppress(FileNotFoundError):
        for name in os.listdir(folder):
            _remove(os.path.join(folder, name))


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)


def _remove_abandoned() -> None:
    """A process that was killed has left its cells behind, and no longer locks them."""
    for own in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/own"):  # A cell has that folder only once it is locked.
        with suppress(OSError):
            lock = os.open(own.parent, os.O_RDONLY | os.O_NOFOLLOW)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(lock).st_uid == os.getuid():
                    shutil.rmtree(own.parent)
            finally:
                os.close(lock)
