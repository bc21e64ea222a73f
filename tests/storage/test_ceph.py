"""A real Ceph gateway. gumleaf is not the buckets' owner here, and has only the permissions that the manual lists."""

import json
import re
import uuid

import pytest

from gumleaf import SystemFault
from gumleaf.base.settings import S3Location
from gumleaf.storage import commits
from gumleaf.storage.backend import get, put
from gumleaf.storage.s3 import S3
from tests.conftest import needed
from tests.deletion.traces import FIRST, NAME, SECOND, SECRET, ask, without_it
from tests.storage import test_backends
from tests.support import ceph, servers
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, native

BOTH = pytest.mark.parametrize("file", [None, NAME], ids=["asset", "file"])
LEAST, FOR_VERSIONS, *FOR_ADVICE = (
    re.findall(r"s3:\w+", row)
    for row in re.findall(r"^\| (`s3:.*?) \|", (servers.ROOT / "docs/operators/s3.md").read_text(), re.MULTILINE)
)
ALL = [action for row in (LEAST, FOR_VERSIONS, *FOR_ADVICE) for action in row]
CANNOT_DECIDE = "ignores create-only writes"


@pytest.fixture(scope="module")
def owner():
    with needed(ceph.gateway()) as endpoint:
        yield servers.s3_client(endpoint)


class Bucket:
    """Its owner's view. `s3` is gumleaf's."""

    def __init__(self, owner, actions, *, versioned=False, locked=False):
        self.owner, self.name = owner, f"b{uuid.uuid4().hex[:16]}"
        self.call("create_bucket", **({"ObjectLockEnabledForBucket": True} if locked else {}))
        if versioned:
            self.set_versioning("Enabled")
        if locked:
            rule = {"DefaultRetention": {"Mode": "COMPLIANCE", "Days": 30}}
            self.call(
                "put_object_lock_configuration", ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
            )
        self.grant(actions)
        self.url = f"s3://{self.name}/archive"
        self.s3 = S3(S3Location(url=self.url))

    def call(self, method, **arguments):
        return getattr(self.owner, method)(Bucket=self.name, **arguments)

    def grant(self, actions):
        statements = [
            {
                "Effect": "Allow",
                "Principal": {"AWS": [f"arn:aws:iam:::user/{user}"]},
                "Action": allowed,
                "Resource": [f"arn:aws:s3:::{self.name}", f"arn:aws:s3:::{self.name}/*"],
            }
            for user, allowed in ((ceph.TENANT["name"], actions), (ceph.OWNER["name"], ["s3:*"]))
        ]
        self.call("put_bucket_policy", Policy=json.dumps({"Version": "2012-10-17", "Statement": statements}))

    def set_versioning(self, status):
        self.call("put_bucket_versioning", VersioningConfiguration={"Status": status})

    def versions(self):
        listing = self.call("list_object_versions")
        assert not listing["IsTruncated"]
        return [*listing.get("Versions", ()), *listing.get("DeleteMarkers", ())]

    def keys(self):
        return sorted(one["Key"].removeprefix("archive/") for one in self.versions())

    def has_the_secret(self):
        with_content = (one for one in self.versions() if "Size" in one)
        read = (self.call("get_object", Key=one["Key"], VersionId=one["VersionId"]) for one in with_content)
        return any(SECRET in reply["Body"].read() for reply in read)


@pytest.fixture
def new_bucket(owner, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", owner.meta.endpoint_url)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ceph.TENANT["key"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", ceph.TENANT["secret"])
    return lambda actions=ALL, **kind: Bucket(owner, actions, **kind)


def storage_checks(site):
    return [(check.verdict, check.message) for check in site.doctor() if check.service == "storage"]


class TestContractWithTheLeastPermissions(test_backends.TestContract):
    @pytest.fixture
    def backend(self, new_bucket):
        return new_bucket(LEAST).s3


class TestContractInAVersionedBucket(test_backends.TestContract):
    test_of_many_writers_one_wins = None  # This is why such a bucket is never the primary.

    @pytest.fixture
    def backend(self, new_bucket):
        return new_bucket(LEAST + FOR_VERSIONS, versioned=True).s3


