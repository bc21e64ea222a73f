"""S3 over TLS, through a proxy that fails as Amazon may, or behaves like Ceph or MinIO."""

import os
import uuid
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from gumleaf import SystemFault
from gumleaf.base.settings import S3Location
from gumleaf.preservation import repairs
from gumleaf.storage import buckets, s3_client
from gumleaf.storage.backend import Cold, get, put, put_once
from gumleaf.storage.s3 import S3
from tests.support import s3_proxy, servers
from tests.support.packages import native
from tests.support.s3_proxy import HANG_UP, Fault, Reply, cut_short, error, reply_lost
from tests.support.site import codes
from tests.support.tape import Tape

TWO_PARTS = os.urandom(1 << 20) * 8 + b"tail"
PART, COMPLETION = "PUT partNumber", "POST uploadId"
INTERNAL, DENIED = error(500, "InternalError"), error(403, "AccessDenied")
CONFLICT = error(409, "ConditionalRequestConflict")


@pytest.fixture(scope="module")
def running_proxy(moto, tmp_path_factory):
    with s3_proxy.serving(moto, tmp_path_factory.mktemp("tls")) as server:
        yield server


@pytest.fixture
def proxy(running_proxy, monkeypatch):
    running_proxy.rules, running_proxy.seen = [], []
    monkeypatch.setenv("AWS_ENDPOINT_URL", running_proxy.url)
    monkeypatch.setenv("AWS_CA_BUNDLE", str(running_proxy.certificate))
    return running_proxy


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds between tries, which are noted here and not waited."""
    monkeypatch.setattr(s3_client, "sleep", (noted := []).append)
    return noted


class Bucket:
    """Its owner's view, past the proxy."""

    def __init__(self, client, **options):
        self.client, self.name = client, f"b{uuid.uuid4().hex[:16]}"
        self.call("create_bucket", **options)
        self.s3 = S3(S3Location(url=f"s3://{self.name}/archive"))

    def call(self, method, **arguments):
        return getattr(self.client, method)(Bucket=self.name, **arguments)

    def versions(self):
        listing = self.call("list_object_versions")
        return sorted(item["Key"] for group in ("Versions", "DeleteMarkers") for item in listing.get(group, ()))

    def uploads(self):
        return sorted(upload["Key"] for upload in self.call("list_multipart_uploads").get("Uploads", ()))

    def findings(self, *rules):
        if rules:
            rules = [{"ID": "r", "Status": "Enabled", "Filter": {"Prefix": ""}} | rule for rule in rules]
            self.call("put_bucket_lifecycle_configuration", LifecycleConfiguration={"Rules": rules})
        return [f"{verdict}{text.removeprefix(self.s3.name)}" for verdict, text in buckets.findings(self.s3)]


@pytest.fixture(scope="module")
def owner(moto):
    return servers.s3_client(moto)


@pytest.fixture
def plain(owner, proxy):
    return Bucket(owner)


@pytest.fixture
def versioned(owner, proxy):
    made = Bucket(owner)
    made.call("put_bucket_versioning", VersioningConfiguration={"Status": "Enabled"})
    return made


@pytest.fixture
def locked(owner, proxy):
    made = Bucket(owner, ObjectLockEnabledForBucket=True)
    lock = {"ObjectLockEnabled": "Enabled", "Rule": {"DefaultRetention": {"Mode": "COMPLIANCE", "Days": 30}}}
    made.call("put_object_lock_configuration", ObjectLockConfiguration=lock)
    return made


def is_second(request):
    return request.query.get("partNumber") == "2" or request.headers.get("range", "").startswith("bytes=8388608")


