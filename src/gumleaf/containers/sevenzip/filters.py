"""Undoes the filters that 7-Zip puts before compression. Most make the targets of a program's calls absolute.

liblzma has those for ARM64 and RISC-V only from 5.4 and 5.6 on, and Python's `lzma` offers neither. So they are here.
"""

import lzma
import re
import struct
from collections.abc import Callable, Iterator

from gumleaf.containers.decompression import one_stream

_WORD = struct.Struct("<L")
_TWO_WORDS = struct.Struct("<2L")
_32_BITS = 0xFFFFFFFF
_LZMA2_CHUNK = 1 << 16

_ARM64_BL_OR_ADRP = re.compile(rb"[\x94-\x97\x90\xb0\xd0\xf0]")  # By the instruction's highest byte.
_RISCV_JAL_OR_AUIPC = re.compile(rb"[\xef\x17\x97]")  # By its lowest.
_JAL, _AUIPC = 0xEF, 0x17


def through_liblzma(filter_id: int, properties: bytes, data: Iterator[bytes]) -> Iterator[bytes]:
    """liblzma runs a filter only behind LZMA, so the data is framed as LZMA2's uncompressed chunks."""

    def framed() -> Iterator[bytes]:
        for chunk in data:
            pieces = (chunk[start : start + _LZMA2_CHUNK] for start in range(0, len(chunk), _LZMA2_CHUNK))
            yield b"".join(struct.pack(">BH", 1, len(piece) - 1) + piece for piece in pieces)
        yield b"\0"

    number = int.from_bytes(properties, "little")
    options = {"id": filter_id} | ({"dist": number + 1} if filter_id == lzma.FILTER_DELTA else {"start_offset": number})
    frames = {"id": lzma.FILTER_LZMA2, "dict_size": _LZMA2_CHUNK}
    return one_stream(lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[options, frames]), framed())


def arm64(properties: bytes, data: Iterator[bytes]) -> Iterator[bytes]:
    return _restored(_restore_arm64, properties, data)


def riscv(properties: bytes, data: Iterator[bytes]) -> Iterator[bytes]:
    return _restored(_restore_riscv, properties, data)


def _restored(restore: Callable[[bytearray, int], int], properties: bytes, data: Iterator[bytes]) -> Iterator[bytes]:
    """`restore` gets code and its address, changes it in place, and returns how much of it is done."""
    code, address = bytearray(), int.from_bytes(properties, "little")
    for chunk in data:
        code += chunk
        done = restore(code, address)
        yield bytes(code[:done])
        del code[:done]
        address += done
    yield bytes(code)


def _restore_arm64(code: bytearray, address: int) -> int:
    for match in _ARM64_BL_OR_ADRP.finditer(code[3::4]):
        at = 4 * match.start()
        [word] = _WORD.unpack_from(code, at)
        if word >> 26 == 0b100101:  # BL, whose target is counted in words.
            _WORD.pack_into(code, at, word & 0xFC000000 | (word - ((address + at) >> 2)) & 0x03FFFFFF)
            continue
        page = (word >> 29) & 3 | (word >> 3) & 0x1FFFFC
        if not (page + 0x20000) & 0x1C0000:  # ADRP is filtered only where its page fits 18 bits, with the sign.
            page = (page - ((address + at) >> 12) + 0x20000) % 0x40000 - 0x20000
            _WORD.pack_into(code, at, word & 0x9F00001F | (page & 3) << 29 | (page & 0x1FFFFC) << 3)
    return len(code) - len(code) % 4


def _restore_riscv(code: bytearray, address: int) -> int:
    """Instructions start at even offsets, and only those with 8 bytes left are filtered."""
    end, done = max(0, len(code) - 6) & ~1, 0
    for match in _RISCV_JAL_OR_AUIPC.finditer(code[:end:2]):
        if (at := 2 * match.start()) >= done:
            restore = _restore_jal if code[at] == _JAL else _restore_auipc
            done = at + restore(code, at, address + at)
    return max(done, end)


def _restore_jal(code: bytearray, at: int, address: int) -> int:
    """Returns how far the filter moved on."""
    if code[at + 1] & 0x0D:  # Not a call: it links to neither x1 nor x5.
        return 2
    jump = ((code[at + 1] & 0xF0) << 13 | code[at + 2] << 9 | code[at + 3] << 1) - address
    scattered = (jump & 0x100000) << 11 | (jump & 0x7FE) << 20 | (jump & 0x800) << 9 | jump & 0xFF000
    _WORD.pack_into(code, at, scattered | (code[at + 1] & 0x0F) << 8 | _JAL)
    return 4


def _restore_auipc(code: bytearray, at: int, address: int) -> int:
    """The filter stores an AUIPC and the instruction that uses it as a marked AUIPC to x2 and an absolute address.

    What had that form by chance is stored in the form of such a pair. Returns how far the filter moved on.
    """
    first, second = _TWO_WORDS.unpack_from(code, at)
    register = (first >> 7) & 31
    if register in (0, 2):
        base = first >> 27
        if first & 0x3FFF != 0x3117 or base in (0, 2):
            return 4
        offset = int.from_bytes(code[at + 4 : at + 8], "big") - address
        first, second = _AUIPC | base << 7 | (offset + 0x800) & 0xFFFFF000, first >> 12 | offset << 20
    elif second & 3 == 3 and (second >> 15) & 31 == register:
        first, second = _AUIPC | 2 << 7 | second << 12, first & 0xFFFFF000 | second >> 20
    else:
        return 6
    _TWO_WORDS.pack_into(code, at, first & _32_BITS, second & _32_BITS)
    return 8
