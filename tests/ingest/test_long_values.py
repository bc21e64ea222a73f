"""A value past the limit is refused, and one that was stored before can be replaced."""

import pytest

from gumleaf import UsageError
from gumleaf.flows.curation import add_collection
from gumleaf.flows.runtime.engine import engine
from gumleaf.model import field_limits
from tests.support.descriptions import dc, foreign, section
from tests.support.packages import FILES

TOO_LONG = "x" * 200_001


def test_a_title_past_the_limit_is_refused_by_every_way_in(site):
    site.store(FILES, id="a", title="Letters")
    before, folder = site.stored_files(), site.package(FILES, "folder")
    for way_in in (
        lambda: site.edit("a", fields={"title": TOO_LONG}),
        lambda: site.edit("a", fields={TOO_LONG: "x"}),
        lambda: site.ingest(folder, id="b", title=TOO_LONG),
        lambda: site.deposit("b.txt", [b"b"], fields={"title": TOO_LONG}),
        lambda: site.pack(folder, site.folder / "b.zip", "b", TOO_LONG),
        lambda: site.add_collection("c", TOO_LONG),
        lambda: engine().invoke(add_collection, site._home, "c", TOO_LONG, None, str(site.home)),
    ):
        with pytest.raises(UsageError, match="200,000 characters"):
            way_in()
    for id in ("a", "b"):
        assert "200,000 characters" in site.refuse(foreign(section("D", dc(title=TOO_LONG))), id=id)[0].message
    assert site.stored_files() == before


def test_a_title_past_the_limit_costs_a_sheet_only_its_row(site):
    for id in "ab":
        site.store(FILES, id=id)
    (sheet := site.folder / "sheet.csv").write_text(f"id,title\na,{TOO_LONG}\nb,{TOO_LONG[1:]}\n")
    first, second = site.edit_sheet(sheet)
    assert (first.outcome, second.outcome) == ("rejected", "metadata_updated")
    assert "200,000 characters" in first.problems[0].message


def test_a_sheet_corrects_the_start_of_a_long_value_and_the_rest_stays(site):
    abstract = "Tiddes " + " ".join(f"word{number}" for number in range(4000))
    site.store(FILES, id="a", fields={"description": abstract})
    site.export_sheet(sheet := site.folder / "sheet.csv", "a")
    sheet.write_bytes(sheet.read_bytes().replace(b"Tiddes", b"Tides"))
    assert [one.outcome for one in site.edit_sheet(sheet)] == ["metadata_updated"]
    assert abstract.replace("Tiddes", "Tides") in site.retrieve("a", "fullmetadata").path.read_text()


def test_a_stored_title_of_megabytes_is_replaced_and_stays_beside_another_edit(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(field_limits, "MAX_CHARACTERS", 10**9)
        site.store(FILES, id="asset-1", title="x" * 3_500_000, fields={"date": "1901"})
    assert site.edit("asset-1", fields=site.show("asset-1").fields | {"date": "1902"}).outcome == "metadata_updated"
    assert site.retrieve("asset-1", "fullmetadata").path.stat().st_size > 3_500_000
    assert site.edit("asset-1", fields={"title": "Letters"}, of="v1r1").outcome == "metadata_updated"
    assert site.show("asset-1").fields == {"title": ["Letters"], "date": ["1902"]}
    assert site.retrieve("asset-1", "fullmetadata").path.stat().st_size < 5000
