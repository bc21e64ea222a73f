"""What no copy has any more stays on record, and costs nothing else."""

import os
import shutil
from contextlib import nullcontext

import pytest

from gumleaf.catalogue.database import Catalogue
from gumleaf.preservation import losses as losing
from gumleaf.storage import commits
from tests.deletion.traces import lose_the_catalogue
from tests.support.inbox import Killed
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, bag, native, update
from tests.support.site import codes, flip

SECOND, THIRD, FOURTH = ({f"{name}.txt": name.encode() * 9} for name in ("second", "third", "fourth"))


def back_up(site, name="backup"):
    """Returns the function that restores the objects."""
    [folder] = (site.home / "storage").glob("*/*/*/urn*")
    shutil.copytree(folder, site.folder / name)
    return lambda: (shutil.rmtree(folder), shutil.copytree(site.folder / name, folder))


def lose_version_2(site):
    """Returns the function that brings it back."""
    site.store(native())
    lose = back_up(site, "before")
    site.store(native(SECOND))
    bring_back = back_up(site, "after")
    lose()
    return bring_back


def lose_the_object(site):
    for folder in (site.home / "storage").glob("???"):
        shutil.rmtree(folder)


def losses(site, id="asset-1"):
    return [event.detail for event in site.show(id).events if event.outcome == "lost"]


def history(site):
    return [(one.version, one.revision) for one in site.show("asset-1").versions]


def after_losing_the_catalogue(site):
    lose_the_catalogue(site)
    assert site.rebuild().problems == []
    return site


def test_what_is_intact_is_delivered_but_never_as_the_latest(site):
    lose_version_2(site)
    latest, lost, first = (site.retrieve("asset-1", version=version) for version in (None, 2, 1))
    assert (latest.outcome, lost.outcome, latest.path, codes(latest.problems)) == (
        "damaged",
        "damaged",
        None,
        ["copy-damaged"],
    )
    assert "Version 2, revision 1" in latest.problems[0].message and "as version 1" in latest.problems[0].message
    assert (site.content(version=1), codes(first.warnings), site.status().damaged) == (FILES, ["copy-damaged"], 1)


def test_the_audit_still_mends_what_is_intact_and_keeps_the_loss_in_sight(site):
    lose_version_2(site)
    flip(site.stored_files("aip.tar")[0])
    assert [(result.outcome, codes(result.problems)) for _ in range(2) for result in site.audit()] == [
        ("damaged", ["copy-damaged", "copy-repaired"]),
        ("damaged", ["copy-damaged"]),
    ]


def test_a_lost_version_that_is_sent_again_gets_a_new_number(site, database):
    site.store(native())
    restore = back_up(site)
    site.store(native(SECOND))
    site.store(update(SECOND))
    restore()
    again = site.send(native(SECOND))
    assert (again.outcome, again.version, codes(again.warnings)) == ("migrated", 3, ["copy-damaged"])
    assert (history(site), site.content(), site.content(version=1)) == ([(1, 1), (3, 1)], SECOND, FILES)
    assert "Version 2, revision 1" in losses(site)[0] and "Version 2, revision 2" in losses(site)[0]
    assert (site.retrieve("asset-1", version=2).outcome, len(site.search("second"))) == ("not_found", 1)
    assert ([result.outcome for result in site.audit()], site.status().damaged) == (["good"], 0)
    assert site.send(native(SECOND)).outcome == "duplicate"
    assert_valid_ocfl(site.home / "storage")


def test_an_object_that_is_lost_whole_is_stored_again_and_storage_remembers(site):
    site.store(native())
    lose_the_object(site)
    again = site.send(native())
    assert (again.outcome, again.version, site.content(), site.status().damaged) == ("stored", 2, FILES, 0)
    assert (history(after_losing_the_catalogue(site)), len(losses(site))) == ([(2, 1)], 1)
    assert_valid_ocfl(site.home / "storage", objects=1)


def test_a_foreign_package_with_other_files_does_not_take_a_lost_assets_place_unasked(site):
    site.store(bag())
    lose_the_object(site)
    assert codes(site.send(bag(SECOND)).problems) == ["id-in-use"]
    assert site.store(bag()).version == 2


def test_an_update_follows_lost_revisions_but_not_lost_files(site):
    site.store(native())
    restore = back_up(site)
    site.store(update())
    restore()
    assert (site.store(update()).revision, history(site), len(losses(site))) == (3, [(1, 1), (1, 3)], 1)
    site.store(native(FILES | SECOND))
    restore()
    assert codes(site.send(update(title="Third")).problems) == ["copy-damaged"]


