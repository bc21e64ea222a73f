import io
import json
import random
import struct
import subprocess
import sys
import zipfile

import pytest

from gumleaf.base.settings import FormatSettings, Settings
from gumleaf.checks import formats, siegfried
from gumleaf.checks.formats import rule
from gumleaf.checks.head_start import HeadStart
from gumleaf.containers.folder import Folder
from gumleaf.model.files import Format
from gumleaf.pronom import mime_types, registry
from gumleaf.sip.extract import extract
from tests.support import packages, samples
from tests.support.judges import assert_valid_bag, assert_valid_ocfl

PDF = Format("fmt/18", "PDF", "1.4", "application/pdf", "byte match")
NO_MIME = Format("fmt/208", "Binary", "", "", "byte match")
PAGE_FROM_WORD = Format("fmt/583", "VML", "", "", "byte match")
GUESS = Format("fmt/208", "Binary", "", "", "extension match bin", "match on extension only")
UNKNOWN = Format()

JPEG = b"\xff\xd8\xff\xe0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0" + bytes(99) + b"\xff\xd9"
MKV = b"\x1a\x45\xdf\xa3\xa3\x42\x86\x81\1\x42\x82\x88matroska\x42\x87\x81\4" + bytes(99)
EXE = (
    b"MZ".ljust(60, b"\0")
    + struct.pack("<L", 128).ljust(68, b"\0")
    + (b"PE\0\0\x64\x86".ljust(24, b"\0") + b"\x0b\2").ljust(92, b"\0")
    + b"\3\0"
    + bytes(400)
)
TEXT = "name,place\nMüller,harbour\n"
RUBBISH = random.Random(1).randbytes(2000)


def a_zip():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("page.txt", "text")
    return buffer.getvalue()


def warnings(site, files):
    found = site.store(packages.native(files)).warnings
    return {(warning.path.removeprefix("content/"), warning.code) for warning in found}


@pytest.mark.parametrize(
    ("policy", "found", "expected"),
    [
        ({}, PDF, None),
        ({}, UNKNOWN, "warnings"),
        ({}, GUESS, "warnings"),
        ({"deny": ["Application/*"]}, PDF, "denied"),
        ({"deny": ["fmt/1"]}, PDF, None),
        ({"deny": ["*/*"], "unknown": "allow"}, UNKNOWN, None),
        ({"deny": ["fmt/18"], "allow": ["fmt/18"], "review": ["fmt/18"]}, PDF, "denied"),
        ({"review": ["fmt/18"], "allow": ["image/*"]}, PDF, "review"),
        ({"allow": ["text/*"]}, NO_MIME, "denied"),
        ({"allow": ["fmt/208"]}, NO_MIME, None),
        ({"deny": ["text/html"]}, PAGE_FROM_WORD, "denied"),
        ({"deny": ["image/*"]}, PAGE_FROM_WORD, None),
        ({"allow": ["fmt/18"]}, UNKNOWN, "denied"),
        ({"allow": ["fmt/18"], "unknown": "review"}, UNKNOWN, "review"),
        ({"unknown": "reject"}, GUESS, "denied"),
        ({"unknown": "reject", "allow": ["fmt/208"]}, GUESS, "warnings"),
    ],
)
def test_the_policy(policy, found, expected):
    ruling = rule([("file", found)], FormatSettings(**policy))
    assert [name for name in ("denied", "review", "warnings") if getattr(ruling, name)] == [expected] * bool(expected)


def test_a_denied_format_is_known_by_its_bytes_whatever_its_name(site):
    site.configure(formats__deny=["text/html"])
    problems = site.refuse(packages.native({"page.txt": b"<!DOCTYPE html><html><head></head><body></body></html>"}))
    assert [(p.code, p.path) for p in problems] == [("format-denied", "content/page.txt")]


def test_the_format_corpus_is_identified_and_comes_back_in_each_dip_format(site, shared):
    corpus = shared / "corpus/formats"
    assert site.ingest(site.pack(corpus, site.folder / "sip.zip", "formats")).outcome == "stored"
    for form in ("zip", "tar", "tar.gz", "unpacked"):
        assert site.content("formats", form) == packages.read(corpus)
    files = site.show("formats").contents
    assert len(files) == 14
    for file in files:
        assert (
            file.puid == "fmt/583"
            if file.path.endswith(".htm")
            else "/".join(file.path.split("/")[:2]) in file.mime.split(", ")
        )
    assert_valid_ocfl(site.home / "storage", objects=1)
    assert_valid_bag(site.aip("formats"))


