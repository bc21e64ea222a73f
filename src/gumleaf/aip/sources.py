"""Reads a payload's files from the work folder, so that what goes wrong there is not blamed on storage."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby

from gumleaf.base.streams import CHUNK, read_at, read_file
from gumleaf.sip.files import PackageFile, require_unchanged, work_damaged


def read_exactly(path: str, place: str, offset: int | None, size: int) -> Iterator[bytes]:
    """Storage and parity rely on the size. They would take an OSError from here for one of their own."""
    left = size
    try:
        for chunk in [read_at(place, offset or 0, size)] if size <= CHUNK else read_file(place):
            if (left := left - len(chunk)) < 0:
                break
            yield chunk
    except OSError as error:
        raise work_damaged(path, place) from error
    if left:
        raise work_damaged(path, place)


class Sources:
    """The files of one payload, which is read once for each location. Only the first copy is compared with digests."""

    def __init__(self, files: Callable[[], Iterable[PackageFile]]) -> None:
        self._files = files
        self._first_stamp: int | None = None

    def watched(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """A later reading fails before its end if a file has changed since the first began."""
        if is_first := self._first_stamp is None:
            self._first_stamp = self._stamp()
        yield from chunks
        if not is_first and self._stamp() != self._first_stamp:
            self.require_unchanged()

    def require_unchanged(self) -> None:
        require_unchanged(self._files())

    def _stamp(self) -> int:
        total = 0
        for place, _ in groupby(file.place for file in self._files()):
            with suppress(OSError):
                total += os.stat(place).st_ctime_ns
        return total
