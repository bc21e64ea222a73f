"""An edit stores only what is new, and everything that reads a version is right for an edited one."""

import itertools
import json
import os
import shutil

import pytest
from lxml import etree

from gumleaf import SystemFault
from gumleaf.catalogue import scans, totals
from gumleaf.storage import commits
from gumleaf.storage.disk import Disk
from tests.released.test_format_1 import frozen  # noqa: F401
from tests.support import packages
from tests.support.descriptions import dc, section
from tests.support.inbox import Killed, sweep
from tests.support.judges import assert_valid_bag, assert_valid_ocfl, assert_valid_xml
from tests.support.packages import FILES, bag, native, update
from tests.support.site import codes, flip

FIRST = FILES | {"z.txt": b"The last word.\n", "nothing.txt": b"", "tab\tname": b"odd"}
SECOND = FIRST | {"m.txt": b"In the middle.\n", "scans/page 1.txt": b"Three barques.\n"}
THIRD = {path: data for path, data in SECOND.items() if path != "z.txt"} | {"a.txt": b"First of all.\n"}
PAGE = b"<!DOCTYPE html><html><head><title>t</title></head><body></body></html>"


def edit(site, files=None, id="asset-1", expected="migrated", **options):
    folder = site.package({f"{number}": data for number, data in enumerate((files or {"": b""}).values())}, "new")
    result = site.edit(id, add={path: folder / str(number) for number, path in enumerate(files or ())}, **options)
    assert result.outcome == expected, result.problems
    return result


def edit_twice(site):
    site.store(native(FIRST))
    edit(site, {path: SECOND[path] for path in ("m.txt", "scans/page 1.txt")})
    edit(site, fields={"creator": "Broham"}, expected="metadata_updated")
    return edit(site, {"a.txt": THIRD["a.txt"]}, remove=["z.txt"])


def stored(site, commit, name):
    return next(path for path in site.stored_files(name) if path.parts[-4] == f"v{commit}")


def damage(site, commit, data):
    flip(tar := stored(site, commit, "aip.tar"), tar.read_bytes().find(data))


def mets_of(site):
    return site.retrieve("asset-1", "fullmetadata").path.read_bytes()


def test_every_edited_version_comes_back_exactly(site):
    last = edit_twice(site)
    assert (last.version, last.files, str(last.changes)) == (3, len(THIRD), "1 added, 0 changed, 1 removed")
    assert "HandleMigration" in last.states
    for version, files in enumerate((FIRST, SECOND, THIRD), 1):
        assert site.content(version=version) == site.content(version=version, format="unpacked") == files
        assert site.retrieve("asset-1", "checkconsistency", version=version).outcome == "consistent"
    for path in ("letter.txt", "m.txt", "a.txt"):
        assert site.retrieve("asset-1", file=path).path.read_bytes() == THIRD[path]
    assert site.retrieve("asset-1", file="m.txt", range="3-5").path.read_bytes() == b"the"
    assert_valid_ocfl(site.home / "storage", 1)


def test_an_edit_is_stored_and_read_on_s3(site, bucket):
    site.configure(storage__locations=[bucket]).store(native())
    edit(site, {"m.txt": b"new"})
    assert site.content() == FILES | {"m.txt": b"new"}


def test_an_edit_is_stored_as_the_format_says(site):
    edit_twice(site)
    site.store(update(THIRD, algorithm="MD5"))
    lines = [json.loads(line) for line in stored(site, 4, "files.jsonl").read_text().splitlines()]
    content = {line["path"]: line.get("tar") for line in lines if line["role"] == "content"}
    assert list(content) == sorted(THIRD)
    assert (content["letter.txt"], content["m.txt"], content["a.txt"]) == ("v1.tar", "v2.tar", None)
    aip = site.aip()
    assert sorted(os.listdir(aip.parent)) == ["aip.tar", "files.jsonl", "mets.xml", "v1.tar", "v2.tar"]
    assert [path for path in packages.read(aip) if "/content/" in path] == ["aip/data/content/a.txt"]
    assert_valid_bag(aip)
    assert len(list(site.retrieve("asset-1", "retrieveall").path.glob("v*/content/*/aip.tar"))) == 3
    site.store(native(THIRD | {"b.txt": b"b"}))
    assert sorted(os.listdir(site.aip().parent)) == ["aip.tar", "mets.xml"]


