"""Damage that cannot be mended costs only the files that it touches."""

import json
import random

import pytest

from tests.support import packages
from tests.support.packages import FILES, native, update
from tests.support.site import codes, flip

REELS = {f"reel-{number}.bin": random.Random(number).randbytes(400_000) for number in range(4)}


def ruin(tar, name):
    """Zeroes more of one file than parity can make up for."""
    data = tar.read_bytes()
    tar.write_bytes(data.replace(REELS[name][50_000:350_000], bytes(300_000)))


def but(*names):
    return {name: data for name, data in REELS.items() if name not in names}


def touched(problems):
    return [problem.path for problem in problems if problem.code == "file-damaged"]


@pytest.mark.parametrize("form", ["zip", "tar", "unpacked"])
def test_all_other_files_are_delivered_and_the_damaged_one_is_named(site, form):
    site.store(native(REELS))
    ruin(site.stored_files("aip.tar")[0], "reel-1.bin")
    result = site.retrieve("asset-1", format=form)
    assert (result.outcome, touched(result.problems)) == ("damaged", ["reel-1.bin"])
    assert "incomplete" in result.path.name and packages.content(result.path) == but("reel-1.bin")
    assert codes(site.ingest(result.path).problems) == ["file-missing"]


def test_the_audit_names_the_files_and_so_does_show(site):
    site.store(native(REELS))
    ruin(site.stored_files("aip.tar")[0], "reel-2.bin")
    assert [touched(result.problems) for _ in range(2) for result in site.audit()] == [["reel-2.bin"]] * 2
    assert len([event for event in site.show("asset-1").events if "reel-2.bin" in event.detail]) == 1


def test_without_parity_each_file_comes_from_the_copy_that_has_it(site, without_parity):
    site.configure(storage__locations=["./storage", "./second"]).store(native(REELS))
    [first], [second] = (site.stored_files("aip.tar", location) for location in ("storage", "second"))
    ruin(first, "reel-0.bin")
    second.write_bytes(second.read_bytes()[:1_000_000])
    result = site.retrieve("asset-1")
    assert (result.outcome, codes(result.warnings), packages.content(result.path)) == (
        "delivered",
        ["copy-damaged"],
        REELS,
    )
    ruin(first, "reel-3.bin")
    assert packages.content(site.retrieve("asset-1").path) == but("reel-3.bin")


def test_nothing_is_delivered_where_no_file_is_left(site):
    site.store(native(REELS))
    site.stored_files("aip.tar")[0].unlink()
    result = site.retrieve("asset-1")
    assert (result.outcome, result.path, touched(result.problems)) == ("damaged", None, list(REELS))


def test_a_damaged_record_costs_only_its_events(site, without_parity):
    site.store(native())
    flip(site.stored_files("record.json")[0])
    assert site.content() == FILES
    for path in site.home.glob("catalogue.db*"):
        path.unlink()
    assert codes(site.rebuild().problems) == ["copy-damaged"]
    [asset] = site.list()
    assert (asset.external_id, asset.title, asset.files, site.status().damaged) == ("asset-1", "Letters", 2, 1)
    assert (site.store(update()).revision, site.content(), site.show("asset-1").files) == (2, FILES, 2)


@pytest.mark.parametrize("name", ["files.jsonl", "mets.xml"])
def test_the_tar_makes_up_for_the_list_or_the_mets_beside_it(site, without_parity, name):
    site.store(native() | {"content/empty": None})
    flip(site.stored_files(name)[0])
    result = site.retrieve("asset-1")
    assert (result.outcome, codes(result.warnings)) == ("delivered", ["copy-damaged"])
    assert packages.content(result.path) == FILES | {"empty": None}
    assert b"Letters" in packages.read(result.path)["mets.xml"]
    assert site.retrieve("asset-1", "checkconsistency").outcome == "damaged"


def test_the_files_are_delivered_without_a_mets_that_is_damaged(site, without_parity):
    site.store(native())
    site.store(update())
    flip(site.stored_files("mets.xml")[1])
    result = site.retrieve("asset-1")
    assert (result.outcome, touched(result.problems)) == ("damaged", ["mets.xml"])
    assert packages.read(result.path) == packages.below("content", FILES)


def test_a_name_that_only_the_damaged_list_knew_is_not_passed_off_as_right(site, without_parity):
    site.store({"notes ": b"A name that ends in a space"}, id="asset-1")
    flip(site.stored_files("files.jsonl")[0])
    result = site.retrieve("asset-1")
    assert (result.outcome, touched(result.problems)) == ("damaged", list(packages.content(result.path)))


def test_an_update_takes_what_it_says_of_the_files_from_a_record_that_is_sound(site, without_parity):
    site.store(native())
    site.store(update())
    flip(site.stored_files("record.json")[-1])
    site.store(update(title="Third"))
    first, _, last = (path.read_text() for path in site.stored_files("record.json"))
    assert json.loads(last)["content_fingerprint"] == json.loads(first)["content_fingerprint"]


def test_the_catalogue_lists_the_files_where_the_list_and_the_tar_are_both_damaged(site, without_parity):
    site.store(native(REELS))
    flip(site.stored_files("files.jsonl")[0])
    ruin(site.stored_files("aip.tar")[0], "reel-1.bin")
    result = site.retrieve("asset-1")
    assert (touched(result.problems), packages.content(result.path)) == (["reel-1.bin"], but("reel-1.bin"))