@pytest.mark.parametrize(
    "fault",
    [
        Fault(PART, INTERNAL, 12, is_second),
        Fault(PART, HANG_UP, 6, is_second),
        Fault(PART, error(400, "RequestTimeout"), 3, is_second),
        Fault("GET", INTERNAL, 12, is_second),
        Fault("GET", cut_short, 6, is_second),
        Fault("POST uploads", error(503, "ServiceUnavailable"), 3),
        Fault(COMPLETION, error(200, "InternalError"), 3),
        Fault(COMPLETION, CONFLICT, 2),
    ],
    ids=["part", "part cut", "part slow", "range", "range cut", "beginning", "error in a 200", "conflict"],
)
def test_a_transfer_survives_the_errors_that_amazon_says_to_expect(plain, proxy, fault):
    proxy.rules = [fault]
    assert plain.s3.create("key", iter([TWO_PARTS]), len(TWO_PARTS))
    assert get(plain.s3, "key") == TWO_PARTS
    assert (fault.left, plain.uploads()) == (0, [])


@pytest.mark.parametrize("reply", [INTERNAL, CONFLICT, Reply(502), Reply(429), HANG_UP, reply_lost])
def test_a_small_write_is_tried_again(plain, proxy, reply):
    proxy.rules = [fault := Fault("PUT", reply, 3)]
    assert put_once(plain.s3, "key", b"data") and not fault.left


def test_a_server_that_asks_to_slow_down_is_given_half_a_minute_and_more(plain, proxy, pauses):
    proxy.rules = [lambda request: error(503, "SlowDown") if sum(pauses) < 30 else None]
    assert put_once(plain.s3, "key", b"data") and sum(pauses) >= 30


@pytest.mark.parametrize("second", [error(404, "NoSuchUpload"), error(412, "PreconditionFailed")])
def test_a_completion_whose_reply_is_lost_has_succeeded(plain, proxy, second):
    proxy.rules = [Fault(COMPLETION, reply_lost, 1), Fault(COMPLETION, second)]
    assert plain.s3.create("key", iter([TWO_PARTS]), len(TWO_PARTS))
    assert plain.s3.walk("") == {"key": len(TWO_PARTS)}


def test_an_upload_that_has_vanished_is_not_mistaken_for_the_object_before_it(plain, proxy):
    put(plain.s3, "key", TWO_PARTS)
    proxy.rules = [Fault(COMPLETION, error(404, "NoSuchUpload"))]
    with pytest.raises(SystemFault, match="NoSuchUpload"):
        plain.s3.replace("key", iter([TWO_PARTS[::-1]]), len(TWO_PARTS))


def first_upload_conflicts():
    ids = []

    def is_first(request):
        ids.append(request.query["uploadId"])
        return ids[-1] == ids[0]

    return Fault(COMPLETION, CONFLICT, when=is_first)


def test_a_create_in_the_primary_is_one_request_however_large(plain, proxy):
    assert plain.s3.can_decide()
    proxy.seen.clear()
    assert plain.s3.create("key", [TWO_PARTS], len(TWO_PARTS)) and proxy.seen == ["PUT"]


def test_a_stream_that_meets_a_lasting_conflict_is_never_sent_twice_nor_forced(plain, proxy):
    proxy.rules = [Fault(COMPLETION, CONFLICT)]
    with pytest.raises(SystemFault, match="Conflict"):
        plain.s3.create("key", iter([TWO_PARTS]), len(TWO_PARTS))
    assert (plain.versions(), plain.uploads(), proxy.seen.count("POST uploads")) == ([], [], 1)
    put(plain.s3, "key", b"the winner")
    proxy.rules.append(Fault("GET", error(404, "NoSuchKey"), 1))  # The winner came after the first look.
    assert not plain.s3.create("key", iter([TWO_PARTS]), len(TWO_PARTS))
    assert get(plain.s3, "key") == b"the winner"


def test_a_lasting_conflict_ends_an_attempt_cleanly_and_the_next_one_stores(site, plain, proxy):
    proxy.rules = [first_upload_conflicts()]
    sip = site.configure(storage__locations=[plain.s3.name]).package({"big": TWO_PARTS}, "folder")
    assert codes(site.ingest(sip, id="x").problems) == ["storage-unavailable"]
    assert site.ingest(sip, id="x").outcome == "stored"
    assert (proxy.seen.count("POST uploads"), plain.uploads()) == (2, [])


