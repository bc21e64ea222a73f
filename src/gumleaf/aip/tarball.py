"""`aip.tar`, laid out in advance and streamed from the work folder straight into storage."""

from collections.abc import Iterable, Iterator

from gumleaf.base.spill import Spool
from gumleaf.base.streams import CHUNK, Cursor, coalesced, read_at, read_file, sha256
from gumleaf.containers.writing import tar_header
from gumleaf.sip.files import PackageFile

BAG = "aip"
_BLOCK = 512
_END = bytes(2 * _BLOCK)


class Tarball:
    def __init__(self) -> None:
        self._members: Spool[tuple[bytes, str, int | None, int, str]] = Spool()
        """Each header, with the place, offset, size and SHA-256 of what follows it."""
        self.size = len(_END)

    def add(self, path: str, file: PackageFile | None, mtime_ns: int) -> int:
        """Appends a file, or without one a folder, and returns where its bytes will start."""
        header = tar_header(f"{BAG}/{path}", file.size if file else None, mtime_ns, exact_date=False)
        self._members.append(
            (header, file.place, file.offset, file.size, file.sha256) if file else (header, "", 0, 0, "")
        )
        offset = self.size - len(_END) + len(header)
        self.size += len(header) + (file.size + -file.size % _BLOCK if file else 0)
        return offset

    def chunks(self) -> Iterator[bytes]:
        return coalesced(self._pieces())

    def _pieces(self) -> Iterator[bytes]:
        for header, place, offset, size, _ in self._members:
            yield header
            if size:
                yield from [read_at(place, offset or 0, size)] if size <= CHUNK else read_file(place)
                yield bytes(-size % _BLOCK)
        yield _END

    def matches(self, stored: Iterable[bytes]) -> bool:
        """Files are compared with the digests that Extract took, so damage in the work folder is caught as well."""
        cursor = Cursor(stored)
        try:
            for header, place, _, size, digest in self._members:
                if b"".join(cursor.take(len(header))) != header:
                    return False
                if place and sha256(cursor.take(size)) != digest:
                    return False
                if size % _BLOCK and b"".join(cursor.take(-size % _BLOCK)).strip(b"\0"):
                    return False
            return b"".join(cursor.take(len(_END))) == _END and not cursor.finish()
        except EOFError:
            return False
