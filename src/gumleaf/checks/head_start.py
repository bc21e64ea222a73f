"""Identifies formats on the cores that unpacking and the scan leave idle. The rest is identified later."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from gumleaf.base.spill import DiskDict
from gumleaf.checks import siegfried
from gumleaf.model import names
from gumleaf.parsers import pool
from gumleaf.sip.files import PackageFile

_MAX_FILE = 256 << 20
_MAX_WAITING = 40


def for_siegfried(file: PackageFile) -> str | siegfried.Stretch:
    return file.place if file.offset is None else (file.place, file.offset, file.size, names.safe_extension(file.path))


class HeadStart:
    def __init__(self) -> None:
        self.tool, self.bytes, self._offered_bytes = "", 0, 0
        self.matches: DiskDict[siegfried.Match] = DiskDict()
        """By path in the container."""
        self._threads = ThreadPoolExecutor(max(pool.WORKERS - 1, 1))
        self._offered: list[PackageFile] = []
        self._asked: deque[tuple[list[PackageFile], Future[siegfried.Batch]]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()

    def offer(self, file: PackageFile) -> None:
        """It takes no huge file, so that it can stop at short notice."""
        if 0 < file.size <= _MAX_FILE:
            self._offered.append(file)
            self._offered_bytes += file.size
        if len(self._offered) >= siegfried.BATCH_FILES or self._offered_bytes >= siegfried.BATCH_BYTES // 2:
            batch, self._offered, self._offered_bytes = self._offered, [], 0
            self._collect()
            if len(self._asked) < _MAX_WAITING:
                files = list(map(for_siegfried, batch))
                answer = self._threads.submit(siegfried.identify_batch, files)
                self._asked.append((batch, answer))

    def finish(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._collect()

    def _collect(self) -> None:
        """A batch that has failed is left for later, where its failure counts."""
        while self._asked and self._asked[0][1].done():
            files, answer = self._asked.popleft()
            if not answer.cancelled() and not answer.exception():
                self.tool, matches = answer.result()
                for file, match in zip(files, matches, strict=True):
                    self.matches[file.path] = match
                    self.bytes += file.size