@pytest.mark.parametrize(("reply", "tries"), [(DENIED, 1), (HANG_UP, 4), (INTERNAL, 6), (Reply(503), 6)])
def test_a_server_that_is_down_or_refuses_is_reported_within_seconds(plain, proxy, pauses, reply, tries):
    proxy.rules = [lambda request: reply]
    with pytest.raises(SystemFault) as caught:
        plain.s3.replace("key", iter([TWO_PARTS]), len(TWO_PARTS))
    assert codes(caught.value.problems) == ["storage-unavailable"]
    assert len(proxy.seen) == tries and sum(pauses) < 4


def test_a_closed_port_is_reported_within_a_second(pauses):
    with pytest.raises(SystemFault, match="Could not connect"):
        get(S3(S3Location(url="s3://bucket", endpoint_url=f"http://127.0.0.1:{servers.free_port()}")), "key")
    assert sum(pauses) < 1


def test_a_certificate_that_is_not_trusted_is_refused_with_advice(plain, proxy, pauses, monkeypatch):
    plain.s3.prepare()
    monkeypatch.delenv("AWS_CA_BUNDLE")
    with pytest.raises(SystemFault, match="AWS_CA_BUNDLE"):
        S3(S3Location(url=plain.s3.name)).prepare()
    assert (proxy.seen, pauses) == (["HEAD"], [])


@pytest.mark.parametrize(("server", "kind"), [(s3_proxy.old_ceph, "plain"), (s3_proxy.demands_checksums, "locked")])
def test_an_archive_works_over_tls_without_trailers_and_under_object_lock(site, proxy, request, server, kind):
    proxy.rules = [server]
    site.configure(storage__locations=[request.getfixturevalue(kind).s3.name])
    site.store({"big": TWO_PARTS}, "folder", id="x")
    assert [row.outcome for row in site.audit()] == ["good"]
    assert site.content("x", "tar") == {"big": TWO_PARTS}
    assert PART in proxy.seen and not site.repository.backends[0].names("", "gumleaf-attempt")


@pytest.mark.parametrize("storage_class", ["GLACIER", "DEEP_ARCHIVE"])
def test_a_file_in_cold_storage_is_neither_missing_nor_an_outage(plain, moto, storage_class):
    plain.call("put_object", Key="archive/a/aip.tar", Body=b"data", StorageClass=storage_class)
    with pytest.raises(Cold, match=r"a/aip\.tar") as caught:
        get(plain.s3, "a/aip.tar")
    assert (codes(caught.value.problems), plain.s3.walk("a")) == (["copy-cold"], {"aip.tar": 4})
    plain.call("restore_object", Key="archive/a/aip.tar", RestoreRequest={"Days": 1})
    Tape(plain.s3.name, moto).finish()
    assert get(plain.s3, "a/aip.tar") == b"data"


def test_markers_and_abandoned_files_leave_no_versions(site, versioned, proxy):
    site.configure(storage__locations=[versioned.s3.name])
    proxy.rules = [Fault("PUT", DENIED, when=lambda request: request.path.endswith("record.json"))]
    assert codes(site.send(native()).problems) == ["storage-unavailable"]
    proxy.rules = []
    site.store(native())
    assert set(versioned.versions()) == {f"archive/{key}" for key in versioned.s3.walk("")}


def test_a_test_file_that_was_left_behind_does_not_keep_a_bucket_from_its_first_use(site, plain, proxy):
    proxy.rules = [Fault("DELETE", DENIED)]
    with pytest.raises(SystemFault):
        plain.s3.can_decide()
    assert plain.versions()
    proxy.rules = []
    site.configure(storage__locations=[plain.s3.name]).store(native())


def test_a_delete_in_an_unversioned_bucket_is_one_request(plain, proxy):
    plain.call("put_object", Key="archive/key", Body=b"data")
    plain.s3.delete("key")
    assert (proxy.seen, plain.versions()) == (["DELETE"], [])


