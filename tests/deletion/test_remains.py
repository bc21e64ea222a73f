"""Of what no inventory names, a deletion erases all that holds the deleted bytes, and nothing else."""

import inspect
import shutil

import pytest

from gumleaf.base.problems import SystemFault
from gumleaf.model import ids
from gumleaf.preservation import erasing
from gumleaf.storage import commits, deletions, ocfl
from tests.deletion.test_decisions import BOTH, audited, back_up, delete, object_in, outcomes, restore, taken
from tests.deletion.traces import FIRST, NAME, SECOND, SECRET, ask, lose_the_catalogue, traces
from tests.released import holdings_2 as given
from tests.released.frozen import thawed
from tests.support import servers
from tests.support.inbox import Killed
from tests.support.packages import FILES, native, update
from tests.support.site import flip

ONLY = b"This is nowhere else"


def spoil_the_inventory(site, number):
    for name in ("inventory.json", "inventory.json.sha256"):
        for folder in (object_in(site), object_in(site) / f"v{number}"):
            (folder / name).write_bytes(b"Spoilt")


@BOTH
def test_an_ingest_that_never_committed_leaves_nothing_of_it(site, monkeypatch, file):
    def die(*_):
        raise Killed

    site.configure(storage__locations=["./storage", "./second"]).store(native(FIRST))
    with monkeypatch.context() as patched, pytest.raises(Killed):
        patched.setattr(commits, "_reach_commit_point", die)
        site.send(native(FIRST | {"more.txt": b"More"}))
    shutil.rmtree(site.home / "storage")
    site.configure(storage__locations=["./second"]).promote(site.home / "second")
    site.audit(all=True)
    delete(site, file)
    assert (audited(site), traces(site.home / "second", of=[SECRET])) == ({"good"}, [])


@pytest.mark.parametrize(("harmed", "outcome"), [(None, "deleted"), ("record.json", "deleted"), ("aip.tar", "pending")])
def test_the_other_files_of_a_lost_version_stay(site, harmed, outcome):
    site.store(native(FIRST))
    site.store(native(FIRST | {"unique.txt": ONLY + b", nor is its tail"}))
    spoil_the_inventory(site, 2)
    for path in site.stored_files(f"v2/content/*/{harmed}"):
        flip(path, max(path.read_bytes().find(b"its tail"), 0))
    taken(site, native(FIRST | {"third.txt": b"3"}))
    result = site.approve_deletion(ask(site, file=NAME))
    assert (result.outcome, bool(traces(object_in(site), of=[ONLY]))) == (outcome, True)
    if outcome == "pending":  # The result says what to do.
        assert "aip.tar is left of a lost version" in result.out_of_reach[0]
        for path in traces(object_in(site), of=[SECRET]):
            path.unlink()
    assert (audited(site), outcomes(site), traces(site.home, of=[SECRET])) == ({"good"}, ["deleted"], [])


def test_the_description_in_a_lost_revision_stays(site):
    site.store(native(FIRST))
    site.store(update(FIRST, title=ONLY.decode()))
    spoil_the_inventory(site, 2)
    taken(site, native(FIRST | {"third.txt": b"3"}))
    assert "lost version" in " ".join(delete(site).out_of_reach) and traces(object_in(site), of=[ONLY])


def test_a_stray_file_goes_if_it_was_there_before_the_approval_and_only_then(site):
    site.store(native(FIRST))
    (object_in(site) / "copy.bak").write_bytes(SECRET)
    delete(site)
    (object_in(site) / "deed of gift.pdf").write_bytes(ONLY)
    site.audit("asset-1")
    lose_the_catalogue(site)
    site.rebuild()
    assert [path.name for path in traces(object_in(site), of=[ONLY, SECRET])] == ["deed of gift.pdf"]


def test_a_damaged_backup_does_not_take_the_place_of_a_sound_version(site):
    site.store(native(FIRST))
    older = back_up(site, folder := object_in(site))
    site.store(native(SECOND))
    newer = back_up(site, folder)
    restore(older, folder)
    taken(site, native(FIRST | {"third.txt": b"3"}))
    delete(site)
    for path in (*newer.glob("v1/content/*/aip.tar"), *newer.glob("v1/content/*/v1.parity")):
        path.write_bytes(b"")
    restore(newer, folder, "over")
    site.audit("asset-1")
    assert (audited(site), outcomes(site), site.content(version=1)) == ({"good"}, ["deleted"], FILES)


