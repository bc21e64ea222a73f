"""Tar, plain or compressed. `tarfile` takes damage for the end of the archive; this reader does not."""

import bz2
import io
import lzma
import re
import tarfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from decimal import Decimal
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO, Self

from zlib_ng import gzip_ng

from gumleaf.base.settings import Settings
from gumleaf.base.streams import ChunkReader, chunks_of
from gumleaf.containers import decompression
from gumleaf.containers.member import (
    INFLATE_ERROR,
    Member,
    damaged,
    is_disk_error,
    link,
    nothing,
    omitted,
    truncated,
    within,
)

_BLOCK = tarfile.BLOCKSIZE
_EXTENSIONS = (
    tarfile.XHDTYPE,
    tarfile.XGLTYPE,
    tarfile.SOLARIS_XHDTYPE,
    tarfile.GNUTYPE_LONGNAME,
    tarfile.GNUTYPE_LONGLINK,
)
_KINDS = {tarfile.CHRTYPE: "device", tarfile.BLKTYPE: "device", tarfile.FIFOTYPE: "pipe"}
_MAX_EXTENSION_BYTES = 16 << 20
_COUNT_AFTER = 10_001
# The name, size, date, checksum and type of a file or a pax header, which has no link and no prefix.
_USUAL_HEADER = re.compile(rb"(.{100}).{24}([0-7]{11})\0([0-7]{11})\0([0-7]{6})\0 ([0x])\0.{187}\0.{166}", re.DOTALL)
_PAX_SIZE = re.compile(rb"(?:^|\n)\d+ size=(\d+)\n")


@contextmanager
def _open_xz(path: Path) -> Iterator[BinaryIO]:
    """`lzma.open` takes as much memory as the file asks for."""
    with path.open("rb") as file:
        yield io.BufferedReader(ChunkReader(decompression.xz(chunks_of(file))))


_COMPRESSIONS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip_ng.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": _open_xz,
}


class _BadHeader(Exception):
    """Not a HeaderError, which `tarfile` would swallow."""


class _StrictInfo(tarfile.TarInfo):
    __slots__ = ()

    @classmethod
    def frombuf(cls, buf: Any, encoding: str, errors: str) -> Self:
        return cls._if_usual(buf, encoding, errors) or super().frombuf(buf, encoding, errors)

    @classmethod
    def _frombuf(cls, buf: bytes, encoding: str, errors: str, **options: bool) -> Self:
        """Newer releases of Python call this in place of `frombuf`."""
        usual = cls._if_usual(buf, encoding, errors)
        return usual or super()._frombuf(buf, encoding, errors, **options)  # type: ignore[misc]

    @classmethod
    def _if_usual(cls, buf: bytes, encoding: str, errors: str) -> Self | None:
        """Reads only the fields that gumleaf needs, in a fifth of the time."""
        if not (usual := _USUAL_HEADER.fullmatch(buf)) or int(usual[4], 8) != sum(buf) - sum(buf[148:156]) + 256:
            return None
        info = cls(usual[1].partition(b"\0")[0].decode(encoding, errors))
        info.size, info.mtime, info.type = int(usual[2], 8), int(usual[3], 8), usual[5]
        return info

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(tar)
        except (tarfile.TruncatedHeaderError, tarfile.EmptyHeaderError):  # type: ignore[attr-defined]
            raise EOFError from None
        except tarfile.InvalidHeaderError as error:  # type: ignore[attr-defined]
            raise _BadHeader(f"{error} in a header") from None

    def _proc_member(self, tar: tarfile.TarFile) -> Self:
        if self.size < 0 or (self.type in _EXTENSIONS and self.size > _MAX_EXTENSION_BYTES):
            raise _BadHeader("an impossible size in a header")
        return super()._proc_member(tar)  # type: ignore[misc,no-any-return]


