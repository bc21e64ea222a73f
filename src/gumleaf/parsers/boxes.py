"""The boxes of which MP4, QuickTime and JPEG 2000 files are made, and the chunks of WAV, AIFF and WebP."""

import mmap
import re
from collections.abc import Iterator
from typing import Literal

from gumleaf.parsers.validity import cut_short

ELSEWHERE = 0xFFFFFFFF
"""In place of a length that is in the chunk `ds64`, or that its writer never knew."""
_NAME = re.compile(rb"[\x20-\x7e\xa9]{4}")


def at_the_top(data: mmap.mmap) -> Iterator[tuple[bytes, int, int]]:
    return between(data, 0, len(data))


def between(data: mmap.mmap, at: int, until: int) -> Iterator[tuple[bytes, int, int]]:
    """The name, start and end of each box's content, up to whatever follows that is no box."""
    while at < until:
        length, name, start = int.from_bytes(data[at : at + 4]), data[at + 4 : at + 8], at + 8
        if start > len(data) and data[at:].strip(b"\0\r\n"):
            raise cut_short()
        if length == 1:
            length, start = int.from_bytes(data[start : start + 8].ljust(8, b"\xff")), start + 8
        end = at + length if length else until
        if end < start or not _NAME.fullmatch(name):
            return
        if end > len(data):
            raise cut_short(end - len(data))
        yield name, start, end
        at = end


def byte_order(data: mmap.mmap) -> Literal["big", "little"]:
    """Of a file that is made of chunks."""
    return "big" if data[:4] in (b"FORM", b"RIFX") else "little"


def chunks(data: mmap.mmap) -> Iterator[tuple[bytes, int, int]]:
    """The same for chunks. The sound of an RF64 file has its length in the first one."""
    at, order = 12, byte_order(data)
    while _NAME.fullmatch(name := data[at : at + 4]):
        length = int.from_bytes(data[at + 4 : at + 8], order)
        if name == b"data" and length in (0, ELSEWHERE) and data[12:16] == b"ds64":
            length = int.from_bytes(data[28:36], order)
        yield name, at + 8, (end := at + 8 + length)
        at = after_the_pad(data, end)


def after_the_pad(data: mmap.mmap, end: int) -> int:
    """A chunk should be filled up to an even length, but not every writer does that."""
    return end + (end % 2 and data[end : end + 1] == b"\0")
