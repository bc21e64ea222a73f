"""Setting an audience, hiding, and `explain`, through every way in."""

import json

import pytest
from typer.testing import CliRunner

from gumleaf import NotAllowed, UnknownAsset
from gumleaf.base.problems import UsageError
from gumleaf.cli import app
from tests.policy.test_closed_until_opened import FILES, account, found
from tests.support import packages
from tests.support.inbox import sweep
from tests.support.packages import native
from tests.support.site import Site, codes


def test_the_nearest_audience_counts_and_survives_a_rebuild(site, database):
    reader = account(site)
    site.add_collection("fonds", "A fonds")
    site.add_collection("series", "A series", "fonds")
    site.store(native(id="follows"), collection="series")
    site.store(native(id="closed"), collection="series", audience="staff")
    site.store(native(id="opened"), collection="series", audience="Readers")
    assert (found(reader), reader.collections(), reader.show("opened").collection) == (["opened"], [], None)
    assert site.set_audience("fonds", "public").audience == "public"
    assert (
        sorted(found(reader)) == ["follows", "opened"] and site.set_audience("fonds", "public").outcome == "unchanged"
    )
    site.rebuild()
    assert sorted(found(reader)) == ["follows", "opened"]
    site.move("series", None)
    assert found(reader) == ["opened"] and reader.retrieve("follows").outcome == "not_found"
    assert codes(site.set_audience("series", "staff").warnings) == ["audience-kept"]
    site.set_audience("opened", "inherit")
    assert found(reader) == [] and [one.detail for one in site.log("opened")][-1] == "As its collection"
    with pytest.raises(UsageError, match="readers"):
        site.set_audience("opened", "everyone")


def test_a_package_that_is_sent_again_never_opens_what_was_closed(site):
    sip, reader = site.package(native()), account(site)
    site.ingest(sip, audience="readers")
    site.set_audience("asset-1", "staff")
    assert codes(site.ingest(sip, audience="readers").warnings).count("audience-kept") == 1
    site.store(native(FILES), audience="public", replace=True)
    assert found(reader) == []


def test_only_staff_choose_an_audience_as_they_deposit(desk, tmp_path):
    site, sip = desk.site, desk.site.package(native())
    ada, reader = account(site, "depositor"), account(site)
    with pytest.raises(NotAllowed):
        ada.ingest(sip, audience="readers")
    sent = [
        desk.api(role, f"the-{role}").post("/ingests?name=a.zip&audience=readers", content=sip.read_bytes())
        for role in ("depositor", "archivist")
    ]
    sweep(site)
    site.batch(site.package({"item/a.txt": b"A"}, "delivery"), audience="readers")
    assert ([one.status_code for one in sent], sorted(found(reader))) == ([403, 202], ["asset-1", "item"])


def test_a_hidden_folder_covers_what_comes_later_and_travels_in_a_dip(site):
    reader = account(site)
    site.store(native(FILES), audience="readers")
    site.restrict("asset-1", "Names", path="private", hide=True)
    late = site.package({"late.txt": b"Mumps\n", "twin.txt": FILES["private/diagnosis.txt"]}, "added")
    site.edit("asset-1", add={"private/late.txt": late / "late.txt", "twin.txt": late / "twin.txt"})
    assert [one.path for one in reader.files()] == ["cover.txt"]
    dip = reader.retrieve("asset-1")
    assert (list(packages.content(dip.path)), dip.warnings) == (["cover.txt"], [])
    elsewhere = Site(site.folder / "elsewhere").configure(access__default_audience="readers")
    elsewhere.ingest(site.retrieve("asset-1", override="A transfer").path)
    assert [one.path for one in account(elsewhere).files()] == ["cover.txt"] and len(elsewhere.files()) == 4
    site.restrict("asset-1", lift=True)
    assert len(reader.files()) == 4


def test_explain_gives_the_answers_that_the_person_gets(site):
    reader = account(site, name="rhea")
    site.add_collection("box", "A box", audience="readers")
    site.store(native(FILES), collection="box")
    site.restrict("asset-1", "The family objects", path="private")

    def explained(name, path=None):
        return {one.action: one for one in site.explain("asset-1", name, path)}

    whole, closed = explained("Rhea"), explained("rhea", "private/diagnosis.txt")
    assert whole["see"].allowed and "readers, as set on box" in whole["see"].because
    assert whole["download"].allowed and "not for 1 of 2 files" in whole["download"].because
    assert closed["see-file"].allowed and "The family objects" in closed["download"].because
    assert not closed["download"].allowed and reader.retrieve("asset-1", file="private").outcome == "restricted"
    assert not any(one.allowed for one in explained(None).values())
    assert all(one.because for one in (*whole.values(), *closed.values()))
    with pytest.raises(UnknownAsset):
        explained("nobody")


