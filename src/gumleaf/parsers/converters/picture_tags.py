"""Carries the tags of a picture over to its TIFF."""

import io
import struct
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, Any, Literal

from gumleaf.parsers.converters import picture_inventory
from gumleaf.parsers.converters.picture_inventory import (
    ENCODING_TAGS,
    EXIF,
    GPS,
    MAKER_NOTE,
    PHOTOSHOP,
    XMP,
    Exif,
    Part,
    Resolution,
    Tag,
)

_BYTE, _ASCII, _LONG = 1, 2, 4
_POINTERS = (13, 18)
"""The types of tags that hold a place in their file, and would lead nowhere in another."""


class Tags:
    """Those of one page. They keep their bytes, and so the copy must have their byte order."""

    def __init__(self) -> None:
        self.byte_order: Literal["<", ">"] = "<"
        self.arguments: dict[str, Any] = {"extratags": []}
        """For tifffile."""
        self.directories: dict[int, Any] = {}

    @classmethod
    def of_page(cls, page: Any, file: IO[bytes]) -> "Tags":
        tags = cls()
        tags.byte_order = page.parent.byteorder
        if "XResolution" in page.tags:
            tags.arguments |= {"resolution": page.resolution, "resolutionunit": page.resolutionunit}
        for tag in page.tags.values():
            if tag.code in (EXIF, GPS):
                tags.directories[tag.code] = picture_inventory.directory_in(file, tag.valueoffset, tag.code)
                tags._add(tag.code - 1, _LONG, 1, 0)  # See `append_directories`.
            elif tag.code not in ENCODING_TAGS and tag.dtype not in _POINTERS and tag.count:
                tags._add(*tag.astuple()[:4])
        return tags

    @classmethod
    def of_parts(cls, found: Iterable[Part]) -> "Tags":
        """Where two parts claim one tag, the first has it."""
        import tifffile

        tags, parts = cls(), list(found)
        if exif := next((part.data for part in parts if isinstance(part, Exif)), None):
            # What cannot be read stays behind, and the comparison names it.
            with suppress(ValueError, IndexError, struct.error), tifffile.TiffFile(io.BytesIO(exif)) as tiff:
                tags = cls.of_page(tiff.pages.first, io.BytesIO(exif))
        for part in parts:
            if isinstance(part, Tag) and part.value:
                tags._add(part.code, _BYTE if part.code in (XMP, PHOTOSHOP) else _ASCII, len(part.value), part.value)
            elif isinstance(part, Resolution) and part.x > 0 < part.y and "resolution" not in tags.arguments:
                tags.arguments |= {"resolution": part[:2], "resolutionunit": "inch" if part.has_unit else "none"}
        return tags

    def _add(self, code: int, kind: int, count: int, value: object) -> None:
        if all(code != there[0] for there in self.arguments["extratags"]):
            self.arguments["extratags"].append((code, kind, count, value, False))


def append_directories(copy: str, pages: list[Tags]) -> None:
    """tifffile writes neither EXIF nor GPS. So each has got a tag one below its own, which is now set right."""
    import tifffile
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    with tifffile.TiffFile(copy) as tiff, open(copy, "r+b") as file:
        for page, tags in zip(list[Any](tiff.pages), pages, strict=True):
            for code, original in () if tiff.is_bigtiff else tags.directories.items():
                directory = ImageFileDirectory_v2(prefix=original.prefix, group=code)
                for one in original.keys() - ENCODING_TAGS - {MAKER_NOTE}:  # A maker's note holds places too.
                    directory.tagtype[one] = original.tagtype[one]
                    directory[one] = original[one]
                end = file.seek(0, io.SEEK_END)
                file.write(bytes(end % 2) + directory.tobytes(start := end + end % 2))
                file.seek(page.tags[code - 1].offset)
                file.write(struct.pack(f"{tiff.byteorder}HHII", code, _LONG, 1, start))