def test_the_declared_format_is_recorded_beside_the_identified_one(site, shared):
    site.ingest(shared / "samples/uof-sip")
    lines = [json.loads(line) for line in site.stored_files("files.jsonl")[0].read_text().splitlines()]
    letter = next(line for line in lines if line["path"] == "letter.txt")
    assert (letter["declared_format"], letter["format"]["puid"]) == ("text/plain", "x-fmt/111")
    assert "text match" in letter["format"]["basis"]


def test_many_files_are_identified_in_several_processes_with_the_same_result(tmp_path, monkeypatch):
    samples = {"a.txt": b"text\n", "b": b"<!DOCTYPE html><html><head></head><body></body></html>", "c": b"\0\1"}
    folder = packages.write(tmp_path / "files", samples)
    paths = [str(folder / name) for name in samples] * 5
    here = [match for _, batch in siegfried.identify(paths, len(paths)) for match in batch]
    monkeypatch.setattr(siegfried, "_FILES_PER_PROCESS", 2)
    monkeypatch.setattr(siegfried, "BATCH_FILES", 2)
    assert [match for _, batch in siegfried.identify(paths, len(paths)) for match in batch] == here
    (shared := tmp_path / "shared").write_bytes(b"".join(samples.values()))
    stretches = [(str(shared), shared.read_bytes().index(data), len(data), name[1:]) for name, data in samples.items()]
    assert [match for _, batch in siegfried.identify(stretches * 5, len(paths)) for match in batch] == here
    assert [match[0] for match in here[:3]] == ["x-fmt/111", "fmt/471", ""]


@pytest.mark.parametrize("unknown", ["allow", "warn", "review", "reject"])
def test_bytes_that_contradict_the_name_are_a_warning_whatever_is_done_with_unknown_files(site, unknown):
    files = {"photo.pdf": JPEG, "photo.PNG": JPEG, "photo.csv": JPEG, "setup.jpg": EXE, "letter.docx": a_zip()}
    files["error.pdf"] = b"<!DOCTYPE html><html><head></head><body>Not found</body></html>"
    assert warnings(site.configure(formats__unknown=unknown), files) == {(name, "extension-mismatch") for name in files}


def test_text_files_and_names_that_promise_nothing_are_no_news(site):
    names = ["a.md", "a.csv", "a.tsv", "a.log", "a.py", "a.yaml", "a.ini", "a.sql", "a.tex", "a.xml", "a.odd", "README"]
    files = dict.fromkeys(names, TEXT.encode()) | {"a.json": b'{"a": 1}', "b.csv": TEXT.encode("cp1252")}
    files |= {"c.csv": TEXT.encode("utf-16"), "b.md": b"<html><body>x</body></html>", "a.doc": b"{\\rtf1\\ansi x}"}
    files |= dict.fromkeys(["a.mets", "a.xsd", "b.txt"], b'<?xml version="1.0"?><a/>')
    files |= dict.fromkeys(["photo", "photo.JPEG", "photo.001", "photo.bak", "photo.bin"], JPEG) | {"a.cbz": a_zip()}
    assert warnings(site.configure(formats__unknown="reject"), files) == set()


def test_rubbish_is_unknown_whatever_its_name(site):
    files = dict.fromkeys(["a.csv", "a.bin", "a.log", "a.pdf"], RUBBISH) | {"b.csv": b"a,b\n" * 50_000 + RUBBISH}
    assert warnings(site, files) == {(name, "format-unknown") for name in files} | {("a.pdf", "format-damaged")}
    site.configure(formats__allow=["text/csv"], formats__unknown="reject")
    refused = site.refuse(packages.native({"good.csv": TEXT.encode(), "bad.csv": RUBBISH}, id="other"))
    assert [problem.path for problem in refused] == ["content/bad.csv"]


def test_the_manuals_policy_stops_a_64_bit_program_and_holds_a_matroska_film(site):
    site.configure(
        formats__deny=["fmt/899", "application/x-msdownload"], formats__review=["application/zip", "video/*"]
    )
    [problem] = site.refuse(packages.native({"setup.exe": EXE}))
    assert problem.code == "format-denied" and "fmt/900" in problem.message
    assert site.send(packages.native({"film.mkv": MKV})).outcome == "held"


