"""One command recovers from each loss, and changes nothing while it lacks what only a person can know."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import delete

from gumleaf import UsageError
from gumleaf.base.problems import SystemFault
from gumleaf.catalogue import tables
from gumleaf.model import ids, outcomes
from gumleaf.preservation import rebuild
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


@pytest.fixture
def late(site):
    """It lacks a restriction."""
    site.configure(storage__locations=["./storage", str(late := site.folder / "late")], storage__later=[str(late)])
    site.store(native(FILES))
    site.replicate()
    site.restrict("asset-1", "A takedown")
    return late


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
    assert not result.set_aside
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


@pytest.mark.parametrize("is_still_listed_as_late", [True, False])
def test_a_late_copy_alone_is_used_only_if_that_is_asked_for(site, late, is_still_listed_as_late):
    shutil.rmtree(site.home)
    new, before = Site(site.folder / "new").configure(**site._settings_given), all_in(late)
    new.configure(storage__later=[str(late)] * is_still_listed_as_late)
    with pytest.raises(SystemFault, match=r"may lack what was stored after 20.*open again.*`--from-late`"):
        new.recover("./storage", relocate=True)
    assert all_in(late, new.home / "storage") == before and not new.list()
    result = new.recover("./storage", relocate=True, from_late=True)
    assert (result.outcome, result.filled, codes(result.warnings)) == ("recovered", 1, ["copy-late"])
    assert new.content() == FILES and not new.recover().warnings


def test_a_copy_that_was_filled_from_a_late_one_is_no_newer(site, late):
    shutil.rmtree(site.home / "storage")
    lose_the_catalogue(site)
    (late / "gumleaf.late.txt").unlink()
    site.adopt("./storage")
    assert site.audit(all=True)[-1].outcome == "repaired"
    with pytest.raises(SystemFault, match=r"may lack any change.*`--from-late`"):
        site.recover()
    with pytest.raises(SystemFault, match=r"may lack any change.*`--force`"):
        site.promote("./storage")


def test_a_restored_home_is_no_newer_than_a_late_copy(site, late):
    backup = shutil.copytree(site.home, site.folder / "restored/home")
    new = Site(backup.parent).configure(**site._settings_given)
    with pytest.raises(SystemFault, match="--from-late"):
        new.recover(relocate=True)
    assert new.recover(relocate=True, from_late=True).outcome == "recovered"


def test_nor_is_a_primary_that_has_gone_back_in_its_place(site, late):
    site.store(native(id="later"))
    site.replicate()
    shutil.rmtree(site.home / "storage" / ocfl.object_root(ids.asset_id("later")))
    with pytest.raises(SystemFault, match="--from-late"):
        site.recover()


def test_an_empty_folder_that_the_archive_has_never_used_may_be_unmounted_too(site, second):
    site.configure(storage__locations=["./storage", str(elsewhere := site.folder / "elsewhere")])
    with pytest.raises(SystemFault, match=f"Mount it, or .* `--replaced {elsewhere}`"):
        site.recover()
    assert not elsewhere.exists() and site.recover(elsewhere).filled == 1


def test_beside_a_copy_that_took_every_change_a_late_one_needs_no_option(site, late):
    site.configure(storage__locations=["./storage", str(second := site.folder / "second"), str(late)]).audit(all=True)
    shutil.rmtree(site.home)
    new = Site(site.folder / "new").configure(**site._settings_given)
    result = new.recover("./storage", relocate=True)
    assert (result.outcome, result.promoted, result.warnings) == ("recovered", str(second), [])
    assert new.retrieve("asset-1").outcome == "restricted"


def test_an_empty_late_location_is_filled_only_if_it_is_named_as_replaced(site, late):
    shutil.rmtree(late)
    with pytest.raises(SystemFault, match=f"Mount it, or .* `--replaced {late}`"):
        site.recover()
    assert not late.exists()
    assert steps(site.recover(late)) == ("recovered", False, [str(late)], None, 1, 0)
    assert not site.status().safety.lagging
    assert_valid_ocfl(late)


def in_its_header(file):
    flip(file, 0)


def in_a_table_that_opening_does_not_read(file):
    with closing(sqlite3.connect(file)) as connection:
        [(page,)] = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'files'")
        [(size,)] = connection.execute("PRAGMA page_size")
    flip(file, (page - 1) * size)


def in_its_index_of_words(file):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("DELETE FROM entries_words_data WHERE id > 10")


@pytest.mark.parametrize("damage", [in_its_header, in_a_table_that_opening_does_not_read, in_its_index_of_words])
def test_a_damaged_catalogue_is_set_aside_once_nothing_else_is_in_the_way(site, second, damage):
    site.store(native({"b.txt": b"Gone"}, "gone"))
    site.approve_deletion(ask(site, "gone"))
    damage(file := site.home / "catalogue.db")
    damaged, away = file.read_bytes(), second.rename(site.folder / "unmounted")
    with pytest.raises(SystemFault, match="Mount it"):
        site.recover()
    assert file.read_bytes() == damaged and not list(site.home.glob("damaged-*"))
    away.rename(second)
    result = site.recover()
    kept = Path(result.set_aside)
    assert (result.outcome, kept.parent, (kept / file.name).read_bytes()) == ("recovered", site.home, damaged)
    assert len(site.search("asset-1")) == 1 and not file.stat().st_mode & 0o007
    assert site.cancel_deletion(ask(site)).outcome == "cancelled" and kept.exists()
    assert site.approve_deletion(ask(site)).outcome == "deleted" and not kept.exists()


def test_cold_files_wait_for_a_recall_and_the_same_command_then_ends_it(site, tape):
    shutil.rmtree(frozen(site).home)
    new = Site(site.folder / "new").configure(**site._settings_given)
    first = new.recover("./storage", relocate=True, from_late=True)
    assert (first.outcome, first.promoted, tape.asked, codes(first.warnings)) == ("incomplete", None, [], ["copy-late"])
    assert "gumleaf recall" in str(first.problems) and len(new.search("film")) == 1
    new.recall(tape.url, dry_run=False)
    go_on(new, replicates=False)
    tape.finish()
    go_on(new, replicates=False)
    last = new.recover(from_late=True)
    assert (last.outcome, last.promoted, new.content()) == ("recovered", str(new.home / "storage"), FILM)
    assert "later restrictions" in str(last.warnings) and not new.recover().warnings


def test_a_cold_survivor_is_not_called_damaged(site, bucket):
    site.configure(storage__locations=["./storage", bucket], storage__cold=[bucket], **COLD).store(native(FILM))
    site.replicate()
    Tape(bucket)
    shutil.rmtree(site.home / "storage")
    result = site.recover("./storage")
    assert result.outcome == "incomplete" and "gumleaf recall" in str(result.unmended)


def test_a_change_that_only_the_log_still_knows_is_named(site, database, new_database, second):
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
    site.configure(catalogue__url=new_database()) if database == "postgresql" else lose_the_catalogue(site)
    result = site.recover("./storage")
    assert (result.outcome, sorted(one.path for one in result.problems)) == ("damaged", ["closed", "gone"])


@pytest.mark.parametrize("way_out", ["a newer backup", "making it again"])
def test_an_asset_whose_restriction_only_the_log_still_knows_is_closed(site, way_out):
    reader, asset_id = site.as_a_reader(), site.store(native(FILES | {"b.txt": b"Names"})).asset_id
    older = shutil.copytree(root := site.home / "storage" / ocfl.object_root(asset_id), site.folder / "older")
    site.restrict("asset-1", "A takedown", path="b.txt", hide=True)
    newer = root.rename(site.folder / "newer")
    older.rename(root)
    lose_the_catalogue(site)
    assert codes(site.rebuild().problems) == ["copy-damaged"] and not reader.files()
    assert [reader.retrieve("asset-1", version=one, file="b.txt").path for one in (None, 1)] == [None, None]
    result = site.recover()
    assert (result.outcome, len(result.unmended), codes(result.problems)) == ("damaged", 1, ["copy-missing"])
    assert not reader.files()
    if way_out == "a newer backup":
        shutil.copytree(newer, root, dirs_exist_ok=True)
    else:
        site.restrict("asset-1", "A takedown", path="b.txt", hide=True)
        [doubt] = (one for one in site.show("asset-1").restrictions if not one.path)
        site.restrict("asset-1", lift=True, which=doubt.id)
        site.set_audience("asset-1", "readers")
    assert site.recover().outcome == "recovered" and [one.path for one in reader.files()] == ["a.txt"]


def backed_up(site, name):
    """Returns what puts the asset's object back as it is now."""
    root = site.home / "storage" / ocfl.object_root(ids.asset_id("asset-1"))
    kept = shutil.copytree(root, site.folder / name)
    return lambda: shutil.rmtree(root) or shutil.copytree(kept, root)


