"""A decision binds only what its maker saw, and outlives any one copy."""

import os
import shutil

import pytest

from gumleaf.base import progress
from gumleaf.base.problems import Code, fault
from gumleaf.model import ids
from gumleaf.storage import ocfl
from gumleaf.storage.disk import Disk
from tests.deletion.test_what_stays import forbidding
from tests.deletion.traces import FIRST, NAME, SECOND, SECRET, ask, lose_the_catalogue, stock, traces, without_it
from tests.preservation.test_interruptions import at_each_write
from tests.support.inbox import Killed
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, native
from tests.support.site import codes, flip

BOTH = pytest.mark.parametrize("file", [None, NAME], ids=["asset", "file"])
REDACTED = FILES | {NAME: b"Redacted, and to be kept.\n"}


def delete(site, file=NAME):
    result = site.approve_deletion(ask(site, file=file))
    assert result.outcome == "deleted", result
    return result


def taken(site, members):
    result = site.send(members)
    result = site.accept(result.ingest_id) if result.outcome == "held" else result
    assert result.outcome in ("stored", "migrated"), result.problems
    return result


def add(site, files):
    folder = site.package(files, "added")
    return site.edit("asset-1", add={path: folder / path for path in files})


def object_in(site):
    return site.home / "storage" / ocfl.object_root(ids.asset_id("asset-1"))


def back_up(site, folder):
    return shutil.copytree(folder, site.folder / f"backups/{len(list(site.folder.glob('backups/*')))}")


def restore(backup, folder, how="instead"):
    def unless_there(source, target):
        return target if how == "missing" and os.path.exists(target) else shutil.copy(source, target)

    if how == "instead":
        shutil.rmtree(folder)
    shutil.copytree(backup, folder, dirs_exist_ok=True, copy_function=unless_there)


def outcomes(site):
    return [one.outcome for one in site.deletions()]


def audited(site):
    return {one.outcome for one in site.audit(all=True)}


def with_the_second_promoted(site, while_it_is_away):
    (site.home / "second").rename(site.folder / "away")
    value = while_it_is_away()
    (site.folder / "away").rename(site.home / "second")
    shutil.rmtree(site.home / "storage")
    site.configure(storage__locations=["./second"]).promote(site.home / "second")
    return value


@BOTH
@pytest.mark.parametrize("catalogue", ["kept", "lost"])
def test_an_old_approval_never_erases_what_came_later(site, file, catalogue):
    site.store(native(FIRST))
    delete(site, file)
    shutil.rmtree(object_in(site))
    if catalogue == "lost":
        lose_the_catalogue(site)
    taken(site, native(REDACTED))
    assert (audited(site), site.content(), outcomes(site)) == ({"good"}, REDACTED, ["deleted"])
    assert_valid_ocfl(site.home / "storage", objects=1)


@BOTH
def test_an_approval_that_only_the_catalogue_knows_is_carried_out_in_a_promoted_copy(site, file):
    stock(site.configure(storage__locations=["./storage", "./second"]))
    assert with_the_second_promoted(site, lambda: site.approve_deletion(ask(site, file=file))).outcome == "pending"
    assert site.retrieve("asset-1", file=file).outcome == "deleted"
    assert not file or site.content() == without_it(SECOND)
    assert (audited(site), traces(site.home), outcomes(site)) == ({"good"}, [], ["deleted"])


@BOTH
@pytest.mark.parametrize("witness", ["catalogue", "log"])
def test_one_witness_is_enough_when_storage_is_restored_from_before(site, file, witness):
    backup = back_up(stock(site), storage := site.home / "storage")
    delete(site, file)
    log = back_up(site, storage / "extensions/gumleaf-log")
    for folder in (object_in(site), storage / "extensions/gumleaf-deletions"):
        shutil.rmtree(folder)
    restore(backup, storage, "over")
    if witness == "log":
        restore(log, storage / "extensions/gumleaf-log")
        lose_the_catalogue(site)
        assert site.rebuild().problems == []
    assert site.retrieve("asset-1", file=file).outcome == "deleted"
    assert (audited(site), traces(site.home), outcomes(site)) == ({"good"}, [], ["deleted"])


@BOTH
def test_what_a_backup_adds_beside_a_deletion_is_erased_again(site, file):
    backup = back_up(stock(site), object_in(site))
    delete(site, file)
    restore(backup, object_in(site), "missing")
    assert (audited(site), traces(site.home)) == ({"good"}, [])
    assert [entry.outcome for entry in site.log() if entry.type == "deletion"][-2:] == ["deleted", "repeated"]
    assert_valid_ocfl(site.home / "storage", objects=1)


