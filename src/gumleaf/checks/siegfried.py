"""Runs pygfried. It holds the GIL and gains little from its own threads, so many files are shared among processes."""

import json
import os
import queue
import resource
import subprocess
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial

from gumleaf.base.spill import batched
from gumleaf.base.streams import overlapped, read_at, write_all

Stretch = tuple[str, int, int, str]
"""A small file among others: the file that holds it, its offset and size, and its extension."""
Match = list[str]
"""PRONOM id, name, version, MIME type, basis and warning."""
Batch = tuple[str, list[Match]]

CORES = min(os.cpu_count() or 1, 8)
_BATCH = 500
_FILES_PER_PROCESS = 1000  # Below this, starting one costs more than it saves.
_LARGE = 256 << 20
"""siegfried maps a whole file into memory. From this size on, a helper process keeps it from doing so."""
_MAY_MAP = "--may-map"
_MARGIN = 16 << 20  # For what the process may free before siegfried tries.
_FOR_HELPERS = {
    "MALLOC_ARENA_MAX": "1",  # Otherwise each new thread reserves 64 MiB of addresses.
    "GOMAXPROCS": "1",  # Its goroutines spend a quarter of their time on waking each other.
}


def identify(
    files: Iterable[str | Stretch], count: int, total_bytes: int = 0, started: "Helpers | None" = None
) -> Generator[Batch, None, None]:
    """For each batch in turn: the tool with its signatures' version, and a match for each file."""
    batches = batched(files, _BATCH)
    processes = min(CORES, count // _FILES_PER_PROCESS)
    if processes < 2 and total_bytes < _LARGE:
        copies = _Copies()
        yield from (_here(copies.of(batch), CORES) for batch in batches)
        return
    with closing(started or Helpers()) as helpers:
        yield from overlapped((partial(helpers.identify, batch) for batch in batches), processes or 1, 4)


class Helpers:
    """A process for each thread that calls it."""

    def __init__(self) -> None:
        self._all: list[subprocess.Popen[str]] = []
        self._idle: queue.SimpleQueue[subprocess.Popen[str]] = queue.SimpleQueue()

    def identify(self, batch: list[str | Stretch]) -> Batch:
        try:
            process = self._idle.get_nowait()
        except queue.Empty:
            process = self._start()
        if (answer := _ask(process, batch)) is None:  # A file may need more room than `_unmappable` leaves.
            answer = _ask(process := self._start(_MAY_MAP), batch)
        if answer is None:
            raise ChildProcessError("The process that identifies formats has ended.")
        self._idle.put(process)
        return answer

    def close(self) -> None:
        """Once no thread is calling it."""
        while self._all:
            with suppress(OSError), self._all.pop() as process:
                process.kill()

    def _start(self, *arguments: str) -> subprocess.Popen[str]:
        command, pipe = [sys.executable, "-P", "-m", __name__, *arguments], subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=os.environ | _FOR_HELPERS)
        self._all.append(process)
        return process


def _ask(process: subprocess.Popen[str], batch: list[str | Stretch]) -> Batch | None:
    """None if the process has ended."""
    assert process.stdin and process.stdout
    print(json.dumps(batch), file=process.stdin, flush=True)
    if not (line := process.stdout.readline()):
        return None
    tool, matches = json.loads(line)
    return tool, matches


class _Copies:
    """pygfried takes only paths. Each batch overwrites the files of the last, which costs far less than making them."""

    def __init__(self) -> None:
        self._paths: dict[int, str] = {}

    def of(self, files: list[str | Stretch]) -> list[str]:
        return [file if isinstance(file, str) else self._copy(file, slot) for slot, file in enumerate(files)]

    def _copy(self, stretch: Stretch, slot: int) -> str:
        place, offset, size, extension = stretch
        path = f"{place}-copy-{os.getpid()}-{slot}{extension}"
        if self._paths.get(slot, path) != path:
            os.rename(self._paths[slot], path)
        self._paths[slot] = path
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.ftruncate(descriptor, write_all(descriptor, read_at(place, offset, size)))
        finally:
            os.close(descriptor)
        return path


def _here(paths: list[str], workers: int) -> Batch:
    import pygfried

    report = pygfried.identify_many(paths, workers=min(workers, len(paths)))
    found = {}
    for file in report["files"]:
        if not file["matches"]:
            raise OSError(f"A format could not be identified: {file['errors']}")
        best, *others = file["matches"]
        notes = "; ".join(filter(None, [best["warning"], file["errors"], *(f"also matches {o['id']}" for o in others)]))
        puid = "" if best["id"] == "UNKNOWN" else best["id"]
        found[file["filename"]] = [puid, best["format"], best["version"], best["mime"], best["basis"], notes]
    return f"siegfried {report['siegfried']} ({report['identifiers'][0]['details']})", [found[path] for path in paths]


def _without_mapping(paths: list[str]) -> Batch:
    """The small files together, and each large one by itself."""
    large = [path for path in paths if os.path.getsize(path) >= _LARGE]
    small = [path for path in paths if path not in large]
    # The first call loads the signatures, which should not count against a large file's room.
    tool, matches = _here(small or [__file__], 1)
    found = dict(zip(small, matches, strict=False))
    for path in large:
        with _unmappable(os.path.getsize(path)):
            [found[path]] = _here([path], 1)[1]
    return tool, [found[path] for path in paths]


@contextmanager
def _unmappable(size: int) -> Iterator[None]:
    """Leaves this process too few addresses to map `size` bytes. siegfried then reads the file in pieces, as fast."""
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    with open("/proc/self/statm") as status:
        limit = int(status.read().split()[0]) * resource.getpagesize() + size - _MARGIN
    resource.setrlimit(resource.RLIMIT_AS, (limit if soft == resource.RLIM_INFINITY else min(limit, soft), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


if __name__ == "__main__":
    _copies = _Copies()
    _may_map = _MAY_MAP in sys.argv or sys.platform != "linux"
    for request in sys.stdin:
        _paths = _copies.of(json.loads(request))
        print(json.dumps(_here(_paths, 1) if _may_map else _without_mapping(_paths)), flush=True)
