"""Reads some files of a version by ranges of their tars. Small neighbours share one request."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.aip.salvage import member
from gumleaf.base.problems import SystemFault
from gumleaf.base.spill import batched_by_size
from gumleaf.base.streams import Cursor, sha256
from gumleaf.model.files import FileRecord
from gumleaf.storage.backend import Missing

Consume = Callable[[Iterator[bytes]], None]
_BATCH_BYTES, _BATCH_FILES = 8 << 20, 4000
_MAX_GAP = 16 << 10


def fetches(
    reader: Reader, commit: Commit, files: Iterable[FileRecord]
) -> Iterator[tuple[FileRecord, Callable[[Consume], None]]]:
    """Each file with a function that hands its bytes to a consumer, and verifies them, as `Reader.fetch` does."""
    for batch in batches(files, _BATCH_BYTES, _BATCH_FILES):
        at_hand: dict[str, bytes] = {}
        for run in _neighbours(batch):
            if len(run) > 1:
                at_hand |= _read_together(reader, commit, run)
        for file in batch:
            if not file.size or file.sha256 in at_hand:
                yield file, partial(_hand_over, at_hand[file.sha256] if file.size else b"")
            else:
                yield file, partial(reader.fetch_file, commit, file)


def _hand_over(data: bytes, consume: Consume) -> None:
    consume(iter([data]))


def batches(files: Iterable[FileRecord], max_bytes: int, max_files: int) -> Iterator[list[FileRecord]]:
    return batched_by_size(files, lambda file: file.size, max_bytes, max_files)


def _neighbours(batch: list[FileRecord]) -> Iterator[list[FileRecord]]:
    runs: dict[str, list[FileRecord]] = defaultdict(list)
    for file in (file for file in batch if file.size):
        if (run := runs[file.tar]) and not 0 <= file.offset - run[-1].offset - run[-1].size <= _MAX_GAP:
            yield runs.pop(file.tar)
        runs[file.tar].append(file)
    yield from runs.values()


def _read_together(reader: Reader, commit: Commit, run: list[FileRecord]) -> dict[str, bytes]:
    """By digest. The first file that a copy fails on is left out, so that the reader finds and reports that."""
    key, start = f"{reader.inventory.root}/{commit.within_tar(run[0]).path}", run[0].offset
    wanted, found = {file.sha256 for file in run}, dict[str, bytes]()
    for backend in reader.locations.up:
        with suppress(Missing, SystemFault, EOFError):
            cursor = Cursor(backend.read(key, start, run[-1].offset + run[-1].size - start))
            for file in run:
                data = b"".join(member(cursor, file._replace(offset=file.offset - start)))
                if file.sha256 in wanted and sha256([data]) == file.sha256:
                    found[file.sha256] = data
        if not (lacking := wanted - found.keys()):
            break
        wanted.discard(next(file.sha256 for file in run if file.sha256 in lacking))
    return found
