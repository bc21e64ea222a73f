"""A request withdraws at once. A second person's approval erases, everywhere."""

import hashlib
import inspect
import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from gumleaf import Archive, NotAllowed
from gumleaf.base.problems import ContentError
from gumleaf.flows import deletion
from gumleaf.preservation import recovery
from gumleaf.storage import deletions
from tests.deletion.traces import (
    FIRST,
    NAME,
    SECOND,
    SECRET,
    ask,
    lose_the_catalogue,
    stock,
    traces,
    traces_in_bucket,
    without_it,
)
from tests.support import packages, prefect_api, servers
from tests.support.effort import effort
from tests.support.judges import assert_valid_bag, assert_valid_ocfl
from tests.support.packages import FILES, bag, native, update
from tests.support.plain_engine import PlainEngine
from tests.support.site import codes, flip

BOTH = pytest.mark.parametrize("file", [None, NAME], ids=["asset", "file"])
TYPES = ("asset", "fullmetadata", "simple_retrieve", "retrieveall")


def assert_the_rest_is_exact(site):
    assert [site.content(version=1), site.content(version=2)] == [without_it(FIRST), without_it(SECOND)]
    for version, revision in ((1, 1), (1, 2), (2, 1)):
        checked = site.retrieve("asset-1", "checkconsistency", version=version, revision=revision)
        assert checked.outcome == "consistent", checked.problems


def test_a_request_withdraws_the_asset_until_it_is_cancelled(site, database):
    waiting = stock(site).retrieve("asset-1").path
    request = ask(site)
    assert ({site.retrieve("asset-1", type).outcome for type in TYPES}, waiting.exists()) == ({"withdrawn"}, False)
    assert (site.search("better"), site.search(), site.list()) == ([], [], [])
    assert codes(site.send(native({"new.txt": b"New"})).problems) == ["withdrawn"]
    assert (site.cancel_deletion(request[:8]).outcome, site.content(), len(site.search("letters"))) == (
        "cancelled",
        SECOND,
        1,
    )
    assert (site.approve_deletion(request).outcome, site.content()) == ("refused", SECOND)


def test_a_request_for_one_file_withdraws_only_what_has_it(site):
    request = ask(stock(site), file=NAME)
    assert {site.retrieve("asset-1", type, version=1).outcome for type in TYPES} == {"withdrawn"}
    assert [site.retrieve("asset-1", file=path).outcome for path in (NAME, "letter.txt")] == ["withdrawn", "delivered"]
    digest = hashlib.sha256(FIRST[NAME]).hexdigest()
    assert [len(site.search(words)) for words in ("diagnosis", digest, "added.txt")] == [0, 0, 1]
    site.cancel_deletion(request)
    assert [len(site.search(words)) for words in ("diagnosis", digest)] == [1, 1]


@BOTH
def test_nothing_of_it_is_left_in_the_home_on_a_second_disk_or_in_a_versioned_bucket(site, bucket, moto, file):
    servers.s3_client(moto).put_bucket_versioning(
        Bucket=bucket.split("/")[2], VersioningConfiguration={"Status": "Enabled"}
    )
    stock(site.configure(storage__locations=["./storage", "./second", bucket])).store(native(id="other"))
    flip(site.stored_files("aip.tar")[0], 10)
    in_bucket = site.repository.backends[2]
    key = next(key for key in in_bucket.walk("") if key.endswith("aip.tar") and SECRET in b"".join(in_bucket.read(key)))
    in_bucket.replace(key, [damaged := b"".join(in_bucket.read(key)) + b"!"], len(damaged))
    site.audit(all=True)
    site.retrieve("asset-1", format="tar")
    result = site.approve_deletion(ask(site, file=file))
    assert (result.outcome, len(result.erased), result.pending) == ("deleted", 3, [])
    assert (traces(site.home), traces_in_bucket(moto, bucket), site.content("other")) == ([], [], FILES)
    assert ({result.outcome for result in site.audit(all=True)}, site.status().damaged) == ({"good"}, 0)
    assert site.retrieve("asset-1", file=file).outcome == "deleted"
    for location in (site.home / "storage", site.home / "second", *effort([], [bucket])):
        assert_valid_ocfl(location, objects=2)
    if file:
        assert_the_rest_is_exact(site)
        assert_valid_bag(site.aip())
    else:
        assert traces(site.home, of=[b"Better title", b"barques"]) == traces(site.home, of=[b"barques"])
        assert [asset.external_id for asset in site.list()] == ["other"]