def test_an_inventory_grows_by_the_same_amount_with_each_edit(site):
    site.store(native())
    for number in range(10, 18):
        edit(site, {f"{number}.txt": b"%d" % number})
    sizes = [site.stored_files(f"v{number}/inventory.json")[0].stat().st_size for number in range(2, 10)]
    assert len({later - earlier for earlier, later in itertools.pairwise(sizes)}) == 1
    assert site.content() == FILES | {f"{number}.txt": b"%d" % number for number in range(10, 18)}


def test_a_large_file_is_neither_read_nor_written_for_an_edit_or_a_folder(site, monkeypatch):
    site.store(native(FILES | {"scans/0.txt": b"0", "large.bin": os.urandom(3 << 20)}))
    before, lengths, read = sum(path.stat().st_size for path in site.stored_files()), [], Disk.read

    def counted(*arguments, **options):
        for chunk in read(*arguments, **options):
            lengths.append(len(chunk))
            yield chunk

    monkeypatch.setattr(Disk, "read", counted)
    edit(site, {"scans/new.txt": b"new"})
    assert len(site.content(file="scans")) == 3
    assert sum(path.stat().st_size for path in site.stored_files()) - before < 100_000
    assert 0 < sum(lengths) < 500_000


def test_the_catalogue_knows_edited_versions_and_is_rebuilt_the_same(site, database):
    edit_twice(site)
    for _ in range(2):
        shown = site.show("asset-1")
        assert [file.path for file in shown.contents] == sorted(THIRD)
        assert shown.contents[1].puid and shown.fields == {"title": ["Letters"], "creator": ["Broham"]}
        assert [(one.change, one.path) for one in site.diff("asset-1", 2, 3)] == [
            ("added", "a.txt"),
            ("removed", "z.txt"),
        ]
        assert [site.search(f"path:{name}").total for name in ("a.txt", "letter.txt", "z.txt")] == [1, 1, 0]
        with site.repository.catalogue.reading() as connection:
            assert totals.protection(connection)[3] == sum(
                map(len, {*FIRST.values(), *SECOND.values(), *THIRD.values()})
            )
        assert not site.rebuild().problems


def test_a_kept_file_keeps_its_verdict_and_a_new_one_is_scanned(site, clamd):
    site.configure(clamav__socket=clamd).store(native())
    assert edit(site, {"new.txt": b"new"}).virus_scan == "clean"
    with site.repository.catalogue.writing() as connection:
        scans.record(connection, {site.show("asset-1").contents[0].sha256: "infected"}, "a scanner", "Later.")
    site.configure(clamav__enabled="false")
    assert codes(edit(site, {"other.txt": b"other"}).warnings).count("virus-found") == 1
    assert [file.scan for file in site.show("asset-1").contents] == ["infected", "clean", "not_scanned", "clean"]


def test_the_mets_keeps_all_that_is_not_about_the_old_bytes(site, shared):
    def technical(key):
        return f"<amdSec>{section(key, dc(format=key), tag='techMD')}</amdSec>"

    files = {"stays": b"1", "replaced": b"2", "removed": b"3"}
    described = "".join(section(f"D{n}", dc(title=f"about {path}")) for n, path in enumerate(files))
    text = packages.mets(files, extra=described + "".join(technical(f"T{n}") for n in range(3))).decode()
    for n in range(3):
        text = text.replace(f'<file ID="F{n}"', f'<file ID="F{n}" DMDID="D{n}" ADMID="T{n}"')
        text = text.replace(f'<fptr FILEID="F{n}"/>', f'<div LABEL="page {n}"><fptr FILEID="F{n}"/></div>')
    site.store(
        {"mets.xml": text.replace("<fileGrp>", '<fileGrp USE="MASTER">').encode()} | packages.below("content", files)
    )
    edit(site, {"replaced": b"two", "new & %20": b"4"}, remove=["content/removed"], fields={"date": "1901"})
    root = etree.fromstring(after := mets_of(site))
    assert root.xpath("//*[local-name()='dmdSec' or local-name()='techMD']/@ID") == [
        "FIELDS-1",
        "D",
        "D0",
        "D1",
        "T0",
        "T",
    ]
    assert root.xpath("//@FILEID") == ["FILE-1", "F0", "F1"] and b'LABEL="page 1"' in after
    assert [len(group) for group in root.iter("{*}fileGrp")] == [2, 1]
    assert_valid_xml(after, shared / "schemas/mets.xsd")
    assert site.show("asset-1").fields == {"title": ["Letters"], "date": ["1901"]}
    assert site.retrieve("asset-1", "checkconsistency").outcome == "consistent"


