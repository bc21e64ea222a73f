"""Cuts what a request of IIIF's Image API 3 asks for out of a pyramid."""

import os
import re
import threading
from typing import Any, BinaryIO, NamedTuple

from gumleaf.base.problems import UsageError
from gumleaf.parsers.pyramids import TILE

MAX_SIDE = 3000
FORMATS = {"jpg": "image/jpeg", "png": "image/png"}
QUALITIES = ("default", "color", "gray", "bitonal")
_NUMBER = r"([0-9]{1,9}(?:\.[0-9]{1,20})?)"
_at_once = threading.BoundedSemaphore(4)


class Cut(NamedTuple):
    region: str
    size: str
    rotation: str
    quality: str
    format: str

    def checked(self) -> "Cut":
        if self.quality not in QUALITIES or self.format not in FORMATS:
            raise UsageError(f"The qualities are {', '.join(QUALITIES)}, and the formats are jpg and png.")
        if not re.fullmatch(r"!?(0|90|180|270|360)(\.0+)?", self.rotation):
            raise UsageError("A picture is turned by 0, 90, 180 or 270 degrees.")
        return self


def size_of(pyramid: BinaryIO) -> tuple[int, int]:
    whole = _level(pyramid, 0)
    return whole.width, whole.height


def region_of(asked: str, width: int, height: int) -> tuple[int, int, int, int]:
    """Left, top, width and height."""
    if asked == "full":
        return 0, 0, width, height
    if asked == "square":
        side = min(width, height)
        return (width - side) // 2, (height - side) // 2, side, side
    if found := re.fullmatch("pct:" + ",".join([_NUMBER] * 4), asked):
        x, y, w, h = (round(float(a) * b / 100) for a, b in zip(found.groups(), (width, height) * 2, strict=True))
    elif re.fullmatch(r"[0-9]{1,9}(,[0-9]{1,9}){3}", asked):
        x, y, w, h = map(int, asked.split(","))
    else:
        raise UsageError("A region is full, square, x,y,w,h or pct:x,y,w,h.")
    if min(w, h, width - x, height - y) <= 0:
        raise UsageError(f"The region has nothing of the picture, which is {width} by {height}.")
    return x, y, min(w, width - x), min(h, height - y)


def scaled(asked: str, width: int, height: int) -> tuple[int, int]:
    """Of a region of this width and height."""
    may_grow, size = asked.startswith("^"), asked.removeprefix("^")
    most = MAX_SIDE / max(width, height)
    found = re.fullmatch(r"(!?)([0-9]{0,9}),([0-9]{0,9})", size)
    if size == "max":
        across = down = most if may_grow else min(most, 1)
    elif percent := re.fullmatch(f"pct:{_NUMBER}", size):
        across = down = float(percent[1]) / 100
    elif found and (found[2] and found[3] if found[1] else found[2] or found[3]):
        given = [int(one) / side for one, side in zip(found.groups()[1:], (width, height), strict=True) if one]
        across, down = given[0], given[-1]
        if found[1]:
            across = down = min(across, down, most) if may_grow or min(across, down) <= 1 else min(across, down)
    else:
        raise UsageError("A size is max, w, or ,h or w,h or !w,h or pct:n.")
    if not (across and down):
        raise UsageError("The size has no pixels.")
    if max(across, down) > 1 and not may_grow:
        raise UsageError("The size is larger than the region. To enlarge it, begin with ^.")
    wanted = max(round(width * across), 1), max(round(height * down), 1)
    if max(wanted) > MAX_SIDE:
        raise UsageError(f"A side may have {MAX_SIDE} pixels.")
    return wanted


def rendered(pyramid: BinaryIO, cut: Cut) -> bytes:
    picture = _level(pyramid, 0)
    x, y, w, h = region_of(cut.region, picture.width, picture.height)
    width, height = scaled(cut.size, w, h)
    shrunk = min(w // max(width - 1, 1), h // max(height - 1, 1))  # A viewer rounds the sides of a tile up.
    halvings = min(max(shrunk, 1).bit_length(), picture.get_n_pages()) - 1
    if halvings:
        picture, step = _level(pyramid, halvings), 1 << halvings
        x, y = min(x // step, picture.width - 1), min(y // step, picture.height - 1)
        w, h = min(-(-w // step), picture.width - x), min(-(-h // step), picture.height - y)
    is_plain = (cut.rotation, cut.quality, cut.format) == ("0", "default", "jpg")
    if is_plain and (w, h, width, height) == (TILE,) * 4 and not (x % TILE or y % TILE) and picture.width > TILE:
        return _as_it_lies(pyramid, halvings, y // TILE * -(-picture.width // TILE) + x // TILE)
    picture = picture.crop(x, y, w, h)
    if (w, h) != (width, height):
        picture = picture.thumbnail_image(width, height=height, size="force")
    if cut.rotation.startswith("!"):
        picture = picture.fliphor()
    if degrees := int(float(cut.rotation.removeprefix("!"))) % 360:
        picture = picture.rot(f"d{degrees}")
    if cut.quality in ("gray", "bitonal"):
        picture = picture.colourspace("b-w")
        picture = picture >= 128 if cut.quality == "bitonal" else picture
    with _at_once:
        data: bytes = (
            picture.jpegsave_buffer(Q=85, keep="none") if cut.format == "jpg" else picture.pngsave_buffer(keep="none")
        )
    return data


def _as_it_lies(pyramid: BinaryIO, halvings: int, number: int) -> bytes:
    """A whole tile is a JPEG already, but for the tables that all share."""
    import tifffile

    with tifffile.TiffFile(pyramid, name="pyramid") as tiff:
        level: Any = tiff.pages[halvings]
        tile = os.pread(pyramid.fileno(), level.databytecounts[number], level.dataoffsets[number])
        return bytes(level.jpegtables[:-2] + tile[2:]) if level.jpegtables else tile


def _level(pyramid: BinaryIO, halvings: int) -> Any:
    import pyvips

    pyvips.cache_set_max(0)  # It would keep a deleted file open.
    return pyvips.Image.tiffload(f"/dev/fd/{pyramid.fileno()}", page=halvings)
