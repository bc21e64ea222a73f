"""Damage that cannot be mended shows on the file, and on the collections above it."""

import random

import pytest

from gumleaf.base.problems import Damage
from gumleaf.catalogue import database as catalogue_database
from tests.support.packages import FILES
from tests.support.site import codes, flip
from tests.web.desks import running

REEL = random.Random(0).randbytes(3 << 20)


def beyond_mending(site):
    """Flips a bit near the end of the reel, where parity no longer mends it. Returns a way to restore the backup."""
    site.store({"reel.bin": REEL, "note.xml": b"<note/>"}, "sip.tar", id="film")
    [tar] = site.stored_files("aip.tar")
    backup = tar.read_bytes()
    at = backup.index(REEL[:64]) + len(REEL) - 500_000
    tar.write_bytes(backup[:at] + bytes(400_000) + backup[at + 400_000 :])
    return lambda: tar.write_bytes(backup)


def lost(site, version=None):
    return [one.path for one in site.show("film", version).contents if one.beyond_mending]


def test_a_file_beyond_mending_is_shown_so_in_every_version_until_it_is_mended(site, database):
    restore = beyond_mending(site)
    (new := site.folder / "new.txt").write_text("new")
    site.edit("film", add={"new.txt": new})
    assert [one.outcome for one in site.audit("film")] == ["damaged"]
    site.rebuild()
    assert lost(site) == lost(site, 1) == ["reel.bin"]
    for found in (site.files(validity="damaged"), site.files(risk="damaged")):
        assert [(one.path, one.validity, one.beyond_mending) for one in found] == [("reel.bin", "damaged", True)]
    assert "reel.bin" not in [one.path for one in site.files(validity="unchecked")]
    restore()
    assert [one.outcome for one in site.audit("film")] == ["good"]
    assert not lost(site) and not site.files(validity="damaged")


def test_the_desk_offers_no_download_of_it_and_the_api_answers_with_an_error(site):
    restore = beyond_mending(site)
    site.audit("film")
    with running(site) as desk:
        browser, api = desk.browser("archivist"), desk.api("archivist")
        page = browser.get("/asset/file", params={"id": "film", "path": "reel.bin"}).text
        assert "cannot be mended" in page and "Download" not in page
        assert "Download" in browser.get("/asset/file", params={"id": "film", "path": "note.xml"}).text
        assert "badge bad" in browser.get("/asset", params={"id": "film"}).text.partition('id="files"')[2]
        url = f"/assets/{site.show('film').asset_id}/files/reel.bin"
        assert api.get(url).is_error
        restore()
        assert api.get(url).content == REEL
    assert not lost(site)


@pytest.mark.parametrize("way", ["stream", "file", "dip"])
def test_a_read_that_finds_it_makes_it_known_before_any_audit(site, way):
    beyond_mending(site)
    if way == "stream":
        with pytest.raises(Damage):
            list(site.open_file("film", "reel.bin").chunks())
    else:
        assert site.retrieve("film", file="reel.bin" if way == "file" else None).outcome == "damaged"
    assert lost(site) == ["reel.bin"]


def test_a_location_that_is_away_does_not_clear_it(site, without_parity):
    site.configure(storage__locations=["./storage", "./second"])
    site.store({"reel.bin": REEL}, "sip.tar", id="film")
    for location in ("storage", "second"):
        flip(site.stored_files("aip.tar", location)[0])
    site.audit("film")
    (site.home / "second").rename(site.home / "away")
    site.audit("film")
    assert lost(site) == ["reel.bin"]


def test_the_files_of_an_object_that_is_gone_are_beyond_mending(site):
    site.store(FILES, id="film")
    for path in site.stored_files():
        path.unlink()
    site.audit("film")
    assert lost(site) == sorted(FILES)


def test_the_audit_of_a_collection_is_of_all_below_it(site, monkeypatch):
    monkeypatch.setattr(catalogue_database, "_PAGE", 1)
    restore = beyond_mending(site)
    site.add_collection("all", "All")
    site.add_collection("films", "Films", "all")
    site.move("film", "films")
    for id in "ab":
        site.store(FILES, id=id, collection="all")
    results = {one.external_id: one for one in site.audit("all")}
    assert {id: one.outcome for id, one in results.items()} == {
        **dict.fromkeys("ab", "good"),
        **dict.fromkeys(("film", "films", "all"), "damaged"),
    }
    assert codes(results["all"].problems) == ["copy-damaged"] and site.show("all").audit_outcome == "damaged"
    assert [one.damaged for one in site.collections()] == [1, 1]
    restore()
    assert {one.outcome for one in site.audit("all")} == {"good"} == {site.show("all").audit_outcome}


def test_what_helps_is_said_in_place_of_an_audit_that_has_failed(site):
    site.configure(storage__locations=["./storage", "./second"], storage__parity=False).add_collection("c", "C")
    site.store({"reel.bin": REEL}, "sip.tar", id="film", collection="c")
    for location in ("storage", "second"):
        flip(max(site.stored_files("aip.tar", location), key=lambda tar: tar.stat().st_size))
    site.audit("film")
    with running(site) as desk:
        browser = desk.browser("archivist")
        pages = [browser.get(url).text for url in ("/", "/asset?id=film", "/asset?id=c")]
    for page in pages:
        assert "beyond mending" in page and "Restore a backup" in page
        assert "audit --all" not in page and "An audit repairs" not in page
