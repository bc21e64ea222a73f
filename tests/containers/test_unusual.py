"""Hard links, odd entries, and files that are no container."""

import gzip
import io
import os
import random
import tarfile
import zipfile

import pytest

from tests.support import packages
from tests.support.inbox import sweep
from tests.support.packages import FILES, native
from tests.support.servers import MARKER
from tests.support.site import codes

NOISE = random.Random(1).randbytes(100_000)


def with_links(site, files, links, name="s.tgz"):
    with tarfile.open(site.folder / name, "w:gz" if name.endswith("gz") else "w") as archive:
        for path, data in files.items():
            info = tarfile.TarInfo(path)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
        for path, target in links.items():
            info = tarfile.TarInfo(path)
            info.type, info.linkname = tarfile.LNKTYPE, target
            archive.addfile(info)
    return site.folder / name


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, data in members.items():
            archive.writestr(path, data)
    return buffer.getvalue()


@pytest.mark.parametrize("name", ["s.tar", "s.tgz"])
def test_a_hard_link_becomes_a_file_as_in_the_folder(site, name):
    files = {"small": b"oil", "large": NOISE}
    site.store(files | {"a": b"oil", "b": b"oil", "deep/c": NOISE}, "folder", id="x")
    sip = with_links(site, files, {"a": "./small", "b": "a", "deep/c": "large"}, name)
    assert site.ingest(sip, id="x").outcome == "duplicate"
    result = site.ingest(sip, id="y")
    assert (result.files, result.bytes) == (5, 200_009)
    assert site.content("y") == site.content("x")


@pytest.mark.parametrize("target", ["absent", "../a", "/a", "folder", "link", ""])
def test_a_hard_link_to_no_file_of_the_package_is_refused(site, target):
    [problem] = site.refuse(with_links(site, {"a": b"a", "folder/b": b"b"}, {"link": target}), id="x")
    assert (problem.code, problem.path) == ("link-or-device", "link")


@pytest.mark.parametrize(
    ("limit", "value", "code"), [("bytes", 150_000, "too-many-bytes"), ("files", 1, "too-many-files")]
)
def test_the_limits_count_a_hard_link(site, limit, value, code):
    site.configure(**{f"limits__max_{limit}": value})
    assert codes(site.refuse(with_links(site, {"a": NOISE}, {"b": "a"}), id="x")) == [code]


def test_both_names_of_a_file_get_its_verdict(site, clamd):
    site.configure(clamav__socket=clamd)
    assert [p.path for p in site.refuse(with_links(site, {"a": MARKER}, {"b": "a"}), id="x")] == ["a", "b"]
    site.ingest(with_links(site, {"a": b"fine"}, {"b": "a"}), id="x")
    assert {file.path: file.scan for file in site.show("x").contents} == {"a": "clean", "b": "clean"}


def test_the_inbox_reads_the_id_from_a_hard_link(site):
    members = packages.bag()
    members["info.bak"] = members.pop("bag-info.txt")
    with_links(site, members, {"bag-info.txt": "info.bak"}).rename(site.home / "inbox/s.tgz")
    assert sweep(site.configure(inbox__settle_seconds=0)) == 1
    assert site.content("bag-1") == FILES


def test_a_zip_may_have_an_entry_for_its_root(site):
    site.store({"": None} | native())
    assert site.content() == FILES
    assert codes(site.refuse({"/etc": None} | native())) == ["unsafe-path"]


LOOSE = {
    "photo.jpg": b"\xff\xd8\xff\xe0\0\x10JFIF\0" + bytes(40),
    "note": b"Hi",
    "letter.docx": zipped({"[Content_Types].xml": "<Types/>", "word/document.xml": NOISE}),
    "book.epub": zipped({"mimetype": "application/epub+zip"}),
    "ledger.siard": zipped({"header/metadata.xml": "<siardArchive/>"}),
    "server.log.gz": gzip.compress(NOISE),
    "disc.iso": bytes(32768) + b"\1CD001",
}


@pytest.mark.parametrize("name", LOOSE)
def test_a_file_that_is_no_container_is_an_asset_of_one_file(site, name):
    (path := site.folder / name).write_bytes(LOOSE[name])
    assert site.ingest(path, id="x").outcome == "stored"
    assert site.content("x") == {name: LOOSE[name]}


def test_a_loose_file_needs_an_id_and_may_be_given_by_a_link(site):
    (site.folder / "note").write_bytes(b"Hi")
    os.symlink("note", link := site.folder / "latest.txt")
    assert codes(site.refuse(link)) == ["id-missing"]
    site.ingest(link, id="x")
    assert site.content("x") == {"latest.txt": b"Hi"}


DAMAGED = {
    "a.ZIP": (b"<html>Not found</html>", "unknown-container"),
    "a.tar.bz2": (NOISE, "unknown-container"),
    "a.tar.gz": (gzip.compress(NOISE), "container-damaged"),
    "empty.jpg": (b"", "container-truncated"),
    "upload": (zipped(FILES)[:-30], "container-truncated"),
    "cut.docx": (LOOSE["letter.docx"][:5000], "container-truncated"),
    "flipped.docx": (LOOSE["letter.docx"].replace(NOISE[:9], bytes(9)), "container-damaged"),
    "cut.log.gz": (LOOSE["server.log.gz"][:-9], "container-truncated"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_what_is_named_or_starts_like_a_container_must_be_whole(site, name):
    data, code = DAMAGED[name]
    (site.folder / name).write_bytes(data)
    assert codes(site.refuse(site.folder / name, id="x")) == [code]
