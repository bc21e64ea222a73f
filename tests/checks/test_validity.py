"""Whether a file is whole by the rules of its format, and what becomes of one that is not."""

import io
import os
import signal
import threading
import zipfile

import pikepdf
import psutil
import pytest

from gumleaf.base.settings import FormatSettings, ParserSettings
from gumleaf.checks import formats, validity
from gumleaf.parsers import media, pool, validators
from gumleaf.sip import extract
from gumleaf.sip.files import Tree
from tests.support import packages, samples, web
from tests.support.judges import assert_valid_xml
from tests.support.packages import FILES, native
from tests.support.samples import halved, picture
from tests.support.site import codes

CUT = {"scan.jpg": halved(picture())}


def validated(tmp_path, members, **settings):
    """By name, for those that a validator takes."""
    files = Tree.of(extract.keep(tmp_path, name, [data], 0) for name, data in members.items()).files
    formats.identify(files, FormatSettings())
    return {path: found for path, _, found in validity.validate(files, ParserSettings(**settings))}


def cuts_of(members):
    shares = (0.3, 0.5, 0.9, 0.98)
    return {f"{share}-{name}": data[: int(len(data) * share)] for name, data in members.items() for share in shares}


def of_every_format():
    return {
        **{f"a.{name.lower()}": picture(name) for name in ("JPEG", "PNG", "GIF", "TIFF")},
        "progressive.jpg": picture(progressive=True),
        "a.jp2": picture("JPEG2000"),
        "pages.tif": samples.many_pages(),
        "a.pdf": samples.pdf("One", "Two"),
        "linear.pdf": samples.pdf("One", "Two", linearize=True),
        "a.odt": samples.odt("Words"),
        "nested.zip": samples.zipped({"in.zip": samples.zipped(FILES), "z": bytes(300)}, zipfile.ZIP_STORED),
        "a.xml": b"<?xml version='1.0'?><!DOCTYPE a SYSTEM 'a.dtd'><a>&nbsp;" + b"<b>text</b>" * 50 + b"</a>",
        "wide.xml": ("<?xml version='1.0' encoding='UTF-16'?><a>" + "<b>ü</b>" * 50 + "</a>").encode("utf-16"),
        **{f"{name}.wav": samples.sound(name) for name in ("WAV", "RF64")},
        "a.aiff": samples.sound("AIFF"),
        "a.flac": samples.sound("FLAC"),
        "a.mp4": samples.film(),
        "a.mov": samples.film("mov"),
        "a.mkv": samples.film("matroska"),
        "live.mkv": samples.film("matroska", live="1"),
        "a.warc": samples.warc(gzip=False),
        "a.warc.gz": samples.warc(gzip=True),
    }


def test_each_format_is_intact_when_whole_and_damaged_when_cut_short(tmp_path):
    whole = of_every_format()
    found = validated(tmp_path, whole | cuts_of(whole))
    expected = dict.fromkeys(whole, "intact") | dict.fromkeys(cuts_of(whole), "damaged")
    assert {name: one.validity for name, one in found.items()} == expected
    assert all(one.tool and one.at and (one.reason or one.validity == "intact") for one in found.values())
    assert not any(str(tmp_path) in one.reason for one in found.values())
    assert found["a.jpeg"].properties == {"width": 64, "height": 64}
    assert (found["pages.tif"].properties["pages"], found["a.pdf"].properties["pages"]) == (4, 2)
    assert (found["WAV.wav"].properties["seconds"], found["a.mp4"].properties["seconds"]) == (0.5, 0.24)


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv", "live.mkv"])
def test_films_are_checked_without_the_extra(tmp_path, monkeypatch, name):
    monkeypatch.setattr(media, "is_installed", lambda: False)
    whole, verdicts = {name: of_every_format()[name]}, []
    for data in (whole | cuts_of(whole)).values():
        (tmp_path / name).write_bytes(data)
        source = str(tmp_path / name), None, len(data)
        verdicts.append(validators.validate("matroska" if name.endswith("mkv") else "mp4", source)[0])
    assert verdicts == ["intact", *["damaged"] * 4]


def test_no_file_of_the_public_corpus_is_damaged_and_every_copy_cut_short_is(tmp_path, shared):
    whole = {path.name: path.read_bytes() for path in (shared / "corpus/intact").iterdir()}
    found = validated(tmp_path, whole)
    encrypted = ["encryption_nocopy.pdf", "encryption_openpassword.pdf", "example_password.docx"]
    assert {name: one.validity for name, one in found.items() if one.validity != "intact"} == dict.fromkeys(
        encrypted, "encrypted"
    )
    assert {name.rpartition(".")[2] for name in whole.keys() - found.keys()} == {"txt", "rtf", "bmp"}
    cuts = cuts_of({name: whole[name] for name in found})
    assert {name: one.validity for name, one in validated(tmp_path, cuts).items()} == dict.fromkeys(cuts, "damaged")