@pytest.mark.parametrize("way_out", ["a SIP", "a deletion", "the newer backup"])
def test_an_asset_goes_on_after_an_object_from_before_its_deletion_and_its_edit_is_restored(site, way_out):
    site.store(native(FIRST))
    older = back_up(site, object_in(site))
    delete(site)
    add(site, {"later.txt": b"Later"})
    newer = back_up(site, object_in(site))
    restore(older, object_in(site))
    assert (audited(site), traces(site.home), site.content(version=1)) == ({"damaged"}, [], FILES)
    if way_out == "a SIP":
        assert (taken(site, native(REDACTED)).version, site.content()) == (3, REDACTED)
    elif way_out == "a deletion":
        delete(site, None)
    else:
        restore(newer, object_in(site), "over")
        site.audit("asset-1")
        assert site.content() == FILES | {"later.txt": b"Later"}
    site.audit("asset-1")
    assert (audited(site), set(outcomes(site))) == ({"good"}, {"deleted"})
    assert_valid_ocfl(site.home / "storage", objects=1)


def test_a_lost_version_that_a_backup_brings_back_loses_only_the_deleted_file(site):
    site.store(native(FIRST | {"unique.txt": b"Only in the first version"}))
    backup = back_up(site, folder := object_in(site))
    shutil.rmtree(folder)
    taken(site, native(FIRST))
    delete(site)
    restore(backup, folder, "missing")
    site.audit("asset-1")
    assert [path.name for path in traces(folder, of=[SECRET, b"Only in the first"])] == ["unique.txt"]
    delete(site, None)
    assert traces(folder, of=[b"Only in the first"]) == []


def test_an_open_request_can_be_cancelled_in_a_copy_that_was_away(site):
    stock(site.configure(storage__locations=["./storage", "./second"]))
    request = with_the_second_promoted(site, lambda: ask(site))
    assert (site.cancel_deletion(request).outcome, site.content()) == ("cancelled", SECOND)


def test_a_cancelled_request_cannot_be_approved_in_a_copy_that_was_away(site):
    request = ask(stock(site.configure(storage__locations=["./storage", "./second"])))
    with_the_second_promoted(site, lambda: site.cancel_deletion(request))
    assert (site.approve_deletion(request).outcome, site.content()) == ("refused", SECOND)


def test_an_asset_that_is_beyond_mending_after_the_deletion_of_a_file_can_be_deleted(site, without_parity):
    delete(stock(site))
    flip(site.stored_files("mets.xml")[0])
    assert audited(site) == {"repaired"}
    for path in [*site.stored_files("aip.tar"), *site.stored_files("*.parity")]:
        path.unlink()
    delete(site, None)
    assert (outcomes(site), audited(site)) == (["deleted"] * 2, {"good"})


def test_an_asset_is_delivered_without_its_root_inventory_after_the_deletion_of_a_file(site):
    delete(stock(site))
    (object_in(site) / "inventory.json").unlink()
    assert site.content() == without_it(SECOND)


def test_without_room_in_a_location_nothing_is_decided(site, monkeypatch):
    request, usage = ask(stock(site), file=NAME), shutil.disk_usage
    monkeypatch.setattr(
        shutil, "disk_usage", lambda at: usage(at)._replace(free=99) if at.name == "storage" else usage(at)
    )
    refused = site.approve_deletion(request)
    assert (refused.outcome, codes(refused.problems), outcomes(site)) == ("refused", ["disk-full"], ["requested"])


def test_a_try_that_finds_the_disk_full_leaves_nothing_behind(site, monkeypatch):
    request, before, create = ask(stock(site), file=NAME), site.stored_files(), Disk.create

    def until_the_last_version(disk, key, *rest):
        if "/v3/content/" in key:
            raise fault(Code.DISK_FULL, "No room is left.")
        return create(disk, key, *rest)

    with monkeypatch.context() as patched:
        patched.setattr(Disk, "create", until_the_last_version)
        assert [site.approve_deletion(request).outcome for _ in range(2)] == ["pending"] * 2
        assert site.stored_files() == before
        assert site.retrieve("asset-1", file="letter.txt").outcome == "delivered"
    assert (audited(site), outcomes(site), traces(site.home)) == ({"good"}, ["deleted"], [])


def test_a_held_edit_waits_until_the_request_is_decided(site):
    site.store(native(FIRST))
    request = ask(site, file=NAME)
    held = add(site, {NAME: b"Other bytes", "twin.txt": b"Other bytes"})
    assert [site.accept(held.ingest_id).outcome for _ in range(2)] == ["held"] * 2
    assert (site.approve_deletion(request).outcome, site.content()) == ("deleted", FILES)


