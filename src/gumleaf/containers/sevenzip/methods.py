"""The compression methods and filters of 7z, joined as a block's coders say."""

import bz2
import lzma
import os
import struct
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from gumleaf.base.problems import Code, ContentError, rejection
from gumleaf.base.streams import CHUNK, Cursor
from gumleaf.containers import decompression
from gumleaf.containers.member import encrypted
from gumleaf.containers.sevenzip import bcj2, filters
from gumleaf.containers.sevenzip.directory import Coder, Packed

Chunks = Iterator[bytes]

_AES = bytes.fromhex("06f10701")
_MAX_CODERS = 4  # As many as BCJ2 needs. Each may have a dictionary of its own.
_BROTLI_IN_FRAMES = b"\x50\x2a\x4d\x18"


def unsupported(what: str) -> ContentError:
    message = f"This 7z uses {what}, which is not supported. Pack it again with `7z a -m0=LZMA2 -mf=off`, or as a zip."
    return rejection(Code.UNSUPPORTED_COMPRESSION, message)


def require_support(output: Coder) -> None:
    used = [coder.method for coder in _coders(output)]
    if _AES in used:
        raise encrypted("", "7z")
    for method in used:
        if method.hex() not in _METHODS:
            name = _NAMES_OF_OTHERS.get(method.hex(), method.hex().upper())
            raise unsupported(f"the method {name}")
    if len(used) > _MAX_CODERS:
        raise unsupported(f"more than {_MAX_CODERS} methods at once")


def _coders(source: Coder | Packed) -> Iterator[Coder]:
    if isinstance(source, Coder):
        yield source
        for earlier in source.inputs:
            yield from _coders(earlier)


def unpack(descriptor: int, source: Coder | Packed) -> Chunks:
    """Exactly `source.size` bytes, or an EOFError."""
    if isinstance(source, Packed):
        chunks = _stretch(descriptor, source)
    else:
        chunks = _METHODS[source.method.hex()](source, *(unpack(descriptor, earlier) for earlier in source.inputs))
    yield from Cursor(filter(None, chunks)).take(source.size)


def _stretch(descriptor: int, packed: Packed) -> Chunks:
    position, end = packed.offset, packed.offset + packed.size
    while chunk := os.pread(descriptor, min(CHUNK, end - position), position):
        position += len(chunk)
        yield chunk


def _lzma(filter_id: int, coder: Coder, packed: Chunks) -> Chunks:
    return decompression.raw_lzma(filter_id, coder.properties, packed, coder.size)


def _ppmd(coder: Coder, packed: Chunks) -> Chunks:
    import pyppmd

    order, memory = struct.unpack_from("<BL", coder.properties)
    if memory > decompression.MAX_DICTIONARY:
        raise decompression.dictionary_too_large()
    decoder, left = pyppmd.Ppmd7Decoder(order, memory), coder.size
    while left:
        data = next(packed, None) if decoder.needs_input else b""
        chunk = decoder.decode(data or b"", min(left, CHUNK))
        if not chunk and (data is None or not decoder.needs_input):
            return
        left -= len(chunk)
        yield chunk


def _brotli(_coder: Coder, packed: Chunks) -> Chunks:
    import brotli

    first = next(packed, b"")
    if first.startswith(_BROTLI_IN_FRAMES):
        raise unsupported("Brotli in frames")
    decompressor = brotli.Decompressor()
    for data in chain([first], packed):
        yield decompressor.process(data, output_buffer_limit=CHUNK)
        while chunk := decompressor.process(b"", output_buffer_limit=CHUNK):
            yield chunk


def _liblzma_filter(filter_id: int, coder: Coder, data: Chunks) -> Chunks:
    return filters.through_liblzma(filter_id, coder.properties, data)


_METHODS: dict[str, Callable[..., Chunks]] = {
    "00": lambda _, packed: packed,
    "21": partial(_lzma, lzma.FILTER_LZMA2),
    "030101": partial(_lzma, lzma.FILTER_LZMA1),
    "030401": _ppmd,
    "040108": lambda _, packed: decompression.deflate(packed),
    "040109": lambda _, packed: decompression.deflate64(packed),
    "040202": lambda _, packed: decompression.streams(bz2.BZ2Decompressor, packed),
    "04f71101": lambda _, packed: decompression.zstandard(packed),
    "04f71102": _brotli,
    "03": partial(_liblzma_filter, lzma.FILTER_DELTA),
    "03030103": partial(_liblzma_filter, lzma.FILTER_X86),
    "03030205": partial(_liblzma_filter, lzma.FILTER_POWERPC),
    "03030401": partial(_liblzma_filter, lzma.FILTER_IA64),
    "03030501": partial(_liblzma_filter, lzma.FILTER_ARM),
    "03030701": partial(_liblzma_filter, lzma.FILTER_ARMTHUMB),
    "03030805": partial(_liblzma_filter, lzma.FILTER_SPARC),
    "0a": lambda coder, data: filters.arm64(coder.properties, data),
    "0b": lambda coder, data: filters.riscv(coder.properties, data),
    "0303011b": lambda _, *inputs: bcj2.decode(*inputs),
}
_NAMES_OF_OTHERS = {"020302": "Swap2", "020304": "Swap4", "04f71104": "LZ4", "04f71105": "LZ5", "04f71106": "Lizard"}
