"""Nothing that a person has typed or chosen is dropped, and nothing is stored twice."""

import re

from playwright.sync_api import expect

from tests.support.packages import FILES
from tests.support.servers import ROOT, wait_for
from tests.web.tabs import chooses, pastes, presses, sees, signed_in


def test_a_browser_drops_nothing_and_doubles_nothing(desk, page):
    with page() as tab:
        signed_in(tab, desk)
        for job in (choose_during_an_upload, lose_the_answer, type_and_add_a_file, edit_from_pages_opened_earlier):
            job(tab, desk)


def test_the_one_sheet_in_a_delivery_is_chosen_with_it(desk, page):
    with page() as tab:
        signed_in(tab, desk)
        tab.goto(f"{desk.url}/delivery")
        folder, sheet = tab.locator("[webkitdirectory]"), tab.locator("[data-drop=sheet]")
        clear = tab.get_by_role("button", name="Clear the choice").first
        folder.set_input_files(ROOT / "examples/delivery")
        expect(sheet).to_contain_text("items.csv")
        clear.click()
        expect(sheet).not_to_contain_text("items.csv")
        folder.set_input_files(ROOT / "examples/delivery")
        presses(tab, "Store it now")
        sees(tab, "3 stored")
        assert desk.site.show("log-001").title == "Ferry log 1901"

        tab.goto(f"{desk.url}/delivery")
        sheet.locator("input").set_input_files({"name": "mine.csv", "mimeType": "text/csv", "buffer": b"id"})
        folder.set_input_files(ROOT / "examples/delivery")
        sees(tab, "6 files")
        expect(sheet).to_contain_text("mine.csv")


def choose_during_an_upload(tab, desk):
    tab.goto(f"{desk.url}/deposit")
    under_way = []
    tab.route(re.compile("/deposits$"), lambda route: under_way.append(route), times=1)
    chooses(tab, first=b"First")
    presses(tab, "Deposit")
    wait_for(lambda: tab.title() and under_way, "the upload")
    chooses(tab, late=b"Late")
    assert "first.txt" in tab.locator("[data-chosen]").inner_text()
    assert tab.get_by_role("button", name="Deposit").is_disabled()
    under_way[0].continue_()
    sees(tab, "has arrived, without late.txt")
    tab.get_by_role("link", name="Follow it").click()
    desk.load()
    sees(tab, "Stored.")


def lose_the_answer(tab, desk):
    def deliver_and_hang_up(route):
        route.fetch()
        route.abort()

    tab.goto(f"{desk.url}/deposit")
    chooses(tab, one=b"One", two=b"Two")
    tab.route(re.compile("/deposits$"), deliver_and_hang_up, times=1)
    presses(tab, "Deposit")
    sees(tab, "may have arrived")
    desk.load()
    tab.clock.set_fixed_time("2031-01-01")
    presses(tab, "Deposit")
    sees(tab, "Stored.")
    assert (desk.site.ingests().total, desk.site.list().total) == (2, 2)


def type_and_add_a_file(tab, desk):
    desk.site.store(FILES, id="letters", title="Letters")
    for button, name in (("Add as a new version", "oil"), ("Save", "wicks")):
        tab.goto(f"{desk.url}/asset/edit?id=letters")
        pastes(tab, "Description", typed := f"{name} & ü\n" * 1000 + "End")
        chooses(tab, **{name: b"More"})
        presses(tab, button)
        sees(tab, "New version.")
        assert desk.site.show("letters").fields == {"title": ["Letters"], "description": [typed]}
        assert desk.site.content("letters")[f"{name}.txt"] == b"More"


def edit_from_pages_opened_earlier(tab, desk):
    site = desk.site
    tab.goto(f"{desk.url}/asset/edit?id=letters")
    site.edit("letters", fields={"title": "Papers", "date": "1901"})
    tab.get_by_role("textbox", name="Creator").fill("Quill")
    presses(tab, "Save")
    sees(tab, "Updated.")
    assert [site.show("letters").fields[name] for name in ("title", "date", "creator")] == [
        *(["Papers"], ["1901"], ["Quill"])
    ]
    tab.goto(f"{desk.url}/asset/edit?id=letters")
    site.edit("letters", add=site.package({"notes.txt": b"Theirs"}, "theirs") / "notes.txt")
    chooses(tab, notes=b"Mine")
    presses(tab, "Add as a new version")
    sees(tab, "Held.")
    tab.goto(f"{desk.url}/asset/file?id=letters&path=notes.txt")
    site.edit("letters", add=site.package({"notes.txt": b"Theirs, mended"}, "theirs") / "notes.txt")
    tab.get_by_text("Remove or delete").click()
    presses(tab, "Remove from the next version")
    sees(tab, "Held.")
    tab.goto(f"{desk.url}/reviews")
    assert site.accept(site.held()[0].ingest_id).outcome == "held"
    tab.get_by_role("button", name="Accept").first.click()
    sees(tab, "other reasons")
    assert site.content("letters")["notes.txt"] == b"Theirs, mended"


def test_an_account_that_is_removed_during_its_upload_stores_nothing(desk):
    def body(name):
        yield b"The start"
        wait_for(lambda: [*site.home.rglob("upload"), *site.home.rglob("late.txt")], "the upload")
        site.remove_user(name)
        yield b"and the end"

    (site := desk.site).store(FILES, id="letters")
    deposit = desk.api("depositor").post("/ingests?name=late.txt", content=body("depositor"))
    edit = desk.api("archivist").put("/assets/letters/files/late.txt", content=body("archivist"))
    desk.load()
    assert (deposit.status_code, edit.status_code) == (401, 401)
    assert (site.list().total, site.content("letters")) == (1, FILES)


def test_a_deposit_is_known_again_only_by_its_key_its_sender_and_all_that_was_sent(desk):
    def send(who="ada", key="1", data=b"Letter", query=""):
        api, headers = desk.api("depositor", who), {"Idempotency-Key": key}
        return api.post(f"/ingests?name=a.txt{query}", content=data, headers=headers).json()["ingest_id"]

    first = send()
    assert send() == first
    assert len({first, send(who="ben"), send(key="2"), send(data=b"Other"), send(query="&title=New")}) == 5


def test_a_file_that_is_put_names_the_revision_that_was_seen(desk):
    desk.site.store(FILES, id="letters")
    api = desk.api("archivist")
    answers = [api.put("/assets/letters/files/notes.txt?of=v1r1", content=data) for data in (b"1", b"1", b"2")]
    assert [answer.json()["outcome"] for answer in answers] == ["migrated", "duplicate", "held"]
