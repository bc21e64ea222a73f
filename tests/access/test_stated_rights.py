"""What becomes of an asset whose package or edit states rights, or has rights that gumleaf cannot read."""

import pytest

from tests.access.test_restrictions import outcome
from tests.metadata.test_rights_terms import rights_section
from tests.released import holdings_2 as given
from tests.sip.test_archivematica import transfer
from tests.support.packages import FILES, native
from tests.support.site import codes


def test_an_edit_that_closes_an_asset_anew_restricts_it_anew(site):
    site.store(FILES, id="asset-1", fields={"access": "closed"})
    site.restrict("asset-1", lift=True)
    site.edit("asset-1", fields={"access": "open"})
    assert codes(site.edit("asset-1", fields={"access": "closed"}).warnings) == ["restricted"]
    assert outcome(site) == "restricted"


def test_a_grant_that_starts_later_and_a_dspace_embargo_restrict_their_files_and_say_so(site):
    for id, members, path in (("d", given.GRANTED_LATER, "objects/diary.txt"), ("t", given.THESIS, "thesis.txt")):
        warnings = site.store(members, id=id).warnings
        assert [one.path for one in warnings if one.code == "restricted"] == [path]
        assert outcome(site, id, file=path) == "restricted"
    assert outcome(site, "d", file="objects/cover.txt") == "delivered"


def test_a_field_restricts_whichever_way_it_comes_in_and_stays_lifted(site):
    folder = site.package({"items.csv": b"id,Embargo until\nrow,2150\nfree,\n", "row/a": b"a", "free/a": b"b"}, "sent")
    site.batch(folder, folder / "items.csv")
    site.store(native(id="given"), fields={"access": "closed"})
    for id in ("edited", "packed"):
        site.store(FILES, id=id)
    site.edit("edited", fields={"access": "staff only"})
    site.store(FILES | {"more": b"More"}, id="packed", fields={"access": "closed"})
    assert [outcome(site, id) for id in ("row", "given", "edited", "packed")] == ["restricted"] * 4
    site.restrict("edited", lift=True)
    site.edit("edited", fields={"title": "Another"})
    assert [outcome(site, id) for id in ("edited", "free")] == ["delivered"] * 2


def test_the_field_of_a_file_restricts_only_that_file_even_once_it_has_gone(site):
    sheet = "filename,access\nobjects/log.txt,closed\nobjects/charts/north.txt,closed\n"
    site.store(transfer(metadata=sheet), id="t")
    site.edit("t", remove="objects/log.txt")
    site.edit("t", fields={"title": "Another"})
    charts = ("objects/charts/north.txt", "objects/charts/south.txt")
    assert [outcome(site, "t", file=path) for path in charts] == ["restricted", "delivered"]


@pytest.mark.parametrize(
    ("prose", "expected", "warnings"),
    [
        ("Siehe Vertrag", "delivered", ["value-ambiguous"]),
        ("Under embargo, see the deed", "restricted", ["restricted", "value-ambiguous"]),
    ],
)
def test_rights_that_cannot_be_read_are_never_passed_over_in_silence(site, prose, expected, warnings):
    result = site.store(native(extra=rights_section(f'<terms xmlns="urn:other">{prose}</terms>')))
    assert (outcome(site), codes(result.warnings)) == (expected, warnings)
