"""A stretch of a seekable file, read and searched in bounded pieces."""

import re
from collections.abc import Callable, Iterator
from typing import IO

from attrs import frozen

from gumleaf.base.streams import CHUNK

_LONGEST_MATCH = 512
_FIRST_READ = 4096


@frozen
class Blob:
    file: IO[bytes]
    start: int
    size: int

    def read(self, at: int, length: int) -> bytes:
        self.file.seek(self.start + at)
        return self.file.read(max(0, min(length, self.size - at)))

    def before(self, at: int, length: int) -> bytes:
        return self.read(max(0, at - length), min(at, length))

    def cut(self, at: int, end: int) -> "Blob":
        return Blob(self.file, self.start + at, max(0, min(end, self.size) - at))

    def chunks(self, at: int = 0, first: int = CHUNK) -> Iterator[bytes]:
        """They double in length from `first`, for callers that may need only a little."""
        length = first
        while chunk := self.read(at, length):
            yield chunk
            at, length = at + len(chunk), min(2 * length, CHUNK)

    def search(self, pattern: re.Pattern[bytes], at: int) -> tuple[int, re.Match[bytes]] | None:
        """The first match from `at` on, and where it starts."""
        return self.first(pattern.search, at)

    def first(self, search: Callable[[bytes], re.Match[bytes] | None], at: int) -> tuple[int, re.Match[bytes]] | None:
        length = _FIRST_READ
        while at < self.size:
            window = self.read(at, length + _LONGEST_MATCH)
            if (match := search(window)) and match.start() < length:
                return at + match.start(), match
            at, length = at + length, min(2 * length, CHUNK // 4)
        return None

    def find(self, pattern: re.Pattern[bytes], at: int) -> int:
        """Where the first match from `at` on starts, or else the end."""
        found = self.search(pattern, at)
        return found[0] if found else self.size
