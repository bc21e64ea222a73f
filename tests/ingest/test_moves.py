"""A move stores nothing again, keeps the original path on record, and opens nothing."""

import json
import os
from itertools import pairwise

import pytest
from typer.testing import CliRunner

from gumleaf import UnknownAsset, policy
from gumleaf.access import books
from gumleaf.cli import app
from tests.deletion.traces import as_, lose_the_catalogue, traces
from tests.support import disks
from tests.support.descriptions import section
from tests.support.judges import assert_valid_ocfl, assert_valid_xml
from tests.support.packages import mets, native
from tests.support.site import codes

DISK = {
    "New folder/letter.txt": b"Dear keeper, the oil is on its way.\n",
    "New folder/deep/tides.txt": b"High water at noon.\n",
    "private/diary.txt": b"Nobody must read this.\n",
    "private/blank.txt": b"",
    "note.txt": b"A loose note.\n",
}


def move(site, moves, expected="migrated", **options):
    result = site.edit("asset-1", move=moves, **options)
    assert result.outcome == expected, result.problems
    return result


def paths(archive):
    return [file.path for file in archive.show("asset-1").contents]


def closed(site):
    return {file.path for file in site.show("asset-1").contents if file.restricted}


def listed(site):
    lines = site.stored_files("files.jsonl")[-1].read_text().splitlines()
    return {one["path"]: one for one in map(json.loads, lines)}


def rebuilt(site):
    lose_the_catalogue(site)
    site.rebuild()
    return site


def test_files_and_folders_move_without_being_stored_again(site, shared):
    site.store(DISK | {"New folder/empty": None}, id="asset-1")
    result = move(site, {"New folder": "letters/1901", "note.txt": "letters/"})
    assert (result.version, result.files) == (2, len(DISK))
    move(site, {"letters/1901/letter.txt": "first 100%.txt", "letters/1901/deep": ""})
    now = {
        "first 100%.txt": "New folder/letter.txt",
        "deep/tides.txt": "New folder/deep/tides.txt",
        "letters/note.txt": "note.txt",
        "private/diary.txt": "private/diary.txt",
        "private/blank.txt": "private/blank.txt",
    }
    assert site.content() == {path: DISK[was] for path, was in now.items()} | {"letters/1901/empty": None}
    assert site.content(version=1) == DISK | {"New folder/empty": None}
    assert sum(DISK["note.txt"] in path.read_bytes() for path in site.stored_files("aip.tar")) == 1
    assert listed(site)["first 100%.txt"]["original_path"] == "New folder/letter.txt"
    assert site.retrieve("asset-1", "checkconsistency").outcome == "consistent"
    assert "filename change" in {one.type for one in site.show("asset-1").events}
    history = site.retrieve("asset-1", format="unpacked", premis=True).path / "premis.xml"
    assert "<originalName>New folder/letter.txt<" in history.read_text()
    assert_valid_ocfl(site.home / "storage")
    assert_valid_xml(site.stored_files("mets.xml")[-1].read_bytes(), shared / "schemas/mets.xsd")
    assert site.ingest(site.retrieve("asset-1").path).outcome == "duplicate"
    assert rebuilt(site).description("asset-1", "first 100%.txt").original_path == "New folder/letter.txt"
    assert site.as_a_reader().description("asset-1", "first 100%.txt").original_path is None
    assert [hit.path for hit in site.search_files("path:first")] == ["first 100%.txt"]


def test_a_move_replaces_nothing_and_says_why(site):
    site.store(DISK, id="asset-1")
    for moves, code in [
        ({"note.txt": "private/diary.txt"}, "repeated-name"),
        ({"note.txt": "private"}, "repeated-name"),
        ({"New folder": "private"}, "repeated-name"),
        ({"private": "note.txt/inside"}, "repeated-name"),
        ({"note.txt": "a", "private": "a"}, "repeated-name"),
        ({"note.txt": "a/diary.txt", "private": "a"}, "repeated-name"),
        ({"private": "private/inner"}, "unsafe-path"),
        ({"note.txt": "../note.txt"}, "unsafe-path"),
        ({"note.txt": "n" * 300}, "name-too-long"),
        ({"nothing.txt": "a"}, "file-missing"),
    ]:
        assert codes(move(site, moves, "rejected").problems) == [code], moves
    move(site, {"note.txt": ""}, "duplicate")
    move(site, {"note.txt": "private/diary.txt", "private/diary.txt": "note.txt"})
    assert site.content()["note.txt"] == DISK["private/diary.txt"]


