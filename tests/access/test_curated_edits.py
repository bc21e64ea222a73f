"""Edits, collections, restrictions, roles and the log, where they meet."""

import itertools
from contextlib import suppress

import pytest

from gumleaf.preservation import recovery
from tests.access.test_restrictions import logged, lose_the_catalogue, of_dspace, outcome, rights
from tests.ingest.test_edit_sheets import change
from tests.ingest.test_edits import edit
from tests.invariants.test_roles import opened_by
from tests.preservation.test_interruptions import at_each_write
from tests.sip.test_archivematica import EMBARGO, transfer
from tests.support.inbox import Killed
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, bag, below, mets, native
from tests.support.site import codes, flip

LETTER = FILES["letter.txt"]
NAME = (
    "<linkingObjectIdentifier><linkingObjectIdentifierValue>{}</linkingObjectIdentifierValue></linkingObjectIdentifier>"
)


def store_with_first_file_restricted(site, files=FILES):
    document = mets(files, extra=rights()).replace(b'<file ID="F0"', b'<file ADMID="R" ID="F0"')
    site.store({"mets.xml": document, **below("content", files)})


def test_edits_and_commands_build_on_each_other_and_are_rebuilt(site):
    site.add_collection("c", "C")
    site.store(native(), collection="c")
    edit(site, {"a.txt": b"a"})
    site.restrict("asset-1", "Embargo")
    edit(site, {"b.txt": b"b"}, remove=["letter.txt"])
    changed = edit(site, fields={"date": "45678"}, expected="metadata_updated")
    assert (changed.changed_fields, codes(changed.warnings)) == (["date"], ["value-ambiguous"])
    entries = list(site.log())
    assert [one.type for one in entries if one.external_id == "c"] == ["collection"]
    assert [one.type for one in entries].count("ingest") == 4
    site.audit(all=True)
    entries = list(site.log())
    lose_the_catalogue(site)
    site.rebuild()
    assert (list(site.log()), site.verify_log().outcome) == (entries, "good")
    assert (site.show("asset-1").collection, outcome(site)) == ("c", "restricted")
    assert site.content(override="Check") == {
        "a.txt": b"a",
        "b.txt": b"b",
        "scans/page 1.txt": FILES["scans/page 1.txt"],
    }
    assert_valid_ocfl(site.home / "storage", 2)


def test_an_edit_does_not_free_a_restricted_file(site):
    store_with_first_file_restricted(site)
    edit(site, {"moved/here.txt": LETTER}, remove=["letter.txt"])
    for options in ({"file": "moved"}, {"file": "content/moved/here.txt", "range": "0-3"}, {"premis": True}):
        assert outcome(site, **options) == "restricted"
    edit(site, remove=["moved"])
    assert (outcome(site, premis=True), outcome(site, "asset-1", "simple_retrieve")) == ("delivered", "restricted")


def test_a_damaged_file_list_does_not_free_a_restricted_file(site):
    name = "no manifest can carry %0A.txt"
    store_with_first_file_restricted(site.configure(storage__parity=False), {name: b"secret", **FILES})
    flip(site.stored_files("files.jsonl")[0])
    assert outcome(site, file=name) == "restricted"


@pytest.mark.parametrize("link", ["division", "names"])
def test_removing_a_restricted_file_does_not_restrict_the_whole(site, link):
    files = FILES | {"open.txt": b"open"}
    if link == "names":
        document = mets(files, extra=rights(more="".join(map(NAME.format, FILES))))
    else:
        pointer = b'<fptr FILEID="F0"/>'
        document = mets(files, extra=rights()).replace(pointer, b"")
        document = document.replace(b"</div>", b'<div ADMID="R">' + pointer + b"</div></div>")
    site.store({"mets.xml": document, **below("content", files)})
    before = site.show("asset-1").restrictions
    edit(site, remove=["letter.txt"])
    edit(site, fields={"creator": "Broham"}, expected="metadata_updated")
    assert (site.show("asset-1").restrictions, outcome(site, file="open.txt")) == (before, "delivered")


def test_a_restriction_or_a_move_makes_no_row_stale(site):
    site.add_collection("c", "C")
    site.store(native())
    site.export_sheet(sheet := site.folder / "out.csv", "asset-1")
    site.restrict("asset-1", "Embargo")
    site.move("asset-1", "c")
    change(sheet, **{"asset-1": {"title": "Better"}})
    assert [(one.outcome, one.changed_fields) for one in site.edit_sheet(sheet)] == [("metadata_updated", ["title"])]


def test_the_twin_of_a_mets_still_stands_in_after_a_restriction(site):
    site.configure(storage__parity=False).store(native())
    site.restrict("asset-1", "Over", until="2001-01-01")
    flip(site.stored_files("mets.xml")[0])
    assert outcome(site, "asset-1", "fullmetadata") == "delivered"