def test_a_name_that_promises_a_format_counts_unless_the_bytes_are_of_another(tmp_path):
    members = {"empty.pdf": b"", "wiped.tif": bytes(900), "png.jpg": picture("PNG"), "bare": halved(picture())}
    members |= {"page.jpg": b"<!DOCTYPE html><html><head></head><body>Not found</body></html>", "notes.txt": b"RIFF"}
    found = {name: one.validity for name, one in validated(tmp_path, members).items()}
    assert found == {"empty.pdf": "damaged", "wiped.tif": "damaged", "png.jpg": "intact", "bare": "damaged"}


def test_an_update_of_a_pdf_that_is_cut_short_does_not_pass_for_the_pdf_before_it(tmp_path):
    [found] = validated(tmp_path, {"a.pdf": samples.pdf("One") + b"9 0 obj\n<< /Type /Ann"}).values()
    assert found.validity == "damaged"


def test_no_parser_follows_a_link(tmp_path, start):
    watcher = start(web.watcher())
    (other := tmp_path / "other.mp4").write_bytes(samples.film())
    (tmp_path / "in").mkdir()
    doctype = f'<!DOCTYPE a SYSTEM "{watcher.url}/a.dtd" [<!ENTITY e SYSTEM "{watcher.url}/e">]>'
    members = {
        "a.xml": f"<?xml version='1.0'?>{doctype}<a>&e;</a>".encode(),
        "list.mp3": b"ID3\3\0\0\0\0\0\0" + f"ffconcat version 1.0\nfile {other}\n".encode(),
        "play.mp3": b"ID3\3\0\0\0\0\0\0"
        + f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{watcher.url}/a.ts\n".encode(),
    }
    found = validated(tmp_path / "in", members)
    assert [name for name, one in found.items() if one.validity == "intact"] == ["a.xml"]
    assert watcher.requests == []


def test_damage_is_a_warning_and_is_on_record_through_a_rebuild(site, database, shared):
    locked = samples.pdf("Secret", encryption=pikepdf.Encryption(user="word"))
    result = site.store(native(FILES | CUT | {"good.png": picture("PNG"), "locked.pdf": locked}))
    assert result.validity == {"intact": 1, "damaged": 1, "encrypted": 1, "unchecked": 2}
    about = {(w.code, w.path) for w in result.warnings if w.code != "format-unknown"}
    assert about == {("format-damaged", "content/scan.jpg"), ("format-encrypted", "content/locked.pdf")}
    site.rebuild()
    [damaged] = site.files(validity="damaged")
    assert (damaged.path, damaged.reason, "simplejpeg" in damaged.validated_with) == (
        "scan.jpg",
        "It is cut short",
        True,
    )
    assert [file.properties for file in site.show("asset-1").contents if file.path == "good.png"] == [
        {"width": 64, "height": 64}
    ]
    assert [event.outcome for event in site.show("asset-1").events if event.type == "validation"] == ["fail"]
    assert_valid_xml(packages.read(site.aip())["aip/data/provenance/premis.xml"], shared / "schemas/premis-v3-0.xsd")


def test_a_setting_makes_damage_a_review_or_a_rejection_or_turns_the_check_off(site):
    assert codes(site.configure(validation__damaged="reject").refuse(native(CUT))) == ["format-damaged"]
    held = site.configure(validation__damaged="review").send(native(CUT))
    assert (held.outcome, site.accept(held.ingest_id, "The only copy").outcome) == ("held", "stored")
    assert site.configure(validation__enabled=False).store(native(CUT, "other")).validity == {"unchecked": 1}


def a_bomb():
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(40_000_000))
        archive.filelist *= 2000
    return output.getvalue()


def helpers():
    return [one for one in psutil.Process().children() if "gumleaf.parsers.helper" in one.cmdline()]


@pytest.mark.parametrize("cause", ["more than 0.5 seconds", "its parser ended", "more than 300.0 MB of memory"])
def test_a_parser_that_hangs_or_dies_costs_only_the_verdict_on_its_file(site, cause):
    from PIL import Image

    site.configure(validation__damaged="reject", parsers__max_seconds=0.5 if "seconds" in cause else 100)
    members, is_done = {"slow.zip": a_bomb()}, threading.Event()
    if "memory" in cause:
        Image.new("1", (25_000, 25_000)).save(huge := io.BytesIO(), "PNG", compress_level=1)
        members = {"huge.png": huge.getvalue()}
        site.configure(parsers__max_memory="300 MB")

    def kill_the_busy_one():
        while not is_done.wait(0.1):
            for helper in helpers():
                if any(file.path.endswith(".zip") for file in helper.open_files()):
                    os.kill(helper.pid, signal.SIGKILL)

    if "ended" in cause:
        threading.Thread(target=kill_the_busy_one).start()
    try:
        result = site.store(native(members | {"z.xml": b"<?xml version='1.0'?><a/>"}))
    finally:
        is_done.set()
    assert result.validity == {"unchecked": 1, "intact": 1}
    assert [cause in warning.message for warning in result.warnings if warning.code == "not-validated"] == [True]