def test_a_backup_that_has_only_some_of_the_logged_changes_opens_nothing(site):
    reader = site.as_a_reader()
    site.store(native(FILES | {"b.txt": b"Names"}))
    oldest = backed_up(site, "oldest")
    site.edit("asset-1", fields={"title": "Edited"})
    later = backed_up(site, "later")
    site.restrict("asset-1", "A takedown", path="b.txt", hide=True)
    oldest()
    lose_the_catalogue(site)
    site.rebuild()
    later()
    assert site.audit("asset-1")[0].outcome == "damaged" and reader.retrieve("asset-1", file="b.txt").path is None


def test_the_number_of_a_version_that_only_the_log_knows_is_not_given_again(site):
    site.store(native())
    first = backed_up(site, "first")
    site.store(native(FILES | {"b.txt": b"Cited"}))
    site.audit(all=True)
    first()
    lose_the_catalogue(site)
    site.rebuild()
    assert site.store(native(FILES | {"b.txt": b"Other"})).version == 3


def test_what_only_the_log_knows_closes_an_asset_also_while_a_late_location_is_away(site):
    site.configure(storage__locations=["./storage", str(late := site.folder / "late")], storage__later=[str(late)])
    reader = site.as_a_reader()
    site.store(native())
    site.replicate()
    before = backed_up(site, "before")
    site.restrict("asset-1", "A takedown", hide=True)
    before()
    lose_the_catalogue(site)
    late.rename(site.folder / "away")
    assert site.rebuild().problems and not reader.files()