def test_a_mets_that_is_read_in_parts_is_edited_too(site):
    site.store(native(extra="".join(section(f"N{n}", dc(description="x" * 700_000)) for n in range(4))))
    edit(site, {"new.txt": b"new"}, remove=["letter.txt"])
    assert site.retrieve("asset-1", "checkconsistency").outcome == "consistent"


def test_the_same_files_again_are_a_duplicate(site):
    site.store(bag(info="External-Identifier: asset-1\nTitle: Letters\n"))
    files = FILES | {"a.txt": b"new"}
    edit(site, {"a.txt": b"new"})
    edit(site, {"a.txt": b"new"}, fields={"title": "Letters"}, expected="duplicate")
    assert site.ingest(site.retrieve("asset-1").path).outcome == "duplicate"
    assert site.send(files, id="asset-1").outcome == "duplicate"
    assert site.send(bag(files, "External-Identifier: asset-1\nTitle: Letters\n"), id="asset-1").outcome == "duplicate"
    assert site.send(bag(files, "Title: Other\n"), id="asset-1", replace=True).outcome == "migrated"


def test_a_folder_is_added_and_removed_whole(site):
    site.store(native() | {"content/empty": None, "content/filled": None})
    folder = site.package({"a.txt": b"a", ".DS_Store": b"litter", "hollow": None}, "filled")
    assert site.edit("asset-1", add=folder, remove="scans").outcome == "migrated"
    assert site.content() == {
        "letter.txt": FILES["letter.txt"],
        "empty": None,
        "filled/a.txt": b"a",
        "filled/hollow": None,
    }
    assert site.ingest(site.retrieve("asset-1").path).outcome == "duplicate"


def test_a_bad_edit_is_rejected_and_stores_nothing(site):
    site.configure(formats__deny=["text/html"]).store(native())
    before = site.stored_files()
    for code, files, options in [
        ("format-denied", {"page.html": PAGE}, {}),
        ("unsafe-path", {"../out": b"1"}, {}),
        ("repeated-name", {"scans": b"1"}, {}),
        ("repeated-name", {"letter.txt/below": b"1"}, {}),
        ("file-missing", None, {"remove": ["scan"]}),
        ("no-content", None, {"remove": ["scans", "letter.txt"]}),
        ("not-found", {"a": b"1"}, {"id": "unknown"}),
    ]:
        assert codes(edit(site, files, expected="rejected", **options).problems) == [code]
    assert codes(site.edit("asset-1", add=site.folder / "absent").problems) == ["sip-not-found"]
    assert edit(site, {"a.txt": b"a"}, dry_run=True, expected="valid").would_be == "migrated"
    doubted = edit(site, {"a.txt": b"a", "a.txt.md5": b"0" * 31 + b"1  a.txt\n"}, expected="held")
    assert codes(doubted.problems) == ["checksum-mismatch"]
    assert site.stored_files() == before


