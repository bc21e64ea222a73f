"""A copy is called lossless only if it lacks nothing, and a PDF says what its original did."""

import io
import struct
import zipfile
from fractions import Fraction

import av
import pytest
import soundfile
import tifffile
from PIL import Image, PngImagePlugin

from gumleaf.parsers import pool, text
from gumleaf.parsers.converters import images, office, sound, video
from tests.released.frozen import thawed
from tests.support import samples, servers, web
from tests.support.samples import picture

XMP = b"<x:xmpmeta xmlns:x='adobe:ns:meta/'>Harbour</x:xmpmeta>"
ALLOWANCE = pool.Allowance(120, 2 << 30)


def converted(folder, data, to):
    """The copy, and what is missing from it."""
    converter = {"tiff": images, "ffv1": video}.get(to, sound)
    (source := folder / "original").write_bytes(data)
    converter.write(str(source), copy := str(folder / f"copy.{to}"), to)
    is_lossless, note = converter.compare(str(source), copy)
    missing = note.partition("Missing from the copy: ")[2].rstrip(".")
    assert is_lossless == (not missing)
    return copy, missing


def box(name, content):
    return struct.pack(">I4s", 8 + len(content), name) + content


def jp2(resolution=b"resc", more=b""):
    data = picture("JPEG2000")
    start = data.index(b"jp2h") - 4
    end = start + int.from_bytes(data[start : start + 4])
    header = data[start + 8 : end] + box(b"res ", box(resolution, struct.pack(">4H2b", 400, 254, 400, 254, 4, 4)))
    xmp = box(b"uuid", bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + XMP)
    return data[:start] + box(b"jp2h", header) + xmp + more + data[end:]


def from_a_camera(format="JPEG", more=()):
    exif = Image.Exif()
    exif[271], exif[305] = "Brownie", "Darkroom 2"
    exif.get_ifd(34665).update({36867: "1998:05:03 12:00:00", 33434: 0.02} | dict(more))
    exif.get_ifd(34853).update({1: "N", 2: (56.0, 19.0, 23.0)})
    return picture(format, exif=exif.tobytes())


def png(**texts):
    info = PngImagePlugin.PngInfo()
    for key, value in texts.items():
        info.add(key.encode(), value) if isinstance(value, bytes) else info.add_text(key, value)
    return picture("PNG", pnginfo=info, dpi=(300, 300))


def animation():
    frames = [Image.new("L", (8, 8), shade) for shade in (0, 255)]
    frames[0].save(output := io.BytesIO(), "GIF", save_all=True, append_images=frames[1:], duration=500)
    return output.getvalue()


def wav(chunk=b""):
    with soundfile.SoundFile(output := io.BytesIO(), "w", 8000, 1, "PCM_16", format="WAV") as file:
        file.title, file.artist = "Foghorn", "Jörg"
        file.write(samples.noise(800, dtype="int16"))
    body = output.getvalue()[8:] + chunk
    return b"RIFF" + struct.pack("<I", len(body)) + body


CUES = b"cue " + struct.pack("<IIII4sIII", 28, 1, 1, 400, b"data", 0, 0, 400)
BEXT = b"bext" + struct.pack("<I", 602) + b"Tape 7".ljust(602, b"\0")


