"""GIF: its blocks up to the closing one, and every frame.

That does not prove that the pixels are right.
"""

from gumleaf.parsers import pictures
from gumleaf.parsers.validity import Damaged, Properties, Sample, cut_short, damaged_if, mapped

EXTENSIONS = (".gif",)
LIBRARIES = ("pillow",)
_EXTENSION, _PICTURE, _END = b"!,;"


def is_for(sample: Sample) -> bool:
    return sample.start.startswith((b"GIF87a", b"GIF89a"))


def check(path: str, properties: Properties) -> None:
    from PIL import ImageSequence

    _walk(memoryview(mapped(path)))
    with damaged_if(OSError, SyntaxError, ValueError, EOFError), pictures.opened(path, "GIF") as picture:
        properties.update(width=picture.width, height=picture.height)
        for number, frame in enumerate(ImageSequence.Iterator(picture), 1):
            frame.load()
            properties["frames"] = number


def _walk(data: memoryview) -> None:
    """Pillow takes the end of the file for the end of the frames."""
    try:
        at = 13 + _palette_bytes(data[10])
        while (kind := data[at]) != _END:
            if kind not in (_EXTENSION, _PICTURE):
                raise Damaged(f"No block starts at byte {at:,}, where one should")
            at += 2 if kind == _EXTENSION else 11 + _palette_bytes(data[at + 9])
            while data[at]:
                at += 1 + data[at]
            at += 1
    except IndexError:
        raise cut_short() from None


def _palette_bytes(flags: int) -> int:
    return 3 << ((flags & 7) + 1) if flags & 0x80 else 0
