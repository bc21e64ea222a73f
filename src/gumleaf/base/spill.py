"""Collections that move to disk when they grow, so that memory does not grow with the number of files.

Their files have no name, so they vanish with the process however it ends.
"""

import operator
import os
import pickle
import sqlite3
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import islice
from pathlib import Path
from typing import IO, Generic, TypeVar, cast

T = TypeVar("T")
_ITEMS_IN_MEMORY = 16_384
_CHARACTERS_IN_MEMORY = 8_000_000
_PAGE = 2000
_PREFIX = ".gumleaf-spill-"
_folder: ContextVar[Path | None] = ContextVar("gumleaf_spill_folder", default=None)


@contextmanager
def into(folder: Path) -> Iterator[None]:
    """Elsewhere they go to the system's temporary folder, which may be small or lie in memory."""
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)


def temporary_file() -> IO[bytes]:
    return tempfile.TemporaryFile(dir=_folder.get())


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=_folder.get())


def database(owner: object) -> sqlite3.Connection:
    """An empty SQLite database that lasts as long as its owner."""
    descriptor, path = tempfile.mkstemp(prefix=_PREFIX, dir=_folder.get())
    os.close(descriptor)
    try:
        connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        # One transaction that is never committed writes only what does not fit into the cache.
        connection.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000; BEGIN"
        )
    finally:
        Path(path).unlink(missing_ok=True)
    weakref.finalize(owner, connection.close)
    return connection


def tidy(folder: Path) -> None:
    """SQLite needs a name for a moment. A process that is killed just then leaves an empty file."""
    for path in folder.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if not path.lstat().st_size:
                path.unlink()


def batched_by_size(items: Iterable[T], size_of: Callable[[T], int], max_size: int, most: int) -> Iterator[list[T]]:
    """A large item is a batch by itself."""
    batch: list[T] = []
    total = 0
    for item in items:
        if batch and (total + size_of(item) > max_size or len(batch) == most):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size_of(item)
    if batch:
        yield batch


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


class Spool(Generic[T]):
    """A list that can only be added to, and read from its start."""

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._latest: list[T] = []
        self._characters = self._spilled = 0
        self._batches: list[tuple[int, int]] = []
        self._file: IO[bytes] | None = None
        self.extend(items)

    def append(self, item: T) -> None:
        self._latest.append(item)
        if isinstance(item, str):
            self._characters += len(item)
        if len(self._latest) >= _ITEMS_IN_MEMORY or self._characters >= _CHARACTERS_IN_MEMORY:
            self._spill()

    def extend(self, items: Iterable[T]) -> None:
        for item in items:
            self.append(item)

    def __len__(self) -> int:
        return self._spilled + len(self._latest)

    def __iter__(self) -> Iterator[T]:
        for start, length in self._batches:
            assert self._file
            yield from pickle.loads(os.pread(self._file.fileno(), length, start))
        yield from self._latest

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spool) and len(self) == len(other) and all(map(operator.eq, self, other))

    def __repr__(self) -> str:
        return f"Spool of {len(self):,}"

    def _spill(self) -> None:
        if self._file is None:
            self._file = temporary_file()
            weakref.finalize(self, self._file.close)
        start = self._file.tell()
        for batch in batched(self._latest, _PAGE):
            length = self._file.write(pickle.dumps(batch, pickle.HIGHEST_PROTOCOL))
            self._batches.append((start, length))
            start += length
        self._file.flush()
        self._spilled += len(self._latest)
        self._latest, self._characters = [], 0


class DiskDict(Mapping[str, T]):
    """A dictionary from which nothing is deleted. Its order is not defined."""

    def __init__(self, items: Iterable[tuple[str, T]] = ()) -> None:
        self._memory: dict[str, T] = {}
        self._characters = 0
        self._disk: sqlite3.Connection | None = None
        for key, value in items:
            self[key] = value

    def add(self, key: str, value: T) -> bool:
        """False, and no change, if the key is there already."""
        if self._disk:
            return bool(self._disk.execute("INSERT OR IGNORE INTO items VALUES (?, ?)", _row(key, value)).rowcount)
        if key in self._memory:
            return False
        self[key] = value
        return True

    def __setitem__(self, key: str, value: T) -> None:
        if self._disk:
            self._disk.execute("INSERT OR REPLACE INTO items VALUES (?, ?)", _row(key, value))
            return
        self._memory[key] = value
        self._characters += len(key)
        if len(self._memory) >= _ITEMS_IN_MEMORY or self._characters >= _CHARACTERS_IN_MEMORY:
            self._disk = database(self)
            self._disk.execute("CREATE TABLE items (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID")
            self._disk.executemany("INSERT INTO items VALUES (?, ?)", (_row(*item) for item in self._memory.items()))
            self._memory = {}

    def __getitem__(self, key: str) -> T:
        if not self._disk:
            return self._memory[key]
        if (row := self._disk.execute("SELECT value FROM items WHERE key = ?", (_bytes(key),)).fetchone()) is None:
            raise KeyError(key)
        return cast(T, pickle.loads(row[0]))

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) if self._disk else key in self._memory

    def __len__(self) -> int:
        return int(self._disk.execute("SELECT count(*) FROM items").fetchone()[0]) if self._disk else len(self._memory)

    def __bool__(self) -> bool:
        return bool(self._disk or self._memory)

    def __iter__(self) -> Iterator[str]:
        return (key for key, _ in self.pairs())

    def __repr__(self) -> str:
        return f"DiskDict of {len(self):,}"

    def pairs(self) -> Iterator[tuple[str, T]]:
        """As `items`, in one pass."""
        if not self._disk:
            yield from self._memory.items()
            return
        for key, value in self._disk.execute("SELECT key, value FROM items"):
            yield key.decode(errors="surrogatepass"), pickle.loads(value)


def _row(key: str, value: object) -> tuple[bytes, bytes]:
    return _bytes(key), pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def _bytes(key: str) -> bytes:
    """A name that is not UTF-8 has surrogates, which SQLite would refuse as text."""
    return key.encode(errors="surrogatepass")


def without_recent_repeats(values: Iterable[str]) -> Iterator[str]:
    """For where a repeat only costs space. It remembers a bounded number of values."""
    seen: set[int] = set()
    for value in values:
        if (key := hash(value)) not in seen:
            if len(seen) >= 8 * _ITEMS_IN_MEMORY:
                seen.clear()
            seen.add(key)
            yield value
