"""What a picture has beside its samples and its colour profile, in the terms of TIFF where it has any."""

import io
import mmap
import struct
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from gumleaf.parsers import boxes
from gumleaf.parsers.converters.inventory import Inventory, Item, unread
from gumleaf.parsers.validity import mapped

DESCRIPTION, XMP, PHOTOSHOP, EXIF, GPS, MAKER_NOTE = 270, 700, 34377, 34665, 34853, 37500
_RESOLUTION = _X, _Y, _UNIT = 282, 283, 296
ENCODING_TAGS = frozenset(
    {256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 284, 292, 293, 317, 320, 322, 323, 324, 325, 330, 338, 339, 347}
    | {*range(512, 522), 529, 530, 531, 532, 34675, 40965, *_RESOLUTION}
)
"""How the samples are laid out, compressed and coloured, which is compared with them. Resolution is one item."""
_PER_INCH = {2: 1.0, 3: 2.54}
_INCH = 0.0254
_TAG_OF_TEXT = {"Title": 269, "Description": DESCRIPTION, "Software": 305, "Author": 315, "Copyright": 33432}
_TAG_OF_TEXT |= {"Comment": DESCRIPTION, "XML:com.adobe.xmp": XMP}
_XMP_IN_JPEG, _PHOTOSHOP_IN_JPEG = b"http://ns.adobe.com/xap/1.0/\0", b"Photoshop 3.0\0"
_XMP_IN_JP2 = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")


class Tag(NamedTuple):
    code: int
    value: Any


class Resolution(NamedTuple):
    """In dots to the inch. Without a unit, it gives only the shape of the pixels."""

    x: float
    y: float
    has_unit: bool = True


class Exif(NamedTuple):
    """Laid out as a TIFF without a picture."""

    data: bytes


Part = Tag | Resolution | Exif | Item


def of_tiff(path: str) -> Inventory:
    """Read by Pillow, since tifffile writes the copies."""
    with open(path, "rb") as file:
        for page, directory in enumerate(_directories(file)):
            yield from _items(page, _in_directory(file, directory))


def of_other(path: str, picture: Any) -> Inventory:
    for part in parts_of(path, picture):
        if isinstance(part, Exif):
            file = io.BytesIO(part.data)  # Its second directory is a preview.
            try:
                yield from _items(0, _in_directory(file, directory_in(file)))
            except (SyntaxError, struct.error):
                yield unread("EXIF that cannot be read")
        else:
            yield from _items(0, iter([part]))


def _items(page: int, parts: Iterator[Part]) -> Inventory:
    from PIL import ExifTags

    for part in parts:
        if isinstance(part, Tag):
            name = {XMP: "XMP"}.get(part.code) or ExifTags.TAGS.get(part.code) or ExifTags.GPSTAGS.get(part.code)
            value = part.value.encode("latin-1", "replace") if isinstance(part.value, str) else part.value
            if (value := value.rstrip(b"\0") if isinstance(value, bytes) else repr(value)) != b"":
                yield Item(name or f"tag {part.code}", (page, part.code, value))
        elif isinstance(part, Resolution) and part.x > 0 < part.y and (part.has_unit or part.x != part.y):
            yield Item("resolution", (page, f"{part.x:.5g}", f"{part.y:.5g}", part.has_unit))
        elif isinstance(part, Item):
            yield part


