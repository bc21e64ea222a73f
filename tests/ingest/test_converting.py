"""Preservation copies are exact, or say that they are not, or are not stored."""

import io
from pathlib import Path

import imagecodecs
import numpy
import pytest
import soundfile
import tifffile

from gumleaf import UnknownAsset, UsageError
from gumleaf.parsers import media, pool, text
from gumleaf.parsers.converters import images, sound
from gumleaf.parsers.validity import Refusal
from tests.access.test_restrictions import rights
from tests.deletion.traces import ask, traces
from tests.support import packages, samples, servers, web
from tests.support.judges import assert_valid_bag, assert_valid_ocfl, assert_valid_xml
from tests.support.packages import FILES, below, mets, native
from tests.support.samples import PAGES, halved, picture


def copies(site):
    return {file.path: (file.derived_from, file.lossless) for file in site.files() if file.derived_from}


def test_a_16_bit_picture_and_one_of_many_pages_convert_exactly_beside_their_originals(site, shared):
    originals = FILES | {"scans/deep.png": samples.deep_png(), "pages.tif": samples.many_pages()}
    site.store(native(originals))
    [trial] = site.convert(format="image/*", to="tiff", dry_run=True)
    assert (trial.outcome, trial.changes.added, site.show("asset-1").version) == ("valid", 2, 1)
    [result] = site.convert("asset-1", format="image/*", to="TIF")
    assert (result.outcome, result.version, "HandleMigration" in result.states) == ("migrated", 2, True)
    content = site.content()
    assert {path: content[path] for path in originals} == originals
    deep = tifffile.imread(io.BytesIO(content["scans/deep.png.tif"]))
    assert deep.dtype == "uint16" and (deep == imagecodecs.png_decode(originals["scans/deep.png"])).all()
    with tifffile.TiffFile(io.BytesIO(content["pages.tif.tif"])) as tiff:
        assert [numpy.array_equal(page.asarray(), was) for page, was in zip(tiff.pages, PAGES, strict=True)] == [
            True
        ] * 4
        with tifffile.TiffFile(io.BytesIO(originals["pages.tif"])) as original:
            assert tiff.pages[0].iccprofile == original.pages[0].iccprofile
        assert (tiff.pages[0].resolution, tiff.pages[1].tags["Artist"].value) == ((300, 300), "Ada Broham")
    site.rebuild()
    assert copies(site) == {"pages.tif.tif": ("pages.tif", True), "scans/deep.png.tif": ("scans/deep.png", True)}
    premis = packages.read(site.aip())["aip/data/provenance/premis.xml"]
    assert b">data/content/scans/deep.png</relatedObjectIdentifierValue>" in premis and b">normalization<" in premis
    assert_valid_xml(premis, shared / "schemas/premis-v3-0.xsd")
    assert_valid_bag(site.aip())
    assert_valid_ocfl(site.home / "storage")
    assert [one.outcome for one in site.convert(format="image/*", to="tiff")] == ["duplicate"]


def test_the_usual_pictures_convert_with_their_colour_profiles(site):
    profile = samples.colour_profile()
    files = {f"a.{name.lower()}": picture(name, icc_profile=profile) for name in ("JPEG", "PNG", "GIF", "BMP", "WEBP")}
    site.store(native(files | {"a.jp2": picture("JPEG2000")}))
    site.convert(format="image/*", to="tiff")
    assert [lossless for _, lossless in copies(site).values()] == [True] * 6
    assert profile in site.content()["a.jpeg.tif"]


def with_8_bits(copy):
    tifffile.imwrite(copy, tifffile.imread(copy, key=0) & 0xFF00, photometric="rgb")


def narrowed(copy):
    tifffile.imwrite(copy, (tifffile.imread(copy, key=0) >> 8).astype("uint8"), photometric="rgb")


def without_profile(copy):
    copy.write_bytes(copy.read_bytes().replace(b"acspAPPL", b"acspMSFT"))


def first_page(copy):
    tifffile.imwrite(copy, tifffile.imread(copy, key=0), photometric="rgb")


def with_16_bits(copy):
    heard, rate = soundfile.read(copy, dtype="int16")
    soundfile.write(copy, heard, rate, "PCM_24")


def as_420(copy):
    copy.write_bytes(samples.film("matroska", "ffv1", "yuv420p"))


