"""A file or a folder has a description of its own, which lies in storage and shares its fate."""

import hashlib
import shutil

import pytest

from gumleaf import UnknownAsset, UsageError
from gumleaf.metadata import document
from tests.deletion.traces import traces
from tests.ingest.test_moves import DISK, approve, closed, deleted, move, rebuilt
from tests.support.descriptions import dc, mods, section
from tests.support.judges import assert_valid_xml
from tests.support.packages import bag, below, native
from tests.support.site import codes


def describe(site, path, expected="metadata_updated", of=None, **fields):
    result = site.edit("asset-1", path=path, fields=fields, of=of)
    assert result.outcome == expected, result.problems
    return result


def fields(archive, path):
    return archive.description("asset-1", path).fields


def mets_for(archive):
    return archive.retrieve("asset-1", "fullmetadata").path.read_text()


def is_stored(site, word):
    return any(word.encode() in path.read_bytes() for path in site.stored_files())


@pytest.mark.parametrize("part_bytes", [1 << 20, 400])
def test_descriptions_are_stored_found_and_rebuilt(site, shared, monkeypatch, part_bytes):
    monkeypatch.setattr(document, "_PART_BYTES", part_bytes)
    site.store(DISK, id="asset-1", title="Papers")
    result = describe(site, "note.txt", title="On <walruses>", subject=["Oil", "Ice"], box="7")
    assert (result.version, result.revision, result.changed_fields) == (1, 2, ["title", "subject", "box"])
    describe(site, ["New folder", "private/diary.txt"], creator="Broham, Ada")
    describe(site, "New folder/deep/", title="Tides")
    describe(site, "note.txt", subject=["Ice"], box=[])
    describe(site, "note.txt", "duplicate", subject="Ice")
    assert rebuilt(site).show("asset-1").fields == {"title": ["Papers"]}
    assert fields(site, "note.txt") == {"title": ["On <walruses>"], "subject": ["Ice"]}
    assert fields(site, "New folder") == fields(site, "private/diary.txt") == {"creator": ["Broham, Ada"]}
    assert fields(site, "New folder/letter.txt") == {}
    assert [(one.path, one.snippet) for one in site.search_files("walruses")] == [("note.txt", "On <walruses>")]

    move(site, {"New folder": "letters", "note.txt": "letters/deep/memo.txt"})
    assert fields(site, "letters/deep") == {"title": ["Tides"]} and "creator" in fields(site, "letters")
    assert fields(site, "letters/deep/memo.txt")["subject"] == ["Ice"]
    assert_valid_xml(mets_for(site).encode(), shared / "schemas/mets.xsd")
    site.store(site.content() | {"more.txt": b"More."}, id="asset-1")
    assert fields(site, "letters/deep") == {"title": ["Tides"]} and fields(site, "letters/deep/memo.txt")
    describe(site, "letters/deep", title=[])
    assert fields(site, "letters/deep") == {} and not site.search("Tides -path:tides")


def test_bad_input_is_named(site):
    site.store(DISK, id="asset-1")
    assert codes(describe(site, "nothing.txt", "rejected", title="x").problems) == ["file-missing"]
    assert codes(describe(site, "", "rejected", title="x").problems) == ["file-missing"]
    with pytest.raises(UsageError):
        site.edit("asset-1", path="note.txt", remove="private")
    with pytest.raises(UsageError):
        site.restrict("asset-1", "Why", path=[])


def test_a_packages_own_records_are_shown_and_corrected_in_place(site):
    shared = section(
        "S", mods('<name valueURI="urn:ada"><namePart>Broham, Ada</namePart></name><abstract>Both</abstract>')
    )
    sip = native(
        {"a.txt": b"a", "b c+d.txt": b"b"},
        extra=shared + section("P", dc(title="Page one")),
        href=lambda path: f"content/{path}",
    )
    own = sip["mets.xml"].decode().replace("<file ", '<file DMDID="S" ')
    site.store(
        sip
        | {
            "mets.xml": own.replace('<fptr FILEID="F0"/>', "")
            .replace("</div>", '<div DMDID="P"><fptr FILEID="F0"/></div></div>')
            .encode()
        }
    )
    both = {"creator": ["Broham, Ada"], "description": ["Both"]}
    assert (fields(site, "a.txt"), fields(site, "b c+d.txt")) == ({"title": ["Page one"]} | both, both)
    describe(site, "a.txt", description="Only this", title="Page 1")
    assert fields(site, "b c+d.txt") == both
    assert fields(site, "a.txt") == both | {"title": ["Page 1"], "description": ["Only this"]}
    assert mets_for(site).count('valueURI="urn:ada"') == 2 and "Page one" not in mets_for(site)