def test_a_new_file_can_take_the_place_of_a_moved_one(site):
    site.store(DISK, id="asset-1")
    new = site.package({"note.txt": b"A better note.\n"}, "new") / "note.txt"
    move(site, {"note.txt": "old/", "private/diary.txt": "kept.txt"}, add={"note.txt": new}, remove="private")
    site.edit("asset-1", add={"private/diary.txt/page.txt": new})
    assert site.content()["old/note.txt"] == DISK["note.txt"] and site.content()["note.txt"] == new.read_bytes()
    assert "kept.txt" in paths(site) and "private/blank.txt" not in paths(site)
    in_bags = sorted(one["stored_as"] + "/" for one in listed(site).values())
    assert not any(later.startswith(one) for one, later in pairwise(in_bags))
    assert site.retrieve("asset-1", "checkconsistency").outcome == "consistent"


def test_a_move_binds_only_what_its_maker_saw(site):
    site.store(DISK, id="asset-1")
    site.edit("asset-1", add={"private/later.txt": site.package({"l": b"later"}, "new") / "l"})
    held = move(site, {"private": "open"}, "held", of="v1r1")
    assert "private/later.txt" in [one.path for one in held.problems]
    move(site, {"note.txt": "notes/"}, of="v1r1")
    move(site, {"note.txt": "notes/"}, "duplicate", of="v1r1")
    assert codes(move(site, {"note.txt": "elsewhere/"}, "rejected", of="v1r1").problems) == ["file-missing"]
    assert "private/later.txt" in [one.path for one in site.accept(held.ingest_id).problems], "It has changed again"
    assert site.accept(held.ingest_id).outcome == "migrated" and "open/later.txt" in paths(site)


def test_restrictions_go_along_and_what_leaves_a_closed_folder_stays_closed(site):
    site.store(DISK, id="asset-1")
    reader = site.as_a_reader()
    site.restrict("asset-1", "Donor's wish", path="private", hide=True)
    site.restrict("asset-1", "Copyright", path="note.txt")
    move(site, {"private": "family", "note.txt": "memo.txt"})
    assert sorted(one.path for one in site.show("asset-1").restrictions) == ["family/", "memo.txt"]
    result = move(
        site, {"family/diary.txt": "diary.txt", "family/blank.txt": "blank.txt", "New folder/deep": "family/"}
    )
    assert codes(result.warnings) == ["restricted"] and len(result.warnings) == 3
    assert closed(rebuilt(site)) == {"diary.txt", "blank.txt", "memo.txt", "family/deep/tides.txt"}
    assert paths(reader) == ["New folder/letter.txt", "memo.txt"]
    for path in ("diary.txt", "blank.txt", "private/diary.txt"):
        assert reader.retrieve("asset-1", file=path).outcome == "not_found"

    own = next(one for one in site.show("asset-1").restrictions if one.path == "diary.txt")
    assert own.id in next(one.message for one in result.warnings if one.path == "diary.txt")
    site.restrict("asset-1", lift=True, which=own.id)
    assert reader.retrieve("asset-1", file="diary.txt").outcome == "delivered"
    move(site, {"diary.txt": "family/"})
    move(site, {"family/diary.txt": ""})
    assert "diary.txt" in closed(site), "An earlier lift is not about this"


def test_rights_that_a_package_states_stay_with_their_file(site):
    rights = """<rightsStatement xmlns="http://www.loc.gov/premis/v3"><rightsBasis>donor</rightsBasis>
    <rightsGranted><act>disseminate</act><restriction>Disallow</restriction></rightsGranted>
    <linkingObjectIdentifier><linkingObjectIdentifierValue>content/note.txt</linkingObjectIdentifierValue>
    </linkingObjectIdentifier></rightsStatement>"""
    site.store(native(DISK, extra=f"<amdSec>{section('R', rights, tag='rightsMD')}</amdSec>"))
    move(site, {"note.txt": "memo.txt"})
    site.edit("asset-1", fields={"creator": "Broham"})
    assert [one.path for one in site.show("asset-1").restrictions] == ["memo.txt"]
    site.restrict("asset-1", lift=True)
    move(site, {"memo.txt": "note 2.txt"})
    assert not site.show("asset-1").restrictions


def test_a_new_name_shows_no_hidden_name_and_no_paperwork(site):
    site.store(DISK | {"logs/run.txt": b"Run by Ada.\n"}, id="asset-1", fields={"description": "See private."})
    site.restrict("asset-1", "Donor's wish", path="private", hide=True)
    assert codes(move(site, {"private": "family"}, "rejected").problems) == ["restricted"]
    assert site.request_deletion("asset-1", "Appraised", file="private").outcome == "refused"
    move(site, {"private": "family/"})
    assert "description" not in site.as_a_reader().show("asset-1").fields
    site.set_audience("asset-1", "public")
    assert codes(move(site, {"logs/run.txt": ""}, "held").problems) == ["review-needed"]