def test_erasing_takes_every_version_of_that_key_alone(versioned, proxy):
    proxy.rules = [Fault("GET versions", lambda request: replace(request, path=f"{request.path}&max-keys=2").forward())]
    for key, data in (("key", b"1"), ("key", b"2"), ("key", b"3"), ("key.sha256", b"1"), ("key.sha256", b"2")):
        put(versioned.s3, key, data)
    assert versioned.s3.erase_versions_of("key") == []
    assert (get(versioned.s3, "key"), versioned.versions().count("archive/key")) == (b"3", 1)
    versioned.s3.delete("key")
    assert versioned.versions() == ["archive/key.sha256"] * 2


def test_a_file_that_is_written_again_while_its_versions_are_erased_stays(versioned, proxy):
    def and_then_a_write(request):
        reply = request.forward()
        versioned.call("put_object", Key="archive/object/key", Body=b"new")
        return reply

    put(versioned.s3, "object/key", b"old")
    versioned.s3.delete("object/key", keep_versions=True)
    proxy.rules = [Fault("GET versions", and_then_a_write, 1)]
    assert (versioned.s3.erase_versions("object"), get(versioned.s3, "object/key")) == ([], b"new")


def test_a_listing_that_would_go_on_outside_its_folder_is_not_taken_for_complete(versioned, proxy):
    page = "<ListVersionsResult><IsTruncated>true</IsTruncated><NextKeyMarker>z</NextKeyMarker></ListVersionsResult>"
    proxy.rules = [Fault("GET versions", Reply(200, page.encode()), 1)]
    with pytest.raises(SystemFault, match="breaks off"):
        versioned.s3.erase_versions("object")


@pytest.mark.parametrize(
    ("status", "prefix", "is_named"),
    [("Enabled", "", True), ("Disabled", "archive/", True), ("Enabled", "archive-logs/", False)],
)
def test_a_replica_is_named_if_it_may_have_files_of_the_archive(versioned, proxy, status, prefix, is_named):
    assert versioned.s3.copies_elsewhere() == []
    document = (  # moto would drop the filter.
        f"<ReplicationConfiguration><Rule><Status>{status}</Status><Filter><Prefix>{prefix}</Prefix></Filter>"
        "<Destination><Bucket>arn:aws:s3:::far-away</Bucket></Destination></Rule></ReplicationConfiguration>"
    )
    proxy.rules = [Fault("GET", Reply(200, document.encode()))]
    assert ["replicated to far-away," in remark for remark in versioned.s3.copies_elsewhere()] == [True] * is_named


def test_a_server_that_is_down_may_have_a_replica(plain, proxy):
    proxy.rules = [lambda request: HANG_UP]
    [remark] = plain.s3.copies_elsewhere()
    assert "could not be asked" in remark


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (Fault("GET versions", DENIED), "s3:ListBucketVersions"),
        (Fault("GET versions", error(501, "NotImplemented")), "does not list versions"),
        (Fault("DELETE versionId", DENIED), "s3:DeleteObjectVersion"),
        (Fault("DELETE versionId", Reply(204), 2), "still lists a version"),
    ],
)
def test_what_cannot_be_erased_is_still_deleted_and_the_reason_is_given(versioned, proxy, fault, reason):
    put(versioned.s3, "key", b"data")
    proxy.rules = [fault]
    versioned.s3.delete("key")
    [sentence] = versioned.s3.erase_versions_of("key")
    assert reason in sentence and get(versioned.s3, "key") is None


def test_a_locked_version_is_named_and_does_not_come_back(owner, proxy):
    bucket, until = Bucket(owner, ObjectLockEnabledForBucket=True), datetime.now(UTC) + timedelta(days=30)
    retained = {"ObjectLockMode": "COMPLIANCE", "ObjectLockRetainUntilDate": until}
    for lock in (retained, {"ObjectLockLegalHoldStatus": "ON"}, {}):
        bucket.call("put_object", Key="archive/key", Body=b"data", **lock)
    bucket.s3.delete("key")
    assert bucket.s3.erase_versions_of("key") == [
        "Object Lock keeps a version under a legal hold.",
        f"Object Lock keeps a version until {until:%Y-%m-%d}.",
    ]
    assert (get(bucket.s3, "key"), len(bucket.versions())) == (None, 3)