def is_plain_tar(head: bytes) -> bool:
    if head[257:262] == b"ustar" or head == bytes(_BLOCK):
        return True
    try:
        tarfile.TarInfo.frombuf(head[:_BLOCK], "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


class Tar:
    def __init__(self, path: Path, settings: Settings) -> None:
        self._path, self._limits = path, settings.limits
        with path.open("rb") as file:
            head = file.read(_BLOCK)
        openers = [opener for magic, opener in _COMPRESSIONS.items() if head.startswith(magic)]
        self._decompress = None if is_plain_tar(head) else openers[0]

    @staticmethod
    def recognises(head: bytes) -> bool:
        return is_plain_tar(head) or head.startswith(tuple(_COMPRESSIONS))

    def is_another_file(self) -> bool:
        """True for one compressed file, such as `table.csv.gz`, and for one that starts with zeros, as an ISO does."""
        with self._translated(self._path.name, "file"), self._open() as stream:
            head = stream.read(_BLOCK)
            if is_plain_tar(head) and any(head):
                return False
            if self._decompress:  # Its checksum comes last.
                for total in accumulate(map(len, chunks_of(stream))):
                    within(self._limits, 0, total)
        return True

    def survey(self) -> int | None:
        if self._decompress:
            return None
        size = self._path.stat().st_size
        if size > self._limits.max_bytes:
            self._count()
        return size

    def members(self) -> Iterator[Member]:
        with (
            self._translated(""),
            self._open() as stream,
            tarfile.TarFile(fileobj=stream, tarinfo=_StrictInfo, encoding="utf-8") as tar,
        ):
            for number, info in enumerate(iter(tar.next, None), 1):
                tar.members.clear()  # type: ignore[attr-defined]
                if number == _COUNT_AFTER:
                    self._count()
                mtime = int(Decimal(info.pax_headers.get("mtime") or info.mtime) * 10**9)
                if info.isreg():
                    yield Member(info.name, "file", info.size, mtime, partial(self._read, tar, stream, info))
                elif info.islnk():
                    yield Member(info.name, "hard link", 0, mtime, nothing, info.linkname)
                elif info.issym():
                    yield link(info.name, mtime, info.linkname)
                elif info.isdir():
                    yield Member(info.name, "folder", 0, mtime, nothing)
                else:
                    yield omitted(info.name, mtime, _KINDS.get(info.type, "special file"))
            # tarfile has read one block of zeros. Reading on to the end also checks a compressor's trailer.
            rest = 0
            for chunk in chunks_of(stream):
                rest += len(chunk)
                within(self._limits, 0, rest)
                if chunk.count(0) != len(chunk):
                    raise _BadHeader("data after the end marker")
            if rest < _BLOCK or rest % _BLOCK:
                raise EOFError

    def _open(self) -> AbstractContextManager[BinaryIO]:
        return self._decompress(self._path) if self._decompress else self._path.open("rb", buffering=1 << 16)

    def _read(self, tar: tarfile.TarFile, stream: BinaryIO, info: tarfile.TarInfo) -> Iterator[bytes]:
        with self._translated(info.name):
            source = tar.extractfile(info) if info.issparse() else stream
            assert source is not None
            left = info.size
            for chunk in chunks_of(source, left):
                left -= len(chunk)
                yield chunk
            if left:
                raise EOFError

    def _count(self) -> None:
        """Skims the headers, some 50 times as fast as unpacking, so that too many files are refused in seconds.

        It gives up at anything unusual, because the limits are enforced again member by member.
        """
        entries = total = 0
        pax_size = None
        with self._translated(""), self._open() as stream:
            while len(header := stream.read(_BLOCK)) == _BLOCK and (digits := header[124:136].strip(b" \0")).isdigit():
                size = int(digits, 8)
                if header[156:157] in _EXTENSIONS:
                    if size > _MAX_EXTENSION_BYTES:
                        return
                    records = stream.read(size + -size % _BLOCK)
                    pax_size = _PAX_SIZE.search(records) if b" size=" in records else None
                    continue
                size, pax_size = int(pax_size[1]) if pax_size else size, None
                entries, total = entries + 1, total + size
                within(self._limits, entries, total)
                if size:
                    stream.seek(size + -size % _BLOCK, io.SEEK_CUR)

    @contextmanager
    def _translated(self, name: str, kind: str = "tar") -> Iterator[None]:
        try:
            yield
        except (EOFError, tarfile.ReadError) as error:
            if isinstance(error, EOFError) or re.search("end of data|(truncated|empty) header", str(error)):
                raise truncated(name, kind) from None
            raise damaged(name, kind, error) from None
        except (
            _BadHeader,
            tarfile.TarError,
            OSError,
            INFLATE_ERROR,
            lzma.LZMAError,
            ValueError,
            ArithmeticError,
        ) as error:
            if is_disk_error(error):
                raise
            raise damaged(name, kind, error) from None