def film(format="mp4", *, captions=False, subtitle=None):
    with av.open(output := io.BytesIO(), "w", format=format) as container:
        container.metadata["title"] = "Launch"
        stream = container.add_stream("libx264", 25, width=64, height=48, options={"x264-params": "bframes=0"})
        voice = container.add_stream("aac", 8000, layout="mono")
        voice.metadata["language"] = "gla"
        if subtitle:
            words = container.add_mux_stream("mov_text" if format == "mp4" else "subrip")
            words.metadata["language"] = "eng"
        if format == "matroska":
            container.add_attachment("notes.txt", "text/plain", b"Reel 2")
            chapter = {"id": 1, "start": 0, "end": 200, "time_base": Fraction(1, 1000), "metadata": {"title": "Slip"}}
            container.set_chapters([chapter])
        frames = [av.VideoFrame.from_ndarray(one, "rgb24") for one in samples.noise(6, 48, 64, 3)]
        for packet in [packet for frame in (*frames, None) for packet in stream.encode(frame)]:
            if captions:  # As broadcasters do it: in a message before each coded picture.
                message = b"\xb5\x00\x31GA94\x03\x41\xff\xfc\xc8\xe9\xff"
                coded = av.Packet(b"\0\0\0\1\6\4" + bytes([len(message)]) + message + b"\x80" + bytes(packet))
                coded.pts, coded.dts, coded.time_base = packet.pts, packet.dts, packet.time_base
                coded.stream, coded.is_keyframe, packet = stream, packet.is_keyframe, coded
            container.mux(packet)
        heard = av.AudioFrame.from_ndarray(samples.noise(1, 2048, dtype="int16"), "s16", "mono")
        heard.sample_rate, heard.pts = 8000, 0
        container.mux([*voice.encode(heard), *voice.encode(None)])
        if subtitle:
            cue = av.Packet(struct.pack(">H", len(subtitle)) * (format == "mp4") + subtitle)
            cue.stream, cue.pts, cue.dts, cue.duration, cue.time_base = words, 40, 40, 120, Fraction(1, 1000)
            container.mux(cue)
    return output.getvalue()


@pytest.mark.parametrize(
    ("original", "to", "missing"),
    [
        (lambda: jp2(more=box(b"xml ", b"<scan/>")), "tiff", "the box xml"),
        (lambda: from_a_camera(more={37500: b"Known to the maker"}), "tiff", "MakerNote"),
        (lambda: png(gAMA=struct.pack(">I", 100_000), Shelf="B 12"), "tiff", "the chunk gAMA, the text Shelf"),
        (lambda: picture() + b"\0\0\0\x18ftypmp42", "tiff", "data after the picture"),
        (lambda: picture(exif=b"Exif\0\0broken!!"), "tiff", "EXIF that cannot be read"),
        (lambda: wav().replace("ö".encode(), b"\xf6e"), "flac", "the tag artist"),
        (animation, "tiff", "the timing of its frames"),
        (lambda: wav(CUES), "flac", "the chunk cue"),
        (lambda: wav(BEXT), "flac", "the chunk bext"),
        (lambda: film(captions=True), "ffv1", "closed captions"),
    ],
)
def test_a_copy_that_lacks_something_is_not_lossless_and_says_what(tmp_path, original, to, missing):
    assert missing in converted(tmp_path, original(), to)[1]


@pytest.mark.parametrize("resolution", [b"resc", b"resd"])
def test_a_jp2_keeps_its_xmp_and_its_resolution(tmp_path, resolution):
    copy, missing = converted(tmp_path, jp2(resolution), "tiff")
    with tifffile.TiffFile(copy) as tiff:
        assert (missing, tiff.pages[0].tags.valueof("XMP"), tiff.pages[0].resolution) == ("", XMP, (400, 400))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_photograph_keeps_when_and_where_it_was_taken(tmp_path, format):
    copy, missing = converted(tmp_path, from_a_camera(format), "tiff")
    with tifffile.TiffFile(copy) as tiff:
        tags = tiff.pages[0].tags
        assert (missing, tags.valueof("Software")) == ("", "Darkroom 2")
        assert tags["ExifTag"].value["DateTimeOriginal"] == "1998:05:03 12:00:00"
        assert tags["GPSTag"].value["GPSLatitudeRef"] == "N"


def test_a_png_keeps_its_author(tmp_path):
    copy, missing = converted(tmp_path, png(Author="Jörg"), "tiff")
    with tifffile.TiffFile(copy) as tiff:
        assert (missing, tiff.pages[0].tags.valueof("Artist")) == ("", "Jörg")


@pytest.mark.parametrize(("chunks", "to"), [(b"", "flac"), (BEXT + CUES, "wav")], ids=["flac", "wav"])
def test_sound_keeps_its_tags(tmp_path, chunks, to):
    copy, missing = converted(tmp_path, wav(chunks), to)
    with soundfile.SoundFile(copy) as file, open(copy, "rb") as raw:
        assert (missing, file.title, file.artist, chunks in raw.read()) == ("", "Foghorn", "Jörg", True)