@pytest.mark.parametrize("rules", [[], [s3_proxy.minio]], ids=["Amazon", "MinIO"])
def test_tidy_aborts_the_open_uploads_of_its_folder_alone(plain, proxy, rules):
    for key in ("archive/v1/aip.tar", "archive/v1/v1.parity", "archive/v10/aip.tar", "other/v1/aip.tar"):
        plain.call("create_multipart_upload", Key=key)
    proxy.rules = [*rules, Fault("DELETE uploadId", reply_lost, 1)]
    plain.s3.tidy("")
    plain.s3.tidy("v1")
    assert plain.uploads() == ["archive/v10/aip.tar", "other/v1/aip.tar"]


def test_findings_give_versioning_object_lock_and_the_rules_that_are_missing(plain, locked):
    assert plain.findings()[:2] == ["ok: Versioning is off.", "ok: Object Lock is off."]
    assert not [line for line in plain.findings() if line.startswith("warning")]
    versioning, lock, old_versions, uploads, pending = locked.findings()
    assert pending.startswith("warning: A deletion would stay pending here. Object Lock keeps")
    assert versioning == "ok: Versioning is on." and "for 30 days, in compliance mode" in lock
    assert old_versions.startswith("warning: No lifecycle rule expires old") and "incomplete uploads" in uploads
    rule = {
        "NoncurrentVersionExpiration": {"NoncurrentDays": 30},
        "Expiration": {"ExpiredObjectDeleteMarker": True},
        "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 7},
    }
    assert locked.findings(rule) == [versioning, lock, pending]
    assert len(locked.findings(rule | {"Filter": {"Prefix": "other/"}})) == 5


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("<Filter/><Expiration><Days>9</Days></Expiration>", "warning: The lifecycle rule r deletes"),
        ("<Prefix>archive/3f2/</Prefix><Expiration><Days>9</Days></Expiration>", "warning: The lifecycle rule r del"),
        ("<Filter><Prefix>archive-logs/</Prefix></Filter><Expiration><Days>9</Days></Expiration>", None),
        ("<Filter><Tag><Key>a</Key><Value>b</Value></Tag></Filter><Expiration><Days>9</Days></Expiration>", None),
        ("<Filter/><Transition><StorageClass>GLACIER_IR</StorageClass></Transition>", None),
        ("<Filter/><Transition><StorageClass>GLACIER</StorageClass></Transition>", "rule r moves small files"),
        (
            "<Filter><And><Prefix>archive/</Prefix><ObjectSizeGreaterThan>100000000</ObjectSizeGreaterThan></And>"
            "</Filter><Transition><StorageClass>DEEP_ARCHIVE</StorageClass></Transition>",
            "warning: The lifecycle rule r moves large files",
        ),
    ],
    ids=["expiry", "part", "other prefix", "tag", "instant", "small files", "large files"],
)
def test_findings_name_the_lifecycle_rules_that_touch_the_archive(plain, proxy, rule, expected):
    document = f"<LifecycleConfiguration><Rule><ID>r</ID><Status>Enabled</Status>{rule}</Rule></LifecycleConfiguration>"
    proxy.rules = [Fault("GET", Reply(200, document.encode()), when=lambda request: "lifecycle" in request.query)]
    named = [line for line in plain.findings() if "rule r" in line]
    assert [expected in line for line in named] == ([True] if expected else [])


@pytest.mark.parametrize("reply", [DENIED, error(501, "NotImplemented")])
def test_a_bucket_that_does_not_show_its_settings_is_no_error(plain, proxy, reply):
    proxy.rules = [Fault("GET", reply, when=lambda request: request.query)]
    assert plain.findings() == [
        "ok: Not checked, because the server does not show them: versioning, Object Lock, lifecycle rules, replication."
    ]


def test_a_file_that_is_moved_aside_keeps_its_versions(versioned):
    for data in (b"good", b"bad"):
        put(versioned.s3, "object/file", data)
    repairs.move_aside(versioned.s3, "object", "file", 3, "now")
    listed = versioned.s3.client.call("list_object_versions", Prefix=f"{versioned.s3.prefix}object/file")
    assert (get(versioned.s3, "object/file"), len(listed["Versions"])) == (None, 2)
