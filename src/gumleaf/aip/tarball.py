"""`aip.tar`, laid out in advance and streamed from the work folder straight into storage."""

import hashlib
import os
from collections.abc import Iterable, Iterator

from gumleaf.sip.extract import Entry
from gumleaf.sip.packing import tar_header
from gumleaf.streams import CHUNK, Cursor, ahead, coalesced, read_file, sha256, tap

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

    def verified_digest(self, stored: Iterable[bytes]) -> str | None:
        """The digest of what was read back, if each byte of it is right.

        Files are compared with the digests that Extract took from the SIP, not with the bytes that were just sent, so
        damage in the work folder is caught as well.
        """
        whole = hashlib.sha256()
        cursor = Cursor(ahead(tap(stored, whole.update), self.size))
        try:
            for header, entry in self._members:
                if b"".join(cursor.take(len(header))) != header:
                    return None
                if entry and sha256(cursor.take(entry.size)) != entry.sha256:
                    return None
                if entry and b"".join(cursor.take(-entry.size % _BLOCK)).strip(b"\0"):
                    return None
            if b"".join(cursor.take(len(_END))) != _END or cursor.finish():
                return None
        except EOFError:
            return None
        return whole.hexdigest()


def _small(entry: Entry) -> tuple[bytes]:
    descriptor = os.open(entry.blob, os.O_RDONLY)
    try:
        return (os.read(descriptor, entry.size),)
    finally:
        os.close(descriptor)