@BOTH
def test_a_deletion_finishes_with_the_least_permissions(site, new_bucket, file):
    primary, copy = new_bucket(LEAST), new_bucket(LEAST + FOR_VERSIONS, versioned=True)
    site.configure(storage__locations=[primary.url, copy.url])
    for members in (native(FIRST), native(SECOND)):
        site.store(members, "sip.tar")
    assert primary.has_the_secret() and copy.has_the_secret()
    result = site.approve_deletion(ask(site, file=file))
    assert (result.outcome, result.erased, result.pending) == ("deleted", [primary.url, copy.url], [])
    assert not primary.has_the_secret() and not copy.has_the_secret()
    assert {row.outcome for row in site.audit(all=True)} == {"good"}
    assert site.retrieve("asset-1", file=file).outcome == "deleted"
    if file:
        assert [site.content(version=1), site.content(version=2)] == [without_it(FIRST), without_it(SECOND)]
        assert_valid_ocfl(copy.url, objects=1)


@pytest.mark.parametrize("status", ["Enabled", "Suspended"])
def test_versions_that_cannot_be_listed_are_never_taken_for_none(new_bucket, status):
    bucket = new_bucket(LEAST, versioned=True)
    put(bucket.s3, "object/key", SECRET)
    bucket.set_versioning(status)
    put(bucket.s3, "object/key", b"new")
    [reason] = bucket.s3.erase_versions("object")
    assert "s3:ListBucketVersions" in reason and bucket.has_the_secret()
    bucket.grant(LEAST + FOR_VERSIONS)
    assert (bucket.s3.erase_versions("object"), get(bucket.s3, "object/key")) == ([], b"new")
    assert not bucket.has_the_secret()


def test_a_deletion_finishes_once_someone_else_has_removed_the_versions_that_gumleaf_may_not(site, new_bucket):
    bucket = new_bucket([*LEAST, "s3:ListBucketVersions"], versioned=True)
    site.configure(storage__locations=["./storage", bucket.url]).store(native(FIRST))
    assert [text for verdict, text in storage_checks(site) if verdict == "warning" and "s3:DeleteObjectVersion" in text]
    result = site.approve_deletion(request := ask(site))
    assert result.outcome == "pending" and "s3:DeleteObjectVersion" in result.out_of_reach[0]
    for one in (one for one in bucket.versions() if not one["IsLatest"]):  # As a lifecycle rule does.
        bucket.call("delete_object", Key=one["Key"], VersionId=one["VersionId"])
    assert (site.approve_deletion(request).outcome, bucket.has_the_secret()) == ("deleted", False)


def test_versions_beyond_the_first_page_are_erased(new_bucket):
    bucket, folder = new_bucket(versioned=True), "urn%3auuid%3a1"
    for key in [f"{number:03}" for number in range(997)] + ["across two pages"] * 5 + ["last"] * 2:
        bucket.call("put_object", Key=f"archive/{folder}/{key}", Body=b"data")
    assert bucket.s3.erase_versions(folder) == []
    for key in ("across two pages", "last"):
        assert len(bucket.call("list_object_versions", Prefix=f"archive/{folder}/{key}")["Versions"]) == 1
    assert len(bucket.s3.walk(folder)) == len(bucket.s3.names(folder)) == 999


def test_what_was_stored_before_versioning_was_turned_on_is_erased_too(new_bucket):
    bucket = new_bucket()
    for key, data in (("replaced", SECRET), ("deleted", SECRET), ("kept", b"kept")):
        put(bucket.s3, f"object/{key}", data)
    bucket.set_versioning("Enabled")
    put(bucket.s3, "object/replaced", b"new")
    bucket.s3.delete("object/deleted", keep_versions=True)
    assert (bucket.s3.erase_versions("object"), bucket.keys()) == ([], ["object/kept", "object/replaced"])
    assert [get(bucket.s3, f"object/{key}") for key in ("replaced", "deleted", "kept")] == [b"new", None, b"kept"]


def test_a_replica_is_named_and_the_deletion_still_finishes(site, new_bucket):
    bucket, replica = new_bucket(), new_bucket()
    assert bucket.s3.copies_elsewhere() == []
    rule = {"ID": "r", "Status": "Enabled", "Filter": {"Prefix": "archive/"}, "Destination": {"Bucket": replica.name}}
    bucket.call("put_bucket_replication", ReplicationConfiguration={"Role": "", "Rules": [rule]})
    site.configure(storage__locations=[bucket.url]).store(native())
    result = site.approve_deletion(ask(site))
    assert result.outcome == "deleted" and [line for line in result.out_of_reach if replica.name in line]
    assert [verdict for verdict, text in storage_checks(site) if replica.name in text] == ["warning"]
    bucket.grant(LEAST)
    [remark] = bucket.s3.copies_elsewhere()
    assert "s3:GetReplicationConfiguration" in remark