def test_commits_that_the_catalogue_has_forgotten_for_a_deletion_are_no_loss(site):
    asset_id, repository = site.store(native()).asset_id, site.repository
    with repository.catalogue.writing() as connection:
        connection.execute(delete(tables.commits))
    assert rebuild.close_what_has_lost_a_change(repository, repository.locations()) == []
    assert repository.known_commits(asset_id) and site.recover().outcome == "recovered"


def test_it_says_where_the_log_of_a_location_that_has_come_back_was_set_aside(site, second):
    backup = shutil.copytree(site.home, site.folder / "restored/home")
    site.legal_hold("asset-1", "A lawsuit")
    new = Site(backup.parent).configure(storage__locations=["./storage"])
    assert not new.recover().warnings
    [warning] = new.configure(**site._settings_given).recover(relocate=True).warnings
    assert Path(warning.path).is_relative_to(second) and b"A lawsuit" in b"".join(all_in(Path(warning.path)).values())
    assert not new.recover().warnings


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


def test_an_audit_calls_what_is_left_of_a_deleted_asset_a_tombstone(site):
    site.store(native({"b.txt": b"Gone"}, "gone"))
    site.approve_deletion(ask(site, "gone"))
    said = {one.external_id: (one.outcome, outcomes.of_an_audit(one)) for one in site.audit(all=True)}
    assert said["gone"] == ("good", "tombstone")
