"""JPEG: all of the picture is decoded, and libjpeg's warnings count.

That does not prove that no bit has flipped, nor anything about a second picture after the first.
"""

import mmap
import re
from contextlib import suppress

from gumleaf.parsers import pictures, stills
from gumleaf.parsers.validity import Damaged, Properties, Sample, Unchecked, cut_short, mapped

EXTENSIONS = (".jpg", ".jpeg")
LIBRARIES = ("simplejpeg",)
_SAYS_NOTHING = re.compile(
    r"unsupported|not supported|not implemented|subsampling|unknown|invalid SOS parameters|ICC marker|colou?rspace|"
    r"extraneous bytes before marker 0x(db|e.)",
    re.I,
)
"""Kinds that this decoder lacks, and quirks of cameras. It stops at those, and has then not seen the rest."""


def is_for(sample: Sample) -> bool:
    return sample.start.startswith(b"\xff\xd8\xff") and sample.extension != ".jls"


def check(path: str, properties: Properties) -> None:
    decode(mapped(path), properties)
    with suppress(Exception), pictures.opened(path, "JPEG") as picture:  # Its tags do not decide its validity.
        properties.update(stills.sideways(picture.getexif().get(stills.ORIENTATION)))


def decode(data: bytes | mmap.mmap, properties: Properties) -> None:
    import simplejpeg

    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data, strict=False)
        properties.update(width=width, height=height)
        space = "CMYK" if colours in ("CMYK", "YCCK") else "GRAY"
        simplejpeg.decode_jpeg(data, colorspace=space, min_height=1, min_width=1, strict=True)
    except (ValueError, KeyError) as error:
        if data.rfind(b"\xff\xd9") < max(data.rfind(b"\xff\xda"), 0):
            raise cut_short() from None
        if isinstance(error, KeyError):
            raise Unchecked("The decoder does not know its way of sampling colours") from None
        if _SAYS_NOTHING.search(str(error)) and "marker type" not in str(error):
            raise Unchecked(f"The decoder stops at this kind of JPEG ({error})") from None
        raise Damaged(str(error)) from None
