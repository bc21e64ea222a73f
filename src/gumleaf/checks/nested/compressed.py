"""Streams of gzip, zlib, bzip2, xz, LZMA and Zstandard."""

import bz2
import lzma
import sys
from collections.abc import Iterator
from typing import Any

from zlib_ng import zlib_ng

from gumleaf.base.streams import CHUNK
from gumleaf.checks.nested.blob import Blob
from gumleaf.checks.nested.host import Host
from gumleaf.containers.member import INFLATE_ERROR

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DAMAGED = "it holds compressed data that is damaged, cut short or in pieces"
_LZMA_MEMORY = 1 << 28
_MORE_THAN_CHANCE = 1024
"""Bytes that happen to look like a signature fail before they unpack to this much."""


class Stream:
    """Unpacks as much as can be unpacked. Afterwards `end` is where the stream ended, or None if it broke off."""

    def __init__(self, blob: Blob, at: int, decompressor: Any) -> None:
        self._blob, self._at, self._decompressor = blob, at, decompressor
        self.end: int | None = None

    def __iter__(self) -> Iterator[bytes]:
        decompressor, position = self._decompressor, self._at
        # An error loses the output of its call, so the first pieces are small.
        for data in self._blob.chunks(position, first=512):
            position += len(data)
            while True:
                try:
                    unpacked = decompressor.decompress(data, CHUNK)
                except (INFLATE_ERROR, lzma.LZMAError, zstd.ZstdError, OSError):
                    return
                yield unpacked
                if decompressor.eof:
                    self.end = position - len(decompressor.unused_data)
                    return
                data = getattr(decompressor, "unconsumed_tail", b"")
                if not data and len(unpacked) < CHUNK:
                    break


def _read(host: Host, at: int, decompressor: Any, *, certain: bool, opened_by_clamd: bool = False) -> int:
    """`certain` says that the signature cannot be there by chance."""
    stream = Stream(host.blob, at, decompressor)
    with host.inspector.unpacked(stream) as part:
        if stream.end is None and not certain and part.size < _MORE_THAN_CHANCE:
            return at + 1
        host.inspector.inspect(part, opened_by_clamd and stream.end is not None)
    if stream.end is None:
        host.inspector.doubt(DAMAGED)
    return stream.end or at + 1


def read_gzip(host: Host, at: int, _end: int) -> int:
    opened = at == 0 and host.inspector.limits.reports_limits
    return _read(host, at, zlib_ng.decompressobj(31), certain=at == 0, opened_by_clamd=opened)


def read_zlib(host: Host, at: int, _end: int) -> int:
    return _read(host, at, zlib_ng.decompressobj(), certain=False)


def read_zlib_behind(host: Host, _at: int, end: int) -> int:
    return read_zlib(host, end, end)


def read_bzip2(host: Host, at: int, _end: int) -> int:
    return _read(host, at, bz2.BZ2Decompressor(), certain=True)


def read_xz(host: Host, at: int, _end: int) -> int:
    return _read(host, at, lzma.LZMADecompressor(lzma.FORMAT_XZ, _LZMA_MEMORY), certain=True)


def read_zstd(host: Host, at: int, _end: int) -> int:
    return _read(host, at, zstd.ZstdDecompressor(), certain=at == 0)


def read_lzma(host: Host, at: int, _end: int) -> int:
    """LZMA has no real signature, and even zeros unpack. So within a file only a stream that ends well counts."""
    decompressor = lzma.LZMADecompressor(lzma.FORMAT_ALONE, _LZMA_MEMORY)
    if at == 0:
        return _read(host, at, decompressor, certain=host.blob.read(0, 1) == b"\x5d")
    stream = Stream(host.blob, at, decompressor)
    with host.inspector.unpacked(stream) as part:
        if stream.end is not None:
            host.inspector.inspect(part)
    return at + 1