def test_copies_and_the_order_of_pages_follow(site):
    pages = {"b.txt": b"first", "a.txt": b"second", "b.ocr": b"a copy of the first"}
    own = mets(pages, href=lambda path: path, id=None, objid="asset-1").decode()
    own = own.replace(' ID="F0"', ' ID="F0" GROUPID="g" USE="original"').replace(
        ' ID="F2"', ' ID="F2" GROUPID="g" USE="ocr"'
    )
    for number in range(3):
        pointer = f'<fptr FILEID="F{number}"/>'
        own = own.replace(pointer, f'<div TYPE="page" LABEL="p{number}">{pointer}</div>' * (number < 2))
    site.store(pages | {"mets.xml": own.replace("lmer:numberOfFiles", "x").replace("lmer:", "").encode()})
    move(site, {"b.txt": "scans/z.txt", "mets.xml": "about/the/package/"})
    move(site, {"scans": "masters", "b.ocr": "text/"})
    assert site.file("asset-1", "text/b.ocr").file.made_from == ["masters/z.txt"]
    stated = books._stated(site.repository, policy.visible(policy.Principal(role="archivist")), "asset-1")
    assert [(one.label, one.paths) for one in stated.leaves] == [("p0", ["masters/z.txt"]), ("p1", ["a.txt"])]
    site.restrict("asset-1", "Closed", path="masters")
    assert closed(site) == {"masters/z.txt", "text/b.ocr"}


def approve(site, asked):
    with as_(site, "approver"):
        result = site.approve_deletion(asked.request_id)
    assert result.outcome == "deleted", result.problems


def deleted(site, path):
    asked = site.request_deletion("asset-1", "Appraised", file=path)
    assert asked.outcome == "requested", asked.problems
    approve(site, asked)
    return asked


def test_deleting_a_folder_spares_what_was_moved_out_of_it(site):
    site.store(DISK | {"private/junk.txt": b"Rubbish.\n"}, id="asset-1")
    move(site, {"private/diary.txt": "", "private/blank.txt": ""})
    assert site.request_deletion("asset-1", "Appraised", file="private/diary.txt").outcome == "not_found"
    asked = site.request_deletion("asset-1", "Appraised", file="private")
    assert asked.files == ["private/junk.txt"]
    assert "withdrawn" in codes(move(site, {"private/junk.txt": ""}, "held").problems)
    approve(site, asked)
    assert site.content()["diary.txt"] == DISK["private/diary.txt"]
    assert site.content(version=1) == DISK
    assert site.retrieve("asset-1", "checkconsistency").outcome == "consistent"


def test_deleting_a_selection_reaches_back_under_former_names(site):
    site.store(DISK, id="asset-1")
    new = site.package({"a": b"A second note.\n", "b": b"Quite another note.\n"}, "new")
    site.edit("asset-1", add={"note.txt": new / "a"})
    move(site, {"note.txt": "bin/memo.txt", "private/blank.txt": "nil.txt"}, add={"note.txt": new / "b"})
    asked = deleted(site, ["bin", "nil.txt"])
    assert asked.scope == "selection"
    left = {path: data for path, data in DISK.items() if path not in ("note.txt", "private/blank.txt")}
    assert site.content(version=1) == site.content(version=2) == left
    assert site.content() == left | {"note.txt": b"Quite another note.\n"}
    assert not any(b"blank.txt" in path.read_bytes() or b"A loose" in path.read_bytes() for path in site.stored_files())
    with pytest.raises(UnknownAsset):
        site.description("asset-1", "bin")


def test_a_disk_that_is_sent_again_opens_nothing_under_its_own_paths(site):
    site.store(DISK, id="asset-1")
    site.restrict("asset-1", "Donor's wish", path="private", hide=True)
    move(site, {"private": "family", "New folder/letter.txt": "family/"})
    changed = {"private/diary.txt": b"More.", "private/new.txt": b"New.", "New folder/letter.txt": b"Longer."}
    result = site.store(DISK | changed, id="asset-1", replace=True)
    assert closed(site) == {*changed, "private/blank.txt"}
    assert {one.path for one in result.warnings if one.code == "restricted"} == {"private/", "New folder/letter.txt"}