@pytest.mark.parametrize(
    ("name", "original", "to", "spoil", "difference"),
    [
        ("a.png", samples.deep_png, "tiff", with_8_bits, "samples"),
        ("a.png", samples.deep_png, "tiff", narrowed, "bit depth"),
        ("a.tif", samples.many_pages, "tiff", first_page, "4 pages"),
        ("a.tif", samples.many_pages, "tiff", without_profile, "colour profile"),
        ("a.wav", samples.sound, "flac", with_16_bits, "samples"),
        ("a.mov", lambda: samples.film("mov", "v210", "yuv422p10le"), "ffv1", as_420, "bit depth"),
    ],
)
def test_a_converter_that_loses_something_is_caught_and_nothing_is_stored(
    site, monkeypatch, name, original, to, spoil, difference
):
    site.store(native({name: original()}))
    run, stored = pool.run, site.stored_files()

    def lossy(job, allowance, *arguments, **options):
        result = run(job, allowance, *arguments, **options)
        if job.__name__ == "write":
            spoil(Path(arguments[1]))
        return result

    monkeypatch.setattr(pool, "run", lossy)
    [result] = site.convert(format="*", to=to)
    assert (result.outcome, site.stored_files()) == ("rejected", stored)
    assert [difference in problem.message for problem in result.problems] == [True]


def test_sound_and_video_keep_their_depth(site):
    films = {"deep.mov": samples.film("mov", "v210", "yuv422p10le"), "small.mp4": samples.film()}
    site.store(native({"a.wav": samples.sound(), "b.aiff": samples.sound("AIFF", "PCM_16")} | films))
    site.convert(format="audio/*", to="flac")
    site.convert(format="audio/x-aiff", to="wav")
    site.convert(format="video/*", to="ffv1")
    assert copies(site) == {
        "a.wav.flac": ("a.wav", True),
        "b.aiff.flac": ("b.aiff", True),
        "b.aiff.wav": ("b.aiff", True),
        "deep.mov.mkv": ("deep.mov", True),
        "small.mp4.mkv": ("small.mp4", True),
    }
    content = site.content()
    was, now = (soundfile.read(io.BytesIO(content[path]), dtype="int32")[0] for path in ("a.wav", "a.wav.flac"))
    assert (was == now).all() and soundfile.info(io.BytesIO(content["a.wav.flac"])).subtype == "PCM_24"
    assert {file.validity for file in site.files()} == {"intact"}


def test_an_office_file_becomes_a_pdf_that_claims_nothing_and_has_followed_no_link(site, start):
    watcher = start(web.watcher())
    start(servers.installed("soffice"))
    (secret := site.folder / "secret.txt").write_text("Marlinspike")
    linked = (
        f'<text:section text:name="s"><text:section-source xlink:href="{secret.as_uri()}" xlink:type="simple" '
        'text:filter-name="Text"/><text:p><draw:frame svg:width="2cm" svg:height="2cm" text:anchor-type="as-char">'
        f'<draw:image xlink:href="{watcher.url}/a.png" xlink:type="simple"/></draw:frame></text:p></text:section>'
    )
    site.store(native({"letter.odt": samples.odt("The oil is on its way", linked)}))
    site.convert(format="application/vnd.oasis.opendocument.text", to="pdf")
    assert (copies(site), watcher.requests) == ({"letter.odt.pdf": ("letter.odt", False)}, [])
    copy = site.retrieve("asset-1", file="letter.odt.pdf").path
    assert text.extract("pdf", (str(copy), None, 0)).text == "The oil is on its way"
    assert b"pdfaid" not in copy.read_bytes()


def test_a_file_that_is_too_damaged_to_be_identified_is_named_too(site):
    site.store(native({"cut.JPG": halved(picture("JPEG")), "notes.txt": b"tide"}))
    [result] = site.convert(format="image/jpeg", to="tiff")
    assert [(one.path, one.message) for one in result.problems] == [("cut.JPG", "No copy was stored: it is damaged.")]


def test_a_file_that_is_only_named_like_the_format_is_named_too(site):
    site.store(native({"scan.png": picture("JPEG"), "good.png": picture("PNG")}, "mixed"))
    site.store(native({"scan.png": picture("JPEG", 32)}, "alone"))
    said = {one.external_id: [*one.problems, *one.warnings] for one in site.convert(format="png", to="tiff")}
    for id in ("mixed", "alone"):
        [problem] = (one for one in said[id] if one.code == "not-converted")
        assert problem.path == "scan.png" and "despite its name, it is JPEG" in problem.message
    assert [one.outcome for one in site.convert(format="jpg", to="tiff")] == ["migrated"] * 2
    assert not any(one.problems for one in site.convert(format="png", to="tiff"))


def test_a_file_that_cannot_be_converted_stops_only_itself_and_nothing_is_replaced(site):
    files = {"good.png": picture("PNG"), "cut.png": halved(picture("PNG")), "own.png": picture("PNG", 32)}
    site.configure(validation__enabled=False).store(native(files | {"own.png.tif": b"Mine", "note.txt": b"Hello"}))
    [result] = site.convert(format="*", to="tiff")
    assert (result.outcome, list(copies(site))) == ("migrated", ["good.png.tif"])
    assert {"note.txt", "own.png"} <= {w.path for w in result.warnings if w.code == "not-converted"}
    assert site.content()["own.png.tif"] == b"Mine"
    for wrong, error in (({"to": "jpeg"}, UsageError), ({"format": "imgae/*"}, UsageError)):
        with pytest.raises(error):
            site.convert(**{"format": "image/*", "to": "tiff"} | wrong)
    with pytest.raises(UnknownAsset):
        site.convert("nothing", format="image/*", to="tiff")