def test_rows_of_metadata_csv_describe_their_files_and_folders(site):
    sheet = b"filename,dc.title\nobjects/letters,The letters\nobjects/letters/a.txt,To the keeper\n"
    site.store({"objects/letters/a.txt": b"a", "objects/b.txt": b"b", "metadata/metadata.csv": sheet}, id="asset-1")
    move(site, {"objects/letters": "post"})
    assert (fields(site, "post"), fields(site, "post/a.txt")) == (
        {"title": ["The letters"]},
        {"title": ["To the keeper"]},
    )


@pytest.mark.parametrize("packed", [dict, lambda files: bag(files, "")])
def test_a_foreign_mets_describes_files_and_directories(site, packed):
    own = f"""<mets xmlns="http://www.loc.gov/METS/" xmlns:xlink="http://www.w3.org/1999/xlink"
    xmlns:dc="http://purl.org/dc/elements/1.1/">{section("W", dc(title="All"))}{section("D", dc(title="A box"))}
    {section("I", dc(title="An item"))}<fileSec><fileGrp><file ID="F" CHECKSUMTYPE="MD5"
    CHECKSUM="{hashlib.md5(b"a").hexdigest()}"><FLocat LOCTYPE="URL" xlink:href="objects/box/a.txt"/></file></fileGrp>
    </fileSec><structMap><div DMDID="W"><div TYPE="Directory" LABEL="box" DMDID="D"><div TYPE="Item" DMDID="I">
    <fptr FILEID="F"/></div></div></div></structMap></mets>"""
    site.store(packed({"mets.xml": own.encode()} | below("objects/box", {"a.txt": b"a"})), id="asset-1")
    assert site.show("asset-1").fields["title"] == ["All"]
    assert (fields(site, "objects/box"), fields(site, "objects/box/a.txt")) == (
        {"title": ["A box"]},
        {"title": ["An item"]},
    )


def test_a_description_binds_only_what_its_maker_saw(site):
    site.store(DISK, id="asset-1")
    describe(site, "note.txt", title="Hers")
    describe(site, "note.txt", of="v1r1", creator="Broham", title=[])
    assert fields(site, "note.txt") == {"title": ["Hers"], "creator": ["Broham"]}
    assert "is now “Hers”" in describe(site, "note.txt", "held", of="v1r1", title="His").problems[1].message
    move(site, {"note.txt": "memo.txt", "private/diary.txt": "note.txt"})
    assert "describes it" in describe(site, "note.txt", "held", of="v1r3", subject="Oil").problems[1].message
    move(site, {"private": "New folder", "New folder": "private"})
    assert "none of the files" in describe(site, "private", "held", of="v2r1", subject="Oil").problems[1].message


def test_a_field_that_closes_closes_only_its_own(site):
    site.store(DISK, id="asset-1")
    describe(site, "New folder/deep", access="closed")
    assert closed(site) == {"New folder/deep/tides.txt"}
    move(site, {"note.txt": "New folder/deep/"})
    move(site, {"New folder/deep/note.txt": "", "New folder/deep/tides.txt": ""})
    site.edit("asset-1", fields={"title": "Papers"})
    assert sorted(one.path for one in site.show("asset-1").restrictions) == ["note.txt", "tides.txt"]


def test_what_is_hidden_takes_its_description_along(site, database):
    site.store(DISK, id="asset-1")
    reader = site.as_a_reader()
    describe(site, "private", title="Zebrafolder")
    describe(site, "private/diary.txt", title="Zebrafile")
    describe(site, "note.txt", title="Walrus", relation="Zebranote, see diary.txt")
    describe(site, "New folder", title="Narwhal")
    assert reader.search("Zebrafile")
    site.restrict("asset-1", "Donor's wish", path="private", hide=True)
    assert fields(reader, "note.txt") == {"title": ["Walrus"]} and "relation" in fields(site, "note.txt")
    for path in ("private", "private/diary.txt"):
        with pytest.raises(UnknownAsset):
            fields(reader, path)
    assert not reader.search("Zebra*") and not reader.search_files("Zebra* OR note")[0].snippet
    assert reader.search("Narwhal") and [one.path for one in reader.search_files("Walrus")] == ["note.txt"]
    assert [one.path for one in site.search_files("Zebra*")] == ["note.txt", "private/", "private/diary.txt"]
    for query in ("Narwhal OR Zebra*", "metadata:Narwhal OR metadata:Zebra*"):
        assert [(one.path, one.snippet) for one in reader.search_files(query)] == [("New folder/", "Narwhal")]
    assert "Zebra" not in (own := mets_for(reader)) and "Walrus" in own and "Narwhal" in own


