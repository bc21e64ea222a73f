import hashlib
import re

import pytest

from tests.support import packages
from tests.support.judges import assert_valid_bag, assert_valid_xml
from tests.support.packages import FILES, bag, below, native
from tests.support.site import codes


def test_a_native_sip_is_the_same_in_every_container(site):
    site.store(native())
    assert site.content() == FILES
    for name in ("s.zip", "s.tar", "s.tar.gz", "s.tgz", "s.tar.xz", "s.7z", "s", "S.ZIP", "s.Tar.GZ"):
        for members in (native(), below("wrapper", native())):
            assert site.send(members, name).outcome == "duplicate", name


@pytest.mark.parametrize(("form", "name"), [("zip", "s.tar"), ("tar.gz", "s.zip"), ("7z", "s.zip"), ("tar", "s.pdf")])
def test_the_bytes_decide_the_container(tmp_path, content_of, form, name):
    assert content_of(packages.write(tmp_path / name, native(), form)) == FILES


@pytest.mark.parametrize("name", ["s.zip", "s.tar"])
def test_dot_slash_and_an_upper_case_mets_change_nothing(site, name):
    site.store({"./" + path.replace("mets.xml", "METS.xml"): data for path, data in native().items()}, name)
    assert site.send(native()).outcome == "duplicate"


@pytest.mark.parametrize("name", ["bag", "bag.zip", "bag.tar.gz"])
def test_a_bag_is_stored_with_its_tag_files_and_found_by_their_fields(site, name):
    members = bag(info="External-Identifier: bag-1\nContact-Name: Ada Wrenfield\nBagging-Date: 2001-02-03\n")
    members["custom/notes.txt"] = b"Provenance: the harbourmaster\n"
    assert site.store(below("my bag", members), name).external_id == "bag-1"
    assert site.content("bag-1") == FILES
    kept = packages.read(site.aip("bag-1"))
    assert all(
        kept[f"aip/data/provenance/submission/{path}"] == data for path, data in members.items() if "data/" not in path
    )
    assert [len(site.search(word)) for word in ("wrenfield", "harbourmaster", "2001-02-03")] == [1, 1, 1]


def test_a_bags_id_is_the_given_one_then_its_external_identifier_then_its_mets(site):
    payload = FILES | {"METS.abc.xml": packages.mets(id="from-mets", title="Tide tables")}
    assert site.store(bag(payload), id="given").external_id == "given"
    assert site.store(bag(payload)).external_id == "bag-1"
    assert site.store(bag(payload, info="")).external_id == "from-mets"
    assert site.show("from-mets").title == "Tide tables"
    assert codes(site.refuse(bag(info=""))) == ["id-missing"]


def test_a_bag_made_again_is_a_duplicate_and_new_fields_or_tag_files_are_not(site):
    site.store(bag(info="External-Identifier: bag-1\nBagging-Date: 2001-01-01\n"))
    assert (
        site.send(bag(info="Bagging-Date: 2020-02-02\nExternal-Identifier: bag-1\n", version="1.0"), "b.tar").outcome
        == "duplicate"
    )
    assert site.send(bag() | {"signature.bin": b"\0\1"}).outcome == "migrated"
    assert site.send(bag() | {"signature.bin": b"\0\1"}).outcome == "duplicate"
    assert site.send(bag(info="External-Identifier: bag-1\nTitle: New\n")).outcome == "migrated"


def test_bagit_1_0_percent_encoding_is_read(site):
    members = bag({"100%.txt": b"all", "a\nb": b"two"}, version="1.0")
    members["manifest-md5.txt"] = members["manifest-md5.txt"].replace(b"100%", b"100%25").replace(b"a\nb", b"a%0Ab")
    site.store(members)
    assert site.content("bag-1") == {"100%.txt": b"all", "a\nb": b"two"}