@pytest.mark.parametrize("is_restricted_first", [True, False])
def test_a_copy_is_restricted_with_its_original(site, is_restricted_first):
    files = {"private.png": picture("PNG")} | FILES
    restricting = mets(files, extra=rights()).replace(b'<file ID="F0"', b'<file ADMID="R" ID="F0"')
    site.store({"mets.xml": restricting if is_restricted_first else mets(files), **below("content", files)})
    site.convert(format="image/png", to="tiff")
    if not is_restricted_first:
        with_copy = mets(site.content(), extra=rights())
        first = list(site.content()).index("private.png")
        site.store({"mets.xml": with_copy.replace(b'<file ID="F%d"' % first, b'<file ADMID="R" ID="F%d"' % first)})
    outcomes = [site.retrieve("asset-1", file=path).outcome for path in ("private.png.tif", "letter.txt")]
    assert outcomes == ["restricted", "delivered"]


def test_a_copy_is_deleted_with_its_original_and_replaced_after_it(site):
    site.store(native(FILES | {"private.png": picture("PNG", 32)}))
    site.convert(format="image/png", to="tiff")
    (newer := site.folder / "new.png").write_bytes(picture("PNG"))
    site.edit("asset-1", add={"private.png": newer})
    assert [one.changes.changed for one in site.convert(format="image/png", to="tiff")] == [1]
    request = ask(site, file="private.png")
    assert site.retrieve("asset-1", file="private.png.tif").outcome == "withdrawn"
    assert site.approve_deletion(request).outcome == "deleted"
    assert (site.content(), traces(site.home, of=[b"private.png", samples.noise(64, 64, 3).tobytes()[:99]])) == (
        FILES,
        [],
    )


def converted(folder, converter, data, to):
    """The copy, and whether it is called lossless."""
    (source := folder / "original").write_bytes(data)
    converter.write(str(source), copy := str(folder / f"copy.{to}"), to)
    return copy, converter.compare(str(source), copy)[0]


@pytest.mark.parametrize(("layout", "fits_flac"), [("2.1", False), ("4.0", False), ("5.1", True), ("7.1", True)])
def test_a_lossless_copy_sends_each_channel_to_its_speaker(tmp_path, layout, fits_flac):
    copy, lossless = converted(tmp_path, sound, samples.surround(layout), "wav")
    with media.opened(copy) as container:
        assert (container.streams.audio[0].layout.name, lossless) == (layout, True)
    assert converted(tmp_path, sound, samples.surround(layout), "flac")[1] == fits_flac


def test_flac_with_a_tag_at_its_end_converts(tmp_path):
    copy, lossless = converted(tmp_path, sound, samples.sound("FLAC") + b"TAG" + b"x" * 125, "wav")
    assert (soundfile.info(copy).frames, lossless) == (4000, False)


def test_only_previews_below_a_page_may_be_left_out(tmp_path):
    def nested(upper, lower):
        with tifffile.TiffWriter(output := io.BytesIO()) as tiff:
            tiff.write(samples.noise(upper, upper), subifds=1, subfiletype=int(upper < lower))
            tiff.write(samples.noise(lower, lower), subfiletype=int(lower < upper))
        return output.getvalue()

    assert converted(tmp_path, images, nested(32, 8), "tiff")[1]
    with pytest.raises(Refusal, match="SubIFDs"):
        converted(tmp_path, images, nested(8, 32), "tiff")


def test_a_copy_keeps_its_place_on_earth_and_the_accents_of_its_artist(tmp_path):
    from PIL import Image

    places = [(33550, "d", 3, (30.0, 30.0, 0.0)), (34735, "H", 4, (1, 1, 0, 0)), (34737, "s", 0, "WGS 84|")]
    for order in "<>":
        tifffile.imwrite(original := io.BytesIO(), samples.noise(9, 9), byteorder=order, extratags=places)
        with tifffile.TiffFile(converted(tmp_path, images, original.getvalue(), "tiff")[0]) as tiff:
            assert [tiff.pages[0].tags[code].value for code, *_ in places] == [one[3] for one in places]
    (exif := Image.Exif())[315] = "Jörg".encode()
    with tifffile.TiffFile(converted(tmp_path, images, picture(exif=exif.tobytes()), "tiff")[0]) as tiff:
        assert tiff.pages[0].tags["Artist"].value == "Jörg"
