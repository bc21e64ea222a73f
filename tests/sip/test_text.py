"""The encodings and line ends of metadata files."""

import pytest

from tests.support.packages import bag
from tests.support.site import codes

TABLE = "filename,dc.title\r\ndata/letter.txt,Phare de Créac\r\n"


def declaring(encoding, members):
    return members | {"bagit.txt": members["bagit.txt"].replace(b"UTF-8", encoding.encode())}


@pytest.mark.parametrize(
    ("declared", "used"),
    [("UTF-8", "utf-16"), ("UTF-8", "utf-8-sig"), ("windows-1252", "cp1252"), ("windows-1252", "utf-8-sig")],
)
def test_an_encoding_that_a_mark_or_the_bag_declares_is_used(site, declared, used):
    members = bag() | {"metadata/metadata.csv": TABLE.encode(used)}
    members["bag-info.txt"] = "External-Identifier: île-1\n".encode(used)
    members["manifest-md5.txt"] = members["manifest-md5.txt"].decode().encode(used)
    assert "text-not-utf8" not in codes(site.store(declaring(declared, members)).warnings)
    assert [hit.external_id for hit in site.search("Créac")] == ["île-1"]
    assert "<dc:title>Phare de Créac<" in site.retrieve("île-1", "fullmetadata").path.read_text("utf-8")


@pytest.mark.parametrize(("used", "line"), [("cp1252", 2), ("utf-16-le", 1)])
def test_a_metadata_file_in_an_undeclared_encoding_is_kept_with_a_warning(site, used, line):
    others = {"seal.bin": b"\0\xff", "dc.xml": '<?xml version="1.0" encoding="latin1"?><a>é</a>'.encode("latin1")}
    result = site.store(bag() | others | {"metadata.csv": TABLE.encode(used)})
    [warning] = [warning for warning in result.warnings if warning.code == "text-not-utf8"]
    assert warning.path == "metadata.csv" and "Save the file as UTF-8" in warning.message
    assert f"Line {line} " in warning.message
    assert "\ufffd" not in site.retrieve("bag-1", "fullmetadata").path.read_text()


def test_a_file_that_a_mets_refers_to_gets_the_same_warning(site):
    mets = b"""<mets xmlns="http://www.loc.gov/METS/" xmlns:xlink="http://www.w3.org/1999/xlink" OBJID="x">
        <dmdSec ID="d"><mdRef LOCTYPE="URL" MDTYPE="OTHER" xlink:href="about.csv"/></dmdSec></mets>"""
    result = site.store({"mets.xml": mets, "about.csv": TABLE.encode("cp1252")})
    assert [warning.path for warning in result.warnings if warning.code == "text-not-utf8"] == ["about.csv"]


@pytest.mark.parametrize(("name", "line"), [("bag-info.txt", 2), ("manifest-md5.txt", 3)])
def test_a_bag_whose_own_files_are_not_as_declared_is_rejected_with_the_line(site, name, line):
    members = bag()
    members[name] += "Contact-Name: Zoé\n".encode("cp1252")
    [problem] = site.refuse(members)
    assert (problem.code, problem.path) == ("text-not-utf8", name)
    assert f"Line {line} is not UTF-8" in problem.message and "Tag-File-Character-Encoding" in problem.message


def test_a_checksum_list_names_the_line_that_cannot_be_read(site):
    listed = f"# Made by hand\n{'0' * 32}  café.txt\n".encode("cp1252")
    [warning] = [
        w
        for w in site.store({"café.txt": b"x", "MD5SUMS": listed}, id="x").warnings
        if w.path == "MD5SUMS" and w.code == "checksum-unverified"
    ]
    assert "line 2" in warning.message and "UTF-8" in warning.message


@pytest.mark.parametrize("end", [b"\n", b"\r", b"\r\n"])
def test_only_lf_and_cr_end_a_line_of_a_tag_file(site, end):
    files = {"a\u2028b.txt": b"one", "c\x85d.txt": b"two"}
    members = bag(files, "External-Identifier: bag-1\nTitle: Fog\u2028and\x85rain\n  at dawn\n")
    members["fetch.txt"] = "http://127.0.0.1/a - data/a\u2028b.txt\n".encode()
    site.store({path: data.replace(b"\n", end) for path, data in members.items()}, "s.tar")
    assert site.content("bag-1") == files
    assert site.show("bag-1").title == "Fog and rain at dawn"
