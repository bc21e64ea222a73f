"""SIPs and deliveries that lie in a bucket, and DIPs that go there."""

import hashlib
from contextvars import Context

import pytest

from gumleaf.base import progress
from tests.support import packages, servers
from tests.support.packages import FILES, native
from tests.support.site import codes


class Theirs:
    def __init__(self, endpoint):
        self.client, self.name = servers.s3_client(endpoint), servers.new_bucket(endpoint)
        self.url = f"s3://{self.name}"

    def put(self, objects):
        for key, data in objects.items():
            self.client.put_object(Bucket=self.name, Key=key, Body=data)

    def objects(self):
        keys = (one["Key"] for one in self.client.list_objects_v2(Bucket=self.name).get("Contents", ()))
        return {key: self.client.get_object(Bucket=self.name, Key=key)["Body"].read() for key in keys}


@pytest.fixture
def theirs(moto, bucket):
    return Theirs(moto)


def test_an_object_and_a_prefix_are_stored_and_left_as_they_are(site, theirs):
    objects = {"in/sip.zip": site.package(native()).read_bytes(), "in/box-1/Brief ä.txt": b"1", "in/box-10/b": b"2"}
    theirs.put(objects := objects | {"in/box-1/": b"", "in/box-1": b""})
    assert (
        site.ingest(f"{theirs.url}/in/sip.zip").outcome
        == site.ingest(f"{theirs.url}/in/box-1/", "box-1").outcome
        == "stored"
    )
    assert (site.content(), site.content("box-1")) == (FILES, {"Brief ä.txt": b"1"})
    assert theirs.objects() == objects and not list((site.home / "work").iterdir())


@pytest.mark.parametrize(
    ("objects", "code"),
    [
        ({}, "sip-not-found"),
        ({"sip/a/../../b": b"1"}, "unsafe-path"),
        ({"sip/a": b"1", "sip/a/b": b"2"}, "repeated-name"),
        ({"sip": b"1", "sip/b": b"2"}, "repeated-name"),
        ({f"sip/{'n' * 300}": b"1"}, "name-too-long"),
        ({f"sip/{number}": b"1" for number in range(4)}, "too-many-files"),
    ],
)
def test_what_cannot_be_a_folder_is_rejected(site, theirs, objects, code):
    theirs.put(objects)
    assert codes(site.configure(limits__max_files=3).refuse(f"{theirs.url}/sip")) == [code]


def test_the_archives_own_storage_is_neither_read_nor_written_this_way(site, bucket):
    site.configure(storage__locations=[bucket]).store(native())
    for url in (bucket, f"{bucket}/below", bucket.rpartition("/")[0]):
        for result in (site.ingest(url), site.retrieve("asset-1", to=url)):
            assert codes(result.problems) == ["request-invalid"]


def test_a_delivery_with_its_sheet_and_its_checksums(site, theirs):
    listed = "".join(f"{hashlib.md5(b'One').hexdigest()}  {path}\n" for path in ("a/1.txt", "b/1.txt"))
    sheet = b"id,title\na,Ferry log\nb,Letters\nc,Missing\n"
    theirs.put({"d/a/1.txt": b"One", "d/b/1.txt": b"Two", "d/items.csv": sheet, "d/checksums.md5": listed.encode()})
    result = site.batch(f"{theirs.url}/d", f"{theirs.url}/d/items.csv")
    assert [(one.external_id, one.outcome) for one in result] == [("a", "stored"), ("b", "rejected"), ("c", "rejected")]
    assert (site.show("a").title, result[0].checksums_verified) == ("Ferry log", 1)
    assert codes(result[1].problems) == ["checksum-mismatch"]
    assert site.batch(f"{theirs.url}/d/", f"{theirs.url}/d/items.csv")[0].outcome == "duplicate"


def test_a_dip_is_written_to_a_bucket_and_overwrites_nothing(site, theirs):
    site.store(native())
    first, second = (site.retrieve("asset-1", to=f"{theirs.url}/out") for _ in range(2))
    assert first.url != second.url and not list(site.home.glob("downloads/*/*"))
    (copy := site.folder / "dip.zip").write_bytes(theirs.objects()[first.url.removeprefix(f"{theirs.url}/")])
    assert packages.content(copy) == FILES
    site.retrieve("asset-1", format="unpacked", to=f"{theirs.url}/loose")
    assert set(FILES.values()) <= {data for key, data in theirs.objects().items() if key.startswith("loose/")}


def test_a_bucket_that_is_missing_is_not_taken_for_an_outage_of_storage(site, theirs):
    site.store(native())
    for result in (site.ingest("s3://no-such-bucket/sip"), site.retrieve("asset-1", to="s3://no-such-bucket")):
        assert (result.outcome, codes(result.problems)) == ("error", ["source-unavailable"])
    assert not site.status().outages


def test_a_restriction_does_not_wait_for_an_upload_and_takes_it_back(site, theirs):
    site.configure(catalogue__lock_timeout=5).store(native())
    waiting = [lambda: Context().run(site.restrict, "asset-1", "Closed")]
    with progress.listen(lambda label, *_: label == "Uploading" and waiting and waiting.pop()()):
        result = site.retrieve("asset-1", to=theirs.url)
    assert (result.outcome, theirs.objects()) == ("restricted", {})


def test_a_key_that_is_no_path_costs_only_its_item(site, theirs):
    theirs.put({"d/a/1.txt": b"1", "d/b/1.txt": b"1", "d/b/x/../2.txt": b"2", "d/c/1": b"1", "d/c/1/2": b"2"})
    found = [(one.outcome, codes(one.problems)) for one in site.batch(f"{theirs.url}/d")]
    assert found == [("stored", []), ("rejected", ["unsafe-path"]), ("rejected", ["repeated-name"])]
