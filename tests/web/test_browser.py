"""People's jobs, walked in Chromium against `gumleaf desk` with its workers. Markup in what they type stays text."""

import re
import subprocess
from itertools import takewhile
from urllib.parse import quote, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import packages, samples, servers
from tests.support.effort import IS_THOROUGH
from tests.support.packages import FILES, native
from tests.web.desks import PASSWORD

MARKUP = "<img src=x id=injected onerror=alert(1)>\"'&"
FOLDER = {
    f"scans/{MARKUP}.png": samples.picture("PNG"),
    "scans/report.pdf": samples.pdf("The cormorant dives", "Two"),
    f"{'Möwen ' * 25}.txt": f"Gannets {MARKUP}".encode(),
    "page.html": b"<!DOCTYPE html><html><head></head><body><script>alert(2)</script></body></html>",
    "logo.svg": b'<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg" onload="alert(3)"/>',
    "sound.aiff": samples.sound("AIFF"),
    "sound.wav": samples.sound(),
    "film.mkv": samples.film("matroska", "ffv1"),
    "cut.jpg": samples.halved(samples.picture()),
}
expect.set_options(timeout=60_000)


class Person:
    def __init__(self, page, url):
        self.page, self.url, self.complaints, self.judged = page, url, [], set()
        page.set_default_timeout(60_000)
        page.on("dialog", lambda dialog: self.complaints.append(dialog.message) or dialog.dismiss())
        page.on("pageerror", self.complaints.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and self.complaints.append(line.text))

    def sees(self, text):
        """And the page is accessible, fits a phone, and has run nothing of anyone's.

        In `make test`, axe judges each kind of page once.
        """
        page = self.page
        expect(page.locator("main")).to_contain_text(text)
        page.wait_for_load_state()
        assert (page.locator("#injected").count(), self.complaints) == (0, [])
        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url
        page.set_viewport_size({"width": 1280, "height": 800})
        kind = re.sub("[0-9a-f-]{32,}", "", urlsplit(page.url).path)
        if kind in self.judged and not IS_THOROUGH:
            return
        self.judged.add(kind)
        found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
        assert [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")] == []

    def opens(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def presses(self, name, /, **typed):
        for field, value in typed.items():
            self.page.locator(f"form:has(button:text-is('{name}')) [name={field}]:visible").first.fill(value)
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def saves(self, name):
        with self.page.expect_download() as download:
            self.page.get_by_role("link", name=name).first.click()
        return download.value.path().rename(download.value.path().with_name(download.value.suggested_filename))

    def becomes(self, name):
        self.presses("Sign out")
        self.presses("Sign in", name=name, password=PASSWORD)

    def drops(self, path):
        """As from the desktop, so that the page gets real folders."""
        data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        devtools = self.page.context.new_cdp_session(self.page)
        self.page.wait_for_load_state()
        for step in ("dragEnter", "dragOver", "drop"):
            devtools.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 250, "data": data})
        expect(self.page.locator("[data-chosen]")).not_to_be_empty()


