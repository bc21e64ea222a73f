"""One command recovers from each loss, and changes nothing while it lacks what only a person can know."""

import shutil

import pytest

from gumleaf import UsageError
from gumleaf.base.problems import SystemFault
from gumleaf.model import ids
from gumleaf.storage import ocfl
from tests.deletion.traces import SECRET, ask, lose_the_catalogue, traces
from tests.preservation.test_recall import COLD, FILM, frozen, tape
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import native
from tests.support.site import Site, codes, flip
from tests.support.tape import Tape, go_on

__all__ = ["tape"]
FILES = {"a.txt": b"The only letter"}


@pytest.fixture
def second(site):
    site.configure(storage__locations=["./storage", str(site.folder / "second")]).store(native(FILES))
    return site.folder / "second"


def all_in(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def steps(result):
    return result.outcome, result.relocated, result.adopted, result.promoted, result.filled, result.repaired


def assert_whole(site, *locations):
    assert site.content() == FILES and site.log("asset-1")[0].outcome == "stored"
    site.store(native(id="after"))
    assert {one.outcome for one in site.audit(all=True)} == {"good"} and site.verify_log().outcome == "good"
    for location in locations:
        assert_valid_ocfl(location)


def test_a_lost_catalogue_and_damaged_copies_need_no_option(site, second):
    flip(site.stored_files("aip.tar")[0])
    lose_the_catalogue(site)
    assert steps(result := site.recover()) == ("recovered", False, [], None, 0, 1) and result.assets == 1
    assert steps(site.recover()) == ("recovered", False, [], None, 0, 0)
    assert_whole(site)


def test_an_empty_disk_is_filled_only_if_it_is_named_as_replaced(site, second):
    shutil.rmtree(primary := site.home / "storage")
    before = all_in(second)
    with pytest.raises(SystemFault, match=f"Mount it, or .* `--replaced {primary}`"):
        site.recover()
    assert all_in(second) == before and not primary.exists()
    assert steps(site.recover("./storage")) == ("recovered", False, [str(primary)], str(second), 1, 0)
    assert steps(site.recover("./storage")) == ("recovered", False, [], None, 0, 0)
    assert_whole(site, primary, second)


def test_a_new_home_takes_the_locations_only_if_it_is_said_to_be_the_archive(site, second):
    new, before = Site(site.folder / "new").configure(**site._settings_given), all_in(second)
    with pytest.raises(SystemFault) as refusal:
        new.recover()
    assert "--relocate" in str(refusal.value.problems) and "--replaced" in str(refusal.value.problems)
    for replaced, relocate in ((["./storage"], False), ([], True)):
        with pytest.raises(SystemFault):
            new.recover(*replaced, relocate=relocate)
    assert all_in(second, new.home / "storage") == before
    result = new.recover("./storage", relocate=True)
    assert steps(result) == ("recovered", True, [str(new.home / "storage")], str(second), 1, 0)
    assert_whole(new, new.home / "storage", second)


def test_a_restored_home_catches_up_and_erases_what_was_deleted_since(site, second):
    site.store(native({"secret.txt": SECRET}, "doomed"))
    site.repository.catalogue.engine.dispose()
    backup = shutil.copytree(site.home, site.folder / "restored/home")
    site.store(native(id="later"))
    site.approve_deletion(ask(site, "doomed"))
    shutil.rmtree(site.home)
    new = Site(backup.parent).configure(**site._settings_given)
    assert traces(new.home)
    assert steps(new.recover(relocate=True))[:4] == ("recovered", True, [], None)
    assert [one.external_id for one in new.list()] == ["asset-1", "later"] and not traces(new.home)
    assert_whole(new, new.home / "storage")


def test_no_location_that_lacks_something_becomes_the_primary_before_it_is_filled(site):
    site.configure(storage__locations=["./storage", "./second", "./third"]).store(native(FILES))
    site.store(native(id="other"))
    shutil.rmtree(site.home / "second" / ocfl.object_root(ids.asset_id("other")))
    shutil.rmtree(site.home / "storage")
    lose_the_catalogue(site)
    result = site.recover("./storage")
    assert (result.outcome, result.promoted) == ("recovered", str(site.home / "third"))


def test_what_cannot_be_mended_is_named_and_the_rest_works_again(site, second):
    site.store(native({"b.txt": b"Lost for good"}, "ruined"))
    for name in ("aip.tar", "*.parity"):
        next((second / ocfl.object_root(ids.asset_id("ruined"))).rglob(name)).unlink()
    shutil.rmtree(site.home / "storage")
    result = site.recover("./storage")
    assert (result.outcome, [one.external_id for one in result.unmended]) == ("damaged", ["ruined"])
    assert site.content() == FILES and site.store(native(id="after"))


def test_no_archive_is_begun_where_none_is_left_and_no_other_is_taken(site, second):
    other = Site(site.folder / "other")
    other.store(native())
    shutil.rmtree(second)
    before = all_in(shutil.copytree(other.home / "storage", second))
    with pytest.raises(UsageError, match="belongs to another archive"):
        site.recover(second)
    assert all_in(second) == before
    for location in (second, site.home / "storage"):
        shutil.rmtree(location)
    with pytest.raises(SystemFault, match="No location holds an archive"):
        site.recover(second, "./storage")
    assert not all_in(second, site.home / "storage") and len(site.list()) == 1


def test_cold_files_wait_for_a_recall_and_the_same_command_then_ends_it(site, tape):
    shutil.rmtree(frozen(site).home)
    new = Site(site.folder / "new").configure(**site._settings_given)
    first = new.recover("./storage", relocate=True)
    assert (first.outcome, first.promoted, tape.asked, codes(first.warnings)) == ("incomplete", None, [], ["copy-late"])
    assert "gumleaf recall" in str(first.problems) and len(new.search("film")) == 1
    new.recall(tape.url, dry_run=False)
    go_on(new, replicates=False)
    tape.finish()
    go_on(new, replicates=False)
    last = new.recover()
    assert (last.outcome, last.promoted, new.content()) == ("recovered", str(new.home / "storage"), FILM)
    assert "later restrictions" in str(last.warnings) and not new.recover().warnings


def test_a_cold_survivor_is_not_called_damaged(site, bucket):
    site.configure(storage__locations=["./storage", bucket], storage__cold=[bucket], **COLD).store(native(FILM))
    site.replicate()
    Tape(bucket)
    shutil.rmtree(site.home / "storage")
    result = site.recover("./storage")
    assert result.outcome == "incomplete" and "gumleaf recall" in str(result.unmended)


def test_a_change_that_only_the_log_still_knows_is_named(site, database, second):
    site.add_collection("box", "Box")
    for id in ("gone", "closed", "deleted", "curated"):
        site.store(native({"b.txt": id.encode()}, id), collection="box")
    closed = second / ocfl.object_root(ids.asset_id("closed"))
    older = shutil.copytree(closed, site.folder / "older")
    for id in ("closed", "curated"):
        site.restrict(id, "An embargo")
    site.set_audience("curated", "public")
    site.move("curated", None)
    site.approve_deletion(ask(site, "deleted"))
    assert site.recover().outcome == "recovered"
    for folder in (closed, second / ocfl.object_root(ids.asset_id("gone")), site.home / "storage"):
        shutil.rmtree(folder)
    older.rename(closed)
    lose_the_catalogue(site)
    result = site.recover("./storage")
    assert (result.outcome, sorted(one.path for one in result.problems)) == ("damaged", ["closed", "gone"])


def test_a_location_that_has_only_lost_its_marker_is_not_taken_for_empty(site, second):
    for marker in second.glob("gumleaf.json*"):
        marker.unlink()
    before = all_in(second)
    with pytest.raises(SystemFault, match="gumleaf adopt") as refusal:
        site.recover()
    with pytest.raises(UsageError, match="is not empty"):
        site.recover(second)
    assert "gone for good" not in str(refusal.value) and all_in(second) == before


def test_an_archive_that_is_not_mounted_is_not_exported_as_empty(site):
    site.configure(storage__locations=[str(disk := site.folder / "disk")]).store(native())
    disk.rename(site.folder / "away")
    lose_the_catalogue(site)
    with pytest.raises(SystemFault, match="No location holds an archive"):
        site.export(None, site.folder / "out")
