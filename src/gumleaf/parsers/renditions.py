"""Previews: a JPEG of a picture or a page, the start of a text, and the start of sound or video that browsers lack."""

import io
import mimetypes
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from gumleaf.parsers import media, pictures, text
from gumleaf.parsers.verdicts import Refusal

Kind = Literal["picture", "pages", "text", "sound", "video"]
_PICTURES = ("image/jpeg", "image/png", "image/apng", "image/gif", "image/tiff", "image/jp2", "image/bmp", "image/webp")
_FORMATS = ("JPEG", "PNG", "GIF", "TIFF", "JPEG2000", "BMP", "WEBP")
_FILMS = ("application/mp4", "application/mxf")
_THUMBNAIL, _LARGE = 160, 1600
_MAX_CHARACTERS = 50_000
_CLIP_SECONDS, _CLIP_WIDTH = 30, 640


def kind_of(mime: str, extension: str) -> Kind | None:
    """PRONOM has no MIME type for some formats, such as AIFF."""
    mime = mime.partition(",")[0] or mimetypes.types_map.get(extension, "")
    if mime in _PICTURES:
        return "picture"
    if mime == "application/pdf":
        return "pages"
    if mime.startswith("audio/") or extension == ".m4a":
        return "sound"
    if mime.startswith("video/") or mime in _FILMS or extension == ".mkv":
        return "video"
    return "text" if text.kind_of(mime, extension) or mime == "image/svg+xml" else None


def mime_of(kind: Kind, *, is_thumbnail: bool) -> str | None:
    """None where there is no such rendition."""
    if kind in ("sound", "video") and not media.is_installed():
        return None
    if is_thumbnail:
        return None if kind in ("text", "sound") else "image/jpeg"
    return {"text": "text/plain; charset=utf-8", "sound": "audio/webm", "video": "video/webm"}.get(kind, "image/jpeg")


def render(kind: Kind, mime: str, source: str, target: str, is_thumbnail: bool, page: int) -> None:
    side = _THUMBNAIL if is_thumbnail else _LARGE
    if kind == "text":
        Path(target).write_text(
            text.start_of(text.kind_of(mime, Path(source).suffix), source, _MAX_CHARACTERS), "utf-8", "replace"
        )
    elif kind in ("sound", "video") and not is_thumbnail:
        _clip(source, target)
    else:
        picture = {"picture": _picture, "pages": _page, "video": _frame}[kind](source, page, side)
        picture.thumbnail((side, side))
        picture.save(target, "JPEG", quality=85)


def _picture(path: str, page: int, side: int) -> Any:
    """Upright, in sRGB, and on white."""
    from PIL import Image, ImageCms, ImageOps

    opened = pictures.opened(path, *_FORMATS)
    try:
        opened.seek(page - 1)
    except EOFError:
        raise Refusal(f"it has no page {page}") from None
    opened.draft(None, (side, side))
    profile, picture = opened.info.get("icc_profile"), ImageOps.exif_transpose(opened)
    if picture.mode.startswith("I"):  # Pillow would clip 16 bits to white.
        picture = picture.convert("I").point(lambda value: value * (1 / 257)).convert("L")
    if picture.mode in ("1", "P"):
        picture = picture.convert("RGBA" if picture.mode == "P" else "L")
    picture.thumbnail((side, side))
    if profile and picture.mode in ("RGB", "CMYK"):
        with suppress(ImageCms.PyCMSError):
            standard = ImageCms.createProfile("sRGB")
            picture = ImageCms.profileToProfile(picture, io.BytesIO(profile), standard, outputMode="RGB") or picture
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")).convert("RGB")


def _page(path: str, page: int, side: int) -> Any:
    import pypdfium2

    with pypdfium2.PdfDocument(path) as document:
        if page > len(document):
            raise Refusal(f"it has no page {page}")
        shown = document[page - 1]
        return shown.render(scale=side / max(shown.get_size())).to_pil().convert("RGB")


def _frame(path: str, _page: int, _side: int) -> Any:
    """From about a second in, since many films start in black."""
    with media.opened(path) as container:
        frame: Any = None
        for frame in container.decode(video=0) if container.streams.video else ():
            if (frame.time or 0) >= 1:
                break
        if frame is None:
            raise Refusal("it has no picture")
        return frame.to_image().rotate(frame.rotation, expand=True)


def _clip(path: str, target: str) -> None:
    import av

    with media.opened(path) as source, av.open(target, "w", format="webm") as clip:
        films = [one for one in source.streams.video if not one.disposition & av.stream.Disposition.attached_pic]
        encoders: dict[int, Any] = {one.index: clip.add_stream("libopus", 48_000) for one in source.streams.audio[:1]}
        for film in films[:1]:
            picture = film.codec_context
            width = min(picture.width, _CLIP_WIDTH)
            height = width * picture.height / picture.width / float(film.sample_aspect_ratio or 1)
            encoders[film.index] = clip.add_stream("libvpx", film.guessed_rate, {"deadline": "realtime"})
            encoder = encoders[film.index]
            encoder.width, encoder.height, encoder.bit_rate = width // 2 * 2, int(height) // 2 * 2, 1_000_000
            encoder.codec_context.time_base = film.time_base
        first = None
        for packet in source.demux([source.streams[index] for index in encoders]):
            time = float((packet.pts or 0) * (packet.time_base or 0))
            if time - (first := time if first is None else first) > _CLIP_SECONDS:
                break
            for frame in packet.decode():
                clip.mux(encoders[packet.stream.index].encode(frame))
        for encoder in encoders.values():
            clip.mux(encoder.encode(None))