def test_a_bag_without_bagit_txt_is_not_taken_for_a_plain_folder(site):
    members = bag()
    del members["bagit.txt"]
    assert codes(site.refuse(members, id="x")) == ["bag-invalid"]


def test_a_manifest_that_points_outside_the_bag_is_refused(site):
    members = bag()
    members["manifest-md5.txt"] += b"d41d8cd98f00b204e9800998ecf8427e  ../outside\n"
    assert codes(site.refuse(members)) == ["unsafe-path"]


def test_remote_files_are_never_fetched(site, receiver):
    members = bag() | {"fetch.txt": f"{receiver.url}/letter - data/letter.txt\n".encode()}
    del members["data/letter.txt"]
    assert codes(site.refuse(members)) == ["file-remote"]
    remote = native(href=lambda path: f"{receiver.url}/x" if path == "letter.txt" else f"content/{path}")
    del remote["content/letter.txt"]
    assert codes(site.refuse(remote)) == ["file-remote"]


def dspace(files, title="On the habits of herons", id="hdl:123456789/7"):
    listed = "".join(
        f'<file ID="b{n}" SIZE="{len(data)}" CHECKSUMTYPE="MD5" CHECKSUM="{hashlib.md5(data).hexdigest()}">'
        f'<FLocat LOCTYPE="URL" xlink:href="{path}"/></file>'
        for n, (path, data) in enumerate(files.items())
    )
    document = f"""<mets xmlns="http://www.loc.gov/METS/" xmlns:xlink="http://www.w3.org/1999/xlink" OBJID="{id}">
      <dmdSec ID="d"><mdWrap MDTYPE="OTHER"><xmlData><dim:dim xmlns:dim="http://www.dspace.org/xmlns/dspace/dim">
      <dim:field element="title">{title}</dim:field></dim:dim></xmlData></mdWrap></dmdSec>
      <fileSec><fileGrp>{listed}</fileGrp></fileSec>
      <structMap><div><mptr LOCTYPE="HANDLE" xlink:href="123456789/2"/></div></structMap></mets>"""
    return {"mets.xml": document.encode(), **files}


def test_another_mets_package_is_verified_kept_whole_and_searchable(site):
    members = dspace({"bitstream_1.txt": b"herons"})
    assert codes(site.refuse(members | {"bitstream_1.txt": b"egrets"})) == ["checksum-mismatch"]
    assert "file-unlisted" in codes(site.store(members | {"extra.txt": b"unlisted"}).warnings)
    assert site.content("hdl:123456789/7") == members | {"extra.txt": b"unlisted"}
    assert [hit.title for hit in site.search("habits")] == ["On the habits of herons"]


@pytest.mark.parametrize("kind", [bag, lambda files: dspace(files, id="bag-1")], ids=["bag", "mets"])
def test_a_foreign_id_that_names_other_content_is_held_unless_confirmed(site, kind):
    site.store(kind({"a.txt": b"one"}))
    assert site.send(kind({"a.txt": b"one"}), "again.tar").outcome == "duplicate"
    held = site.send(kind({"a.txt": b"two"}))
    assert (held.outcome, codes(held.problems)) == ("held", ["id-in-use"])
    assert site.send(kind({"a.txt": b"two"}), id="bag-1").version == 2


def test_a_plain_folder_needs_an_id_and_gets_a_mets(site):
    [problem] = site.refuse(FILES, name="photos")
    assert problem.code == "id-missing" and "--id" in problem.message
    site.store(FILES, "photos", id="p")
    assert site.content("p") == FILES
    assert site.send(below("photos", FILES), "photos.zip", id="p").outcome == "duplicate"
    assert site.send(below("other", FILES), "photos.zip", id="p").outcome == "migrated"
    assert site.content("p") == below("other", FILES)


