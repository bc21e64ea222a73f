"""Opens pictures with Pillow."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile


def opened(path: str, *formats: str) -> "ImageFile":
    """Only as one of these formats: for some others, Pillow starts programs."""
    from PIL import Image, PngImagePlugin

    # The helper's limit of memory stands in for Pillow's own limits.
    Image.MAX_IMAGE_PIXELS = None
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY = 1 << 30
    return Image.open(path, formats=formats)