@pytest.mark.parametrize("format", ["mp4", "matroska"])
def test_a_film_keeps_its_subtitles_languages_chapters_and_attachments(tmp_path, format):
    copy, missing = converted(tmp_path, film(format, subtitle=b"She floats"), "ffv1")
    with av.open(copy) as container:
        assert [one.language for one in (*container.streams.audio, *container.streams.subtitles)] == ["gla", "eng"]
        assert [bytes(packet) for packet in container.demux(subtitles=0) if packet.size] == [b"She floats"]
        assert len(container.chapters()) == len(container.streams.attachments) == (format == "matroska")
    assert missing == ""


def test_a_copy_of_format_2_is_not_called_lossless_until_it_is_converted_again(site):
    def said():
        return [(file.lossless, "again" in file.copy_note) for file in archive.files("pictures") if file.derived_from]

    archive = thawed(site, 2)
    assert set(said()) == {(False, True)}
    assert [one.outcome for one in archive.convert("pictures", format="image/png", to="tiff")] == ["migrated"]
    archive.rebuild()
    assert set(said()) == {(True, False)}


@pytest.fixture(scope="module")
def as_pdf(tmp_path_factory):
    """One folder for all, so that LibreOffice makes its profile once."""
    folder = tmp_path_factory.mktemp("office")

    def words(name, data, *, compared=False):
        (source := folder / name).write_bytes(data)
        pool.run(office.write, ALLOWANCE, source, copy := folder / f"{name}.pdf", "pdf", folder=folder)
        if compared:
            pool.run(office.compare, ALLOWANCE, source, copy, folder=folder)
        return text.extract("pdf", (str(copy), None, 0)).text

    with servers.installed("soffice"):
        yield words


def zipped(members):
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


def docx(runs):
    schemas = "http://schemas.openxmlformats.org"
    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{schemas}/package/2006/content-types"><Override '
            'PartName="/word/document.xml" '
            'ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>',
            "_rels/.rels": f'<Relationships xmlns="{schemas}/package/2006/relationships"><Relationship Id="r" '
            f'Type="{schemas}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/>'
            "</Relationships>",
            "word/document.xml": f'<w:document xmlns:w="{schemas}/wordprocessingml/2006/main"><w:body><w:p>{runs}'
            "</w:p></w:body></w:document>",
        }
    )


def test_a_letter_keeps_the_date_that_was_saved(as_pdf):
    begin, separate, end = (f'<w:fldChar w:fldCharType="{kind}"/>' for kind in ("begin", "separate", "end"))
    spread = (
        begin,
        "<w:instrText> TI</w:instrText>",
        "<w:instrText>ME </w:instrText>",
        separate,
        "<w:t>,9:15</w:t>",
        end,
    )
    simple = '<w:fldSimple w:instr=" DATE "><w:r><w:t>3 May 1998</w:t></w:r></w:fldSimple>'
    letter = docx(simple + "".join(f"<w:r>{one}</w:r>" for one in spread))
    assert as_pdf("letter.docx", letter, compared=True) == "3 May 1998,9:15"


def test_a_letter_whose_saved_date_cannot_be_kept_gets_no_copy(as_pdf):
    with pytest.raises(pool.ParserFailed, match="such as today's date"):
        as_pdf("letter.rtf", rb'{\rtf1 Written in {\field{\*\fldinst DATE \\@ "yyyy"}{\fldrslt 1998}}}', compared=True)


def test_libreoffice_calls_no_address_that_a_style_names(as_pdf, start):
    watcher = start(web.watcher())
    dated = '<text:p text:style-name="P"><text:date text:date-value="1998-05-03">3 May 1998</text:date></text:p>'
    style = (
        '<office:automatic-styles><style:style style:name="P" style:family="paragraph"><style:paragraph-properties>'
        f'<style:background-image xlink:href="{watcher.url}/a.png" xlink:type="simple"/>'
        "</style:paragraph-properties></style:style></office:automatic-styles>"
    )
    with zipfile.ZipFile(io.BytesIO(samples.odt("Dated", dated))) as plain:
        members = {name: plain.read(name) for name in plain.namelist()}
    assert b"<office:automatic-styles/>" in members["content.xml"]
    members["content.xml"] = members["content.xml"].replace(b"<office:automatic-styles/>", style.encode())
    words = as_pdf("letter.odt", zipped(members))
    assert (watcher.requests, words) == ([], "Dated 3 May 1998")
