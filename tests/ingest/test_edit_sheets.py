"""A sheet goes out and comes back, and changes only what a person has changed in it."""

import csv
import json

import openpyxl
import pytest
from typer.testing import CliRunner

from gumleaf.base.problems import UsageError
from gumleaf.cli import app
from tests.support.packages import FILES
from tests.support.site import codes

AWKWARD = {
    "title": ["=1+1"],
    "subject": ["007", "-5", "#N/A", "1E+10", "'12", '="a"', '\'="a"', 'Müller; "Ada", B.'],
    "=shelf": ["@B7"],
}


def change(sheet, **by_id):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    for row in rows:
        for name, value in by_id.get(row[0], {}).items():
            row[header.index(name)] = value
    with sheet.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([header, *rows])


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_an_unchanged_sheet_changes_nothing(site, name):
    for id in ("007", "=cmd"):
        site.store(FILES, id=id, fields=AWKWARD)
    sheet = site.folder / name
    assert site.export_sheet(sheet, "007", query="").assets == 2
    assert [(one.external_id, one.outcome) for one in site.edit_sheet(sheet)] == [
        ("007", "duplicate"),
        ("=cmd", "duplicate"),
    ]
    if name.endswith("xlsx"):
        book = openpyxl.load_workbook(sheet)
        assert {cell.data_type for row in book.active for cell in row if cell.value} == {"s"}
        book.active["C2"].value, book.active["C2"].data_type = "=2+2", "s"
        book.save(sheet)
        assert [one.outcome for one in site.edit_sheet(sheet)] == ["metadata_updated", "duplicate"]
        assert site.show("007").fields == AWKWARD | {"title": ["=2+2"]}
    else:
        assert "'007,v1r1,'=1+1" in sheet.read_text()
    with pytest.raises(UsageError, match="exists"):
        site.export_sheet(sheet, "007")


def test_only_changed_fields_are_set_and_a_row_that_clashes_is_held(site):
    for id in "abcd":
        site.store(FILES, id=id, fields={"title": id, "creator": "Broham", "date": "1901"})
    site.export_sheet(sheet := site.folder / "out.csv", query="creator:broham")
    for id in "bc":
        site.edit(id, fields={"date": "1902", "title": "Theirs"})
    site.edit("a", fields={"subject": "Oil"})
    change(sheet, a={"title": "New", "creator": ""}, b={"title": "Newer"})
    assert [one.would_be for one in site.edit_sheet(sheet, dry_run=True)] == ["metadata_updated", "held", None, None]
    results = site.edit_sheet(sheet)
    assert [one.outcome for one in results] == ["metadata_updated", "held", "duplicate", "duplicate"]
    assert codes(results[1].problems) == ["edit-stale"] and "UpdateMetadataArchivalStorage" in results[0].states
    assert [one.outcome for one in site.edit_sheet(sheet)] == ["duplicate", "held", "duplicate", "duplicate"]
    [held] = site.held()
    assert site.accept(held.ingest_id).outcome == "metadata_updated"
    assert site.show("a").fields == {"title": ["New"], "date": ["1901"], "subject": ["Oil"]}
    assert site.show("b").fields == {"title": ["Newer"], "creator": ["Broham"], "date": ["1902"]}
    assert site.show("c").fields["date"] == ["1902"]


def test_a_bad_row_stops_only_itself_and_a_sheet_of_ones_own_removes_nothing(site):
    for id in "abcd":
        site.store(FILES, id=id, title=id)
    rows = "id,gumleaf revision,title,date\na,,,1901\nb,v9r9,x,\nc,3,x,\nd,,x,\nd,,y,\ne,,x,\n,,x,\n"
    (sheet := site.folder / "own.csv").write_text(rows)
    assert [",".join(codes(one.problems)) for one in site.edit_sheet(sheet)] == [
        *("", "sheet-invalid", "sheet-invalid", "id-repeated", "id-repeated", "not-found", "id-missing")
    ]
    assert site.show("a").fields == {"title": ["a"], "date": ["1901"]}


def test_the_command_edits_exports_and_applies_on_a_real_server(live):
    def run(*arguments):
        ran = CliRunner().invoke(app, ["edit", *map(str, arguments), "--json"], env={"GUMLEAF_HOME": str(live.home)})
        assert ran.exit_code == 0, ran.output
        return json.loads(ran.stdout)

    live.store(FILES, id="a", title="Old")
    (new := live.folder / "new.txt").write_text("new")
    edited = run("a", "--add", new, "--as", "scans/", "--remove", "letter.txt", "--set", "date=1901")
    assert edited["changes"] == {"added": 1, "changed": 0, "removed": 1}
    sheet = live.folder / "out.csv"
    assert run("a", "--export", sheet)["assets"] == 1
    change(sheet, a={"title": "New"})
    assert run("--sheet", sheet)["outcome"] == "metadata_updated"
    assert (live.show("a").title, live.show("a").contents[0].path) == ("New", "scans/new.txt")


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_description_keeps_its_lines_and_paragraphs(site, name):
    text = "Two boxes:\nletters\nmaps\n\nGiven in 1901."
    site.store(FILES, id="a", fields={"description": text, "creator": "Broham,\nAda"})
    assert site.show("a").fields == {"creator": ["Broham, Ada"], "description": [text]}
    site.export_sheet(sheet := site.folder / name, "a")
    assert [one.outcome for one in site.edit_sheet(sheet)] == ["duplicate"]
    typed = "Two boxes:\r\n    letters maps\r\n\r\n\r\nGiven in 1901."
    assert site.edit("a", fields={"description": typed}).outcome == "metadata_updated"
    assert site.show("a").fields["description"] == ["Two boxes: letters maps\n\nGiven in 1901."]
    assert [hit.external_id for hit in site.search("description:given")] == ["a"]


def test_a_sheet_divides_a_description_into_paragraphs(site):
    site.store(FILES, id="a", fields={"description": "Two boxes. Given in 1901."})
    for typed, outcome in [("\r\n\r\n", "metadata_updated"), ("\n\n", "duplicate")]:
        site.export_sheet(sheet := site.folder / f"{outcome}.csv", "a")
        change(sheet, a={"description": f"Two boxes.{typed}Given in 1901."})
        assert [one.outcome for one in site.edit_sheet(sheet)] == [outcome]
        assert site.show("a").fields["description"] == ["Two boxes.\n\nGiven in 1901."]