def test_a_renamed_folder_is_deleted_whole_and_its_namesake_stays(site):
    site.store(DISK | {"private/vacant": None, "private/junk.txt": b"Rubbish."}, id="asset-1")
    site.edit("asset-1", path="private", fields={"title": "Zebra"})
    site.restrict("asset-1", "First wish", path="private")
    move(site, {"private/diary.txt": ""}, remove="private/junk.txt")
    move(site, {"private": "family"})
    move(site, {"note.txt": "private/"}, path="private", fields={"title": "Walrus"})
    site.restrict("asset-1", "Second wish", path="private")
    deleted(site, "family")
    assert not traces(site.home, of=(b"Zebra", b"vacant", b"Rubbish", b"family/"))
    assert site.description("asset-1", "private").fields == {"title": ["Walrus"]}
    assert closed(site) == {"diary.txt", "private/note.txt"}


def test_deleting_a_folder_spares_an_earlier_one_of_that_name(site):
    site.store(DISK | {"private/empty": None}, id="asset-1")
    site.edit("asset-1", path="private", fields={"title": "Zebra"})
    move(site, {"private": "family"})
    move(site, {"note.txt": "private/"})
    deleted(site, "private")
    assert "private/empty" in site.content(version=1)
    assert "Zebra" in site.retrieve("asset-1", "fullmetadata", version=1).path.read_text()


def test_a_link_shares_the_fate_of_what_it_named_before_a_move(site):
    files = {b"a": b"A", b"old/diagnosis": b"B", b"bin/junk": b"C"}
    links = {b"far": b"/home/ann/old/diagnosis", b"near": b"old/diagnosis", b"zebra": b"/walrus", b"bin/up": b"../a"}
    assert site.ingest(disks.make(site.folder / "disk", files, links, ()), id="asset-1").outcome == "stored"
    move(site, {"old/diagnosis": "new/", "zebra": "renamed", "bin/up": "new/"})
    assert listed(site)["near"]["leads_to_digest"] == listed(site)["new/diagnosis"]["digests"]["sha256"]
    site.restrict("asset-1", "Donor's wish", path="new/diagnosis", hide=True)
    dip = site.as_a_reader().retrieve("asset-1", format="unpacked").path
    assert "diagnosis" not in str(disks.look(dip))
    deleted(site, ["renamed", "bin"])
    assert not traces(site.home, of=(b"zebra", b"walrus"))
    assert "bin/up" in [one.path for one in site.show("asset-1", version=1).special_files]


def test_a_file_goes_into_the_twin_folder_that_was_named(site):
    files = {"é/a".encode(): b"1", "e\u0301/a".encode(): b"2", b"c": b"3"}
    assert site.ingest(disks.make(site.folder / "disk", files, {}, ()), id="asset-1").outcome == "stored"
    move(site, {"c": "e\\xcc\\x81/", "e\\xcc\\x81/a": "e\\xcc\\x81/b"})
    assert paths(site) == ["e\\xcc\\x81/b", "e\\xcc\\x81/c", "é/a"]


def test_names_keep_their_bytes_and_links_stay_closed(site):
    files = {b"caf\xe9/a\xe8.txt": b"A", b"secret/b.txt": b"B", b"c.txt": b"C"}
    links = {b"caf\xe9/near": b"a\xe8.txt", b"to-file": b"secret/b.txt", b"to-folder": b"secret", b"secret/zebra": b"x"}
    assert site.ingest(disks.make(site.folder / "disk", files, links, ()), id="asset-1").outcome == "stored"
    site.restrict("asset-1", "Donor's wish", path="secret", hide=True)
    move(site, {"caf\\xe9": "post/", "secret": "family"}, path="post/caf\\xe9", fields={"title": "Café"})
    assert site.description("asset-1", "post/caf\\xe9").fields == {"title": ["Café"]}
    content = site.as_a_reader().retrieve("asset-1", format="unpacked").path / "content"
    assert sorted(os.listdir(content)) == ["c.txt", "post"]
    assert (content / os.fsdecode(b"post/caf\xe9/near")).read_bytes() == b"A"
    assert codes(move(site, {"c.txt": "to-file"}, "rejected").problems) == ["repeated-name"]
    deleted(site, "family")
    assert not any(b"zebra" in path.read_bytes() or b"b.txt" in path.read_bytes() for path in site.stored_files())


def test_the_command_takes_pairs(site):
    def edit(*words):
        return CliRunner().invoke(app, ["edit", "asset-1", *words, "--json"], env={"GUMLEAF_HOME": str(site.home)})

    site.store(DISK, id="asset-1")
    assert edit("--move", "note.txt").exit_code == 2
    done = edit("--move", "note.txt", "a/", "--move=private", "b", "--path", "b", "--set", "title=Family")
    assert json.loads(done.stdout)["changed_fields"] == ["title"]
    assert site.description("asset-1", "b").fields == {"title": ["Family"]} and "a/note.txt" in paths(site)