def test_a_fields_name_finds_it_in_files_and_folders_for_those_who_may_see_them(site, database):
    site.store(DISK, id="asset-1", title="Papers", audience="public")
    site.store({"a.txt": b"A"}, id="other", title="Walrus")
    reader = site.as_a_reader()
    describe(site, "private/diary.txt", title="Zebrafile", ward="Nine")
    describe(site, "note.txt", title="Former")
    describe(site, "note.txt", title="Walrus", creator="Quill")
    describe(site, "New folder", subject="Walrus", box="Seven")

    def found(archive, *queries):
        return [[hit.external_id for hit in archive.search(query)] for query in queries]

    assert found(reader, "title:walrus", "ward:nine") == [["other", "asset-1"], ["asset-1"]]
    assert found(site, "title:former", "title:quill", "creator:*") == [[], [], []]
    assert [(hit.field, hit.snippet) for hit in reader.search("box:seven")] == [("box", "Seven")]
    assert [one.path for one in reader.search_files("subject:walrus")] == ["New folder/"]
    assert found(site.seen_by(None), "creator:quill", "quill") == [[], []]
    site.restrict("asset-1", "Donor's wish", path="private", hide=True)
    assert found(reader, "title:zebra*", "ward:nine", "box:seven") == [[], [], ["asset-1"]]
    assert "No asset has a field 'ward'" in reader.search("ward:nine").notes[0]
    assert found(site, "title:zebra*", "ward:nine") == [["asset-1"]] * 2


def test_a_deletion_erases_descriptions(site):
    site.store(DISK, id="asset-1")
    for path, title in [("private", "Zebrafolder"), ("private/diary.txt", "Zebrafile"), ("note.txt", "Zebranote")]:
        describe(site, path, title=title)
        describe(site, path, title=f"{title} again")
    describe(site, "private/blank.txt", title="Walrus")
    move(site, {"private/blank.txt": "", "note.txt": "memo.txt"})
    site.store({path: data for path, data in site.content().items() if path != "memo.txt"}, id="asset-1")
    deleted(site, ["private", "memo.txt"])
    assert not is_stored(site, "Zebra") and not site.search("Zebra*")
    assert b"Zebra" not in b"".join(path.read_bytes() for path in site.home.glob("catalogue*") if path.is_file())
    assert fields(site, "blank.txt") == {"title": ["Walrus"]}


@pytest.mark.parametrize("by_an_edit", [True, False])
def test_a_description_leaves_the_latest_version_with_its_files(site, by_an_edit):
    site.store(DISK, id="asset-1")
    describe(site, ["private", "private/diary.txt"], title="Zebra")
    if by_an_edit:
        site.edit("asset-1", remove="private")
    site.store({"note.txt": b"Only this."}, id="asset-1", replace=True)
    reader = site.as_a_reader()
    assert not reader.search("Zebra") and not any(word in mets_for(reader) for word in ("Zebra", "private"))
    deleted(site, "private")
    assert not is_stored(site, "Zebra")


def test_the_earlier_values_of_a_files_field_are_erased_and_all_else_stays(site):
    site.store(DISK, id="asset-1", fields={"creator": "Narwhal"})
    describe(site, ["private", "private/diary.txt"], creator=["Zebra", "Ada"], title="First")
    describe(site, "note.txt", creator="Walrus")
    move(site, {"private": "family"}, fields={"creator": "Keeper"})
    describe(site, ["family", "family/diary.txt", "note.txt"], creator="Ada", title="Second")
    for path, field in (("New folder", "creator"), ("family", "date")):
        assert site.request_deletion("asset-1", "Why", file=path, field=field).outcome == "refused"
    asked = site.request_deletion("asset-1", "Erasure", file="family", field="creator")
    assert (asked.scope, asked.files) == ("file_field", [])
    assert {"private/: Zebra", "family/diary.txt: Zebra"} < set(asked.values)
    assert site.content()["family/diary.txt"] == DISK["private/diary.txt"]
    approve(site, asked)
    assert not traces(site.home, of=(b"Zebra", b"zebra"))
    earlier = site.retrieve("asset-1", "fullmetadata", version=1).path.read_text()
    assert all(word in earlier for word in ("Narwhal", "Walrus", "Ada", "First"))
    assert fields(site, "family") == {"title": ["Second"], "creator": ["Ada"]}
    assert site.content(version=1) == DISK and site.retrieve("asset-1", "checkconsistency").outcome == "consistent"


def test_a_lost_revision_does_not_bring_a_corrected_value_back(site):
    site.store(DISK, id="asset-1")
    describe(site, ["note.txt", "private"], title="Slander")
    [object] = site.home.glob("storage/*/*/*/urn*")
    shutil.copytree(object, backup := site.folder / "backup")
    describe(site, ["note.txt", "private"], title=[], subject="Oil")
    shutil.rmtree(object)
    shutil.copytree(backup, object)
    site.restrict("asset-1", "Embargo")
    assert fields(rebuilt(site), "note.txt") == fields(site, "private") == {"subject": ["Oil"]}