@pytest.mark.parametrize(
    "members", [native(), bag(), dspace({"a.txt": b"a"}), FILES], ids=["native", "bag", "mets", "plain"]
)
def test_a_dip_sent_back_is_a_duplicate_and_its_edited_mets_an_update(site, members):
    site.store(members, id="it")
    assert site.ingest(site.retrieve("it").path).outcome == "duplicate"
    edited = site.retrieve("it", "fullmetadata").path.read_bytes().replace(b"<mets ", b'<mets LABEL="Kittiwakes" ', 1)
    assert site.send({"mets.xml": edited}).outcome == "metadata_updated"
    assert [hit.revision for hit in site.search("kittiwakes")] == [2]


def test_an_empty_package_is_never_a_metadata_update(site):
    site.store(FILES, id="p")
    assert codes(site.refuse({"empty": None}, name="folder", id="p")) == ["no-content"]
    assert codes(site.refuse({"mets.xml": packages.mets(id="unknown"), "content/a/b": None})) == ["no-content"]


REASONS = {
    "baginfo-missing-encoding": ("bag-invalid", "Tag-File-Character-Encoding"),
    "bom-in-bagit.txt": ("bag-invalid", "byte-order mark"),
    "corrupt-data-file": ("checksum-mismatch", "data/"),
    "corrupt-tag-file": ("checksum-mismatch", "bag-info.txt"),
    "extra-file-in-bag": ("file-unlisted", "data/bar"),
    "invalid-version-number": ("bag-invalid", "version"),
    "missing-baginfo": ("file-missing", "bag-info.txt"),
    "missing-bagit.txt": ("bag-invalid", "bagit.txt is missing"),
    "same-filename-listed-twice-with-different-hashes": ("bag-invalid", "conflicting values"),
    "same-filename-listed-twice-with-the-same-hash": ("bag-invalid", "multiple times"),
    "bagit-with-invalid-whitespace": ("bag-invalid", "white space"),
    "notAllManifestsListAllFiles": ("file-unlisted", "missingFromManifest"),
    "duplicate-file-with-different-case": ("file-missing", "HELLO.txt"),
    "special-system-files": ("file-missing", ".DS_Store"),
}


def test_the_bagit_conformance_suite(site, shared):
    bags = sorted(shared.glob("corpus/bagit/*/*/*/"))
    assert len(bags) == 46
    for folder in bags:
        result, group = site.ingest(folder, id=str(folder)), folder.parent.name
        if group == "invalid" or folder.name in ("duplicate-file-with-different-case", "special-system-files"):
            code, words = REASONS[folder.name]
            assert any(p.code == code and words in str(p) for p in result.problems), (folder, result.problems)
            assert result.outcome == "rejected"
        else:
            assert result.outcome == "stored", (folder, result.problems)
            assert group == "valid" or "bag-irregular" in codes(result.warnings), folder
            assert site.content(str(folder)) == packages.read(folder / "data")
            assert_valid_bag(site.aip(str(folder)))


def test_the_eark_package(site, shared):
    source = shared / "corpus/eark/Simple-EARK-SIP.zip"
    result = site.ingest(source)
    assert (result.outcome, result.external_id) == ("stored", "Simple-EARK-SIP")
    assert "Verified 11 declared checksums" in [step.message for step in result.steps]
    members = packages.read(source)
    assert below("Simple-EARK-SIP", site.content("Simple-EARK-SIP")) == members
    described = members["Simple-EARK-SIP/metadata/descriptive/metadata_descriptive_dc.xml"].decode()
    word = max(re.findall(r"\w+", " ".join(re.findall(r">([^<]+)<", described))), key=len)
    assert len(site.search(word, field="metadata")) == 1
    assert_valid_xml(site.retrieve("Simple-EARK-SIP", "fullmetadata").path.read_bytes(), shared / "schemas/mets.xsd")
    nested = "Simple-EARK-SIP/representations/representation 1/data/documentation.pdf"
    assert codes(site.refuse(members | {nested: members[nested][::-1]}, id="other")) == ["checksum-mismatch"]