def directory_in(file: IO[bytes], offset: int | None = None, group: int | None = None) -> Any:
    """The first one, or that at an offset. The group is the tag that points there, if it is `EXIF` or `GPS`."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    file.seek(0)
    header = file.read(16)
    directory: Any = ImageFileDirectory_v2(header if b"+" in header[2:4] else header[:8], group=group)
    file.seek(directory.next if offset is None else offset)
    directory.load(file)
    return directory


def _directories(file: IO[bytes]) -> Iterator[Any]:
    yield (directory := directory_in(file))
    seen = {0, directory.offset}
    while directory.next not in seen:
        seen.add(directory.next)
        yield (directory := directory_in(file, directory.next))


def _in_directory(file: IO[bytes], directory: Any) -> Iterator[Part]:
    if _X in directory:
        unit = _PER_INCH.get(directory.get(_UNIT, 2))
        x, y = (float(directory.get(one, directory[_X])) * (unit or 1) for one in (_X, _Y))
        yield Resolution(x, y, bool(unit))
    for code, value in directory.items():
        if code in (EXIF, GPS):
            yield from (Tag(*one) for one in directory_in(file, value, code).items() if one[0] not in ENCODING_TAGS)
        elif code not in ENCODING_TAGS:
            yield Tag(code, value)


def parts_of(path: str, picture: Any) -> Iterator[Part]:
    """Of a picture that is no TIFF, and that Pillow has opened."""
    read = {"PNG": _of_png, "JPEG2000": _of_jp2, "WEBP": _of_webp, "GIF": _of_gif, "BMP": _of_bmp}
    return read.get(picture.format, _of_jpeg)(mapped(path), picture)


def _of_png(data: mmap.mmap, picture: Any) -> Iterator[Part]:
    at, name = 8, b""
    while name != b"IEND" and at + 12 <= len(data):
        length, name = struct.unpack_from(">I4s", data, at)
        if name == b"pHYs":
            x, y, has_unit = struct.unpack_from(">II?", data, at + 8)
            yield Resolution(x * _INCH, y * _INCH) if has_unit else Resolution(x, y, False)
        elif name == b"eXIf":
            yield Exif(data[at + 8 : at + 8 + length].removeprefix(b"Exif\0\0"))
        elif name not in (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"iCCP", b"tEXt", b"zTXt", b"iTXt"):
            yield unread(f"the chunk {name.decode('latin-1')}")
        at += 12 + length
    for key, text in picture.text.items():
        yield Tag(_TAG_OF_TEXT[key], text.encode()) if key in _TAG_OF_TEXT else unread(f"the text {key}")
    yield from _after(data, at)


def _of_jpeg(data: mmap.mmap, picture: Any) -> Iterator[Part]:
    for marker, content in picture.applist:
        if content.startswith(b"JFIF\0"):
            unit, x, y = struct.unpack_from(">BHH", content, 7)
            yield Resolution(x * _PER_INCH.get(unit + 1, 1), y * _PER_INCH.get(unit + 1, 1), unit > 0)
        elif content.startswith(b"Exif\0\0"):
            yield Exif(content[6:])
        elif content.startswith(_XMP_IN_JPEG):
            yield Tag(XMP, content.removeprefix(_XMP_IN_JPEG))
        elif content.startswith(_PHOTOSHOP_IN_JPEG):
            yield Tag(PHOTOSHOP, content.removeprefix(_PHOTOSHOP_IN_JPEG))
        elif marker == "COM":
            yield Tag(DESCRIPTION, content)
        elif not content.startswith((b"ICC_PROFILE\0", b"JFXX\0", b"Adobe\0")):
            yield unread(f"the segment {marker}")
    # A preview within the segments has an end of its own, and a phone may put a film behind the picture.
    scan = data.find(b"\xff\xda", sum(4 + len(content) for _, content in picture.applist))
    yield from _after(data, data.find(b"\xff\xd9", scan) + 2)


def _of_jp2(data: mmap.mmap, _picture: Any) -> Iterator[Part]:
    return _in_boxes(data, 0, len(data)) if data[4:8] == b"jP  " else iter(())


def _in_boxes(data: mmap.mmap, start: int, end: int) -> Iterator[Part]:
    for name, at, until in boxes.between(data, start, end):
        if name in (b"jp2h", b"res "):
            yield from _in_boxes(data, at, until)
        elif name in (b"resc", b"resd"):
            y, per_y, x, per_x, power_y, power_x = struct.unpack_from(">4H2b", data, at)
            yield Resolution(x / per_x * 10**power_x * _INCH, y / per_y * 10**power_y * _INCH)
        elif name == b"uuid" and data[at : at + 16] == _XMP_IN_JP2:
            yield Tag(XMP, data[at + 16 : until])
        elif name not in (b"jP  ", b"ftyp", b"ihdr", b"bpcc", b"colr", b"pclr", b"cmap", b"cdef", b"jp2c", b"rreq"):
            yield unread(f"the box {name.decode('latin-1').strip()}")


def _of_webp(data: mmap.mmap, _picture: Any) -> Iterator[Part]:
    for name, at, until in boxes.chunks(data):
        if name == b"EXIF":
            yield Exif(data[at:until].removeprefix(b"Exif\0\0"))
        elif name == b"XMP ":
            yield Tag(XMP, data[at:until])
        elif name not in (b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ICCP", b"ANMF"):
            yield unread("the timing of its frames" if name == b"ANIM" else f"the chunk {name.decode('latin-1')}")


def _of_gif(data: mmap.mmap, picture: Any) -> Iterator[Part]:
    if data[12] not in (0, 49):
        yield Resolution(64, data[12] + 15, False)
    for frame in range(picture.n_frames):
        picture.seek(frame)
        if comment := picture.info.get("comment"):
            yield Tag(DESCRIPTION, comment)
        if not (extension := picture.info.get("extension", [b"NETSCAPE"])[0]).startswith(b"NETSCAPE"):
            yield unread(f"the extension {extension.decode('latin-1')}")
    picture.seek(0)
    if picture.n_frames > 1:
        yield unread("the timing of its frames")


def _of_bmp(data: mmap.mmap, picture: Any) -> Iterator[Part]:
    yield Resolution(*picture.info.get("dpi", (0, 0)))
    if data[14] >= 108 and data[70:74] in (b"DEBM", b"KNIL"):
        yield unread("its colour profile")


def _after(data: mmap.mmap, end: int) -> Iterator[Part]:
    if data[end:].strip(b"\0\xff\r\n"):
        yield unread("data after the picture")