def test_the_asset_goes_on_after_one_file_and_then_another_is_deleted(site, database):
    site.approve_deletion(ask(stock(site), file=NAME))
    dip = site.retrieve("asset-1").path
    assert (site.ingest(dip).outcome, site.store(update(without_it(SECOND), title="Third")).revision) == (
        "duplicate",
        2,
    )
    assert site.approve_deletion(ask(site, file="letter.txt")).outcome == "deleted"
    assert (sorted(site.content()), site.show("asset-1").files, site.rebuild().problems) == (
        ["added.txt", "scans/page 1.txt"],
        2,
        [],
    )
    assert site.approve_deletion(ask(site)).outcome == "deleted"
    assert_valid_ocfl(site.home / "storage", objects=1)


def test_the_same_bytes_under_another_name_go_too_and_a_version_of_nothing_else_is_erased(site):
    site.configure(storage__parity=False).store(native({"diagnosis.txt": SECRET}))
    site.configure(storage__parity=True).audit()
    site.store(native(FILES | {"renamed.txt": SECRET}))
    site.store(native({"twin.txt": SECRET}, id="twin"))
    request = ask(site, file="renamed.txt")
    assert site.deletions()[0].files == ["diagnosis.txt", "renamed.txt"]
    assert "twin" in site.approve_deletion(request).out_of_reach[0]
    assert (site.content(), site.retrieve("asset-1", version=1).outcome) == (FILES, "deleted")
    assert not [path for path in traces(site.home / "storage") if site.show("twin").asset_id[9:] not in str(path)]
    assert_valid_ocfl(site.home / "storage", objects=2)


def test_what_the_mets_had_read_from_the_file_goes_with_it(site):
    files = FILES | {"notes.xml": b"<notes>%s</notes>" % SECRET}
    pointer = '<dmdSec ID="N"><mdRef LOCTYPE="URL" MDTYPE="OTHER" xlink:href="notes.xml"/></dmdSec>'
    mets = packages.mets(FILES, None, href=lambda path: path, extra=pointer, objid="asset-1")
    site.store(files | {"mets.xml": mets.replace(b"<lmer:numberOfFiles>2</lmer:numberOfFiles>", b"")})
    assert len(site.search(SECRET.decode())) == 1
    site.approve_deletion(ask(site, file="notes.xml"))
    assert (traces(site.home, of=[SECRET, SECRET[12:]]), site.retrieve("asset-1", "checkconsistency").outcome) == (
        [],
        "consistent",
    )


@BOTH
def test_a_sip_that_would_bring_it_back_is_held(site, file):
    site.approve_deletion(ask(stock(site), file=file))
    assert codes(site.send(bag({"copy.txt": SECOND[NAME]})).problems) == ["deleted"]
    lose_the_catalogue(site)
    again = site.send(native(SECOND))
    assert (again.outcome, codes(again.problems)) == ("held", ["deleted"])
    assert (site.accept(again.ingest_id).version, site.content()) == (3, SECOND)
    assert ([result.outcome for result in site.audit()], site.rebuild().problems) == (["good"], [])
    assert_valid_ocfl(site.home / "storage")


@BOTH
@pytest.mark.parametrize("away", ["unmounted", "out of the settings"])
def test_a_copy_that_was_away_is_cleaned_when_it_returns_even_after_the_catalogue_was_lost(site, file, away):
    stock(site.configure(storage__locations=["./storage", "./second"]))
    (site.home / "second").rename(site.folder / "away")
    site.configure(storage__locations=["./storage", "./second"][: 2 if away == "unmounted" else 1])
    result = site.approve_deletion(ask(site, file=file))
    assert (result.outcome, len(result.pending)) == (("pending", 1) if away == "unmounted" else ("deleted", 0))
    lose_the_catalogue(site)
    (site.folder / "away").rename(site.home / "second")
    site.configure(storage__locations=["./storage", "./second"])
    if away == "unmounted":
        recovery.recover(site.repository)
        assert (traces(site.home), [one.outcome for one in site.deletions()]) == ([], ["deleted"])
    assert site.retrieve("asset-1", file=file).outcome == "deleted"
    assert ({result.outcome for result in site.audit()}, traces(site.home)) == ({"good"}, [])
    assert_valid_ocfl(site.home / "second", objects=1)


