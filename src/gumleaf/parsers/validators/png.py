"""PNG: the checksum of every chunk, and the picture."""

import zlib

from gumleaf.parsers import pictures
from gumleaf.parsers.validity import Damaged, Properties, Sample, cut_short, damaged_if, mapped

EXTENSIONS = (".png",)
LIBRARIES = ("pillow",)


def is_for(sample: Sample) -> bool:
    return sample.start.startswith(b"\x89PNG\r\n\x1a\n")


def check(path: str, properties: Properties) -> None:
    data, at, kind = memoryview(mapped(path)), 8, b""
    while kind != b"IEND":
        kind, end = bytes(data[at + 4 : at + 8]), at + 12 + int.from_bytes(data[at : at + 4])
        if end > len(data):
            raise cut_short(end - len(data))
        if zlib.crc32(data[at + 4 : end - 4]) != int.from_bytes(data[end - 4 : end]):
            raise Damaged(f"The chunk at byte {at:,} has a wrong checksum")
        at = end
    with damaged_if(OSError, SyntaxError, ValueError), pictures.opened(path, "PNG") as picture:
        properties.update(width=picture.width, height=picture.height)
        picture.load()
