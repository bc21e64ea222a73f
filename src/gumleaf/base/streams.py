"""Bytes in bounded pieces. Hashing and I/O release the GIL, so a second thread overlaps them."""

import contextvars
import hashlib
import io
import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
CHUNK = 1 << 20
WORTH_A_THREAD = 4 * CHUNK


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def chunks_of(stream: Readable, length: int | None = None) -> Iterator[bytes]:
    """The next `length` bytes, or all. A short stream just ends; digests and sizes catch that."""
    while length is None or length > 0:
        chunk = stream.read(CHUNK if length is None else min(CHUNK, length))
        if not chunk:
            return
        if length is not None:
            length -= len(chunk)
        yield chunk


def read_file(path: str | Path) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:
        yield from chunks_of(file)


def read_from_start(descriptor: int, size: int = CHUNK) -> Iterator[bytes]:
    """Whoever else is reading the open file."""
    position = 0
    while chunk := os.pread(descriptor, size, position):
        position += len(chunk)
        yield chunk


def read_at(path: str, offset: int, size: int) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.pread(descriptor, size, offset)
    finally:
        os.close(descriptor)


def write_file(path: str | Path, chunks: Iterable[bytes], mtime_ns: int | None = None) -> int:
    """Writes a new file, never over an existing one, and returns its size."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        size = sum(write_all(descriptor, chunk) for chunk in chunks)
        if mtime_ns is not None:
            os.utime(descriptor, ns=(mtime_ns, mtime_ns))
        return size
    finally:
        os.close(descriptor)


def write_afresh(path: Path, chunks: Iterable[bytes], mtime_ns: int | None = None) -> None:
    """In place of what an earlier try, as from a damaged copy, has written."""
    path.unlink(missing_ok=True)
    write_file(path, chunks, mtime_ns)


def write_all(descriptor: int, chunk: bytes) -> int:
    written = os.write(descriptor, chunk)
    while written < len(chunk):
        written += os.write(descriptor, memoryview(chunk)[written:])
    return written


def tap(chunks: Iterable[bytes], *sinks: Callable[[bytes], object]) -> Iterator[bytes]:
    for chunk in chunks:
        for sink in sinks:
            sink(chunk)
        yield chunk


def sha256(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def coalesced(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Joins small pieces, so that each write or hand-over between threads is worth its cost."""
    waiting: list[bytes] = []
    size = 0
    for piece in pieces:
        if len(piece) >= CHUNK // 2 and waiting:
            yield b"".join(waiting)
            waiting, size = [], 0
        waiting.append(piece)
        size += len(piece)
        if size >= CHUNK // 2:
            yield b"".join(waiting)
            waiting, size = [], 0
    if size:
        yield b"".join(waiting)


def ahead(chunks: Iterable[bytes], size: int | None) -> Iterator[bytes]:
    """The same chunks. Where `size` is worth it, another thread produces them while the caller consumes."""
    if size is not None and size < WORTH_A_THREAD:
        return iter(chunks)

    def produce(put: Callable[[bytes], None]) -> None:
        for chunk in chunks:
            put(chunk)

    return pulled(produce)


def overlapped(jobs: Iterable[Callable[[], T]], threads: int, per_thread: int = 1) -> Generator[T, None, None]:
    """The jobs' results in order. No more than `per_thread` for each thread are under way or waiting."""
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[T]] = deque()
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) >= threads * per_thread:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


class _Abandoned(BaseException):
    """Ends a producer whose consumer has gone."""


def pulled(produce: Callable[[Callable[[bytes], None]], None]) -> Generator[bytes, None, None]:
    """Runs `produce` in a thread and yields what it puts. Its error is raised here."""
    pipe: queue.Queue[bytes | BaseException | None] = queue.Queue(maxsize=8)
    abandoned = threading.Event()

    def put(chunk: bytes) -> None:
        if abandoned.is_set():
            raise _Abandoned
        pipe.put(chunk)

    def run() -> None:
        try:
            produce(put)
            pipe.put(None)
        except BaseException as error:
            pipe.put(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True)
    thread.start()
    ended = False
    try:
        while isinstance(item := pipe.get(), bytes):
            yield item
        ended = True
        if item is not None:
            raise item
    finally:
        abandoned.set()
        while not ended and thread.is_alive():
            with suppress(queue.Empty):
                pipe.get(timeout=0.01)


class ChunkReader(io.RawIOBase):
    """Chunks as a file, for a library that wants one. It can seek forwards only."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._rest, self._position = filter(None, chunks), memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self._take(len(buffer))
        buffer[: len(piece)] = piece
        return len(piece)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = self._position + offset if whence == io.SEEK_CUR else offset
        if whence == io.SEEK_END or target < self._position:
            raise io.UnsupportedOperation("a step backwards")
        while self._position < target and self._take(target - self._position):
            pass
        return self._position

    def _take(self, length: int) -> memoryview:
        rest = self._rest or memoryview(next(self._chunks, b""))
        piece, self._rest = rest[:length], rest[length:]
        self._position += len(piece)
        return piece


class Cursor:
    """Cuts consecutive stretches out of a stream of chunks."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._chunk = b""
        self._at = 0
        self.position = 0

    def take(self, length: int) -> Iterator[bytes]:
        """Raises EOFError where the stream is shorter."""
        while length > 0:
            if self._at == len(self._chunk):
                chunk = next(self._chunks, None)
                if chunk is None:
                    raise EOFError
                self._chunk, self._at = chunk, 0
            piece = self._chunk[self._at : self._at + length]
            self._at += len(piece)
            self.position += len(piece)
            length -= len(piece)
            yield piece

    def skip_to(self, position: int) -> None:
        for _ in self.take(position - self.position):
            pass

    def finish(self) -> int:
        """Reads to the end, so that the source can verify itself. Returns how much was left."""
        return len(self._chunk) - self._at + sum(map(len, self._chunks))
