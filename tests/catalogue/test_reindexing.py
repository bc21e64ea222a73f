"""A catalogue of an earlier release finds by today's words and dates as soon as it is opened."""

import pytest
from sqlalchemy import text

from gumleaf.catalogue import reindexing
from tests.released.frozen import thawed


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_the_second_releases_catalogue_gains_todays_words_and_periods(site, request, monkeypatch, kind):
    monkeypatch.setattr(reindexing, "_PAGE", 3)
    thawed(site, 2, request.getfixturevalue("new_database")() if kind == "postgresql" else None)
    for query in ("title:Oesterreich", "creator:Müller", "text:दान", 'text:"aus oesterreich kam"', "date:2020"):
        assert [hit.external_id for hit in site.search(query)] == ["letters"], query
    assert (site.search("दिन").total, site.search("date:1983").total) == (0, 0)
    assert "Österreich" in site.search("text:oesterreich")[0].snippet


def test_the_first_releases_catalogue_gains_todays_words(site):
    assert [hit.external_id for hit in thawed(site, 1).search("mueller")] == ["letters"]


@pytest.mark.usefixtures("database")
def test_fields_whose_names_had_one_key_get_their_own(site):
    site.store({"1": b"1"}, id="a", fields={"दिन": "1901", "दान": "ferry"})
    with site.repository.catalogue.writing() as connection:
        connection.execute(text("UPDATE fields SET key = 'द_न'"))
        connection.execute(text("UPDATE entries SET field = 'dc.द_न' WHERE field IN ('dc.दिन', 'dc.दान')"))
        reindexing.reindex(connection)
    assert [site.search(query).total for query in ("दान:ferry", "दिन:ferry", "दिन:<1902")] == [1, 0, 1]
