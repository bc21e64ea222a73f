"""What is done to the archive as a whole, at the desk and in the API."""

import io
import shutil
import tarfile

from typer.testing import CliRunner

from gumleaf.cli import app
from gumleaf.storage import log_batches
from tests.support.packages import native
from tests.support.site import flip
from tests.web.desks import posted


def test_everything_is_audited_and_a_new_location_is_said_to_be_filled(site, desk):
    site.store(native())
    site.store(native(id="rotten"))
    browser, api = desk.browser("archivist"), desk.api("archivist")
    assert 'action="/audit"' in browser.get("/report").text
    site.configure(storage__locations=["./storage", "./second"])
    flip(site.stored_files("aip.tar")[0])
    shown = posted(browser, "/audit").text
    assert all(said in shown for said in ("1 filled", "1 repaired", "Filled.", "Repaired."))
    shutil.rmtree(next((site.home / "second").glob("*/*/*/urn*")))
    assert "1 repaired" in posted(browser, "/audit").text
    assert [one["outcome"] for one in api.post("/audits").json()["items"]] == ["good", "good"]


def test_the_log_is_verified_and_its_damage_shown(site, desk):
    site.store(native())
    site.audit()
    browser, api = desk.browser("archivist"), desk.api("archivist")
    assert 'href="/log/verification"' in browser.get("/log").text
    shown = browser.get("/log/verification").text
    assert "Good." in shown and site.verify_log().head in shown
    flip(site.home / "storage" / log_batches.keys(1)[0])
    shown = browser.get("/log/verification").text
    assert "Damaged." in shown and "has been changed" in shown and 'action="/audit"' in shown
    assert api.get("/log/verification").json()["outcome"] == "damaged"


def test_everything_is_exported_as_one_tar(site, desk):
    site.add_collection("box", "A box")
    site.store(native())
    site.restrict("asset-1", "An embargo")
    browser = desk.browser("archivist")
    assert 'action="/export"' in browser.get("/collections").text
    assert 'href="/collections">export again' in posted(browser, "/export").text
    job = posted(browser, "/export", override="A transfer")
    with tarfile.open(fileobj=io.BytesIO(browser.get(f"{job.url}/download").content)) as tar:
        assert {name.split("/")[1].partition("_")[0] for name in tar.getnames()} == {
            "gumleaf-export.json",
            "box",
            "asset-1",
        }
    outcomes = [one["outcome"] for one in desk.api("archivist").post("/exports", json={}).json()["items"]]
    assert sorted(outcomes) == ["exported", "restricted"]


def test_an_archivist_of_one_collection_does_none_of_it(site, desk):
    site.add_collection("box", "A box")
    site.store(native(id="zqother"))
    browser, api = desk.browser("reader", "kim"), desk.api("reader", "kim")
    site.add_grant("kim", "box", "archivist")
    pages = "".join(browser.get(path).text for path in ("/report", "/log", "/collections"))
    assert not [way for way in ('"/audit"', '"/export"', '"/log/verification"') if way in pages]
    answers = [posted(browser, "/audit"), posted(browser, "/export"), browser.get("/log/verification")]
    answers += [api.post("/audits"), api.post("/exports", json={}), api.get("/log/verification")]
    assert [(one.status_code, "zqother" in one.text) for one in answers] == [(403, False)] * 6


def test_whoever_publishes_is_told_while_the_public_site_is_off(site, desk):
    site.store(native(), audience="public")
    browser = desk.browser("archivist")

    def pages():
        return [
            browser.get("/asset/manage?id=asset-1"),
            posted(browser, "/asset/audience?id=asset-1", audience="public"),
        ]

    assert ["public.url" in one.text for one in pages()] == [True, True]
    site.configure(public__url="https://archive.example")
    assert ["public.url" in one.text for one in pages()] == [False, False]


def test_the_log_and_the_list_of_files_are_saved_as_the_commands_print_them(site, desk):
    site.store(native({"=formula.txt": b"Text"}))
    browser = desk.browser("archivist")
    for listing in ("log", "files"):
        saved = browser.get(f"/{listing}.csv").content.decode("utf-8-sig").splitlines()
        printed = CliRunner().invoke(app, ["--home", str(site.home), listing, "--csv"]).output.splitlines()
        assert saved == printed and "asset-1" in saved[1]
    assert ",'=formula.txt," in saved[1]
