"""Whether clamd's OK can be believed for a file that is itself an archive.

clamd says OK for what it did not read: encrypted members and archives past its limits unless it is set to report
them, and large or LZMA zip members even then.
"""

import io
import os
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from typing import IO

from zlib_ng import gzip_ng

from gumleaf.checks import clamd
from gumleaf.settings import ClamavSettings
from gumleaf.sip.containers.member import is_disk_error
from gumleaf.streams import Readable, chunks_of

_ZIP, _GZIP = b"PK\x03\x04", b"\x1f\x8b\x08"
_OPAQUE = (
    b"7z\xbc\xaf\x27\x1c",
    b"Rar!\x1a\x07",
    b"\xfd7zXZ\0",
    b"MSCF\0",
    b"xar!",
    b"\x28\xb5\x2f\xfd",
    b"LZIP",
    b"!<arch>\n",
    b"07070",
)
_READ_BY_CLAMD = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_MAX_DEPTH = 8
_MAX_GROWTH = 16


def is_archive(head: bytes) -> bool:
    bzip2 = head.startswith(b"BZh") and head[4:10] == b"1AY&SY"
    return (
        head.startswith((_ZIP, _GZIP, *_OPAQUE)) or bzip2 or head[257:262] == b"ustar" or head[32769:32774] == b"CD001"
    )


def reports_what_it_skips(settings: ClamavSettings) -> bool:
    """Probes clamd with an encrypted zip, and with one nested deeper than any sane MaxRecursion."""
    locked = bytearray(_zipped(os.urandom(64)))
    for flags in (6, locked.rindex(b"PK\x01\x02") + 8):
        locked[flags] |= 1
    nested = os.urandom(64)
    for _ in range(110):
        nested = _zipped(nested)
    return all(clamd.scan_bytes(settings, probe).verdict == "not_scanned" for probe in (bytes(locked), nested))


def _zipped(data: bytes) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("probe", data)
    return buffer.getvalue()


class _Unread(Exception):
    pass


def unread_part(file: IO[bytes], max_file_size: int) -> str | None:
    """Why clamd may have passed over a part of this archive, or None if it read all."""
    try:
        _inspect(file, max_file_size, 0, [_MAX_GROWTH * max_file_size])
    except _Unread as reason:
        return str(reason)
    except Exception as error:  # An archive that we cannot list is one that we cannot vouch for.
        if is_disk_error(error):
            raise
        return "it is an archive whose members cannot be listed"
    return None


def _inspect(file: IO[bytes], limit: int, depth: int, budget: list[int]) -> None:
    if depth > _MAX_DEPTH:
        raise _Unread("its archives are nested too deeply")
    for member in _members(file):
        with tempfile.SpooledTemporaryFile(1 << 20) as copy:
            size = 0
            for chunk in chunks_of(member, limit + 1):
                if not size:
                    nested = is_archive(chunk)
                size += len(chunk)
                if nested:
                    copy.write(chunk)
            budget[0] -= size + 512
            if size > limit or budget[0] < 0:
                raise _Unread("it holds more than clamav.max_file_size lets clamd read")
            if size and nested:
                _inspect(copy, limit, depth + 1, budget)


def _members(file: IO[bytes]) -> Iterator[Readable]:
    file.seek(0)
    head = file.read(512)
    file.seek(0)
    if head[257:262] == b"ustar":
        with tarfile.open(fileobj=file, mode="r:") as tar:
            yield from filter(None, (tar.extractfile(info) for info in tar if info.isreg()))
    elif head.startswith(_GZIP):
        yield gzip_ng.open(file)
    elif head.startswith(_ZIP):
        with zipfile.ZipFile(file) as archive:
            for info in archive.infolist():
                if info.flag_bits & 1 or info.compress_type not in _READ_BY_CLAMD:
                    raise _Unread("it has a member that is encrypted, or packed in a way that clamd may not read")
                with archive.open(info) as member:
                    yield member
    else:
        raise _Unread("it is a kind of archive whose members gumleaf cannot list")
