"""Undoes BCJ2, the filter that 7-Zip's highest levels use for x86 programs.

It moves the targets of calls and of jumps into two streams of their own, made absolute. A fourth stream, range-coded,
has a bit for each byte of the main stream that looks like such an instruction, which says whether its target was moved.
"""

import re
import struct
from collections.abc import Iterator
from itertools import chain

_CALL, _JUMP = 0xE8, 0xE9
_BRANCH = re.compile(rb"\xe8|\xe9|\x0f[\x80-\x8f]")
_JUMP_CONTEXT, _CONDITIONAL_CONTEXT = 256, 257  # A call's context is the byte before it.
_CERTAIN = 1 << 11


class _Bits:
    """LZMA's range decoder, with a probability for each context."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._bytes = chain.from_iterable(chunks)
        self._chances_of_zero = [_CERTAIN // 2] * 258
        self._range = 0xFFFFFFFF
        self._code = int.from_bytes([next(self._bytes, 0) for _ in range(5)], "big") & 0xFFFFFFFF

    def is_set(self, context: int) -> bool:
        if self._range < 1 << 24:
            self._range <<= 8
            self._code = (self._code << 8 | next(self._bytes, 0)) & 0xFFFFFFFF
        chance = self._chances_of_zero[context]
        bound = (self._range >> 11) * chance
        if self._code < bound:
            self._range = bound
            self._chances_of_zero[context] = chance + ((_CERTAIN - chance) >> 5)
            return False
        self._range -= bound
        self._code -= bound
        self._chances_of_zero[context] = chance - (chance >> 5)
        return True


def decode(
    main: Iterator[bytes], calls: Iterator[bytes], jumps: Iterator[bytes], bits: Iterator[bytes]
) -> Iterator[bytes]:
    moved, call_targets, jump_targets = _Bits(bits), _targets(calls), _targets(jumps)
    code = bytearray(1)  # It begins with the last byte of the output so far, since that may be part of an instruction.
    written = 0
    for chunk in main:
        at = 0
        while at < len(chunk):
            if code[-1] == 0x0F and chunk[at] >> 4 == 8:
                end = at + 1
            elif match := _BRANCH.search(chunk, at):
                end = match.end()
            else:
                code += chunk[at:]
                break
            code += chunk[at:end]
            at, opcode = end, code[-1]
            context = code[-2] if opcode == _CALL else _JUMP_CONTEXT if opcode == _JUMP else _CONDITIONAL_CONTEXT
            if moved.is_set(context):
                if (target := next(call_targets if opcode == _CALL else jump_targets, None)) is None:
                    raise EOFError
                following = written + len(code) - 1 + 4
                code += ((target - following) & 0xFFFFFFFF).to_bytes(4, "little")
        yield bytes(code[1:])
        written += len(code) - 1
        del code[:-1]


def _targets(chunks: Iterator[bytes]) -> Iterator[int]:
    rest = b""
    for chunk in chunks:
        data = rest + chunk
        whole = len(data) - len(data) % 4
        yield from (target for (target,) in struct.iter_unpack(">L", data[:whole]))
        rest = data[whole:]
