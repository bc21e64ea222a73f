"""A picture or a page at every half of its size, as a tiled TIFF. It looks as `stills` shows it."""

import json
import os
from pathlib import Path
from typing import Any

from gumleaf.parsers import pdfs, pictures, stills
from gumleaf.parsers.renditions import Kind

TILE = 512
_SIDE_OF_A_PAGE = 3500
"""An A4 page at 300 dpi."""
_ANY_SIDE = 1 << 30
_LOADERS = {b"II": "tiffload", b"MM": "tiffload", b"\xff\xd8": "jpegload", b"\x89P": "pngload"}


def write(source: str, target: str, kind: Kind, page: int) -> None:
    import pyvips

    pyvips.cache_set_max(0)
    picture = _as_a_stream(source, page) if kind == "picture" else None
    if picture is None:
        whole = _whole(source, kind, page)
        picture = pyvips.Image.new_from_memory(whole.tobytes(), *whole.size, 3, "uchar").copy(interpretation="srgb")
    # libvips reads no tile that is far larger than its picture.
    side = TILE if max(picture.width, picture.height) > TILE else 128
    tiles = {"tile": True, "tile_width": side, "tile_height": side, "pyramid": True}
    picture.tiffsave(target, **tiles, compression="jpeg", Q=85, keep="none")


def measure(source: str, target: str, kind: Kind) -> None:
    """The width and the height of each page, in proportion."""
    sizes = pdfs.sizes(source, _SIDE_OF_A_PAGE) if kind == "pages" else [stills.picture_of(source, 1, _ANY_SIDE).size]
    Path(target).write_text(json.dumps(sizes))


def _whole(source: str, kind: Kind, page: int) -> Any:
    if kind == "pages":
        return pdfs.picture_of(source, page, _SIDE_OF_A_PAGE)
    return stills.picture_of(source, page, _ANY_SIDE)


def _of_jpeg_2000(source: str) -> Any:
    """Pillow would decode it on one core."""
    import imagecodecs
    import pyvips

    with pictures.opened(source, "JPEG2000") as opened:
        across, down = opened.info.get("dpi", (1, 1))
        if opened.mode not in ("RGB", "L") or across != down or opened.info.get("icc_profile"):
            return None
    samples = imagecodecs.jpeg2k_decode(Path(source).read_bytes(), numthreads=min(os.cpu_count() or 1, 4))
    if samples.dtype != "uint8":
        return None
    bands = 3 if opened.mode == "RGB" else 1
    picture = pyvips.Image.new_from_memory(samples.data, *opened.size, bands, "uchar")
    return picture.copy(interpretation="srgb" if bands == 3 else "b-w")


def _as_a_stream(source: str, page: int) -> Any:
    """An ordinary scan is never whole in memory. None for what must be turned, stretched or mixed."""
    import pyvips

    with open(source, "rb") as file:
        loader = _LOADERS.get(start := file.read(2))
    if start == b"\0\0":
        return _of_jpeg_2000(source)
    if loader is None or (page > 1 and loader != "tiffload"):
        return None
    try:
        chosen = {"page": page - 1} if loader == "tiffload" else {}
        picture = getattr(pyvips.Image, loader)(source, access="sequential", **chosen)
        is_upright = not picture.get_typeof("orientation") or picture.get("orientation") == 1
        is_plain = picture.interpretation in ("srgb", "b-w", "rgb16") and not picture.hasalpha()
        if not (is_upright and is_plain and picture.xres == picture.yres and picture.format in ("uchar", "ushort")):
            return None
        if picture.get_typeof("icc-profile-data"):
            return picture.icc_transform("srgb", embedded=True, depth=8)
        return picture if picture.format == "uchar" else picture.colourspace("srgb")
    except pyvips.Error:
        return None
