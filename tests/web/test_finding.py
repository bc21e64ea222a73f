"""Folders, dates and hits at the desk."""

import html
import re

from gumleaf import Archive
from tests.web.desks import result_of


def test_all_folders_are_counted_and_can_be_paged_through(desk):
    names = [f"box-{number:03}" for number in range(230)]
    desk.site.store({"a.txt": b"a"} | {f"{name}/1": b"1" for name in names}, id="boxes")
    listing = Archive(desk.site.home).folder("boxes")
    assert (len(listing.folders), listing.folders.total, listing.files.total) == (200, 230, 231)
    browser = desk.browser("archivist")
    first = browser.get("/asset?id=boxes").text
    second = browser.get(html.unescape(re.search('href="([^"]*)">Next folders', first)[1])).text
    assert re.findall(r">(box-\d+)/ <small>", first + second) == names
    assert "Folders 201 to 230 of 230" in second and "Next folders" not in second
    assert "Previous folders" in browser.get("/asset?id=boxes&folder_page=3").text


def test_a_date_that_is_not_understood_is_pointed_out(desk):
    desk.site.store({"1": b"1"}, id="a")
    said = result_of(desk.browser("archivist"), "/asset/edit?id=a", of="v1r1", name="date", value="31.02.1911")
    assert "“31.02.1911” is not understood as a date" in said


def test_a_hit_is_marked_in_any_script_and_spelling(desk):
    desk.site.store({"1": b"1"}, id="a", fields={"subject": "<b>Müller</b> दिन दान"})
    page = desk.browser("archivist").get("/search", params={"q": "mueller दान"}).text
    assert "&lt;b&gt;<mark>Müller</mark>&lt;/b&gt; दिन <mark>दान</mark>" in page


def test_the_rows_of_a_table_are_not_wrapped_but_prose_is(desk):
    desk.site.store({"a.csv": b"ship,tons\nAuk,120\n", "a.txt": b"Tides"}, id="a")
    browser = desk.browser("archivist")
    pages = (browser.get("/asset/file", params={"id": "a", "path": path}).text for path in ("a.csv", "a.txt"))
    assert ['class="rows"' in page for page in pages] == [True, False]