@BOTH
def test_backups_of_the_object_and_of_the_catalogue_do_not_bring_it_back(site, file):
    [folder] = (stock(site).home / "storage").glob("*/*/*/urn*")
    shutil.copytree(folder, site.folder / "backup")
    catalogue = (site.home / "catalogue.db").read_bytes()
    site.approve_deletion(ask(site, file=file))
    shutil.rmtree(folder)
    shutil.copytree(site.folder / "backup", folder)
    (site.home / "catalogue.db").write_bytes(catalogue)
    assert site.retrieve("asset-1", file=file).outcome in ("deleted", "withdrawn")
    assert ({result.outcome for result in site.audit()}, traces(site.home)) == ({"good"}, [])


def test_rebuild_restores_withdrawals_and_tombstones_and_a_flipped_bit_loses_neither(site):
    site.approve_deletion(ask(stock(site)))
    site.store(native({"other.txt": b"Other"}, id="other"))
    ask(site, "other")
    before = [(one.request_id, one.reason, one.decided_by) for one in site.deletions()]
    for path in site.home.glob("storage/extensions/gumleaf-deletions/*"):
        flip(path, 100)
    lose_the_catalogue(site)
    assert site.retrieve("other").outcome == "withdrawn"
    assert (site.rebuild().assets, site.list()) == (1, [])
    assert [(one.request_id, one.reason, one.decided_by) for one in site.deletions()] == before
    assert [one.outcome for one in site.deletions()] == ["deleted", "requested"]


def test_object_lock_is_named_and_nothing_is_called_deleted(site, bucket, moto):
    client = servers.s3_client(moto)
    client.create_bucket(Bucket=(name := bucket.split("/")[2] + "-locked"), ObjectLockEnabledForBucket=True)
    site.configure(storage__locations=[f"s3://{name}/archive"]).store(native(FIRST))
    key = next(item["Key"] for item in client.list_objects_v2(Bucket=name)["Contents"] if item["Key"].endswith(".tar"))
    client.put_object_retention(
        Bucket=name, Key=key, Retention={"Mode": "COMPLIANCE", "RetainUntilDate": datetime.now(UTC) + timedelta(days=9)}
    )
    result = site.approve_deletion(ask(site))
    assert (result.outcome, result.erased, site.retrieve("asset-1").outcome) == ("pending", [], "deleted")
    assert "Object Lock" in result.out_of_reach[0]


def test_a_damaged_or_lost_asset_can_be_deleted_whole_but_not_stored_again_in_part(site, without_parity):
    stock(site).stored_files("aip.tar")[0].unlink()
    request = ask(site, file=NAME)
    assert (site.approve_deletion(request).outcome, site.cancel_deletion(request).outcome) == ("refused", "cancelled")
    for path in (path for path in site.stored_files("inventory.json") if path.parent.name != "v1"):
        path.unlink()
    assert (site.approve_deletion(ask(site)).outcome, traces(site.home), site.status().damaged) == ("deleted", [], 0)
    assert_valid_ocfl(site.home / "storage")


def test_what_cannot_be_asked_for_is_refused(site):
    site.store(native({"only.txt": b"1"}))
    ask(site)
    asked = [("asset-1", None), ("asset-1", "only.txt"), ("asset-1", "none.txt"), ("none", None)]
    assert [site.request_deletion(id, "Why not", file=file).outcome for id, file in asked] == [
        "refused",
        "refused",
        "not_found",
        "not_found",
    ]


