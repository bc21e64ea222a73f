"""Pictures to uncompressed TIFF, a page for each page or frame."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from xxhash import xxh3_128_hexdigest

from gumleaf.parsers import boxes, pictures
from gumleaf.parsers.converters import inventory, picture_inventory
from gumleaf.parsers.converters.picture_tags import Tags, append_directories
from gumleaf.parsers.sources import with_version
from gumleaf.parsers.validity import Refusal, mapped

_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "JPEG2000")
_ORIENTATION, _ICC = 274, 34675
_RGB, _PALETTE, _CMYK, _YCBCR, _JPEG = 2, 3, 5, 6, 7
_WITHOUT_BIGTIFF = 3_900_000_000


class _Seen(NamedTuple):
    """A page, as a decoder shows it."""

    size: tuple[int, ...]
    bit_depth: object
    colour_profile: bytes
    orientation: int
    samples: str


def write(source: str, copy: str, _target: str) -> str:
    read = _tiff_pages if _is_tiff(source) else _other_pages
    try:
        _write(copy, read(source), is_big=False)
    except OverflowError:
        _write(copy, read(source), is_big=True)
    return ", ".join(map(with_version, ("tifffile", "imagecodecs", "pillow")))


def _write(copy: str, pages: Iterator[tuple[dict[str, Any], Tags]], *, is_big: bool) -> None:
    import tifffile

    first, size, written = next(pages), 0, []
    with tifffile.TiffWriter(copy, bigtiff=is_big, byteorder=first[1].byte_order) as writer:
        for page, tags in chain([first], pages):
            if (size := size + page["data"].nbytes) > _WITHOUT_BIGTIFF and not is_big:
                raise OverflowError
            writer.write(**page, **tags.arguments, metadata=None, software=False, rowsperstrip=64)
            written.append(tags)
            page.clear()  # The first page's samples would stay in memory.
    append_directories(copy, written)


def _is_tiff(path: str) -> bool:
    return mapped(path)[:2] in (b"II", b"MM")


def _tiff_pages(path: str) -> Iterator[tuple[dict[str, Any], Tags]]:
    import tifffile

    with tifffile.TiffFile(path) as tiff, open(path, "rb") as file:
        for page in list[Any](tiff.pages):
            if page.photometric == _YCBCR and page.compression != _JPEG:
                raise Refusal("a TIFF in YCbCr cannot be converted exactly")
            if any(not (one.is_reduced and one.size < page.size) for one in page.pages or ()):
                raise Refusal("it has pictures below its pages (SubIFDs), which a copy would lack")
            samples = page.asarray(maxworkers=1)
            layout = {
                "data": samples.view("uint8") if samples.dtype == bool and page.photometric == _PALETTE else samples,
                "photometric": _as_decoded(page),
                "planarconfig": page.planarconfig if page.samplesperpixel > 1 else None,
                "extrasamples": page.extrasamples or None,
                "bitspersample": page.bitspersample,
                "colormap": page.colormap,
                "iccprofile": page.tags.valueof(_ICC),
            }
            yield layout, Tags.of_page(page, file)


def _as_decoded(page: Any) -> int:
    return _RGB if page.photometric == _YCBCR else int(page.photometric)


def _other_pages(path: str) -> Iterator[tuple[dict[str, Any], Tags]]:
    with _opened(path) as picture:
        tags = Tags.of_parts(picture_inventory.parts_of(path, picture))
        profile = _profile_of_jp2(path) or picture.info.get("icc_profile")
        for samples in _frames(path, picture):
            channels = samples.shape[2] if samples.ndim == 3 else 1
            is_cmyk = picture.mode == "CMYK"
            layout = {
                "data": samples,
                "photometric": "separated" if is_cmyk else "rgb" if channels > 2 else "minisblack",
                "planarconfig": "contig" if channels > 1 else None,
                "extrasamples": ["unassalpha"] if channels in (2, 4) and not is_cmyk else None,
                "iccprofile": profile or None,
            }
            yield layout, tags


def _opened(path: str) -> Any:
    from PIL import UnidentifiedImageError

    try:
        return pictures.opened(path, *_FORMATS)
    except UnidentifiedImageError:
        raise Refusal("only TIFF, PNG, JPEG, JPEG 2000, GIF, BMP and WebP can be converted to TIFF") from None


def _frames(path: str, picture: Any) -> Iterator[Any]:
    """Pillow cuts colour of 16 bits to 8, so it reads only formats that have no more."""
    import imagecodecs
    import numpy
    from PIL import ImageSequence

    if picture.format in ("PNG", "MPO") and picture.n_frames > 1:
        raise Refusal(f"it has {picture.n_frames} pictures, of which the decoders read only the first")
    if picture.format == "PNG":
        yield imagecodecs.png_decode(mapped(path))
    elif picture.format == "JPEG" and picture.mode in ("L", "RGB"):  # Pillow would make two more copies of them.
        yield imagecodecs.jpeg8_decode(mapped(path))
    elif picture.format == "JPEG2000" and _is_deep_jp2(path):
        yield _plain_jp2(path)
    elif picture.format in ("GIF", "WEBP"):
        yield from (_with_alpha(numpy.asarray(frame.convert("RGBA"))) for frame in ImageSequence.Iterator(picture))
    else:
        yield numpy.asarray(picture.convert({"1": "L", "P": "RGB"}.get(picture.mode, picture.mode)))


def _with_alpha(samples: Any) -> Any:
    """Decoders of animations differ in the colour that they give to what is wholly transparent."""
    import numpy

    if samples.shape[2] == 3 or samples[..., 3].min() == 255:
        return samples[..., :3]
    return numpy.where(samples[..., 3:] == 0, 0, samples).astype(samples.dtype)


def _is_deep_jp2(path: str) -> bool:
    data = mapped(path)
    at = data.find(b"\xff\x4f\xff\x51") + 40
    depths = {data[at + 2 + 3 * number] + 1 for number in range(int.from_bytes(data[at : at + 2]))}
    if depths not in ({8}, {16}):
        raise Refusal("only JPEG 2000 of 8 or 16 bits can be converted exactly")
    return depths == {16}


def _plain_jp2(path: str) -> Any:
    """Without its boxes if they have a colour profile, which imagecodecs would apply to the samples."""
    import imagecodecs

    data = mapped(path)
    start = next(at for name, at, _ in boxes.at_the_top(data) if name == b"jp2c") if _profile_of_jp2(path) else 0
    return imagecodecs.jpeg2k_decode(data[start:])


def _profile_of_jp2(path: str) -> bytes:
    data = mapped(path)
    at = data.find(b"colr\2", 0, max(data.find(b"jp2c"), 0)) if data[4:8] == b"jP  " else -1
    return data[at + 7 : at - 4 + int.from_bytes(data[at - 4 : at])] if at > 0 else b""


def compare(source: str, copy: str) -> tuple[bool, str]:
    """libtiff reads the copy. The original is read by another library than the one that `write` used."""
    if _is_tiff(source):
        decoder, pages = "libtiff", list(_seen_by_libtiff(source, as_stored=True))
    else:
        decoder, pages = _seen_by_another(source)
    copied = list(_seen_by_libtiff(copy, as_stored=_is_tiff(source)))
    if len(copied) != len(pages):
        raise Refusal(f"the original has {len(pages)} pages, and the copy {len(copied)}")
    for number, (was, now) in enumerate(zip(pages, copied, strict=True), 1):
        if differing := [name for name, a, b in zip(_Seen._fields, was, now, strict=True) if a != b]:
            raise Refusal(f"page {number} of the copy differs in its {differing[0].replace('_', ' ')}")
    same = f"{decoder} shows the same samples, bit depth, pages and colour profile."
    doubt = "" if decoder else "No second decoder reads this original. The copy has the samples that the first gave."
    return inventory.verdict(_inventory(source), _inventory(copy), same, doubt)


def _inventory(path: str) -> inventory.Inventory:
    if _is_tiff(path):
        yield from picture_inventory.of_tiff(path)
    else:
        with _opened(path) as picture:
            yield from picture_inventory.of_other(path, picture)


def _seen(samples: Any, depth: object, profile: bytes | None, orientation: int | None) -> _Seen:
    import numpy

    digest = xxh3_128_hexdigest(numpy.ascontiguousarray(samples).view("uint8").data)
    size = tuple(length for length in samples.shape if length != 1)
    return _Seen(
        size,
        depth or samples.dtype.name,
        profile or b"",
        orientation if orientation and orientation <= 8 else 1,
        digest,
    )


def _seen_by_libtiff(path: str, *, as_stored: bool) -> Iterator[_Seen]:
    """Between two TIFFs, what the samples stand for is compared too."""
    import imagecodecs
    import pyvips
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        for number, page in enumerate(list[Any](tiff.pages)):
            if page.photometric == _CMYK:  # imagecodecs would turn it into RGB of 8 bits.
                samples = pyvips.Image.tiffload(path, page=number, fail_on="error", revalidate=True).numpy()
            else:
                samples = imagecodecs.tiff_decode(mapped(path), index=number)
            palette = None if page.colormap is None else page.colormap.tobytes()
            meaning = _as_decoded(page), page.extrasamples, palette
            depth = (page.bitspersample, meaning) if as_stored else None
            yield _seen(samples, depth, page.tags.valueof(_ICC), page.tags.valueof(_ORIENTATION))


def _seen_by_another(path: str) -> tuple[str, list[_Seen]]:
    import imagecodecs
    import numpy
    import pyvips

    with _opened(path) as picture:
        kind, profile = picture.format, _profile_of_jp2(path) or picture.info.get("icc_profile")
        if kind == "BMP":
            samples = imagecodecs.bmp_decode(mapped(path), asrgb=True if picture.mode in ("1", "L", "P") else None)
            samples = samples[..., 0] if picture.mode in ("1", "L") else samples
            return "imagecodecs", [_seen(samples, None, profile, 1)]
        if kind == "JPEG2000" and picture.mode == "I;16":
            return "Pillow", [_seen(numpy.asarray(picture), None, profile, 1)]
        if kind == "JPEG2000":
            decoder = "" if _is_deep_jp2(path) else "imagecodecs"
            return decoder, [_seen(_plain_jp2(path), None, profile, 1)]
    pyvips.cache_set_max(0)
    load = getattr(pyvips.Image, f"{kind.lower()}load")
    is_animated = kind in ("GIF", "WEBP")
    image = load(path, fail_on="error", access="sequential", **({"n": -1} if is_animated else {}))
    profile, orientation = (image.get(n) if image.get_typeof(n) else None for n in ("icc-profile-data", "orientation"))
    try:
        samples = image.numpy()
    except pyvips.Error as error:
        raise Refusal(f"the original cannot be decoded ({' '.join(error.detail.split())})") from None
    frames = numpy.split(samples.reshape(image.height, image.width, -1), image.height // image.get_page_height())
    return "libvips", [_seen(_with_alpha(one) if is_animated else one, None, profile, orientation) for one in frames]
