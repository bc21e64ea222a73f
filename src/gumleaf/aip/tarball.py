"""`aip.tar`, laid out in advance and streamed from the work folder straight into storage."""

import os
from collections.abc import Iterable, Iterator

from gumleaf.base.streams import CHUNK, Cursor, coalesced, read_file, sha256
from gumleaf.containers.writing import tar_header
from gumleaf.sip.extract import Entry

BAG = "aip"
_BLOCK = 512
_END = bytes(2 * _BLOCK)


class Tarball:
    def __init__(self) -> None:
        self._members: list[tuple[bytes, Entry | None]] = []
        self.size = len(_END)

    def add(self, path: str, entry: Entry | None, mtime_ns: int) -> int:
        """Appends a file, or without an entry a folder, and returns where its bytes will start."""
        header = tar_header(f"{BAG}/{path}", entry.size if entry else None, mtime_ns, exact_date=False)
        self._members.append((header, entry))
        offset = self.size - len(_END) + len(header)
        self.size += len(header) + (entry.size + -entry.size % _BLOCK if entry else 0)
        return offset

    def chunks(self) -> Iterator[bytes]:
        return coalesced(self._pieces())

    def _pieces(self) -> Iterator[bytes]:
        for header, entry in self._members:
            yield header
            if entry and entry.size:
                yield from _small(entry) if entry.size <= CHUNK else read_file(entry.blob)
                yield bytes(-entry.size % _BLOCK)
        yield _END

    def matches(self, stored: Iterable[bytes]) -> bool:
        """Files are compared with the digests that Extract took, so damage in the work folder is caught as well."""
        cursor = Cursor(stored)
        try:
            for header, entry in self._members:
                if b"".join(cursor.take(len(header))) != header:
                    return False
                if entry and sha256(cursor.take(entry.size)) != entry.sha256:
                    return False
                if entry and b"".join(cursor.take(-entry.size % _BLOCK)).strip(b"\0"):
                    return False
            return b"".join(cursor.take(len(_END))) == _END and not cursor.finish()
        except EOFError:
            return False


def _small(entry: Entry) -> tuple[bytes]:
    descriptor = os.open(entry.blob, os.O_RDONLY)
    try:
        return (os.read(descriptor, entry.size),)
    finally:
        os.close(descriptor)
