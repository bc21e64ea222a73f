"""Decompression in bounded pieces, however much a few bytes unpack to. Each function turns chunks into chunks."""

import lzma
import sys
import threading
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain
from typing import Protocol

from zlib_ng import zlib_ng

from gumleaf.base.problems import Code, ContentError, rejection
from gumleaf.base.streams import CHUNK, coalesced

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_DICTIONARY = 256 << 20
"""A decoder keeps this much of its output to copy from. No preset of 7-Zip, xz or zstd asks for more."""
_XZ_MEMORY = MAX_DICTIONARY + CHUNK
_DEFLATE64_PIECE = 256
_deflate64_lock = threading.Lock()


class Decompressor(Protocol):
    """As those of `bz2` and `lzma`."""

    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def dictionary_too_large() -> ContentError:
    message = (
        f"This was packed with a dictionary of more than {MAX_DICTIONARY >> 20} MiB, which takes as much memory to "
        "unpack. Pack it again at any level, but leave the dictionary size as that level sets it."
    )
    return rejection(Code.UNSUPPORTED_COMPRESSION, message)


def one_stream(decompressor: Decompressor, packed: Iterator[bytes], size: int = sys.maxsize) -> Iterator[bytes]:
    """Up to the stream's end, the end of the input, or `size` bytes. The caller checks that it got all."""
    while size and not decompressor.eof:
        data = next(packed, None) if decompressor.needs_input else b""
        chunk = decompressor.decompress(data or b"", min(size, CHUNK))
        if data is None and not chunk:
            return
        size -= len(chunk)
        yield chunk


def streams(new_decompressor: Callable[[], Decompressor], packed: Iterator[bytes]) -> Iterator[bytes]:
    """Streams that follow each other, as parallel compressors write them, perhaps with zeros between."""
    rest = b""
    while True:
        while not (rest := rest.lstrip(b"\0")):
            if (following := next(packed, None)) is None:
                return
            rest = following
        decompressor = new_decompressor()
        yield from one_stream(decompressor, chain([rest], packed))
        if not decompressor.eof:
            raise EOFError
        rest = decompressor.unused_data


def deflate(packed: Iterator[bytes]) -> Iterator[bytes]:
    return one_stream(zlib_ng._ZlibDecompressor(-15), packed)


def deflate64(packed: Iterator[bytes]) -> Iterator[bytes]:
    """inflate64 has no limit on its output, and one byte can unpack to 30 kB. So it is fed a little at a time."""
    import inflate64

    def pieces() -> Iterator[bytes]:
        inflater = inflate64.Inflater()
        for data in packed:
            for piece in _cut(data, _DEFLATE64_PIECE):
                with _deflate64_lock:
                    buffer = _deflate64_buffer(len(piece))
                    buffer[:] = piece
                    unpacked = inflater.inflate(buffer)
                yield from _cut(unpacked, CHUNK)

    return coalesced(pieces())


@cache
def _deflate64_buffer(length: int) -> bytearray:
    """inflate64 never lets go of an object that it is fed, so it is always fed the same few."""
    return bytearray(length)


def raw_lzma(filter_id: int, properties: bytes, packed: Iterator[bytes], size: int) -> Iterator[bytes]:
    """LZMA or LZMA2. LZMA need not mark its end, so it is read up to `size` and no further."""
    options = lzma._decode_filter_properties(filter_id, properties)  # type: ignore[attr-defined]
    options["dict_size"] = min(options["dict_size"], max(size, 4096))
    if options["dict_size"] > MAX_DICTIONARY:
        raise dictionary_too_large()
    return one_stream(lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[options]), packed, size)


def xz(packed: Iterator[bytes]) -> Iterator[bytes]:
    try:
        yield from streams(lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ, _XZ_MEMORY), packed)
    except lzma.LZMAError as error:
        if "Memory usage limit" in str(error):  # All errors of `lzma` have one type.
            raise dictionary_too_large() from None
        raise


def zstandard(packed: Iterator[bytes]) -> Iterator[bytes]:
    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: MAX_DICTIONARY.bit_length() - 1}
    try:
        yield from streams(lambda: zstd.ZstdDecompressor(options=options), packed)
    except zstd.ZstdError as error:
        if "too much memory" in str(error):  # All errors of `zstd` have one type.
            raise dictionary_too_large() from None
        raise


def _cut(data: bytes, length: int) -> Iterator[bytes]:
    return (data[start : start + length] for start in range(0, len(data), length))