def test_an_accepted_edit_that_is_killed_after_its_commit_point_is_stored_once(site, monkeypatch):
    def die(*_):
        raise Killed

    site.configure(formats__review=["text/html"], inbox__retry_seconds=0).store(native())
    held = edit(site, {"a.html": PAGE}, remove=["letter.txt"], expected="held")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(commits, "_publish", die)
        site.accept(held.ingest_id)
    sweep(site)
    assert (site.show("asset-1").version, os.listdir(site.home / "held")) == (2, [])
    assert sorted(site.content()) == ["a.html", "scans/page 1.txt"]


def test_a_held_edit_is_asked_about_again_if_it_has_come_to_clash(site):
    site.configure(formats__review=["text/html"]).store(native())
    first = edit(site, {"web/a.html": PAGE}, remove=["letter.txt"], fields={"date": "1901"}, expected="held")
    second = edit(site, {"b.html": PAGE}, expected="held")
    site.edit("asset-1", fields={"date": "1902"})
    shutil.rmtree(site.folder / "sips")
    assert site.accept(second.ingest_id).outcome == "migrated"
    again = site.accept(first.ingest_id)
    assert (again.outcome, codes(again.problems)) == ("held", ["edit-stale", "format-review"])
    assert site.accept(first.ingest_id).version == 3
    assert site.content() == {"scans/page 1.txt": FILES["scans/page 1.txt"], "web/a.html": PAGE, "b.html": PAGE}
    assert site.show("asset-1").fields["date"] == ["1901"] and not site.held()


def test_damage_in_an_earlier_tar_is_named_salvaged_and_mended_by_adding_the_file(site, without_parity):
    edit_twice(site)
    damage(site, 1, FIRST["letter.txt"])
    result = site.retrieve("asset-1")
    assert result.outcome == "damaged"
    assert packages.content(result.path) == {path: data for path, data in THIRD.items() if path != "letter.txt"}
    named = [(one.path, one.message[:9]) for one in site.audit("asset-1")[0].problems if one.code == "file-damaged"]
    assert named == [("letter.txt", f"Version {version}") for version in (1, 2, 3)]
    edit(site, {"letter.txt": FIRST["letter.txt"]})
    assert site.audit("asset-1")[0].outcome == "repaired"
    assert site.content(version=1) == FIRST


def test_damage_in_a_file_that_was_removed_leaves_the_latest_whole(site, without_parity):
    edit_twice(site)
    damage(site, 1, FIRST["z.txt"])
    assert site.content() == THIRD
    assert any("Version 3, the latest, is whole" in one.message for one in site.audit("asset-1")[0].problems)


def test_an_edited_version_is_listed_from_its_tars_if_its_file_list_is_damaged(site, without_parity):
    edit_twice(site)
    flip(stored(site, 4, "files.jsonl"))
    found = packages.content(site.retrieve("asset-1").path)
    assert sorted(found.values()) == sorted(THIRD.values()) and found["m.txt"] == THIRD["m.txt"]


def test_a_second_copy_stands_in_and_is_promoted_only_with_whole_tars(site):
    site.configure(storage__locations=["./storage", "./second"])
    edit_twice(site)
    site.promote("./second")
    os.truncate(stored(site, 1, "aip.tar"), 1000)
    with pytest.raises(SystemFault, match="lacks a sound copy"):
        site.promote("./storage")
    assert site.audit("asset-1")[0].outcome == "repaired"
    flip(tar := site.stored_files("aip.tar", "second")[0], tar.read_bytes().find(FIRST["letter.txt"]))
    result = site.retrieve("asset-1")
    assert (packages.content(result.path), codes(result.warnings)) == (THIRD, ["copy-damaged"])


def test_an_asset_of_format_1_is_edited_and_then_gains_parity(frozen):  # noqa: F811
    before = frozen.content("letters")
    edit(frozen, {"new.txt": b"new"}, id="letters")
    assert frozen.audit("letters")[0].outcome == "good"
    assert frozen.retrieve("letters", file="letter.txt").path.read_bytes() == before["letter.txt"]
    edit(frozen, {"newer.txt": b"newer"}, id="letters")
    assert frozen.content("letters", premis=True) == before | {"new.txt": b"new", "newer.txt": b"newer"}
    assert_valid_ocfl(frozen.home / "storage")