def test_a_process_that_has_lost_its_lock_erases_nothing_newer(site, monkeypatch):
    files, remains, woken = FILES | {"other.txt": b"Another secret"}, erasing._Erasure._remains, []

    def sleep_through_a_sip_and_a_deletion(*arguments):
        if not woken and inspect.stack()[1].function == "_clean":
            woken.append(True)
            taken(site, native(files | {"c.txt": b"c"}))
            delete(site, "other.txt")
        return remains(*arguments)

    site.store(native(FIRST | files))
    delete(site)
    site.store(native(files | {"b.txt": b"b"}))
    spoil_the_inventory(site, 3)
    deletions.mark(locations := site.repository.locations(), ids.asset_id("asset-1"), "open")
    monkeypatch.setattr(erasing._Erasure, "_remains", sleep_through_a_sip_and_a_deletion)
    with pytest.raises(SystemFault, match="could not be finished"):
        erasing.finish(site.repository, locations, ids.asset_id("asset-1"))
    assert site.content(version=1) == FILES


def test_an_old_approval_spares_the_versions_in_a_bucket_that_are_the_only_copy(site, bucket, moto):
    client, name = servers.s3_client(moto), bucket.split("/")[2]
    client.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
    site.configure(storage__locations=[bucket]).store(native(FIRST))
    delete(site)
    site.store(native(FILES | {"later.txt": ONLY}))
    for one in (one for one in client.list_objects_v2(Bucket=name)["Contents"] if "urn%3auuid" in one["Key"]):
        client.delete_object(Bucket=name, Key=one["Key"])  # A slip, which versioning is there to undo.
    lose_the_catalogue(site)
    site.rebuild()
    assert sum(one["Key"].endswith("aip.tar") for one in client.list_object_versions(Bucket=name)["Versions"]) == 2


def test_an_approval_of_the_second_release_does_not_hide_a_later_loss(site):
    taken(thawed(site, 2), native(FILES, "gift"))
    for location in ("storage", "second"):
        shutil.rmtree(site.home / location / ocfl.object_root(ids.asset_id("gift")))
    assert ([one.outcome for one in site.audit("gift")], site.retrieve("gift").outcome) == (["damaged"], "damaged")


def test_a_deletion_in_which_the_second_release_was_killed_is_finished(site):
    """It had erased the old files, and had not yet written the new inventory's digest or the root's inventory."""
    folder, older = (
        thawed(site, 2).home / name / ocfl.object_root(ids.asset_id("tenants")) for name in ("storage", "second")
    )
    (folder / "v2/inventory.json.sha256").unlink()
    for name in ("inventory.json", "inventory.json.sha256", "v1/inventory.json", "v1/inventory.json.sha256"):
        shutil.copy(older / name, folder / name)
    site.audit("tenants")
    assert (site.content("tenants"), traces(site.home, of=[given.HALF_ERASED])) == (given.KEPT, [])


def test_a_deleted_version_whose_tombstone_is_lost_is_still_said_to_be_deleted(site):
    site.store(native(FIRST))
    delete(site, None)
    shutil.rmtree(object_in(site))
    site.audit(all=True)
    taken(site, native(FILES))
    assert (site.retrieve("asset-1", version=1).outcome, site.content()) == ("deleted", FILES)


def test_a_location_can_be_promoted_though_a_tombstone_has_an_empty_file(site):
    site.store(native(FILES))
    older = back_up(site, folder := object_in(site))
    site.store(native(FIRST))
    delete(site)
    restore(older, folder)
    taken(site, native(FILES))
    audited(site.configure(storage__locations=["./storage", "./second"]))
    assert any(not path.stat().st_size for path in folder.rglob("*.txt"))
    site.promote(site.home / "second")
    assert (audited(site), site.content()) == ({"good"}, FILES)