@pytest.mark.parametrize(
    ("pattern", "meant", "not_meant"),
    [
        ("video/*", "fmt/569 fmt/199 fmt/585 fmt/200 fmt/5 fmt/357 fmt/204", "fmt/134 fmt/43 fmt/203"),
        ("audio/*", "fmt/414 fmt/712 fmt/134 fmt/203", "fmt/569 fmt/5 fmt/199"),
        ("image/*", "fmt/43 fmt/202 fmt/353 fmt/409", "fmt/18 fmt/468 fmt/131"),
        ("text/*", "x-fmt/111 x-fmt/18 x-fmt/62", "fmt/18 x-fmt/423"),
        ("video/mp4", "fmt/199", "fmt/569"),
        ("video/x-matroska", "fmt/569", "fmt/199"),
        ("audio/wav", "fmt/141", "fmt/134"),
        ("audio/mp3", "fmt/134", "fmt/141"),
        ("image/jpg", "fmt/43", "fmt/11"),
        ("text/xml", "fmt/101", "fmt/96"),
        ("application/x-dosexec", "fmt/899 fmt/900 x-fmt/409", "fmt/690"),
        ("application/x-executable", "fmt/690", "fmt/900"),
        ("application/x-7z-compressed", "fmt/484", "x-fmt/263"),
        ("application/x-zip-compressed", "x-fmt/263", "fmt/412"),
    ],
)
def test_a_pattern_matches_what_a_person_means(pattern, meant, not_meant):
    files = {puid: Format(puid, "Name", basis="byte match") for puid in f"{meant} {not_meant}".split()}
    assert [problem.path for problem in rule(files.items(), FormatSettings(deny=[pattern])).denied] == meant.split()


def test_every_mime_type_that_gumleaf_adds_belongs_to_a_format_that_pygfried_knows():
    assert len(registry.formats()) > 2500
    assert set(mime_types.MISSING) <= {name for _, name, *_ in registry._rows()}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can keep siegfried from mapping a file")
def test_a_large_file_is_identified_without_being_held_in_memory(tmp_path):
    size = 260 << 20
    with (large := tmp_path / "large.pdf").open("wb") as file:
        file.write(b"%PDF-1.4\n")
        file.seek(size)
        file.write(b"\n%%EOF\n")
    (small := tmp_path / "small.txt").write_text("tide")
    script = f"""
import re, psutil
from gumleaf.checks import siegfried
matches = [one for _, batch in siegfried.identify([{str(large)!r}, {str(small)!r}], 2) for one in batch]
statuses = (open(f"/proc/{{helper.pid}}/status").read() for helper in psutil.Process().children())
peak = max(int(re.search(r"VmHWM:\\s*(\\d+)", status)[1]) for status in statuses)
print(*(match[0] for match in matches), peak)
"""
    *formats, peak_kib = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert formats == ["fmt/18", "x-fmt/111"] and int(peak_kib) << 10 < size


def test_files_that_are_identified_during_unpacking_get_the_same_formats(tmp_path):
    kinds = [("a.txt", b"Words\n"), ("b.png", samples.picture("PNG")), ("c.bin", b""), ("d.csv", b"a,b\n1,2\n")]
    folder = packages.write(tmp_path / "sip", {f"{n}{kinds[n % 4][0]}": kinds[n % 4][1] for n in range(700)})

    def identified(name, head_start):
        files = extract(Folder(folder, Settings()), tmp_path / name, Settings().limits, None, head_start.offer).files
        tool = formats.identify(files, FormatSettings(), "", head_start if name == "early" else None).tool
        return tool, {path: file.format for path, file in files.pairs()}

    with HeadStart() as used, HeadStart() as unused:
        assert identified("early", used) == identified("late", unused)
    assert 0 < len(used.matches) < 525


@pytest.mark.parametrize(("number", "size"), [(500, 6), (3, 30 << 20)])
def test_a_head_start_on_more_than_the_content_has_does_no_harm(tmp_path, number, size):
    litter = {f"__MACOSX/._{n}": bytes(size) for n in range(number)}
    folder = packages.write(tmp_path / "sip", litter | {"log.txt": b"Words\n" * 20_000})
    with HeadStart() as early:
        files = extract(Folder(folder, Settings()), tmp_path / "work", Settings().limits, None, early.offer).files
        formats.identify(files.without_litter(), FormatSettings(), "", early)
    assert files["log.txt"].format.puid == "x-fmt/111"