@pytest.mark.parametrize("kind", ["versioned", "locked"])
def test_a_bucket_that_cannot_decide_is_refused_as_the_primary_before_its_first_use(site, new_bucket, kind):
    bucket = new_bucket(**{kind: True})
    site.configure(storage__locations=[bucket.url, "./storage"])
    assert [verdict for verdict, text in storage_checks(site) if CANNOT_DECIDE in text] == ["failed"]
    [problem] = site.send(native()).problems
    assert CANNOT_DECIDE in problem.message and bucket.s3.walk("") == {}


def test_a_bucket_that_cannot_decide_holds_a_copy_and_is_never_promoted(site, new_bucket):
    bucket = new_bucket(locked=True)
    site.configure(storage__locations=["./storage", bucket.url])
    before_use = storage_checks(site)
    site.store(native())
    for checks in (before_use, storage_checks(site)):
        assert [verdict for verdict, text in checks if CANNOT_DECIDE in text] == ["warning"]
    for path in site.stored_files("aip.tar"):
        path.unlink()
    assert ([row.outcome for row in site.audit(all=True)], site.content()) == (["repaired"], FILES)
    with pytest.raises(SystemFault, match=CANNOT_DECIDE):
        site.promote(bucket.url, force=True)
    assert site.repository.locations().primary.name == str(site.home / "storage")


def test_an_archive_goes_on_from_a_copy_that_cannot_be_promoted(site, new_bucket):
    bucket = new_bucket(locked=True)
    site.configure(storage__locations=["./storage", bucket.url]).store(native())
    (site.home / "storage").rename(site.folder / "lost")
    site.adopt(site.home / "storage")
    site.audit(all=True)
    site.promote(site.home / "storage")
    site.store(native(id="other"))
    assert ({row.outcome for row in site.audit(all=True)}, site.content()) == ({"good"}, FILES)


def test_object_lock_keeps_a_deletion_pending_and_says_until_when(site, new_bucket):
    bucket = new_bucket(locked=True)
    site.configure(storage__locations=["./storage", bucket.url]).store(native(FIRST))
    result = site.approve_deletion(ask(site))
    assert (result.outcome, bucket.has_the_secret(), site.retrieve("asset-1").outcome) == ("pending", True, "deleted")
    assert "Object Lock keeps a version until" in result.out_of_reach[0]


def test_a_primary_decides_nothing_once_versioning_is_turned_on_and_another_takes_over(site, new_bucket):
    bucket = new_bucket()
    site.configure(storage__locations=[bucket.url, "./storage"]).store(native())
    request = ask(site)
    bucket.set_versioning("Enabled")
    before = bucket.s3.walk("")
    for result in (site.cancel_deletion(request), site.send(native(id="other"))):
        assert CANNOT_DECIDE in result.problems[0].message
    assert bucket.s3.walk("") == before
    site.promote(site.home / "storage")
    assert site.cancel_deletion(request).outcome == "cancelled"
    site.store(native(id="other"))
    assert {row.outcome for row in site.audit(all=True)} == {"good"}


def test_an_ingest_during_which_versioning_is_turned_on_does_not_commit(site, new_bucket, monkeypatch):
    bucket, write = new_bucket(), commits.write_payloads
    site.configure(storage__locations=[bucket.url, "./storage"])
    with monkeypatch.context() as patched:
        patched.setattr(commits, "write_payloads", lambda *given: [write(*given), bucket.set_versioning("Enabled")][0])
        assert CANNOT_DECIDE in site.send(native()).problems[0].message
    assert not [key for key in bucket.s3.walk("") if key.endswith("inventory.json")]
    site.promote(site.home / "storage")
    site.store(native())
    site.audit(all=True)  # It sets aside what the refused attempt had written.
    assert site.content() == FILES
    assert_valid_ocfl(site.home / "storage", objects=1)


@pytest.mark.parametrize("kind", ["versioned", "locked"])
def test_a_bucket_that_cannot_decide_is_filled_late(site, new_bucket, kind):
    late = new_bucket(**{kind: True})
    site.configure(storage__locations=[late.url, "./storage"], storage__later=[late.url]).store(native(FIRST))
    assert [one.outcome for one in (*site.replicate(), *site.audit())] == ["replicated", "good"]
    outcome = site.approve_deletion(ask(site, file=NAME)).outcome
    assert (outcome, late.has_the_secret()) == (("pending", True) if kind == "locked" else ("deleted", False))
