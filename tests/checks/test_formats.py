import json

import pytest

from gumleaf.aip.files import Format
from gumleaf.checks import siegfried
from gumleaf.checks.formats import rule
from gumleaf.settings import FormatSettings
from tests.support import packages
from tests.support.judges import assert_valid_bag, assert_valid_ocfl

PDF = Format("fmt/18", "PDF", "1.4", "application/pdf", "byte match")
NO_MIME = Format("fmt/583", "VML", "", "", "byte match")
GUESS = Format("fmt/208", "Binary", "", "", "extension match bin", "match on extension only")
UNKNOWN = Format()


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
        ({"allow": ["fmt/583"]}, NO_MIME, None),
        ({"allow": ["fmt/18"]}, UNKNOWN, "denied"),
        ({"allow": ["fmt/18"], "unknown": "review"}, UNKNOWN, "review"),
        ({"unknown": "reject"}, GUESS, "denied"),
        ({"unknown": "reject", "allow": ["fmt/208"]}, GUESS, "warnings"),
    ],
)
def test_the_policy(policy, found, expected):
    ruling = rule({"file": found}, FormatSettings(**policy))
    assert [name for name in ("denied", "review", "warnings") if getattr(ruling, name)] == [expected] * bool(expected)


def test_a_denied_format_is_known_by_its_bytes_whatever_its_name(site):
    site.configure(formats__deny=["text/html"])
    problems = site.refuse(packages.native({"page.txt": b"<!DOCTYPE html><html><head></head><body></body></html>"}))
    assert [(p.code, p.path) for p in problems] == [("format-denied", "content/page.txt")]


def test_the_format_corpus_is_identified_and_comes_back_in_each_dip_format(live, shared):
    corpus = shared / "corpus/formats"
    assert live.ingest(live.pack(corpus, live.folder / "sip.zip", "formats")).outcome == "stored"
    for form in ("zip", "tar", "tar.gz", "unpacked"):
        assert live.content("formats", form) == packages.read(corpus)
    files = live.show("formats").contents
    assert len(files) == 14
    for file in files:
        assert (
            file.puid == "fmt/583"
            if file.path.endswith(".htm")
            else "/".join(file.path.split("/")[:2]) in file.mime.split(", ")
        )
    assert_valid_ocfl(live.home / "storage", objects=1)
    assert_valid_bag(live.aip("formats"))


def test_the_declared_format_is_recorded_beside_the_identified_one(site, shared):
    site.ingest(shared / "samples/uof-sip")
    lines = [json.loads(line) for line in site.stored_files("files.jsonl")[0].read_text().splitlines()]
    letter = next(line for line in lines if line["path"] == "letter.txt")
    assert (letter["declared_format"], letter["format"]["puid"]) == ("text/plain", "x-fmt/111")
    assert "text match" in letter["format"]["basis"]


def test_many_files_are_identified_in_other_processes_with_the_same_result(tmp_path, monkeypatch):
    samples = {"a.txt": b"text\n", "b": b"<!DOCTYPE html><html><head></head><body></body></html>", "c": b"\0\1"}
    folder = packages.write(tmp_path / "files", samples)
    paths = [str(folder / name) for name in samples] * 5
    here = [match for _, batch in siegfried.identify(paths) for match in batch]
    monkeypatch.setattr(siegfried, "_FILES_PER_PROCESS", 2)
    monkeypatch.setattr(siegfried, "_BATCH", 2)
    assert [match for _, batch in siegfried.identify(paths) for match in batch] == here
    assert [match[0] for match in here[:3]] == ["x-fmt/111", "fmt/471", ""]
