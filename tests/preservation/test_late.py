"""A location that no ingest waits for."""

import itertools
import shutil
from contextlib import contextmanager, suppress
from datetime import timedelta

import pytest

from gumleaf.base.clock import EPOCH, now
from gumleaf.base.problems import GumleafError, SystemFault
from gumleaf.base.streams import sha256
from gumleaf.catalogue import lag
from gumleaf.model import ids
from gumleaf.repository import replica_lock
from gumleaf.storage import late_note
from gumleaf.storage.disk import Disk
from tests.deletion.traces import FIRST, NAME, SECRET, ask, lose_the_catalogue, stock, traces, without_it
from tests.notices.test_notices import Mail
from tests.preservation.test_interruptions import at_each_write
from tests.support.inbox import Killed
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, native
from tests.support.site import Site, codes, flip
from tests.support.tape import go_on

SECOND = FILES | {"second.txt": b"Version 2\n"}


@pytest.fixture
def late(site):
    site.configure(storage__locations=["./far", "./storage"], storage__later=["./far"], storage__parity=False)
    return site.home / "far"


@contextmanager
def away(folder):
    folder.rename(elsewhere := folder.with_name("unmounted"))
    yield
    elsewhere.rename(folder)


def outcomes(results):
    return [one.outcome for one in results]


def lagging(site):
    return [one.assets for one in site.status().safety.lagging]


def test_ingests_go_on_while_it_is_down_and_it_catches_up_by_itself(site, late, database):
    """`benchmarks catching_up` does it with 100 SIPs, a bucket and the running service."""
    site.store(native(id="before"))
    assert outcomes(go_on(site)) == ["done"] and go_on(site) == [] and lagging(site) == []
    mail = Mail(site.configure(notify__late_hours=0))
    with away(late), mail.up() as messages:
        results = [site.store(native(id=f"during-{number}")) for number in range(3)]
        site.restrict("before", "An embargo")
        [behind] = site.status().safety.lagging
        assert (behind.location, behind.assets, [behind.since]) == (
            str(late),
            4,
            [one.since for one in results[0].lagging],
        )
        assert str(behind) in site.report().html() and "gumleaf_assets_lagging 4" in site.metrics()
        assert outcomes(go_on(site)) == ["failed"] and site.status().outages == []
        site.notify()
    assert f"Location 1 lacks the latest of 4 assets, since {behind.since:%Y-%m-%d %H:%M}" in messages[0]
    assert outcomes(go_on(site)) == ["done"] and lagging(site) == [] and site.status().safety.lacking_copies == 0
    assert [set(one.copies.values()) for one in site.audit(all=True)] == [{"good"}] * 4
    assert site.verify_log().outcome == "good"
    assert_valid_ocfl(late)


def test_no_ingest_or_retrieval_as_much_as_asks_it(site, late, monkeypatch):
    site.store(native())
    site.replicate()
    asked, real = [], Disk.read
    monkeypatch.setattr(
        Disk, "read", lambda self, *given, **more: asked.append(self.name) or real(self, *given, **more)
    )
    with site.repository.catalogue.lock(replica_lock(ids.asset_id("asset-1"))):
        assert outcomes([site.store(native(SECOND)), site.send(native(SECOND))]) == ["migrated", "duplicate"]
    assert site.content() == SECOND and set(asked) == {str(site.home / "storage")}


def test_killed_at_any_write_it_is_whole_or_plainly_behind(site, late):
    site.store(native())
    site.replicate()
    site.store(native(SECOND))
    shutil.copytree(site.home, kept := site.folder / "kept")
    for point in itertools.count():
        writes = itertools.count()

        def hook(_, point=point, writes=writes):
            if next(writes) >= point:
                raise Killed

        with at_each_write(hook), suppress(Killed):
            site.replicate()
            break
        alone = Site(site.folder / f"alone-{point}").configure(storage__locations=[str(late)])
        found = alone.retrieve("asset-1", version=1), alone.retrieve("asset-1", version=2)
        assert found[0].outcome == "delivered" and (lagging(site) or alone.content() == SECOND), point
        assert "error" not in outcomes(site.replicate()) and alone.content() == SECOND and lagging(site) == []
        shutil.rmtree(late / next(late.glob("???")).name)
        shutil.copytree(kept / "far", late, dirs_exist_ok=True)
        with site.repository.catalogue.writing() as connection:
            lag.record(connection, ids.asset_id("asset-1"), str(late), 1, None)
    assert point > 10