def test_files_that_no_sound_inventory_names_any_more_are_set_aside_and_never_deleted(site):
    site.store(native())
    site.store(native(SECOND))
    kept = site.stored_files("aip.tar")[1].read_bytes()
    for path in site.stored_files("inventory.json"):
        if path.parent.name != "v1":
            flip(path)
    lose_the_catalogue(site)
    assert (codes(site.rebuild().problems), history(site)) == (["copy-damaged"], [(1, 1)])
    assert (site.store(native(SECOND)).version, site.retrieve("asset-1").outcome) == (3, "restricted")
    site.restrict("asset-1", lift=True)  # Only a person can know that the lost commit was no restriction.
    assert site.content() == SECOND
    assert [path.read_bytes() for path in site.stored_files("aip.tar") if "set-aside" in path.parts] == [kept]
    assert_valid_ocfl(site.home / "storage")


def test_storage_from_before_an_asset_gained_parity_has_lost_nothing(site):
    site.configure(storage__parity=False).store(native())
    restore = back_up(site)
    site.configure(storage__parity=True).audit()
    restore()
    assert (site.content(), site.store(update()).revision, history(site)) == (FILES, 2, [(1, 1), (1, 2)])
    assert ([result.outcome for result in site.audit()], losses(site)) == (["good"], [])


def test_a_location_that_is_away_is_no_loss(site):
    site.configure(storage__locations=["./storage", "./second"]).store(native())
    lose_the_object(site)
    (site.home / "second").rename(site.home / "away")
    assert (site.send(native()).outcome, site.retrieve("asset-1").outcome) == ("error", "error")


@pytest.mark.parametrize("step", ["write_payloads", "_reach_commit_point", "_publish", "publish_root"])
def test_a_resend_that_is_killed_neither_hides_the_loss_nor_sticks(site, monkeypatch, step):
    def die(*_):
        raise Killed

    lose_version_2(site)
    with monkeypatch.context() as patched, pytest.raises(Killed):
        patched.setattr(commits, step, die)
        site.send(native(SECOND))
    assert site.retrieve("asset-1").outcome == "damaged" or site.content() == SECOND
    assert site.send(native(SECOND)).outcome in ("migrated", "duplicate")
    assert (history(site), len(losses(site)), site.content()) == ([(1, 1), (3, 1)], 1, SECOND)
    assert not [name for name in os.listdir(site.home / "storage") if name.startswith("gumleaf-attempt")]
    assert_valid_ocfl(site.home / "storage")


def test_a_backup_that_is_restored_too_late_does_not_pass_for_the_latest(site):
    bring_back = lose_version_2(site)
    site.store(native(THIRD))
    bring_back()
    assert ([result.outcome for result in site.audit()], site.retrieve("asset-1").outcome) == (["damaged"], "damaged")
    assert (site.store(native(FOURTH)).version, history(site)) == (4, [(1, 1), (2, 1), (4, 1)])
    assert site.retrieve("asset-1", version=2, file="second.txt", range="0-5").path.read_bytes() == b"second"


@pytest.mark.parametrize("meanwhile", ["a restore", "another writer"])
def test_a_loss_that_has_been_made_up_for_meanwhile_moves_nothing_aside(site, monkeypatch, meanwhile):
    bring_back, make_room = lose_version_2(site), losing.make_room

    def stalled(*given):
        monkeypatch.setattr(losing, "make_room", make_room)
        monkeypatch.setattr(Catalogue, "lock", lambda *_: nullcontext())
        bring_back() if meanwhile == "a restore" else site.store(native(SECOND))
        make_room(*given)

    monkeypatch.setattr(losing, "make_room", stalled)
    assert (codes(site.send(native(THIRD)).problems), site.content()) == (["busy"], SECOND)


def test_a_loss_is_remembered_once_its_traces_have_been_moved(site, monkeypatch):
    site.store(native())
    site.store(native(SECOND))
    for path in (path for path in site.stored_files("inventory.json") if path.parent.name != "v1"):
        flip(path)
    lose_the_catalogue(site)
    with monkeypatch.context() as patched:
        patched.setattr(commits, "write_payloads", lambda *_: 1 / 0)
        assert site.send(native(THIRD)).outcome == "error"
    assert (site.retrieve("asset-1").outcome, site.store(native(THIRD)).version, len(losses(site))) == ("damaged", 3, 1)


def test_going_on_keeps_what_only_the_catalogue_knows(site, without_parity):
    lose_version_2(site)
    flip(site.stored_files("files.jsonl")[0])
    site.store(native(SECOND))
    assert [file.path for file in site.show("asset-1", 1).contents] == list(FILES)
