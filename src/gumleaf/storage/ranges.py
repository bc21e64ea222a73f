"""Verifies a range of a stored file by the digests of its blocks, without reading the rest."""

from collections.abc import Iterator

from gumleaf.base.streams import Cursor, coalesced
from gumleaf.storage import mending
from gumleaf.storage.backend import Backend, Mismatch
from gumleaf.storage.ocfl import Inventory
from gumleaf.storage.parity import BLOCK_BYTES, DIGEST_BYTES, block_digest

Span = tuple[int, int]
"""A start and a length."""


def verified(backend: Backend, inventory: Inventory, path: str, start: int, length: int) -> Iterator[bytes] | None:
    """None if the file has no parity here. No block is passed on before it has matched its digest."""
    if (cover := mending.cover_of([backend], inventory, path)) is None:
        return None
    first, end = start - start % BLOCK_BYTES, min(start + length + -(start + length) % BLOCK_BYTES, cover.size)

    def blocks() -> Iterator[bytes]:
        data = Cursor(backend.read(f"{inventory.root}/{path}", first, end - first))
        for group in cover.groups(first, end - first):
            starts = range(max(first, group.start), min(end, group.start + group.size), BLOCK_BYTES)
            at = group.at + (starts[0] - group.start) // BLOCK_BYTES * DIGEST_BYTES
            digests = b"".join(backend.read(cover.key, at, len(starts) * DIGEST_BYTES))
            for number, block_start in enumerate(starts):
                block = b"".join(data.take(min(BLOCK_BYTES, end - block_start)))
                if not digests.startswith(block_digest(block), number * DIGEST_BYTES):
                    raise Mismatch
                yield block

    return cut(coalesced(blocks()), start - first, length)


def cut(chunks: Iterator[bytes], start: int, length: int) -> Iterator[bytes]:
    cursor = Cursor(chunks)
    cursor.skip_to(start)
    yield from cursor.take(length)
