"""Zip, as Windows, macOS and Unix tools each write it."""

import bz2
import lzma
import os
import stat
import struct
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from zlib_ng import zlib_ng

from gumleaf.base.problems import Code, rejection
from gumleaf.base.settings import Settings
from gumleaf.base.streams import chunks_of
from gumleaf.containers import decompression
from gumleaf.containers.member import (
    INFLATE_ERROR,
    Member,
    damaged,
    encrypted,
    is_disk_error,
    kind_of,
    link_in,
    nothing,
    omitted,
    truncated,
    within,
)
from gumleaf.model import names

DEFLATE64 = 9
WINDOWS_EPOCH_TICKS = 116_444_736_000_000_000
_UNIX_SYSTEMS = (3, 19)
_UTF8_FLAG = 0x800
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, DEFLATE64, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


class Zip:
    def __init__(self, path: Path, settings: Settings) -> None:
        self._path, self._limits, self._code_page = path, settings.limits, settings.containers.zip_code_page

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08", b"PK00"))

    def survey(self) -> int:
        with self._open() as archive:
            total = sum(info.file_size for info in archive.infolist())
        within(self._limits, 0, total)
        return total

    def members(self) -> Iterator[Member]:
        with self._open() as archive:
            # A package's own metadata comes first, since it says which digests to take of the rest.
            for is_wanted in (True, False):
                for info in archive.infolist():
                    if names.describes_package(info.filename) == is_wanted:
                        yield self._member(archive, info)

    def _open(self) -> zipfile.ZipFile:
        with _translated(""):
            # zipfile loads the whole directory, so its entries are counted first.
            with self._path.open("rb") as file:
                if not (end := zipfile._EndRecData(file)):  # type: ignore[attr-defined]
                    raise EOFError
                declared, directory_size = end[4], end[5]
                within(self._limits, declared, 0)
                if directory_size // 46 > self._limits.max_files:  # The count may have wrapped round, or be false.
                    file.seek(-directory_size, os.SEEK_END)
                    within(self._limits, sum(chunk.count(b"PK\1\2") for chunk in chunks_of(file)), 0)
            archive = zipfile.ZipFile(self._path)
            if (len(archive.infolist()) - declared) % 0x10000:  # Old tools let the 16-bit count wrap round.
                archive.close()
                raise zipfile.BadZipFile("its directory lists fewer files than it declares")
            return archive

    def _member(self, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Member:
        extras = dict(_extras(info.extra))
        name, mtime = self._name(info, extras), _mtime(info, extras)
        kind = stat.S_IFMT(info.external_attr >> 16) if info.create_system in _UNIX_SYSTEMS else 0
        if kind not in (0, stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
            return omitted(name, mtime, kind_of(kind))
        if name.endswith("/") or kind == stat.S_IFDIR:
            if info.file_size:
                raise damaged(name, "zip", "a folder has content of its own")
            with _translated(
                name
            ):  # Opening compares the name with the local header's, so a file cannot pass for a folder.
                archive.open(_as_stored(info)).close()
            return Member(name, "folder", 0, mtime, nothing)
        if info.flag_bits & 1:
            raise encrypted(name, "zip")
        if info.compress_type not in _METHODS:
            message = f"Zip method {info.compress_type} is not supported. Pack it again with Deflate."
            raise rejection(Code.UNSUPPORTED_COMPRESSION, message, name)
        file = Member(name, "file", info.file_size, mtime, partial(_read, archive, info, name))
        return link_in(file) if kind == stat.S_IFLNK else file

    def _name(self, info: zipfile.ZipInfo, extras: dict[int, bytes]) -> str:
        name = info.orig_filename
        unix = info.create_system in _UNIX_SYSTEMS
        if not info.flag_bits & _UTF8_FLAG:
            raw = name.encode("cp437")
            unicode_path = extras.get(0x7075, b"")
            if unicode_path[1:5] == struct.pack("<L", zlib.crc32(raw)):
                name = unicode_path[5:].decode("utf-8", "surrogateescape")
            else:
                name = raw.decode("utf-8" if unix else self._code_page, "surrogateescape")
        return name if unix else name.replace("\\", "/")


def _extras(data: bytes) -> Iterator[tuple[int, bytes]]:
    while len(data) >= 4:
        tag, length = struct.unpack_from("<HH", data)
        yield tag, data[4 : 4 + length]
        data = data[4 + length :]


def _mtime(info: zipfile.ZipInfo, extras: dict[int, bytes]) -> int:
    """The NTFS or Unix time where there is one. The DOS time has no zone, and is taken as this machine's."""
    ntfs, unix = extras.get(0x000A, b""), extras.get(0x5455, b"")
    if len(ntfs) >= 16 and ntfs[4:6] == b"\1\0":
        return (int.from_bytes(ntfs[8:16], "little") - WINDOWS_EPOCH_TICKS) * 100
    if len(unix) >= 5 and unix[0] & 1:
        return int.from_bytes(unix[1:5], "little", signed=info.date_time[0] < 2038) * 10**9
    if len(old_unix := extras.get(0x5855, b"")) >= 8:
        return int.from_bytes(old_unix[4:8], "little") * 10**9
    return int(time.mktime((*info.date_time, 0, 0, -1))) * 10**9


def _as_stored(info: zipfile.ZipInfo) -> zipfile.ZipInfo:
    """The same entry, which zipfile will read without decompressing it or checking its CRC."""
    raw = zipfile.ZipInfo(info.orig_filename)
    raw.header_offset, raw.flag_bits = info.header_offset, info.flag_bits & ~1
    raw.file_size = raw.compress_size = info.compress_size
    if hasattr(info, "_end_offset"):  # Newer Pythons refuse entries that overlap.
        raw._end_offset = info._end_offset  # type: ignore[attr-defined]
    return raw


def _read(archive: zipfile.ZipFile, info: zipfile.ZipInfo, name: str) -> Iterator[bytes]:
    size = crc = 0
    with _translated(name), archive.open(_as_stored(info)) as raw:
        for chunk in _decompressed(raw, info):
            size, crc = size + len(chunk), zlib_ng.crc32(chunk, crc)
            if size > info.file_size:
                break
            yield chunk
        if (size, crc) != (info.file_size, info.CRC):
            raise zipfile.BadZipFile("bad CRC")


def _decompressed(raw: Any, info: zipfile.ZipInfo) -> Iterator[bytes]:
    """In bounded pieces. zipfile lacks Deflate64, and unpacks bzip2 and LZMA without a bound."""
    if info.compress_type == zipfile.ZIP_DEFLATED:
        return decompression.deflate(chunks_of(raw))
    if info.compress_type == DEFLATE64:
        return decompression.deflate64(chunks_of(raw))
    if info.compress_type == zipfile.ZIP_BZIP2:
        return decompression.one_stream(bz2.BZ2Decompressor(), chunks_of(raw))
    if info.compress_type == zipfile.ZIP_LZMA:
        properties = raw.read(struct.unpack("<2xH", raw.read(4))[0])
        return decompression.raw_lzma(lzma.FILTER_LZMA1, properties, chunks_of(raw), info.file_size)
    return chunks_of(raw)


@contextmanager
def _translated(name: str) -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise truncated(name, "zip") from None
    except UnicodeDecodeError as error:
        bad = error.object.decode("utf-8", "surrogateescape")[:1000]
        message = "The zip says that this name is UTF-8, but it is not. Send the files as a folder or a tar."
        raise rejection(Code.NAME_NOT_UTF8, message, bad) from None
    except (
        zipfile.BadZipFile,
        INFLATE_ERROR,
        lzma.LZMAError,
        struct.error,
        NotImplementedError,
        OverflowError,
        ValueError,
        OSError,
    ) as error:
        if is_disk_error(error):
            raise
        raise damaged(name, "zip", error) from None
