"""What an earlier release has stored gains its links and its restrictions, though nothing is rewritten."""

from datetime import date

import pytest

from gumleaf.aip import curation_file as stored
from gumleaf.aip import history
from gumleaf.base.problems import Restricted
from gumleaf.base.spill import Spool
from gumleaf.metadata import restrictions
from gumleaf.model.curation import INFERRED
from tests.access.test_copies import MADE_FROM_THE_PORTRAIT, links
from tests.access.test_leaving import keep_house
from tests.access.test_restrictions import lose_the_catalogue, outcome
from tests.released import holdings_2 as given
from tests.released.frozen import thawed
from tests.sip.test_archivematica import RIGHTS, transfer

CLOSED = [
    ("portraits", given.PORTRAIT_COPY),
    ("portraits", given.PORTRAIT_THUMBNAIL),
    ("diaries", "objects/diary.txt"),
    ("hdl:99/7", "thesis.txt"),
]


@pytest.mark.parametrize("has_a_catalogue", [True, False])
def test_the_first_retrieval_obeys_them(site, has_a_catalogue):
    thawed(site, 2)
    if not has_a_catalogue:
        lose_the_catalogue(site)
    with pytest.raises(Restricted):
        site.preview("portraits", given.PORTRAIT_THUMBNAIL)
    assert [outcome(site, id, file=path) for id, path in CLOSED] == ["restricted"] * len(CLOSED)
    open_ones = [("portraits", given.UNRESTRICTED), ("diaries", "objects/cover.txt"), ("letters", None)]
    assert [outcome(site, id, file=path) for id, path in open_ones] == ["delivered"] * 3


def test_the_first_search_finds_no_text_that_they_cover(site):
    reader = thawed(site, 2).as_a_reader()
    assert [reader.search(words).total for words in ("normalised", '"read before"', "tides")] == [0, 0, 0]
    keep_house(site)
    assert [reader.search(words).total for words in ("normalised", '"read before"', "tides", "anyone")] == [0, 0, 0, 1]
    assert links(site, "portraits") == MADE_FROM_THE_PORTRAIT
    assert links(site, "pictures") == {"pier.png.tif": ["pier.png"]}


def test_the_first_search_of_files_reads_them_too(site):
    reader = thawed(site, 2).as_a_reader()
    assert [reader.search_files(words).total for words in ("anyone", "normalised")] == [1, 0]


def test_later_commits_keep_them(site):
    thawed(site, 2)
    site.edit("portraits", fields={"title": "Portraits"})
    assert links(site, "portraits") == MADE_FROM_THE_PORTRAIT
    site.store({"kept.txt": b"A likeness, normalised.\n"}, id="portraits", replace=True)
    site.restrict("diaries", "Another reason")
    lose_the_catalogue(site)
    assert outcome(site, "portraits") == "restricted"
    site.rebuild()
    assert [one.until for one in site.show("diaries").restrictions] == [None, date(2149, 12, 31)]


def test_what_an_archivist_had_lifted_stays_lifted(site, monkeypatch):
    rows = "objects/log.txt,donor,disseminate,Disallow,,\nobjects/log.txt,donor,use,Disallow,,\n"
    rows += "objects/charts/north.txt,donor,use,Disallow,,\n"

    def as_format_2_read(*arguments, stated=restrictions.stated):
        return Spool(one for one in stated(*arguments) if not one.key.startswith(INFERRED))

    with monkeypatch.context() as earlier:
        earlier.setattr(restrictions, "stated", as_format_2_read)
        earlier.setattr(history, "FORMAT_VERSION", 2)
        site.store(transfer(rights=RIGHTS + rows), id="t")
        site.restrict("t", lift=True)
    assert not any(INFERRED.encode() in file.read_bytes() for file in site.stored_files(stored.CURATION))
    lose_the_catalogue(site)
    paths = ("objects/log.txt", "objects/charts/north.txt")
    assert [outcome(site, "t", file=path) for path in paths] == ["delivered", "restricted"]
