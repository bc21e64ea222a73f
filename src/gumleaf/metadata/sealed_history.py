"""The PREMIS history in a DIP ends with its own digest.

That shows it to be as gumleaf wrote it, so a DIP that is sent back with it brings nothing that a person has added.
"""

import hashlib
from collections.abc import Iterable, Iterator

from gumleaf.base.streams import Cursor, sha256, tap

NAME = "premis.xml"


def _seal(digest: str) -> bytes:
    return f"<!-- Written by gumleaf. The SHA-256 of all above this line is {digest} -->\n".encode()


_SEAL_BYTES = len(_seal("0" * 64))


def sealed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    digest = hashlib.sha256()
    yield from tap(chunks, digest.update)
    yield _seal(digest.hexdigest())


def is_intact(chunks: Iterable[bytes], size: int) -> bool:
    if size < _SEAL_BYTES:
        return False
    cursor = Cursor(chunks)
    return _seal(sha256(cursor.take(size - _SEAL_BYTES))) == b"".join(cursor.take(_SEAL_BYTES))
