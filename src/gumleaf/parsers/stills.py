"""A picture as a viewer shows it: upright, in proportion, in sRGB, and on white."""

import io
from contextlib import suppress
from typing import Any

from gumleaf.parsers import pictures
from gumleaf.parsers.validity import Refusal

_FORMATS = ("JPEG", "PNG", "GIF", "TIFF", "JPEG2000", "BMP", "WEBP")
ORIENTATION, _X_RESOLUTION, _Y_RESOLUTION = 274, 282, 283
_LYING_DOWN = (5, 6, 7, 8)
_MAX_STRETCH = 5
"""Resolutions that differ by more than this are a mistake of the program that wrote them."""
_ROWS_AT_ONCE = 256


def page_count(path: str) -> int:
    """Of a TIFF."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        return pages_among(list(tiff.pages))


def pages_among(pictures: list[Any]) -> int:
    """Of a TIFF. Smaller versions of a picture at its end are no pages."""
    return max((number for number, one in enumerate(pictures, 1) if not one.is_reduced), default=1)


def sideways(orientation: object) -> dict[str, bool]:
    """The property of a picture that is shown with its width and height exchanged."""
    return {"sideways": True} if orientation in _LYING_DOWN else {}


def picture_of(path: str, page: int, side: int) -> Any:
    from PIL import Image, ImageCms, ImageOps

    opened = _deep_tiff(path, page) or _with_pillow(path, page)
    opened.draft(None, (side, side))
    if opened.format == "JPEG2000":
        opened = _reduced(opened, path, side)
    profile, stretch = opened.info.get("icc_profile"), _stretch(opened)
    picture = ImageOps.exif_transpose(opened)
    if picture.mode.startswith("I"):  # Pillow would clip 16 bits to white.
        picture = picture.convert("I").point(lambda value: value * (1 / 257)).convert("L")
    if picture.mode in ("1", "P"):
        picture = picture.convert("RGBA" if picture.mode == "P" else "L")
    width, height = picture.width * max(1 / stretch, 1), picture.height * max(stretch, 1)
    scale = min(side / max(width, height), 1)
    picture = picture.resize((max(round(width * scale), 1), max(round(height * scale), 1)), reducing_gap=2)
    if profile and picture.mode in ("L", "RGB", "RGBA", "CMYK"):
        with suppress(ImageCms.PyCMSError):
            standard, mode = ImageCms.createProfile("sRGB"), "RGBA" if picture.mode == "RGBA" else "RGB"
            picture = ImageCms.profileToProfile(picture, io.BytesIO(profile), standard, outputMode=mode) or picture
    if not picture.has_transparency_data:
        return picture if picture.mode == "RGB" else picture.convert("RGB")
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")).convert("RGB")


def _with_pillow(path: str, page: int) -> Any:
    opened = pictures.opened(path, *_FORMATS)
    try:
        opened.seek(page - 1)
    except EOFError:
        raise Refusal(f"it has no page {page}") from None
    return opened


def _reduced(opened: Any, path: str, side: int) -> Any:
    """A JPEG 2000 has its smaller sizes within it, down to a number of halvings that only decoding tells."""
    for halvings in range(min((max(opened.size) // side).bit_length() - 1, 5), 0, -1):
        smaller: Any = pictures.opened(path, "JPEG2000")
        smaller.reduce = halvings
        with suppress(OSError):
            smaller.load()
            return smaller.copy()
    return opened


def _stretch(picture: Any) -> float:
    """The height of a pixel over its width, once the picture is upright. For a fax it is about 2."""
    tags = picture.getexif()
    in_tags = tags.get(_X_RESOLUTION, 0), tags.get(_Y_RESOLUTION, 0)
    across, down = in_tags if picture.format in ("TIFF", None) else picture.info.get("dpi", (1, 1))
    if not (across and down and 1 / _MAX_STRETCH <= (stretch := float(across) / float(down)) <= _MAX_STRETCH):
        return 1
    return 1 / stretch if tags.get(ORIENTATION) in _LYING_DOWN else stretch


def _deep_tiff(path: str, page: int) -> Any:
    """A page of more than 8 bits, which Pillow misreads or cannot open. None for what Pillow does read."""
    import numpy
    import tifffile
    from PIL import Image

    try:
        tiff = tifffile.TiffFile(path)
    except tifffile.TiffFileError:
        return None
    with tiff:
        if page > len(tiff.pages):
            return None
        found: Any = tiff.pages[page - 1]
        meaning, bits = tifffile.PHOTOMETRIC, numpy.max(found.bitspersample)
        is_grey = found.photometric in (meaning.MINISBLACK, meaning.MINISWHITE)
        is_odd_colour = found.photometric == meaning.RGB and (found.dtype != "uint16" or bits != 16)
        if bits <= 8 or not (is_grey or is_odd_colour):
            return None
        samples = numpy.moveaxis(found.asarray(squeeze=False)[:, 0], 0, -1).reshape(
            found.imagelength, found.imagewidth, -1
        )
        tones = _in_8_bits(samples[..., 0] if is_grey else samples[..., :3], int(bits))
        picture = Image.fromarray(255 - tones if found.photometric == meaning.MINISWHITE else tones)
        picture.info["icc_profile"] = found.iccprofile
        tags = picture.getexif()
        tags[ORIENTATION] = int(found.tags.valueof(ORIENTATION, 1))
        tags[_X_RESOLUTION], tags[_Y_RESOLUTION] = found.resolution
        return picture


def _in_8_bits(samples: Any, bits: int) -> Any:
    """Pictures fill their bits, or as floats go from 0 to 1. Measurements are spread from their least to their most."""
    import numpy

    strips = [samples[row : row + _ROWS_AT_ONCE] for row in range(0, len(samples), _ROWS_AT_ONCE)]
    black, white = 0.0, 2.0**bits - 1
    if samples.dtype.kind != "u" or bits > 16:
        finite = (strip[numpy.isfinite(strip)] for strip in strips)
        ends = [float(end) for strip in finite if strip.size for end in (strip.min(), strip.max())]
        black, white = min(ends, default=0), max(ends, default=0)
        if samples.dtype.kind == "f" and black >= 0 and white <= 1:
            black, white = 0, 1
    scaled = ((strip.astype(float) - black) * (255 / (white - black or 1)) for strip in strips)
    return numpy.concatenate([numpy.nan_to_num(strip).clip(0, 255).round().astype("uint8") for strip in scaled])
