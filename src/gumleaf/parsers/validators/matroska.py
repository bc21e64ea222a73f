"""Matroska and WebM: every element is as long as it says. With the extra `media`, every frame is decoded.

Without it, the frames may be wrong. A live recording may have ended early all the same.
"""

import mmap

from gumleaf.parsers import media, media_checks
from gumleaf.parsers.validity import Damaged, Properties, Sample, cut_short, mapped

EXTENSIONS = (".mkv", ".mka", ".webm")
LIBRARIES = media_checks.LIBRARIES
_SEGMENT = b"\x18\x53\x80\x67"


def is_for(sample: Sample) -> bool:
    return sample.start.startswith(b"\x1a\x45\xdf\xa3")


def check(path: str, properties: Properties) -> None:
    _walk(mapped(path))
    media_checks.describe(path, properties, trusts_length=False)  # MediaInfo takes an unknown length for a large one.
    if media.is_installed():
        media_checks.decode(path)


def _walk(data: mmap.mmap) -> None:
    """It steps into the segment, and into whatever a recorder has left without a length."""
    at, end, has_segment = 0, len(data), False
    while at < end:
        name = _number(data, at)
        stated = _number(data, at + len(name))
        at += len(name) + len(stated)
        unknown = (1 << 7 * len(stated)) - 1
        length = int.from_bytes(stated) & unknown
        if length != unknown and at + length > len(data):
            raise cut_short(at + length - len(data))
        if name == _SEGMENT:
            has_segment, end = True, end if length == unknown else at + length
        elif length != unknown:
            at += length
    if not has_segment:
        raise cut_short()


def _number(data: mmap.mmap, at: int) -> bytes:
    """Its first bit that is set tells how many bytes it has."""
    if at < len(data) and not data[at]:
        raise Damaged(f"No element starts at byte {at:,}, where one should")
    if at >= len(data) or (end := at + 9 - data[at].bit_length()) > len(data):
        raise cut_short()
    return data[at:end]
