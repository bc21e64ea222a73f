"""Staff appraise an asset in a tree, and act on a selection."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from gumleaf import NotAllowed, UnknownAsset
from gumleaf.web.pages import appraisal
from tests.ingest.test_moves import DISK, closed, paths
from tests.web.tabs import signed_in

ODD = "a <b>&\r\n50%/x y.txt"
FILES = DISK | {"private/copy.txt": DISK["note.txt"], "New folder/page.html": b"<!DOCTYPE html><html></html>"}


def test_each_level_sums_up_all_below_it(site, database):
    site.store(FILES, id="asset-1")
    site.restrict("asset-1", "Donor's wish", path=["private/diary.txt", "New folder/deep"], hide=True)
    site.edit("asset-1", path="private", fields={"title": "Family"})
    site.request_deletion("asset-1", "Appraised", file="New folder/letter.txt")
    top = site.tree("asset-1")
    assert (top.of, top.files, top.bytes) == ("v1r3", len(FILES), sum(map(len, FILES.values())))
    assert [(one.path, one.title, one.files, one.duplicates, one.hidden, one.withdrawn) for one in top.branches] == [
        ("New folder/", "", 3, 0, 1, 1),
        ("private/", "Family", 3, 1, 1, 0),
        ("note.txt", "", 1, 1, 0, 0),
    ]
    assert list(top.branches[0].formats.values()) == [2, 1] and top.branches[0].earliest <= top.branches[0].latest
    by_size = site.tree("asset-1", "New folder/", order="size", limit=2, offset=1).branches
    assert ([one.path for one in by_size], by_size.total) == (["New folder/page.html", "New folder/deep/"], 3)
    twins = site.tree("asset-1", only="duplicates").branches
    assert [(one.path, one.files) for one in twins] == [("private/", 1), ("note.txt", 1)]
    assert site.selection("asset-1", ["private"]).first_others == ["note.txt"]
    with pytest.raises(UnknownAsset):
        site.tree("asset-1", "New")
    with pytest.raises(NotAllowed):
        site.as_a_reader().tree("asset-1")


def test_findings_are_counted_with_what_was_not_read(site, database):
    site.store(FILES | {"private/bill.txt": b"Card 4111 1111 1111 1111, ada@example.org\n"}, id="asset-1")
    assert [(one.personal_data, one.unread) for one in site.tree("asset-1").branches] == [({}, 3), ({}, 3), ({}, 1)]
    site.examine("asset-1")
    [found] = site.tree("asset-1", only="personal_data").branches
    assert (found.path, found.files, found.personal_data, found.unread) == ("private/", 1, {"card": 1, "email": 1}, 0)
    site.edit("asset-1", move={"private/bill.txt": ""})
    assert [one.path for one in site.tree("asset-1").branches if one.personal_data] == ["bill.txt"]
    site.request_deletion("asset-1", "Appraised", file="bill.txt")
    assert not site.tree("asset-1", only="personal_data").branches


def act(client, action, selected, of, **typed):
    form = {"csrf": client.csrf, "selected": list(map(quote, selected)), "of": of}
    asked = client.post("/asset/appraise?id=asset-1", data=form | {"action": action})
    if asked.status_code != 200:
        return asked
    form |= dict(re.findall(r'name="(selected|of|shown|seen_folder)" value="(.*?)"', asked.text))
    return client.post(f"/asset/appraise/{action}?id=asset-1", data=form | typed, follow_redirects=True)


def test_a_selection_is_described_moved_closed_removed_and_withdrawn(desk):
    site, staff = desk.site, desk.browser("archivist")
    site.store(FILES | {ODD: b"odd"}, "sip.tar", id="asset-1")
    assert "<b>" not in staff.get("/asset/appraise?id=asset-1").text
    assert act(staff, "move", [], "v1r1").status_code == 400
    act(staff, "describe", [ODD, "private/"], "v1r1", name="title", value="<i>Mine</i>")
    assert site.description("asset-1", ODD).fields == {"title": ["<i>Mine</i>"]}
    assert "Go on with the appraisal" in act(staff, "move", [ODD, "note.txt"], "v1r2", into="sorted").text
    assert {"sorted/x y.txt", "sorted/note.txt"} < set(paths(site))
    assert "changed since you looked" in act(staff, "delete", ["private/"], "v1r2", reason="Stale").text
    act(staff, "restrict", ["New folder/deep/", "private/diary.txt"], "v2r1", reason="Donor's wish")
    assert closed(site) == {"New folder/deep/tides.txt", "private/diary.txt"}
    form = {"csrf": staff.csrf, "selected": "private/copy.txt", "of": "v2r2", "action": "delete"}
    assert "also deletes 1 other file" in staff.post("/asset/appraise?id=asset-1", data=form).text
    act(staff, "remove", ["private/copy.txt"], "v2r2")
    act(staff, "delete", ["New folder/", "private/blank.txt"], "v3r1", reason="Appraised")
    assert [(one.scope, one.file_count) for one in site.deletions()] == [("selection", 4)]

    reader = desk.browser("reader")
    shown = reader.get("/asset/file", params={"id": "asset-1", "path": "sorted/x y.txt"}).text
    assert "&lt;i&gt;Mine" in shown and "Arrived as" not in shown
    assert "&lt;i&gt;Mine" in reader.get("/asset?id=asset-1&folder=private").text
    assert "Arrived as" in staff.get("/asset/file?id=asset-1&path=sorted/note.txt").text


def test_a_form_says_in_time_what_stands_in_the_way(desk):
    site, staff = desk.site, desk.browser("archivist")
    site.store(FILES, id="asset-1")
    again = act(staff, "move", ["note.txt"], "v1r1", into="private", new_name="diary.txt")
    assert again.status_code == 409 and "has the path private/diary.txt" in again.text
    assert 'value="diary.txt"' in again.text and 'value="private"' in again.text
    assert (
        "note.txt has moved to private/memo"
        in act(staff, "move", ["note.txt"], "v1r1", into="private", new_name="memo").text
    )
    assert "private/, hidden," in act(staff, "restrict", ["private/"], "v2r1", reason="Wish", hide="true").text
    site.legal_hold("asset-1", "A lawsuit")
    form = {"csrf": staff.csrf, "selected": "private/", "of": "v2r3", "action": "delete"}
    asked = staff.post("/asset/appraise?id=asset-1", data=form).text
    assert "A lawsuit" in asked and "Ask for deletion" not in asked


def test_empty_folders_are_rows_like_any_other(site, database):
    site.store(FILES | {"void/inner": None, "private/vacant": None, "zero": None}, id="asset-1")
    rows = [site.tree("asset-1", limit=2, offset=at).branches for at in (0, 2, 4)]
    assert [one.path for some in rows for one in some] == ["New folder/", "private/", "note.txt", "void/", "zero/"]
    assert rows[0].total == 5 and not site.tree("asset-1", "zero").branches
    assert [(one.path, one.files) for one in site.tree("asset-1", "void").branches] == [("void/inner/", 0)]
    assert site.selection("asset-1", ["zero"]).paths == ["zero/"] and not site.show("asset-1").special_files
    site.restrict("asset-1", "Donor's wish", path="zero", hide=True)
    assert not (site.as_a_reader().retrieve("asset-1", format="unpacked").path / "content/zero").exists()


def test_on_a_phone_the_tree_starts_high_and_the_actions_stay_in_sight(desk, page):
    desk.site.store({f"{number}.txt": b"%d" % number for number in range(30)} | {"void": None}, id="asset-1")
    with page() as tab:
        tab.set_viewport_size({"width": 390, "height": 800})
        signed_in(tab, desk)
        tab.goto(f"{desk.url}/asset/appraise?id=asset-1")
        assert tab.locator("table.tree").bounding_box()["y"] < 400
        for label in ("Select void/", "Select 20.txt"):
            tab.get_by_label(label).check()
            expect(tab.get_by_role("button", name="Restrict…")).to_be_in_viewport(ratio=1)
        expect(tab.get_by_text("1 file and 1 empty folder selected")).to_be_in_viewport(ratio=1)
        assert tab.evaluate("document.documentElement.scrollWidth") == 390


def test_the_api_does_the_same(desk):
    api = desk.api("archivist")
    desk.site.store(FILES, id="asset-1")
    edit = {"move": {"private": "family"}, "paths": ["family"], "fields": {"title": ["Family"]}}
    assert api.patch("/assets/asset-1", json=edit).json()["outcome"] == "migrated"
    assert api.get("/assets/asset-1/descriptions/family").json()["fields"] == {"title": ["Family"]}
    closing = {"reason": "Donor's wish", "path": ["family/diary.txt", "family/blank.txt"]}
    assert api.post("/assets/asset-1/restrictions", json=closing | {"path": []}).status_code == 400
    api.post("/assets/asset-1/restrictions", json=closing)
    assert [one["restricted"] for one in api.get("/assets/asset-1/tree").json()["items"]] == [0, 2, 0]
    asked = api.post("/deletions", json={"id": "asset-1", "reason": "Appraised", "file": closing["path"]})
    assert asked.json()["files"] == sorted([*closing["path"], "private/blank.txt", "private/diary.txt"])


def test_the_tree_works_by_keys_alone(desk, page, monkeypatch):
    monkeypatch.setattr(appraisal, "_ROWS", 2)
    desk.site.store(FILES, id="asset-1")
    with page() as tab:
        signed_in(tab, desk)
        tab.goto(f"{desk.url}/asset/appraise?id=asset-1")
        expect(tab.get_by_role("button", name="Move…", exact=True)).to_be_disabled()
        tab.get_by_label("Select all that is listed").focus()

        def press(*keys):
            for key in keys:
                tab.keyboard.press(key)

        press("Tab", "ArrowRight")
        expect(tab.get_by_role("link", name="letter.txt")).to_be_visible()
        press("ArrowDown", "Space", "ArrowDown", "ArrowDown", "Enter")
        expect(tab.get_by_label("Select page.html")).to_be_focused()
        press("Shift+ArrowUp")
        expect(tab.locator("[data-selected]")).to_contain_text("3 files selected")
        press("Space", "ArrowLeft")
        expect(tab.get_by_label("Select New folder/")).to_be_focused()
        tab.get_by_role("button", name="Move…", exact=True).press("Enter")
        tab.get_by_label("Into the folder").fill("sorted")
        tab.get_by_label("Into the folder").press("Enter")
        tab.get_by_role("link", name="Go on with the appraisal").press("Enter")
        expect(tab.get_by_role("link", name="private/")).to_be_visible()
    assert [path for path in paths(desk.site) if "sorted" in path] == ["sorted/deep/tides.txt", "sorted/page.html"]