def test_a_version_that_slipped_in_after_the_request_is_not_approved_with_it(site):
    site.store(native(FIRST))
    requests = []

    def ask_meanwhile(label, *_):
        if label == "Storing" and not requests:
            requests.append(None)
            requests.append(ask(site))

    with progress.listen(ask_meanwhile):
        site.store(native(SECOND))
    refused = site.approve_deletion(requests[1])
    assert (refused.outcome, "Version 2 has come" in refused.problems[0].message) == ("refused", True)


def test_what_is_accepted_again_has_its_collection_and_its_restrictions_again(site):
    site.add_collection("papers", "Papers")
    site.store(native(FIRST), collection="papers")
    site.restrict("asset-1", "Kept from the heirs", until="2140-12-31")
    delete(site, None)
    lose_the_catalogue(site)
    taken(site, native(FIRST))
    shown = site.show("asset-1")
    assert (shown.collection, [str(one.until) for one in shown.restrictions]) == ("papers", ["2140-12-31"])
    assert (site.retrieve("asset-1").outcome, traces(object_in(site), of=[b"heirs"])) == ("restricted", [])


def test_a_restricted_file_that_is_accepted_again_under_another_name_is_restricted_again(site):
    site.store(native(FIRST, extra=forbidding(NAME)))
    delete(site)
    site.accept(add(site, {"renamed.txt": FIRST[NAME]}).ingest_id)
    assert [site.retrieve("asset-1", file=one).outcome for one in ("renamed.txt", "letter.txt")] == [
        "restricted",
        "delivered",
    ]


def test_the_history_tells_who_deleted_a_file_and_when_and_why(site):
    delete(stock(site))
    for _ in ("by the catalogue", "by storage"):
        [event] = [one for one in site.show("asset-1").events if one.type == "deletion"]
        assert (event.agent, event.at) == (site.actor.name, site.deletions()[0].decided_at)
        assert all(words in event.detail for words in ("1 file", "requester", "A court order"))
        assert NAME not in event.detail
        lose_the_catalogue(site)
        site.rebuild()


@pytest.mark.parametrize("how", ["over", "missing"])
@pytest.mark.parametrize("lost", ["the object", "its second version"])
def test_a_backup_that_is_restored_after_the_asset_has_gone_on_costs_no_newer_version(site, lost, how):
    site.store(native(FILES))
    older = back_up(site, folder := object_in(site))
    site.store(native(FIRST))
    newer = back_up(site, folder)
    shutil.rmtree(folder) if lost == "the object" else restore(older, folder)
    assert taken(site, native(SECOND)).version == 3
    restore(newer, folder, how)
    site.audit("asset-1")
    assert (site.content(), audited(site)) == (SECOND, {"good"})
    if how == "over":
        assert [site.content(version=number) for number in (1, 2)] == [FILES, FIRST]
        assert [one.version for one in site.show("asset-1").versions] == [1, 2, 3]
    assert_valid_ocfl(site.home / "storage", objects=1)
    assert any("came back" in one.detail for one in site.show("asset-1").events) == (how == "over")


def test_a_collection_cannot_be_deleted_though_it_is_damaged(site):
    site.add_collection("asset-1", "Papers")
    backup = back_up(site, object_in(site))
    site.restrict("asset-1", "Donor agreement")
    restore(backup, object_in(site))
    assert site.request_deletion("asset-1", "It is damaged").outcome == "refused"


def test_a_held_edit_of_a_file_that_has_been_deleted_since_is_held_again(site):
    site.configure(formats__review=["text/html"]).store(native(FIRST))
    held = add(site, {NAME: b"Other bytes", "page.html": b"<!DOCTYPE html><html><head></head><body></body></html>"})
    delete(site)
    again = site.accept(held.ingest_id)
    assert (again.outcome, "deleted" in codes(again.problems), site.content()) == ("held", True, FILES)


def test_a_file_that_is_beyond_mending_can_be_deleted(site, without_parity):
    site.store(native(FIRST))
    flip(tar := site.stored_files("aip.tar")[0], tar.read_bytes().index(SECRET))
    delete(site)
    assert (audited(site), site.content(), traces(site.home)) == ({"good"}, FILES, [])


def test_a_request_that_is_repeated_after_a_kill_reaches_storage(site):
    def killed_at_storage(name):
        if name != "catalogue":
            raise Killed

    site.store(native(FIRST))
    with at_each_write(killed_at_storage), pytest.raises(Killed):
        ask(site)
    assert codes(site.request_deletion("asset-1", "A court order").problems) == ["deletion-refused"]
    lose_the_catalogue(site)
    site.rebuild()
    assert (outcomes(site), site.retrieve("asset-1").outcome) == (["requested"], "withdrawn")
