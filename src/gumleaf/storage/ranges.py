"""Verifies a range of a stored file by the digests of its blocks, without reading the rest."""

import hashlib
from collections.abc import Callable, Iterator

from attrs import frozen

from gumleaf.base.streams import Cursor, coalesced
from gumleaf.storage.backend import Mismatch
from gumleaf.storage.mending import Cover
from gumleaf.storage.parity import BLOCK_BYTES, DIGEST_BYTES

Span = tuple[int, int]
"""A start and a length."""
Read = Callable[[str, Span], Iterator[bytes]]
"""From one copy, by key."""


@frozen
class Blocks:
    """The whole blocks in which a range lies."""

    cover: Cover
    start: int
    end: int

    @classmethod
    def around(cls, cover: Cover, start: int, length: int) -> "Blocks":
        end = start + length
        return cls(cover, start - start % BLOCK_BYTES, min(end + -end % BLOCK_BYTES, cover.size))

    @property
    def span(self) -> Span:
        return self.start, self.end - self.start

    def verified(self, read: Read, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """No block is passed on before it has matched its digest."""
        return coalesced(self._each(read, Cursor(chunks)))

    def _each(self, read: Read, data: Cursor) -> Iterator[bytes]:
        for group in self.cover.groups(*self.span):
            starts = range(max(self.start, group.start), min(self.end, group.start + group.size), BLOCK_BYTES)
            first = (starts[0] - group.start) // BLOCK_BYTES
            digests = b"".join(read(self.cover.key, (group.at + first * DIGEST_BYTES, len(starts) * DIGEST_BYTES)))
            for number, at in enumerate(starts):
                block = b"".join(data.take(min(BLOCK_BYTES, self.end - at)))
                if not digests.startswith(hashlib.sha256(block).digest(), number * DIGEST_BYTES):
                    raise Mismatch
                yield block


def cut(chunks: Iterator[bytes], start: int, length: int) -> Iterator[bytes]:
    cursor = Cursor(chunks)
    cursor.skip_to(start)
    yield from cursor.take(length)