def test_it_is_read_and_repairs_where_the_others_fail_and_its_lag_is_no_damage(site, late):
    site.store(native())
    site.replicate()
    site.store(native(SECOND))
    flip(site.stored_files("aip.tar")[0])
    assert site.content(version=1) == FILES
    [result] = site.audit()
    assert (result.copies, lagging(site)) == ({str(late): "good", str(site.home / "storage"): "repaired"}, [])
    shutil.rmtree(next((site.home / "storage").glob("???")))
    with away(late):
        assert (site.send(native()).outcome, site.retrieve("asset-1").outcome) == ("error", "error")
    assert (site.content(), site.status().damaged) == (SECOND, 1)
    assert site.store(native(FIRST)).version == 3 and site.audit()[0].outcome in ("good", "repaired")
    site.stored_files("aip.tar", "far")[0].unlink()
    assert site.audit()[0].copies[str(late)] == "repaired"


def test_what_it_lacks_never_passes_for_the_latest(site, late):
    site.store(native())
    site.replicate()
    site.restrict("asset-1", "A takedown")
    with away(site.home / "storage"):
        assert site.retrieve("asset-1").outcome == "error"
        lose_the_catalogue(site)
        assert site.retrieve("asset-1").outcome == "error"


@pytest.mark.parametrize("file", [None, NAME])
def test_a_deletion_is_pending_until_it_has_reached_it(site, late, file):
    stock(site).replicate()
    with away(late):
        result = site.approve_deletion(ask(site, file=file))
        assert (result.outcome, traces(site.home / "storage")) == ("pending", [])
        site.store(native(without_it(FIRST) | {"new.txt": b"New"}), replace=True) if file else None
    assert outcomes(go_on(site)) == ["done"]
    assert (outcomes(site.deletions()), traces(site.home, of=[SECRET]), lagging(site)) == (["deleted"], [], [])
    assert_valid_ocfl(late)


def test_it_is_not_promoted_unawares(site, late):
    site.store(native())
    site.replicate()
    site.store(native(SECOND))
    with pytest.raises(SystemFault, match="cannot be late"):
        site.promote(late)
    site.configure(storage__later=["./storage"])
    assert "primary cannot be late" in site.send(native()).problems[0].message
    shutil.rmtree(site.home / "storage")
    site.configure(storage__locations=["./far"], storage__later=[])
    with pytest.raises(SystemFault, match="lacks a sound copy of 1 asset"):
        site.promote(late)
    lose_the_catalogue(site)
    with pytest.raises(SystemFault, match="may lack what was stored after 20"):
        site.promote(late)
    site.promote(late, force=True)
    assert site.content() == FILES


def test_an_empty_folder_beside_it_does_not_become_a_new_archive(site, late):
    site.store(native())
    site.replicate()
    other = Site(site.folder / "new").configure(storage__locations=["./storage", late], storage__later=[late])
    assert codes(other.send(native()).problems) == ["storage-unavailable"] and not (other.home / "storage").exists()


@pytest.mark.parametrize(
    "wrong", [{"storage__later": ["./other"]}, {"storage__later": ["./far", "./storage"]}, {"storage__cold": ["./far"]}]
)
def test_a_wrong_setting_is_named(site, late, wrong):
    with pytest.raises(GumleafError, match=next(iter(wrong)).replace("__", ".")):
        site.configure(**wrong).status()


def test_a_lost_version_that_only_it_has_is_taken_back_and_not_overwritten(site, late):
    site.store(native())
    site.store(native(SECOND))
    site.replicate()
    shutil.rmtree(next((site.home / "storage").glob("???")))
    site.configure(storage__locations=["./storage"], storage__later=[])
    assert site.send(native(FIRST), replace=True).version == 3
    site.configure(storage__locations=["./far", "./storage"], storage__later=["./far"])
    flip(tar := site.stored_files("aip.tar", "far")[1])
    damaged, inventory = tar.read_bytes(), (root := tar.parents[3] / "inventory.json").read_bytes()
    assert (codes(site.replicate()[0].problems), root.read_bytes()) == (["copy-conflict"], inventory)
    assert tar.read_bytes() == damaged
    flip(tar)
    assert (outcomes(site.replicate()), lagging(site)) == (["replicated"], [])
    assert (site.content(version=2), site.content()) == (SECOND, FIRST)


