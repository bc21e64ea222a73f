"""What the pages say when there is nothing to show, or when work did not go through."""

import pytest

from tests.support.packages import FILES, native
from tests.web.desks import result_of


@pytest.fixture
def archivist(desk):
    desk.site.ingest(desk.site.package(native(id="letters")))
    return desk.browser("archivist")


def retitle(browser, title, of):
    return result_of(browser, "/asset/edit?id=letters", of=of, name="title", value=title)


def test_a_held_edit_leads_back_to_its_asset_and_says_when_it_is_held_again(desk, archivist):
    retitle(archivist, "First", "v1r1")
    held = retitle(archivist, "Second", "v1r1")
    assert ("Held." in held, 'href="/asset?id=letters"' in held) == (True, True)
    retitle(archivist, "Third", "v1r2")
    [waiting] = desk.site.held()
    assert "once more" in result_of(archivist, f"/reviews/{waiting.ingest_id}", decision="accept")


def test_only_an_archivist_is_told_how_to_override_a_restriction(desk, archivist):
    desk.site.restrict("letters", "Private")
    said = [result_of(one, "/asset/retrieve?id=letters") for one in (archivist, desk.browser("reader"))]
    assert ["under Options" in text for text in said] == [True, False]
    assert "data-no-preview hidden" in archivist.get("/asset/file?id=letters&path=letter.txt").text


def test_a_folder_without_files_offers_no_download(archivist):
    some, none = (archivist.get(f"/asset?id=letters&folder={folder}").text for folder in ("scans", "gone"))
    assert ["Download this folder" in text for text in (some, none)] == [True, False]
    assert "no files in this folder" in none


def test_an_earlier_version_is_not_given_the_figures_of_the_latest(desk, archivist):
    desk.site.ingest(desk.site.package(native(FILES | {"more.txt": b"More"}, "letters"), "more.zip"))
    said = archivist.get("/asset?id=letters&version=1").text
    assert "The latest is 2" in said and "2 files" in said and "3 files" not in said


def test_a_search_says_that_text_waits_for_an_examination(archivist):
    assert ["examined" in archivist.get(f"/search?q={q}").text for q in ("title:letters", "zebra")] == [False, True]