@pytest.fixture
def person(live, page):
    live.configure(inbox__workers=1, formats__review=["application/json"], public__url="https://archive.example")
    command = [servers.BIN / "gumleaf", "--home", live.home, "desk", "--port", "0", "--public-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process, page() as opened:
        try:
            said = "".join(takewhile(lambda line: not line.startswith("Stop with"), process.stdout))
            opened.goto(re.search(r"Public: .*from (\S+)\)", said)[1], timeout=60_000)
            expect(opened.locator("main")).to_contain_text("Nothing has been published yet")
            opened.goto(link := re.search(r"http\S+/setup\S+", said)[0])
            yield Person(opened, link.partition("/setup")[0])
        finally:
            process.terminate()


def test_people_do_their_jobs(person, live):
    for job in (set_up, deposit, look_and_download, curate, review, delete, read_the_report):
        job(person, live)


def set_up(me, _):
    me.sees("Welcome")
    me.presses("Make the admin", name="ada", password=PASSWORD, again=PASSWORD)
    me.sees("Nothing waits for you")
    for name, text in (
        ("Search", "0 assets"),
        ("Reviews", "Nothing waits"),
        ("Deletions", "No deletion"),
        ("Report", "0 assets"),
    ):
        me.opens(name)
        me.sees(text)
    me.opens("Collections")
    me.presses("Add", title=f"Harbour {MARKUP}", id=f"top{MARKUP}")
    me.sees("Added")
    me.opens("Accounts")
    for name, role in (("dora", "depositor"), ("arno", "archivist")):
        me.page.locator("form.card select").select_option(role)
        me.presses("Add", name=name, password=PASSWORD)
        me.sees(re.compile(f"{name}: added", re.DOTALL))
    me.presses("Sign out")
    me.presses("Sign in", name=MARKUP, password="wrong")
    me.sees("is wrong")
    me.presses("Sign in", name="dora", password=PASSWORD)
    me.opens("dora")
    me.presses("Issue a new token")
    me.sees("shown only now")


def deposit(me, site):
    me.opens("Deposit")
    me.drops(packages.write(site.folder / "mistake", {"wrong.txt": b"Not this"}))
    me.presses("Clear the choice")
    me.drops(packages.write(site.folder / "letters", FOLDER | {"empty": None}))
    me.sees("9 files")
    me.page.locator("select[name=collection]").select_option(index=1)
    me.presses("Deposit", title=f"Letters {MARKUP}", creator=MARKUP)
    expect(me.page.locator(".states")).to_contain_text("Catalogued")
    me.sees("Stored.")
    assert site.content("letters") == FOLDER | {"empty": None}
    assert "cut.jpg" in me.saves("Receipt").read_text()
    for members, name, text in (
        (native(id="bad") | {"content/letter.txt": b"Changed"}, f"{MARKUP}.zip", "Nothing was stored"),
        (native(FILES | {"a.json": b'{"a": 1}'}, f"held{MARKUP}"), "held.zip", "An archivist will decide"),
    ):
        me.opens("Deposit more")
        me.page.wait_for_load_state()
        me.page.get_by_label("Choose files").set_input_files(site.package(members, name))
        me.presses("Deposit")
        me.sees(text)
    me.opens("My deposits")
    me.sees("rejected")


def look_and_download(me, site):
    site.examine()
    me.opens("Search")
    me.presses("Search", q="gannets")
    me.sees(f"Gannets {MARKUP}")
    me.opens("Letters")
    me.sees("scans/")
    me.page.wait_for_function("() => [...document.querySelectorAll('.thumbnail img')].some(one => one.naturalWidth)")
    asset = me.page.url
    for name, has_loaded in (
        (".png", "document.querySelector('.preview img').naturalWidth == 64"),
        ("report.pdf", "document.querySelector('.preview img').naturalHeight > 1000"),
        ("sound.wav", "document.querySelector('audio').duration > 0.4"),
        ("sound.aiff", "document.querySelector('audio').duration > 0.4"),
        ("film.mkv", "document.querySelector('video').videoWidth == 64"),
        ("logo.svg", "document.querySelector('pre').textContent.includes('onload')"),
        ("page.html", "document.querySelector('pre').textContent.includes('<script>')"),
    ):
        me.page.goto(asset)
        me.opens(name)
        me.sees("SHA-256")
        me.page.wait_for_function(f"() => {has_loaded}")
    assert me.saves("Download").read_bytes() == FOLDER["page.html"]
    me.page.goto(asset)
    me.page.locator(".chips a").click()
    me.presses("Download this folder")
    me.sees("Ready")
    assert packages.content(me.saves("Save")).keys() == {path for path in FOLDER if path.startswith("scans/")}


def curate(me, site):
    me.becomes("arno")
    me.sees("held for review")
    me.page.goto(asset := f"{me.url}/asset?id=letters")
    me.opens("Edit")
    me.sees("Saving makes")
    me.page.get_by_role("textbox", name="Subject").fill(f"Lamps {MARKUP}")
    me.presses("Save")
    me.sees("Updated")
    assert site.show("letters").fields == {
        "title": [f"Letters {MARKUP}"],
        "creator": [MARKUP],
        "subject": [f"Lamps {MARKUP}"],
    }
    me.page.goto(f"{me.url}/asset/edit?id=letters")
    me.drops(packages.write(site.folder / "more", {f"{MARKUP}.txt": b"More"}) / f"{MARKUP}.txt")
    me.presses("Add as a new version", folder="notes")
    me.sees("version 2")
    me.opens("letters")
    me.opens("History")
    me.sees("Copies")
    me.opens("What changed")
    me.sees(f"notes/{MARKUP}.txt")
    me.opens("Manage")
    me.presses("Restrict", reason=MARKUP)
    me.sees("Restricted")
    me.page.goto(asset)
    me.opens("page.html")
    me.sees(f"is restricted with no end date ({MARKUP})")
    me.presses("Download all the same", override=MARKUP)
    assert me.saves("Save").read_bytes() == FOLDER["page.html"]
    me.page.goto(f"{me.url}/asset/manage?id=letters")
    me.sees(MARKUP)
    me.opens("Access")
    me.sees("What the public may do")
    me.opens("Manage")
    me.presses("Lift")
    me.sees("Lifted")
    me.opens("Collections")
    me.sees("1 asset")


def review(me, site):
    me.opens("Reviews")
    me.sees("must approve")
    me.presses("Accept", reason=MARKUP)
    me.sees("Stored")
    assert site.show(f"held{MARKUP}").versions[0].submitted_by == "dora"
    assert "/runs/flow-run/" in me.page.locator("[data-live] .aside a").get_attribute("href")


def delete(me, site):
    me.opens("held<img")
    me.opens("Manage")
    me.presses("Ask for deletion", reason=MARKUP)
    me.sees("Requested")
    me.opens("All deletions")
    me.sees("You asked for this yourself")
    me.becomes("ada")
    me.opens("to approve for deletion")
    me.sees(MARKUP)
    me.page.get_by_label("cannot be undone").check()
    me.presses("Approve and erase")
    me.sees("Erased from")
    assert site.retrieve(f"held{MARKUP}").outcome == "deleted"


def read_the_report(me, _):
    me.opens("Report")
    me.sees("1 file that came damaged")
    me.opens("Damaged files")
    me.sees("cut.jpg")
    me.opens("Log")
    me.sees(MARKUP)
    me.page.goto(f"{me.url}/asset?id=unknown{quote(MARKUP)}")
    me.sees(f"has no asset unknown{MARKUP}")
