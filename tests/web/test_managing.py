"""Restrictions and collections at the desk and in the API."""

import re
from datetime import timedelta

from gumleaf import Archive
from gumleaf.base.clock import now
from gumleaf.model import ids
from gumleaf.operations import EditSheet, TakeBack
from gumleaf.policy import facts
from tests.access.test_restrictions import rights
from tests.jobs.test_jobs import carried
from tests.sip.test_archivematica import RIGHTS, transfer
from tests.support.packages import native
from tests.web.desks import posted


def reasons(site):
    return sorted(one.reason for one in site.show("asset-1").restrictions)


def test_the_page_lifts_only_what_it_showed_and_the_api_what_is_named(site, desk):
    site.store(native())
    for reason in ("Embargo", "Privacy"):
        site.restrict("asset-1", reason)
    browser, api = desk.browser("archivist"), desk.api("archivist")
    shown = re.search(r'value="([^"]*)">Lift these 2', browser.get("/asset/manage?id=asset-1").text)[1]
    for reason in ("Takedown", "Copyright", "Libel"):
        site.restrict("asset-1", reason)
    posted(browser, "/asset/lift?id=asset-1", which=shown)
    assert reasons(site) == ["Copyright", "Libel", "Takedown"]
    address, first = f"/assets/{ids.asset_id('asset-1')}/restrictions", site.show("asset-1").restrictions[0]
    assert api.delete(address).status_code == 400
    assert api.delete(address, params={"which": first.id}).json()["outcome"] == "lifted"
    assert len(reasons(site)) == 2 and first.reason not in reasons(site)
    assert (api.delete(address, params={"all": "true"}).json()["outcome"], reasons(site)) == ("lifted", [])


def test_what_decides_comes_first_and_all_restrictions_can_be_seen(site, desk):
    files = {f"{number}.txt": b"%d" % number for number in range(60)}
    site.store(transfer(files, rights=RIGHTS + "".join(f"{n},donor,publish,Disallow,,2128\n" for n in files)), id="t")
    site.restrict("t", "Deed of gift", until="2160-12-31")
    reader = desk.browser("reader")
    overview = reader.get("/asset?id=t").text
    assert re.findall(r"restricted</strong>\s+until (\d+)", overview) == ["2160"] + ["2128"] * 4
    address = re.search(r'href="([^"]*)">See all 61', overview)[1]
    pages = "".join(reader.get(f"{address}&p={number}").text for number in (1, 2))
    assert all(one.id in pages for one in site.show("t").restrictions) and ">Lift" not in pages


def test_a_collection_is_not_added_under_an_id_in_use(site, desk):
    site.add_collection("c", "Minutes")
    api, other = desk.api("archivist"), {"id": "c", "title": "Maps"}
    assert "id of another collection" in posted(desk.browser("archivist"), "/collections", **other).text
    assert (api.post("/collections", json=other).is_client_error, site.show("c").title) == (True, "Minutes")
    assert api.post("/collections", json=other | {"retitle": True}).json()["outcome"] == "retitled"


def test_a_dip_cannot_be_fetched_once_a_restriction_has_started(site, desk, monkeypatch):
    site.store(native(extra=rights(start=now().date() + timedelta(days=2))))
    api = desk.api("reader")
    address = desk.url + api.post(f"/assets/{ids.asset_id('asset-1')}/retrievals", json={}).json()["url"]
    assert api.get(address).status_code == 200
    monkeypatch.setattr(facts, "now", lambda: now() + timedelta(days=2))
    assert api.get(address).status_code == 403


def test_a_department_is_offered_no_decision_on_a_request_that_goes_beyond_it(site, desk):
    for id in "ab":
        site.store(native(id=id))
    mia = desk.browser("guest", "mia")
    site.add_grant("mia", "a", "archivist")
    site.request_deletion(["a", "b"], "Why")
    shown = mia.get("/deletions").text
    assert "all these assets must decide" in shown and "Cancel the" not in shown and "Someone else" not in shown
    assert "Cancel the request" in desk.browser("archivist").get("/deletions").text


def test_the_api_gives_no_advice_for_the_command_line(site, desk):
    site.store({"a.txt": b"A"}, id="a")
    site.send({"b.txt": b"B"}, id="a")
    api = desk.api("admin")
    assert "lacks the only file" in (held := api.get("/reviews").text)
    request = api.post("/deletions", json={"id": "a", "reason": "Why"}).json()["request_id"]
    refusals = api.post(f"/deletions/{request}/approve"), api.delete("/users/nobody")
    assert all(one.json()["problems"][0]["message"] for one in refusals)
    assert "`" not in held + "".join(one.text for one in refusals)


def test_a_result_page_shows_what_has_changed_and_names_the_package(site, desk):
    for id in "ab":
        site.store(native(id=id))
    browser, archive = desk.browser("archivist"), Archive(site.home, token=desk.token("archivist"))

    def page_of(order):
        return browser.get(f"/jobs/{carried(site, archive.submit(order)).job_id}").text

    (sheet := site.folder / "in.csv").write_text("id,title\na,Letters\nb,New\nnever,New\n")
    shown = page_of(EditSheet(str(sheet)))
    assert re.findall(r"<strong>([A-Z][a-z ]+)\.</strong>", shown) == ["Some have problems", "Rejected", "Updated"]
    assert "1 unchanged, 1 updated" in shown and shown.count("notice bad") == 1
    held = archive.ingest(site.package({"other.txt": b"Other"}, "pa.zip"), "a")
    assert "<h1>Take back pa.zip</h1>" in page_of(TakeBack(held.ingest_id))