def test_helpers_stay_warm_and_get_no_secrets(site):
    for id in "ab":
        site.store(native({f"{n}.png": picture("PNG") for n in range(20)}, id))
    assert 1 <= len([one for one in helpers() if validators.__name__ in one.cmdline()]) <= 2 * pool.WORKERS
    assert not [name for one in helpers() for name in one.environ() if name.startswith(("AWS_", "PREFECT_", "GUMLEAF"))]


def test_the_report_counts_risks_and_leads_to_their_files(site):
    site.store(native(CUT | {"old.gif": picture("GIF"), "odd.qqq": b"\0\1\2"}))
    report = site.configure(formats__at_risk=["image/gif"]).report()
    sections = {section.key: section for section in report.figures.sections}
    assert list(dict(sections["risks"].rows).values()) == [1, 0, 0, 3, 2, 1]
    assert [row[1] for row in sections["risk-at-risk"].rows] == ["old.gif"]
    assert 'href="#risk-damaged"' in report.html() and 'id="risk-damaged"' in report.html()
    assert "risk-damaged,asset-1" in report.csv()
    assert [file.path for file in site.files(risk="unidentified")] == ["odd.qqq", "scan.jpg"]


def test_padding_and_tags_around_a_file_are_no_damage_and_hide_none(tmp_path):
    pdf, flac = samples.pdf("One"), samples.sound("FLAC")
    first_tag, last_tag = b"ID3\3\0\0\0\0\1\0" + bytes(128), b"TAG" + b"x" * 125
    good = {"zeros.pdf": pdf + bytes(4096), "page.pdf": pdf + b"<p>Served</p>" * 200}
    good |= {"last.flac": flac + last_tag, "both.flac": first_tag + flac + last_tag}
    bad = {"wiped.pdf": halved(pdf) + bytes(4096), "table.pdf": pdf.replace(b"startxref", b"startxxxx") + bytes(4096)}
    bad |= {"cut.flac": halved(flac) + last_tag, "first.flac": first_tag + flac[:-50]}
    found = validated(tmp_path, good | bad)
    expected = dict.fromkeys(good, "intact") | dict.fromkeys(bad, "damaged")
    assert {name: one.validity for name, one in found.items()} == expected
    assert "BytesIO" not in found["table.pdf"].reason


def test_a_blank_file_is_damaged_under_a_loose_name_too_and_an_owner_file_is_not(tmp_path):
    blank = {"wiped.doc": bytes(9000), "empty.xls": b"", "wiped.mp3": bytes(9000)}
    others = {"readme.doc": b"READ ME\r\n\x1a", "~$report.docx": b"\3Ada".ljust(162, b"\0")}
    found = {name: one.validity for name, one in validated(tmp_path, blank | others).items()}
    assert found == dict.fromkeys(blank, "damaged")


def test_a_tag_in_another_encoding_is_no_damage(tmp_path):
    film = samples.film()
    assert b"Lavf" in film
    found = validated(tmp_path, {"a.mp4": film.replace(b"Lavf", b"L\xe4vf")})
    assert found["a.mp4"].validity == "intact"


def test_a_tiff_that_lacks_a_part_is_damaged_though_its_library_would_fill_it_in(tmp_path):
    import tifffile

    def tiff(**changed):
        options = {"compression": "deflate", "rowsperstrip": 16, "photometric": "minisblack", "metadata": None}
        tifffile.imwrite(file := io.BytesIO(), samples.noise(64, 64), description="x" * 40, **options)
        file.seek(0)
        with tifffile.TiffFile(file) as opened:
            for name, change in changed.items():
                tag = opened.pages[0].tags[name]
                tag.overwrite(change(tag.value), erase=False)
        return file.getvalue()

    bad = {
        "short strips.tif": tiff(ImageWidth=lambda width: width + 8),
        "few strips.tif": tiff(StripOffsets=lambda all: all[:2], StripByteCounts=lambda all: all[:2]),
        "cut tag.tif": tiff(ImageDescription=lambda text: text * 9)[:-20],
    }
    found = {name: one.validity for name, one in validated(tmp_path, bad | {"good.tif": tiff()}).items()}
    assert found == dict.fromkeys(bad, "damaged") | {"good.tif": "intact"}
