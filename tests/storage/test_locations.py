import json
import os
import shutil

import pytest
from sqlalchemy import text

from gumleaf import SystemFault
from gumleaf.storage import markers
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, native, update
from tests.support.site import Site, codes


@pytest.fixture
def two(site):
    site.configure(storage__locations=["./storage", "./second"]).store(native())
    return site


def unmount(site, name):
    (site.home / name).rename(site.home / f"{name}.away")
    (site.home / name).mkdir()


def mount(site, name):
    (site.home / name).rmdir()
    (site.home / f"{name}.away").rename(site.home / name)


@pytest.mark.parametrize("name", ["storage", "second"])
@pytest.mark.parametrize("catalogue", ["kept", "lost"])
def test_an_unmounted_location_is_an_outage(two, name, catalogue):
    unmount(two, name)
    if catalogue == "lost":
        (two.home / "catalogue.db").unlink()
    assert codes(two.send(native(id="new")).problems) == ["storage-unavailable"]
    [audited] = two.audit(all=True)
    assert audited.outcome == "unchecked" and sorted(audited.copies.values()) == ["good", "unchecked"]
    dip = two.retrieve("asset-1")
    assert (dip.outcome, codes(dip.warnings)) == ("delivered", ["storage-unavailable"])
    assert two.retrieve("never-stored").outcome == "error"
    assert not os.listdir(two.home / name)
    mount(two, name)
    assert two.send(native(id="new")).outcome == "stored"


def test_a_location_that_is_unmounted_during_a_write_fails_the_ingest(two):
    from gumleaf.base import progress

    def pull(label, done, total):
        if label == "Storing" and not (two.home / "second.away").exists():
            unmount(two, "second")

    with progress.listen(pull):
        assert two.send(native(id="new")).outcome == "error"
    assert len(two.list()) == 1


def test_another_archives_storage_or_a_folder_with_other_files_is_never_written_to(two, tmp_path):
    other = Site(tmp_path / "other")
    other.store(native(id="theirs"))
    for location, words in (
        (other.home / "storage", "another archive"),
        (two.package(FILES, "documents"), "not empty"),
    ):
        before = sorted(location.rglob("*"))
        [problem] = two.configure(storage__locations=["./storage", location]).send(native(id="new")).problems
        assert words in problem.message and sorted(location.rglob("*")) == before


def test_a_location_added_later_is_filled_by_the_audit_or_by_the_next_commit(site, bucket):
    site.store(native(id="audited"))
    site.store(native())
    site.store(update())
    site.configure(storage__locations=[bucket, "./storage"]).store(native({"v2": b"2"}))
    assert {result.external_id: (result.outcome, codes(result.problems)) for result in site.audit(all=True)} == {
        "audited": ("repaired", ["copy-filled"]),
        "asset-1": ("good", []),
    }
    assert_valid_ocfl(bucket, objects=2)
    assert json.loads((site.home / "storage/gumleaf.json").read_text())["primary"]


def test_a_lost_primary_is_replaced_only_by_command_and_does_not_come_back_as_one(two):
    unmount(two, "storage")
    two.configure(storage__locations=["./second"])
    assert "promote" in two.send(update()).problems[0].message
    two.promote("second")
    assert two.send(update()).revision == 2
    mount(two, "storage")
    two.configure(storage__locations=["./storage", "./second"])
    assert two.repository.locations().primary.name == str(two.home / "second")
    assert two.retrieve("asset-1").revision == 2
    assert two.send(update(title="Third")).revision == 3
    for name in ("storage", "second"):
        assert_valid_ocfl(two.home / name, objects=1)


def test_a_replaced_disk_is_adopted_and_filled_and_cannot_be_promoted_before(two):
    shutil.rmtree(two.home / "second")
    two.adopt("second")
    with pytest.raises(SystemFault, match="lacks a sound copy of 1 asset"):
        two.promote("second")
    assert [result.outcome for result in two.audit()] == ["repaired"]
    assert_valid_ocfl(two.home / "second", objects=1)


def test_nothing_is_written_to_newer_storage_or_a_newer_catalogue(two):
    marker = two.home / "second/gumleaf.json"
    original = marker.read_text()
    marker.write_text(json.dumps(json.loads(original) | {"format_version": 99, "novelty": 1}))
    before = two.stored_files()
    assert codes(two.send(update()).problems) == ["format-too-new"]
    marker.write_text(original)
    with two.repository.catalogue.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    assert codes(two.send(update()).problems) == ["format-too-new"]
    assert two.stored_files() == before


def test_a_location_that_another_process_sets_up_at_the_same_moment_is_not_taken_to_be_away(site, monkeypatch):
    read, waiting = markers.read, [True]

    def read_and_let_the_other_store(backend):
        marker = read(backend)
        if waiting and waiting.pop():
            site.store(native(id="first"))
        return marker

    monkeypatch.setattr(markers, "read", read_and_let_the_other_store)
    assert site.repository.locations(set_up=True).down == ()
