"""Previews: a JPEG of a picture or a page, the start of a text, and the start of sound or video that browsers lack."""

import mimetypes
from functools import lru_cache
from pathlib import Path
from typing import Literal

from gumleaf.parsers import films, media, pdfs, stills, text

EDITION = 3
"""Raise it when previews come to look different. Those in the cache are then made again."""
Kind = Literal["picture", "pages", "text", "sound", "video"]
_PICTURES = ("image/jpeg", "image/png", "image/apng", "image/gif", "image/tiff", "image/jp2", "image/bmp", "image/webp")
_FILMS = ("application/mp4", "application/mxf")
_THUMBNAIL, _LARGE = 320, 1600
_MAX_CHARACTERS = 50_000


@lru_cache(maxsize=1024)
def kind_of(mime: str, extension: str) -> Kind | None:
    mime = _mime(mime, extension)
    if mime in _PICTURES:
        return "picture"
    if mime == "application/pdf":
        return "pages"
    if mime.startswith("audio/") or extension == ".m4a":
        return "sound"
    if mime.startswith("video/") or mime in _FILMS or extension == ".mkv":
        return "video"
    return "text" if text.kind_of(mime, extension) or mime == "image/svg+xml" else None


def _mime(identified: str, extension: str) -> str:
    """PRONOM has no MIME type for some formats, such as AIFF, and does not know a PDF that is cut short."""
    return identified.partition(",")[0] or mimetypes.types_map.get(extension, "")


def mime_of(kind: Kind, *, is_thumbnail: bool) -> str | None:
    """None where there is no such rendition."""
    if kind in ("sound", "video") and not media.is_installed():
        return None
    if is_thumbnail:
        return None if kind in ("text", "sound") else "image/jpeg"
    return {"text": "text/plain; charset=utf-8", "sound": "audio/webm", "video": "video/webm"}.get(kind, "image/jpeg")


def render(source: str, target: str, kind: Kind, mime: str, extension: str, is_thumbnail: bool, page: int) -> None:
    side = _THUMBNAIL if is_thumbnail else _LARGE
    if kind == "text":
        Path(target).write_text(
            text.start_of(text.kind_of(mime, extension), source, _MAX_CHARACTERS), "utf-8", "replace"
        )
    elif kind in ("sound", "video") and not is_thumbnail:
        films.write_clip(source, target)
    else:
        of_page = pdfs.picture_of if kind == "pages" else stills.picture_of
        picture = films.still_of(source) if kind == "video" else of_page(source, page, side)
        picture.thumbnail((side, side))
        picture.save(target, "JPEG", quality=85)


def has_pages(mime: str, extension: str) -> bool:
    return _mime(mime, extension) in ("application/pdf", "image/tiff")


def count_pages(source: str, target: str, kind: Kind) -> None:
    """As many as `render` can show, which in a damaged file may be more than its validator could count."""
    Path(target).write_text(str(pdfs.page_count(source) if kind == "pages" else stills.page_count(source)))
