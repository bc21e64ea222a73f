"""The boxes of which MP4, QuickTime and JPEG 2000 files are made."""

import mmap
import re
from collections.abc import Iterator

from gumleaf.parsers.verdicts import cut_short

_NAME = re.compile(rb"[\x20-\x7e\xa9]{4}")


def at_the_top(data: mmap.mmap) -> Iterator[tuple[bytes, int, int]]:
    """The name, start and end of each box's content, up to whatever follows that is no box."""
    at = 0
    while at < len(data):
        length, name, start = int.from_bytes(data[at : at + 4]), data[at + 4 : at + 8], at + 8
        if start > len(data) and data[at:].strip(b"\0\r\n"):
            raise cut_short()
        if length == 1:
            length, start = int.from_bytes(data[start : start + 8].ljust(8, b"\xff")), start + 8
        end = at + length if length else len(data)
        if end < start or not _NAME.fullmatch(name):
            return
        if end > len(data):
            raise cut_short(end - len(data))
        yield name, start, end
        at = end
