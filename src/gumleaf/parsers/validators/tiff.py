"""TIFF: every directory and tag lies within the file, and every strip or tile is decoded.

That does not prove that the pixels are right, or that it is baseline TIFF.
"""

import logging
import math
import os
import re
import struct
from logging.handlers import BufferingHandler
from typing import Any

from gumleaf.parsers import stills
from gumleaf.parsers.validity import Damaged, Properties, Sample, Unchecked, cut_short, damaged_if

EXTENSIONS = (".tif", ".tiff")
LIBRARIES = ("tifffile", "imagecodecs")
_DECODED = {1, 2, 3, 4, 5, 7, 8, 32773, 32946, 34712, 34925, 50000, 50001}
"""None, the fax codes, LZW, JPEG, Deflate, PackBits, JPEG 2000, LZMA, Zstandard and WebP."""
_OF_A_CAMERA = (32803, 34892)
_DIRECTORIES = ("ExifTag", "GPSTag")
_BROKEN_DIRECTORY = re.compile(
    "corrupted tag list|invalid (value|next page) offset|invalid data type|missing ByteCounts"
)
"""Some releases of tifffile log these as errors, and others as warnings."""
_BUFFER_BYTES = 16 << 20


def is_for(sample: Sample) -> bool:
    """Cameras' raw formats start alike, and then have rules of their own."""
    is_another = sample.mime not in ("", "image/tiff") or (
        not sample.mime and sample.extension not in ("", *EXTENSIONS)
    )
    return sample.start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")) and not is_another


def check(path: str, properties: Properties) -> None:
    import tifffile

    # tifffile goes on past most damage, and only logs it.
    logging.getLogger("tifffile").handlers = [logged := BufferingHandler(1 << 30)]
    with damaged_if(tifffile.TiffFileError, struct.error), tifffile.TiffFile(path) as tiff:
        tiff.pages.useframes = False
        if not (top := list[Any](tiff.pages)):
            raise Damaged("It has no picture. It may be cut short")
        properties.update(width=top[0].imagewidth, height=top[0].imagelength, pages=stills.pages_among(top))
        properties.update(stills.sideways(top[0].tags.valueof(stills.ORIENTATION)))
        properties.update({"stretched": True} if len(set(top[0].resolution)) > 1 else {})
        pages = [one for page in top for one in (page, *(page.pages or ()))]
        for page in pages:
            _require_within(page, os.path.getsize(path))
        _require_no_error(logged)
        obstacles = [_decode(page) for page in pages]
        _require_no_error(logged)
    if obstacle := next(filter(None, obstacles), None):
        raise Unchecked(f"All its parts are there, but {obstacle}")


def _require_no_error(logged: BufferingHandler) -> None:
    for record in logged.buffer:
        if record.levelno >= logging.ERROR or _BROKEN_DIRECTORY.search(record.getMessage()):
            raise Damaged(record.getMessage())


def _require_within(page: Any, size: int) -> None:
    listed = min(len(page.dataoffsets), len(page.databytecounts))
    if page.compression != 1 and listed < (needed := math.prod(page.chunked)):
        raise Damaged(f"It lists {listed:,} of its {needed:,} strips or tiles")
    ends = [start + length for start, length in zip(page.dataoffsets, page.databytecounts, strict=False)]
    if max(ends, default=0) > size:
        raise cut_short(max(ends) - size)
    for tag in filter(None, map(page.tags.get, _DIRECTORIES)):
        if tag.valueoffset >= size or tag.value is None:
            raise Damaged(f"Its {tag.name} cannot be read")


def _decode(page: Any) -> str | None:
    """Returns why that cannot be done."""
    import tifffile

    if page.compression not in _DECODED or page.photometric in _OF_A_CAMERA or page.dtype is None:
        return f"this kind of picture cannot be decoded here (compression {page.compression:d})"
    if page.compression == 1 and not page.is_subsampled:  # Any bytes are a picture.
        row = -(-page.imagewidth * (page.samplesperpixel if page.planarconfig == 1 else 1) * _bits(page) // 8)
        if 0 < (stored := sum(page.databytecounts)) < row * page.imagelength and 0 not in page.databytecounts:
            raise Damaged(f"Its picture has {stored:,} bytes, and needs {row * page.imagelength:,}")
        return None
    try:
        with damaged_if(tifffile.TiffFileError, RuntimeError):  # Each codec's error is a RuntimeError.
            try:
                for _ in page.segments(maxworkers=1, buffersize=_BUFFER_BYTES):
                    pass
            except NotImplementedError as error:
                raise ValueError(error) from None
    except (ValueError, ImportError) as error:
        return f"this kind of picture cannot be decoded here ({error})"
    return None


def _bits(page: Any) -> int:
    return min(page.bitspersample) if isinstance(page.bitspersample, tuple) else int(page.bitspersample)