def test_its_note_says_only_what_a_complete_catalogue_knows(site, late):
    site.store(native())
    site.replicate()
    site.store(native(id="uncopied"))
    lose_the_catalogue(site)
    site.replicate()
    assert len(site.stored_files("aip.tar", "far")) == 2
    backend = site.repository.backends[0]
    late_note.write(backend, note := late_note.read(backend)._replace(whole_until=EPOCH + timedelta(days=1)))
    shutil.rmtree(site.home / "storage")
    lose_the_catalogue(site)
    site.relocate()
    site.adopt(site.home / "storage")
    site.replicate()
    site.rebuild()
    site.replicate()
    assert (late_note.read(backend), lagging(site), site.status().damaged) == (note, [], 0)


def test_it_lags_while_it_lacks_a_file_and_its_note_neither_advances_nor_goes_back(site, late):
    site.store(native())
    backend = site.repository.backends[0]
    flip(site.stored_files("aip.tar")[0])
    assert (outcomes(site.replicate()), lagging(site)) == (["damaged"], [1])
    assert late_note.whole_until(backend) <= site.status().safety.lagging[0].since
    later = now().replace(second=0, microsecond=0) + timedelta(days=1)
    late_note.write(backend, late_note.read(backend)._replace(whole_until=later))
    site.replicate()
    assert late_note.whole_until(backend) == later


def test_what_it_has_beyond_a_restored_backup_holds(site, late):
    for id in ("deleted", "closed", "changed"):
        site.store(native(id=id))
    site.replicate()
    shutil.copytree(site.home, backup := site.folder / "backup", ignore=shutil.ignore_patterns("far"))
    site.approve_deletion(ask(site, "deleted"))
    site.restrict("closed", "A takedown")
    site.store(native(SECOND, "changed"))
    site.replicate()
    shutil.rmtree(site.home / "storage")
    lose_the_catalogue(site)
    shutil.copytree(backup, site.home, dirs_exist_ok=True)
    assert "error" not in outcomes(site.replicate())
    assert outcomes([site.retrieve("deleted"), site.retrieve("closed")]) == ["deleted", "restricted"]
    assert site.store(native(FIRST, "changed"), replace=True).version == 3
    assert "was ahead of the catalogue" in str(list(site.status().safety.verdicts()))
    site.rebuild()
    assert outcomes(site.replicate()) == ["replicated"] and site.status().safety.found_ahead is None


def test_a_reader_that_misses_a_file_which_it_has_had_marks_it_as_damaged(site, late):
    site.store(native())
    site.replicate()
    site.store(native(SECOND))
    for tar in site.stored_files("aip.tar") + site.stored_files("aip.tar", "far"):
        tar.unlink()
    for version, expected in ((2, "good"), (1, "damaged")):
        site.retrieve("asset-1", version=version)
        assert {one.location: one.outcome for one in site.show("asset-1").copies}[str(late)] == expected


def test_a_deletion_leaves_the_counts_of_a_job_about_many(site, late):
    site.store(native(FIRST))
    [job] = go_on(site)
    site.approve_deletion(ask(site, file=NAME))
    assert site.job(job.job_id).summary == "1 replicated"


def test_salvaged_files_are_copied_and_a_lag_of_parity_alone_keeps_its_date(site, late):
    site.store(native())
    site.replicate()
    root = site.stored_files("aip.tar")[0].parents[3]
    (saved := root / f"logs/salvaged/version-2/{sha256([b'Saved'])}/saved.txt").parent.mkdir(parents=True)
    saved.write_bytes(b"Saved")
    site.configure(storage__parity=True).audit()
    assert site.status().safety.lagging == site.status().safety.lagging != []
    site.replicate()
    assert (late / saved.relative_to(site.home / "storage")).read_bytes() == b"Saved"


def test_a_primary_that_was_restored_from_before_a_deletion_is_erased_again_from_the_late_location(site):
    site.configure(storage__locations=["./storage", "./late"], storage__later=["./late"])
    stock(site)
    [root] = site.home.glob("storage/*/*/*/urn*")
    backup = shutil.copytree(root, site.folder / "backup")
    site.approve_deletion(ask(site, file=NAME))
    site.replicate()
    shutil.rmtree(root)
    backup.rename(root)
    assert site.rebuild().problems == [] and not traces(site.home / "storage")