def test_a_file_goes_from_the_versions_that_edits_have_made_too(site):
    site.store(native(FIRST), "sip.tar")
    (extra := site.folder / "zz.txt").write_bytes(b"Added by an edit")
    (secret := site.folder / "again.txt").write_bytes(SECRET * 5)
    assert site.edit("asset-1", add={"zz.txt": extra}).version == 2
    assert site.edit("asset-1", add={NAME: secret}, fields={"title": "Edited"}).version == 3
    request = ask(site, file=NAME)
    assert (len(site.files()), site.edit("asset-1", fields={"title": "Meanwhile"}).outcome) == (3, "held")
    assert site.approve_deletion(request).outcome == "deleted"
    assert [site.content(version=number) for number in (1, 2, 3)] == [
        FILES,
        *[FILES | {"zz.txt": extra.read_bytes()}] * 2,
    ]
    assert site.retrieve("asset-1", file="scans/page 1.txt").path.read_bytes() == FILES["scans/page 1.txt"]
    assert {site.retrieve("asset-1", "checkconsistency", version=number).outcome for number in (1, 2, 3)} == {
        "consistent"
    }
    assert (traces(site.home), [entry.outcome for entry in site.log() if entry.type == "deletion"]) == (
        [],
        ["requested", "approved", "deleted"],
    )
    assert_valid_ocfl(site.home / "storage", objects=1)


def test_no_one_person_can_delete(site, monkeypatch):
    site.store(native())
    request = site.request_deletion("asset-1", "Mine").request_id
    monkeypatch.setenv("USER", "another")
    monkeypatch.setenv("LOGNAME", "another")
    puppet = Archive(site.home, token=site.add_user("puppet", "archivist").token)
    assert [one.approve_deletion(request).outcome for one in (site, Archive(site.home), puppet)] == ["refused"] * 3
    with pytest.raises(NotAllowed):
        Archive(site.home, token=site.add_user("reader", "reader").token).approve_deletion(request)
    assert set(inspect.signature(deletion.approve_deletion.fn).parameters) == {"request", "seen", "home"}
    site.cancel_deletion(request)
    with monkeypatch.context() as patched:
        patched.setattr(PlainEngine, "is_deployment", lambda _: True)
        unnamed = deletion.request_deletion.fn("asset-1", "From the UI", home=str(site.home)).request_id
    assert (site.approve_deletion(unnamed).outcome, site.cancel_deletion(unnamed).outcome) == ("refused", "cancelled")
    request = ask(site)
    with monkeypatch.context() as patched:
        patched.setattr(PlainEngine, "is_deployment", lambda _: True)
        assert deletion.approve_deletion.fn(request, home=str(site.home)).outcome == "refused"
    assert (site.cancel_deletion(request).outcome, site.content()) == ("cancelled", FILES)


def test_an_archive_of_one_person_can_say_so_and_prefect_forgets_the_ingest(live, prefect_server):
    run = live.configure(deletion__second_person=False).store(native()).flow_run_id
    asked = live.cli("delete", "request", "asset-1", "--reason", "Sent in error", "--json")
    [request] = deletions.known(live.repository.locations())
    with prefect_api.client(prefect_server.api_url) as client:
        assert client.get(f"/flow_runs/{request.flow_run_id}").status_code == 200
    approved = live.cli("delete", "approve", json.loads(asked.stdout)["request_id"][:8])
    assert (approved.returncode, approved.stdout.split()[0]) == (0, "deleted"), approved
    with prefect_api.client(prefect_server.api_url) as client:
        assert [client.get(f"/flow_runs/{one}").status_code for one in (run, request.flow_run_id)] == [404, 404]


def test_a_collection_and_a_restriction_outlast_the_deletion_of_a_file(site):
    site.add_collection("papers", "Papers")
    stock(site).move("asset-1", "papers")
    site.restrict("asset-1", "Embargo")
    assert site.approve_deletion(ask(site, file=NAME)).outcome == "deleted"
    lose_the_catalogue(site)
    assert (site.rebuild().problems, site.show("asset-1").collection, traces(site.home)) == ([], "papers", [])
    assert (site.retrieve("asset-1").outcome, site.content(override="A test")) == ("restricted", without_it(SECOND))
    assert (site.request_deletion("papers", "Why").outcome, site.approve_deletion(ask(site)).outcome) == (
        "refused",
        "deleted",
    )
    assert (site.collections()[0].assets, site.verify_log().problems) == (0, [])
    with pytest.raises(ContentError, match="deleted"):
        site.restrict("asset-1", "Too late")
    assert_valid_ocfl(site.home / "storage", objects=2)
