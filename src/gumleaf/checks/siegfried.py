"""Runs pygfried, in the helpers that confine every parser."""

import os
import resource
import sys
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from gumleaf.base.spill import batched_by_size
from gumleaf.base.streams import overlapped, write_all
from gumleaf.parsers import pool

Stretch = tuple[str, int, int, str]
"""A small file among others: the file that holds it, its offset and size, and its extension."""
Match = list[str]
"""PRONOM id, name, version, MIME type, basis and warning."""
Batch = tuple[str, list[Match]]

BATCH_FILES, BATCH_BYTES = 500, 48 << 20
_FILES_PER_PROCESS, _BYTES_PER_PROCESS = 1000, 64 << 20
"""Below these, starting one costs more than it saves. Of some formats, such as TIFF, siegfried reads every byte."""
_LARGE = 256 << 20
"""siegfried maps a whole file into memory. From this size on, it is kept from doing so."""
_MARGIN = 16 << 20  # For what the process may free before siegfried tries.
_ALLOWANCE = pool.Allowance(seconds=24 * 3600, memory=1 << 40)
"""No ingest goes on without its formats, so the limits for one file's parser do not apply."""


def identify(files: Iterable[str | Stretch], count: int, size: int = 0) -> Generator[Batch, None, None]:
    """For each batch in turn: the tool with its signatures' version, and the matches."""
    processes = min(pool.WORKERS, count // _FILES_PER_PROCESS + size // _BYTES_PER_PROCESS)
    batches = batched_by_size(files, _size_of, BATCH_BYTES, BATCH_FILES)
    jobs = (partial(identify_batch, batch) for batch in batches)
    yield from overlapped(jobs, processes or 1, 4)


def _size_of(file: str | Stretch) -> int:
    return os.path.getsize(file) if isinstance(file, str) else file[2]


def identify_batch(batch: list[str | Stretch], folder: Path | None = None) -> Batch:
    """The small files travel as one."""
    small = [file for file in batch if not isinstance(file, str)]
    with ExitStack() as stack:
        shared = {place: stack.enter_context(open(place, "rb")).fileno() for place in {file[0] for file in small}}
        joined = b"".join(os.pread(shared[place], size, offset) for place, offset, size, _ in small)
    layout = [None if isinstance(file, str) else file[2:] for file in batch]
    whole = [Path(file) for file in batch if isinstance(file, str)]
    for may_map in (sys.platform != "linux", True):  # A file may need more room than `_unmappable` leaves.
        try:
            tool, matches = pool.run(
                _identified, _ALLOWANCE, may_map, layout, joined, *whole, folder=folder, tidies_itself=True
            )
            return tool, matches
        except pool.ParserFailed as failure:
            cause = failure
    raise ChildProcessError(f"Formats could not be identified: {cause}")


def _identified(may_map: bool, layout: list[tuple[int, str] | None], joined: str, *whole: str) -> Batch:
    """In the helper. The layout has the size and extension of each small file, and None for each whole one."""
    others = iter(whole)
    with open(joined, "rb") as small:
        paths = [_copy(small.read(one[0]), slot, one[1]) if one else next(others) for slot, one in enumerate(layout)]
    found = _here(paths) if may_map else _without_mapping(paths)
    for path in (path for path, one in zip(paths, layout, strict=True) if one):
        _overwrite(path, b"\0")  # No content may outlast its run. ext4 would flush a file that was cut to nothing.
    return found


_copies: dict[int, str] = {}


def _copy(data: bytes, slot: int, extension: str) -> str:
    """pygfried takes only paths. Each batch overwrites the files of the last, which costs far less than making them."""
    path = f"{tempfile.gettempdir()}/{slot}{extension}"
    if _copies.get(slot, path) != path:
        with suppress(FileNotFoundError):
            os.rename(_copies[slot], path)
    _copies[slot] = path
    _overwrite(path, data)
    return path


def _overwrite(path: str, data: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        os.ftruncate(descriptor, write_all(descriptor, data))
    finally:
        os.close(descriptor)


def _here(paths: list[str]) -> Batch:
    import pygfried

    report = pygfried.identify_many(paths, workers=1)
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
    tool, matches = _here(small or [__file__])
    found = dict(zip(small, matches, strict=False))
    for path in large:
        with _unmappable(os.path.getsize(path)):
            [found[path]] = _here([path])[1]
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
