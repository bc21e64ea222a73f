"""Small files of real formats, made here."""

import io
import zipfile
from functools import cache

import numpy


def noise(*shape, dtype="uint8"):
    return numpy.random.default_rng(1).integers(0, numpy.iinfo(dtype).max, shape, dtype)


@cache
def picture(format="JPEG", size=64, **options):
    from PIL import Image

    Image.fromarray(noise(size, size, 3)).save(output := io.BytesIO(), format, **options)
    return output.getvalue()


def deep_png():
    import imagecodecs

    return bytes(imagecodecs.png_encode(noise(20, 30, 3, dtype="uint16")))


def colour_profile():
    from PIL import ImageCms

    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


PAGES = [noise(20, 30, 3, dtype="uint16"), noise(9, 11), noise(16, 16) > 127, noise(8, 8, 4, dtype="uint16")]


def many_pages():
    """Each of another size and depth."""
    import tifffile

    with tifffile.TiffWriter(output := io.BytesIO()) as tiff:
        tiff.write(PAGES[0], compression="lzw", photometric="rgb", iccprofile=colour_profile(), resolution=(300, 300))
        tiff.write(PAGES[1], compression="zlib", extratags=[(315, "s", 0, "Ada Broham", False)])
        tiff.write(PAGES[2], photometric="miniswhite")
        tiff.write(PAGES[3], photometric="separated")
    return output.getvalue()


def sound(format="WAV", subtype="PCM_24"):
    import soundfile

    soundfile.write(output := io.BytesIO(), noise(4000, 2, dtype="int32"), 8000, subtype, format=format)
    return output.getvalue()


def surround(layout):
    import av

    with av.open(output := io.BytesIO(), "w", format="wav") as container:
        stream = container.add_stream("pcm_s16le", 8000, layout=layout)
        frame = av.AudioFrame.from_ndarray(noise(1, 800 * stream.channels, dtype="int16"), "s16", layout)
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return output.getvalue()


def film(format="mp4", codec="mpeg4", form="yuv420p", **options):
    import av

    with av.open(output := io.BytesIO(), "w", format=format, options=options) as container:
        stream = container.add_stream(codec, 25, width=64, height=48, pix_fmt=form)
        for samples in noise(6, 48, 64, 3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(samples, "rgb24")))
        container.mux(stream.encode(None))
    return output.getvalue()


def pdf(*pages, **saving):
    import pikepdf

    document = pikepdf.new()
    font = pikepdf.Dictionary(Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica)
    for words in pages:
        page = document.add_blank_page()
        page.Resources = pikepdf.Dictionary(Font=pikepdf.Dictionary(F=font))
        page.Contents = document.make_stream(f"BT /F 12 Tf 50 700 Td ({words}) Tj ET".encode())
    document.save(output := io.BytesIO(), **saving)
    return output.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(output := io.BytesIO(), "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return output.getvalue()


def odt(words, xml=""):
    import odfdo

    document = odfdo.Document("text")
    document.body.append(odfdo.Paragraph(words))
    if xml:
        document.body.append(odfdo.Element.from_tag(xml))
    document.save(output := io.BytesIO())
    return output.getvalue()


def warc(*, gzip):
    from warcio.warcwriter import WARCWriter

    writer = WARCWriter(output := io.BytesIO(), gzip=gzip)
    for number in range(3):
        payload = io.BytesIO(noise(500).tobytes())
        writer.write_record(writer.create_warc_record(f"urn:page:{number}", "resource", payload))
    return output.getvalue()


def halved(data):
    return data[: len(data) // 2]
