"""Zip members, read from their own headers, so that it does not matter what lies before or behind the zip."""

import re
import struct
from typing import NamedTuple

from zlib_ng import zlib_ng

from gumleaf.checks.nested.blob import Blob
from gumleaf.checks.nested.compressed import DAMAGED, Stream
from gumleaf.checks.nested.host import Host

_STORED, _DEFLATED = 0, 8
_OTHER_METHODS = {*range(1, 8), 9, 10, 12, 14, 16, 18, 19, 20, *range(93, 100)}
_ENCRYPTED, _SIZES_FOLLOW = 1, 8
_IN_ZIP64 = 0xFFFFFFFF
_LOCAL = struct.Struct("<4s2x2H8x2L2H")
_CENTRAL = struct.Struct("<4s6xH8x2L3H8xL")
_END = struct.Struct("<4s6xH2L2x")
_DESCRIPTOR = re.compile(rb"PK\x07\x08.{8}", re.DOTALL)
_NAME = re.compile(rb"[^\x00-\x08]{1,4096}")


class _Header(NamedTuple):
    flags: int
    method: int
    packed_size: int
    size: int
    data_at: int


def _header(blob: Blob, at: int) -> _Header | None:
    """None if these bytes only begin like a member's header."""
    fixed = blob.read(at, _LOCAL.size).ljust(_LOCAL.size, b"\0")
    magic, flags, method, packed_size, size, name_length, extra_length = _LOCAL.unpack(fixed)
    if magic != b"PK\3\4" or not (method in (_STORED, _DEFLATED) or method in _OTHER_METHODS):
        return None
    if not _NAME.fullmatch(blob.read(at + _LOCAL.size, name_length)):
        return None
    return _Header(flags, method, packed_size, size, at + _LOCAL.size + name_length + extra_length)


def listed_members(blob: Blob) -> dict[int, tuple[int, int]]:
    """The members that clamd opens by itself: those of a plain zip that fills the file, without Zip64 or oddities."""
    if blob.size < _END.size or blob.read(0, 4) != b"PK\3\4" or blob.read(257, 5) == b"ustar":
        return {}
    magic, count, length, at = _END.unpack(blob.before(blob.size, _END.size))
    if magic != b"PK\5\6" or at + length != blob.size - _END.size:
        return {}
    members = {}
    for _ in range(count):
        entry = blob.read(at, _CENTRAL.size).ljust(_CENTRAL.size, b"\0")
        magic, method, packed_size, size, *lengths, offset = _CENTRAL.unpack(entry)
        header = _header(blob, offset)
        if magic != b"PK\1\2" or not header or header.method != method or offset in members:
            return {}
        sizes_follow = header.flags & _SIZES_FOLLOW and header.size != _IN_ZIP64
        if not sizes_follow and (header.packed_size, header.size) != (packed_size, size):
            return {}
        members[offset] = packed_size, size
        at += _CENTRAL.size + sum(lengths)
    return members


def read_member(host: Host, at: int, end: int) -> int:
    blob, inspector = host.blob, host.inspector
    if at == 0 and inspector.limits.reports_limits:
        host.listed_zip_members = listed_members(blob)
    if not (header := _header(blob, at)):
        if at == 0:
            inspector.doubt(DAMAGED)
        return end
    host.zip_members_read += 1
    if header.flags & _ENCRYPTED or header.method in _OTHER_METHODS:
        inspector.doubt("it holds a zip member that is encrypted, or packed with a method other than Deflate")
        return end
    listed = host.listed_zip_members.get(at)
    if header.method == _DEFLATED:
        stream = Stream(blob, header.data_at, zlib_ng.decompressobj(-15))
        with inspector.unpacked(stream) as part:
            data_end = stream.end
            inspector.inspect(part, data_end is not None and listed == (data_end - header.data_at, part.size))
    elif (data_end := _end_of_stored(blob, header)) is not None:
        part = blob.cut(header.data_at, data_end)
        inspector.inspect(part, listed == (part.size, part.size))
    else:
        end = blob.size  # The member takes up the rest, so no other can follow.
    if data_end is None:
        inspector.doubt(DAMAGED)
    return data_end or end


def _end_of_stored(blob: Blob, header: _Header) -> int | None:
    size = header.packed_size
    if header.flags & _SIZES_FOLLOW and size in (0, _IN_ZIP64):
        at = header.data_at
        while found := blob.search(_DESCRIPTOR, at):
            if int.from_bytes(found[1][0][8:], "little") == found[0] - header.data_at:
                return found[0]
            at = found[0] + 1
        return None
    if size == _IN_ZIP64:
        _, _, sizes = blob.before(header.data_at, 256).rpartition(b"\1\0\x10\0")
        size = int.from_bytes(sizes[8:16], "little")
    return header.data_at + size if header.data_at + size <= blob.size else None


def read_end(host: Host, at: int, end: int) -> int:
    """The record that ends a zip counts its members, which shows whether all were found."""
    _, count, length, _ = _END.unpack(host.blob.read(at, _END.size).ljust(_END.size, b"\0"))
    if length <= at and host.blob.read(at - length, 4) == b"PK\1\2":
        if count > host.zip_members_read:
            host.inspector.doubt("it holds a zip whose members cannot all be found")
        host.zip_members_read = max(0, host.zip_members_read - count)
    return end
