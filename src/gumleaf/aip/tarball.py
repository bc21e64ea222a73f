"""`aip.tar`, laid out in advance and streamed from the work folder straight into storage."""

from collections.abc import Iterable, Iterator
from functools import partial

from gumleaf.aip.sources import Sources, read_exactly
from gumleaf.base.spill import Spool
from gumleaf.base.streams import Cursor, coalesced, sha256
from gumleaf.containers.writing import tar_header
from gumleaf.sip.files import PackageFile

BAG = "aip"
_BLOCK = 512
_END = bytes(2 * _BLOCK)
_Member = tuple[bytes, str, str, int | None, int, str]
"""A header, with the path, place, offset, size and SHA-256 of what follows it."""


class Tarball:
    def __init__(self) -> None:
        self._members: Spool[_Member] = Spool()
        self._sources = Sources(partial(_files, self._members))
        self.size = len(_END)

    def add(self, path: str, file: PackageFile | None, mtime_ns: int) -> int:
        """Appends a file, or without one a folder, and returns where its bytes will start."""
        header = tar_header(f"{BAG}/{path}", file.size if file else None, mtime_ns, exact_date=False)
        self._members.append(
            (header, file.path, file.place, file.offset, file.size, file.sha256) if file else (header, "", "", 0, 0, "")
        )
        offset = self.size - len(_END) + len(header)
        self.size += len(header) + (file.size + -file.size % _BLOCK if file else 0)
        return offset

    def chunks(self) -> Iterator[bytes]:
        return self._sources.watched(coalesced(self._pieces()))

    def _pieces(self) -> Iterator[bytes]:
        for header, path, place, offset, size, _ in self._members:
            yield header
            if size:
                yield from read_exactly(path, place, offset, size)
                yield bytes(-size % _BLOCK)
        yield _END

    def matches(self, stored: Iterable[bytes]) -> bool:
        """Files are compared with the digests that Extract took, so damage in the work folder is caught as well."""
        if self._is_in(stored):
            return True
        self._sources.require_unchanged()
        return False

    def _is_in(self, stored: Iterable[bytes]) -> bool:
        cursor = Cursor(stored)
        try:
            for header, _, place, _, size, digest in self._members:
                if b"".join(cursor.take(len(header))) != header:
                    return False
                if place and sha256(cursor.take(size)) != digest:
                    return False
                if size % _BLOCK and b"".join(cursor.take(-size % _BLOCK)).strip(b"\0"):
                    return False
            return b"".join(cursor.take(len(_END))) == _END and not cursor.finish()
        except EOFError:
            return False


def _files(members: Iterable[_Member]) -> Iterator[PackageFile]:
    for _, path, place, offset, size, digest in members:
        if size:
            yield PackageFile(path, size, 0, place, {"sha256": digest}, offset=offset)