def test_a_collection_takes_fields_but_no_files_and_lists_those_of_its_assets(site):
    site.add_collection("top", "Top")
    site.store(of_dspace("COLLECTION", 2, 1, "Theses"), collection="top")
    site.store(native(), collection="hdl:1/2")
    site.store(native(id="loose"))
    for id in ("top", "hdl:1/2"):
        assert codes(edit(site, {"a.txt": b"a"}, id, "rejected").problems) == ["id-taken"]
        edit(site, id=id, fields={"description": "Of the board"}, expected="metadata_updated")
        assert [(file.external_id, file.path) for file in site.files(id)] == [("asset-1", path) for path in FILES]
    assert {file.external_id for file in site.files()} == {"asset-1", "loose"}
    assert [(one.external_id, one.parent) for one in site.collections()] == [("top", None), ("hdl:1/2", "top")]


def test_a_depositor_puts_only_their_own_assets_into_a_collection(site):
    site.configure(access__default_audience="readers").add_collection("c", "C")
    site.store(native())
    dora = opened_by(site, "dora", "depositor")
    own = site.package(native(id="own"))
    assert [dora.ingest(own, collection=c).outcome for c in (None, "c")] == ["stored", "metadata_updated"]
    refused = dora.ingest(site.package(native()), collection="c")
    assert (refused.outcome, codes(refused.problems)) == ("rejected", ["asset-of-another"])
    assert site.show("asset-1").collection is None


def test_the_log_names_who_has_decided_and_for_whom(site):
    held = site.configure(formats__review=["text/*"]).send(native())
    assert site.accept(held.ingest_id, by="The director").outcome == "stored"
    [decision] = (one for one in site.log() if one.type == "review")
    assert (decision.actor, decision.detail.endswith("for The director")) == (site.actor.name, True)


def test_a_sip_with_the_files_of_an_edit_is_no_duplicate_if_it_says_more(site):
    site.store(bag())
    edit(site, {"a.txt": b"a"}, "bag-1")
    more = bag(FILES | {"a.txt": b"a"}, "External-Identifier: bag-1\nContact-Name: Ada\n")
    assert site.send(more, replace=True).outcome == "migrated"
    plain, embargoed = transfer(), transfer(rights=EMBARGO)
    site.store(plain, id="t")
    edit(site, {path: data for path, data in embargoed.items() if path not in plain}, "t")
    assert (site.send(embargoed, id="t").outcome, outcome(site, "t")) == ("migrated", "restricted")


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_long_and_odd_values_come_back_from_a_sheet_unchanged(site, name):
    odd = ["a\n\nb", "a|b", "a||b", "_x000D_", "TRUE", "1.50", "12:30", "a\u00a0b", "e\u0301", "''", "'"]
    site.store(FILES, id="odd", fields={"subject": odd, "Shelf Mark": "B7", "dc.date.issued": "1901"})
    site.store(FILES, id="long", fields={"description": "word " * 8000 + "end"})
    site.export_sheet(sheet := site.folder / name, query="*")
    assert {one.external_id: one.outcome for one in site.edit_sheet(sheet)} == {"odd": "duplicate", "long": "duplicate"}


def test_a_row_does_not_cut_a_value_that_was_too_long_to_export(site):
    long = "word " * 8000
    site.store(FILES, id="long", fields={"description": ["Short", f"{long}end"]})
    site.export_sheet(sheet := site.folder / "out.csv", "long")
    change(sheet, long={"description": "Shorter"})
    assert [one.outcome for one in site.edit_sheet(sheet)] == ["metadata_updated"]
    stored = site.retrieve("long", "fullmetadata").path.read_text()
    assert ">Shorter<" in stored and f"{long}end" in stored
    for expected in ("metadata_updated", "duplicate"):
        edit(site, id="long", fields={"description": ["Short", f"{long}another end"]}, expected=expected)


@pytest.mark.parametrize("command", ["restrict", "edit"])
def test_killed_at_any_write_it_is_either_not_done_or_done_and_logged(site, command):
    site.add_collection("c", "C")
    new, seen = site.package({"a.txt": b"a"}, "new") / "a.txt", set()
    for point in range(200):
        site.store(native(id=(id := f"asset-{point}")), collection="c")
        writes = itertools.count()

        def die(_name, writes=writes, point=point):
            if next(writes) >= point:
                raise Killed

        with at_each_write(die), suppress(Killed):
            site.restrict(id, "Embargo") if command == "restrict" else site.edit(id, add=new)
        recovery.recover(site.repository)
        shown = site.show(id)
        seen.add(is_done := (shown.version, shown.revision) != (1, 1))
        entries = [entry for entry in logged(site, "ingest", "restriction") if entry[2] == id]
        assert ([entry[0] for entry in entries[1:]], shown.collection) == (
            ["restriction" if command == "restrict" else "ingest"] * is_done,
            "c",
        )
        if command == "restrict":
            assert outcome(site, id) == ("restricted" if is_done else "delivered")
        else:
            assert site.content(id) == FILES | ({"a.txt": b"a"} if is_done else {})
        if next(writes) <= point:
            break
    assert seen == {False, True}
    assert_valid_ocfl(site.home / "storage", point + 2)
