"""Runs pygfried. It holds the GIL and gains little from its own threads, so many files are shared among processes."""

import json
import os
import queue
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial

from gumleaf.base.spill import batched
from gumleaf.base.streams import overlapped, read_at, write_file

Stretch = tuple[str, int, int, str]
"""A small file among others: the file that holds it, its offset and size, and its extension."""
Match = list[str]
"""PRONOM id, name, version, MIME type, basis and warning."""
Batch = tuple[str, list[Match]]

_BATCH = 500
_FILES_PER_PROCESS = 2000  # Below this, starting one costs more than it saves.
_LARGE = 1 << 30  # From here on a call may hold the GIL for long, and its 90 MB are better freed for the upload.


def identify(files: Iterable[str | Stretch], count: int, total_bytes: int = 0) -> Iterator[Batch]:
    """For each batch in turn: the tool with its signatures' version, and a match for each file."""
    batches = batched(files, _BATCH)
    cores = min(os.cpu_count() or 1, 8)
    processes = min(cores, count // _FILES_PER_PROCESS)
    if processes < 2 and total_bytes < _LARGE:
        yield from (_here(batch, cores) for batch in batches)
        return
    idle: queue.SimpleQueue[subprocess.Popen[str]] = queue.SimpleQueue()

    def elsewhere(batch: list[str | Stretch]) -> Batch:
        process = idle.get()
        try:
            assert process.stdin and process.stdout
            print(json.dumps(batch), file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                raise ChildProcessError("The process that identifies formats has ended.")
            tool, matches = json.loads(line)
            return tool, matches
        finally:
            idle.put(process)

    with ExitStack() as stack:
        for _ in range(processes or 1):
            command = [sys.executable, "-P", "-m", __name__]
            idle.put(
                stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
            )
        yield from overlapped((partial(elsewhere, batch) for batch in batches), processes or 1, 4)


def _here(files: list[str | Stretch], workers: int) -> Batch:
    """pygfried takes only paths. Copies that are gone within a second never reach the disk."""
    first = files[0] if isinstance(files[0], str) else files[0][0]
    with tempfile.TemporaryDirectory(dir=os.path.dirname(first)) as folder:
        paths = [file if isinstance(file, str) else _copy(file, f"{folder}/{n}") for n, file in enumerate(files)]
        return _identified(paths, workers)


def _copy(stretch: Stretch, stem: str) -> str:
    place, offset, size, extension = stretch
    write_file(stem + extension, [read_at(place, offset, size)])
    return stem + extension


def _identified(paths: list[str], workers: int) -> Batch:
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


if __name__ == "__main__":
    for request in sys.stdin:
        print(json.dumps(_here(json.loads(request), 1)), flush=True)