def test_the_commands(site):
    def run(*arguments):
        ran = CliRunner().invoke(app, list(map(str, arguments)), env={"GUMLEAF_HOME": str(site.home)})
        assert ran.exit_code == 0, ran.output
        return ran.output

    account(site, name="rhea")
    run("collection", "add", "box", "--title", "A box", "--audience", "readers")
    run("ingest", site.package(native(FILES)), "--audience", "staff", "--collection", "box")
    assert "Audience: staff\n" in run("show", "asset-1")
    assert "asset-1, for readers" in run("audience", "asset-1", "inherit")
    run("restrict", "asset-1", "--path", "private/", "--hide", "--reason", "Names")
    rows = map(json.loads, run("explain", "asset-1", "--as", "rhea", "--path", "private", "--json").splitlines())
    assert [one["action"] for one in rows if one["allowed"]] == ["see", "find"]
    assert "hides it" in run("explain", "asset-1", "--as", "rhea")


def test_the_desk_and_the_api(desk):
    site, staff, api = desk.site, desk.browser("archivist"), desk.api("archivist")
    reader = account(site, name="rhea")
    site.store(native(FILES))

    def posted(path, query, **form):
        return staff.post(path, params=query, data=form | {"csrf": staff.csrf}, follow_redirects=True).text

    assert "It is for readers" in posted("/asset/audience", {"id": "asset-1"}, audience="readers")
    posted("/asset/restrict", {"id": "asset-1", "path": "private"}, reason="Names", until="", hide="true")
    assert [one.path for one in reader.files()] == ["cover.txt"]
    assert "hides it" in staff.get("/asset/explain", params={"id": "asset-1", "name": "rhea"}).text
    api.post("/assets/asset-1/restrictions", json={"reason": "Names", "path": "cover.txt", "hide": True})
    assert reader.files() == [] and found(reader) == ["asset-1"]
    assert api.put("/assets/asset-1/audience", json={"audience": "staff"}).json()["outcome"] == "audience_set"
    assert not any(one["allowed"] for one in api.get("/assets/asset-1/access?name=rhea").json()["items"])
    posted("/collections", {}, id="box", title="A box", audience="readers")
    assert [one.external_id for one in reader.collections()] == ["box"]


def test_a_stored_asset_is_opened_by_a_collection_only_for_staff_and_with_a_warning(site):
    ada, reader, sip = account(site, "depositor"), account(site), site.package(native())
    site.add_collection("open", "Open", audience="readers")
    site.add_collection("shut", "Shut")
    ada.ingest(sip)
    assert "collection-kept" in codes(ada.ingest(sip, collection="open").warnings) and found(reader) == []
    assert "audience-changed" in codes(site.ingest(sip, collection="open").warnings) and found(reader) == ["asset-1"]
    site.set_audience("asset-1", "readers")
    assert codes(site.move("asset-1", "shut").warnings) == ["audience-kept"]


def test_a_sheet_or_a_field_closes_an_item_and_opens_none(site):
    sheet = b"id,title,audience\na,A,Staff\nb,B,\nc,C,public\n"
    delivery = site.package({"items.csv": sheet, "a/a.txt": b"A", "b/b.txt": b"B", "c/c.txt": b"C"}, "delivery")
    results = site.batch(delivery, delivery / "items.csv", audience="readers")
    assert [site.show(id).audience for id in "abc"] == ["staff", "readers", "readers"]
    assert ["audience-kept" in codes(one.warnings) for one in results] == [False, False, True]
    site.edit("b", fields={"audience": "staff"})
    assert site.show("b").audience == "staff"


def test_hiding_takes_a_name_in_any_case_and_tells_staff_what_it_covers(site):
    reader, fields = account(site), {"source": "Diagnosis.TXT has it", "subject": ["The folder Private", "Tides"]}
    site.store(native(FILES | {"twin.txt": FILES["private/diagnosis.txt"]}), audience="readers", fields=fields)
    [warning] = site.restrict("asset-1", "Names", path="private", hide=True).warnings
    assert "source" in warning.message and "subject" in warning.message
    shown, mets = reader.show("asset-1").fields, reader.retrieve("asset-1", "fullmetadata").path.read_text()
    assert (shown.get("source"), shown["subject"], found(reader, "private")) == (None, ["Tides"], [])
    assert "Private" not in mets and "Diagnosis" not in mets
    assert {one.path for one in site.show("asset-1").contents if one.hidden} == {"private/diagnosis.txt", "twin.txt"}
