"""Every sheet's columns are read in one way, and none is passed over in silence."""

import pytest

from gumleaf import sheets
from tests.ingest.test_edit_sheets import change
from tests.support.packages import FILES
from tests.support.site import codes

HEADER = "dc.title[en],dc.contributor.author,dc.date.issued,dc.subject[en_GB],dc.subject.lcsh[],dcterms.abstract"
CELLS = 'Tide book,"Marsh, Ida||Reed, Sam",1903-02,Harbours || Tides,Tides||Pilots,Kept ashore'
FIELDS = {
    "title": ["Tide book"],
    "creator": ["Marsh, Ida", "Reed, Sam"],
    "date": ["1903-02"],
    "subject": ["Harbours", "Tides", "Pilots"],
    "description": ["Kept ashore"],
}


def sheet_of(folder, text):
    (path := folder / "items.csv").write_text(text)
    return path


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("DC.Title [de-CH]", "title"),
        ("title[*]", "title"),
        ("contributor.author", "creator"),
        ("dc.contributor.editor", "contributor"),
        ("dc.title.alternative[fr]", "alternative"),
        ("dc.date.accessioned", "accessioned"),
        ("dcterms:spatial", "coverage"),
        ("local.shelf[en]", "local.shelf"),
        ("height [cm]", "height [cm]"),
        ("extent", "extent"),
        ("dc.date.embargo[en]", "date.embargo"),
        ("dcterms.accessRights", "accessrights"),
    ],
)
def test_a_heading_is_read_without_its_qualifier_and_language(tmp_path, heading, name):
    [row] = sheets.read(sheet_of(tmp_path, f"id,{heading}\na,x\n"), ["id"])
    assert row.values == {"id": ["a"], name: ["x"]}


def test_two_bars_divide_no_id_and_no_plain_title(tmp_path):
    [row] = sheets.read(sheet_of(tmp_path, "id,title,subject\na||b,Ebb || Flood,x||y||\n"), ["id"])
    assert row.values == {"id": ["a||b"], "title": ["Ebb || Flood"], "subject": ["x", "y"]}


def test_a_batch_an_edit_and_a_transfer_read_qualified_dublin_core_alike(site):
    delivery = site.package({"a/p.txt": b"p"}, "delivery")
    [result] = site.batch(delivery, sheet=sheet_of(site.folder, f"id,{HEADER}\na,{CELLS}\n"))
    site.store(FILES, id="b")
    site.edit_sheet(sheet_of(site.folder, f"id,{HEADER}\nb,{CELLS}\n"))
    site.store({"p.txt": b"p", "metadata/metadata.csv": f"filename,{HEADER}\nobjects,{CELLS}\n".encode()}, id="c")
    assert [site.show(id).fields for id in "abc"] == [FIELDS] * 3 and not result.warnings


def test_an_export_keeps_fields_that_look_qualified_and_values_with_bars(site):
    fields = {"title": ["a"], "date.issued": ["1903"], "title[en]": ["b"], "shelf": ["x||y"]}
    site.store(FILES, id="a", fields=fields)
    site.export_sheet(sheet := site.folder / "out.csv", "a")
    assert [one.outcome for one in site.edit_sheet(sheet)] == ["duplicate"]
    change(sheet, a={"date.issued": "1904"})
    site.edit_sheet(sheet)
    assert site.show("a").fields == fields | {"date.issued": ["1904"]}


@pytest.mark.parametrize("column", ["path", "Filename"])
def test_a_row_about_one_file_is_refused_and_the_asset_keeps_its_title(site, column):
    site.store(FILES, id="a", title="Letters")
    [result] = site.edit_sheet(sheet_of(site.folder, f"id,{column},title\na,letter.txt,One letter\n"))
    assert (result.outcome, site.show("a").title) == ("rejected", "Letters")
    assert "Row 2, column B" in result.problems[0].message and "whole asset" in result.problems[0].message


def test_a_row_that_names_another_collection_is_refused_and_one_that_names_its_own_is_applied(site):
    site.add_collection("maps", "Maps")
    site.store(FILES, id="a", title="Old", collection="maps")
    site.store(FILES, id="b", title="Old")
    same, other = site.edit_sheet(sheet_of(site.folder, "id,collection,title\na,maps,New\nb,maps,New\n"))
    assert (same.outcome, codes(other.problems), site.show("b").title) == ("metadata_updated", ["sheet-invalid"], "Old")
    assert "does not move" in other.problems[0].message


def test_a_sheet_removes_the_line_breaks_of_a_description(site):
    site.store(FILES, id="a", fields={"description": "Two boxes.\n\nGiven in 1903."})
    site.export_sheet(sheet := site.folder / "out.csv", "a")
    change(sheet, a={"description": "Two boxes. Given in 1903."})
    assert [one.outcome for one in site.edit_sheet(sheet)] == ["metadata_updated"]
    assert site.show("a").fields["description"] == ["Two boxes. Given in 1903."]
