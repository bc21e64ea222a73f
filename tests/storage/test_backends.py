"""One contract for disk and S3."""

import os
import platform
from concurrent.futures import ThreadPoolExecutor

import pytest

from gumleaf import SystemFault
from gumleaf.base.settings import S3Location
from gumleaf.storage.backend import Missing, get, put, put_once
from gumleaf.storage.disk import Disk
from gumleaf.storage.s3 import S3, part_size
from tests.conftest import needed
from tests.support import servers, web
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import native
from tests.support.site import codes

LARGE = os.urandom(1 << 20) * 17 + b"tail"
SIZES = pytest.mark.parametrize("data", [b"", b"small", LARGE], ids=["empty", "small", "multipart"])


@pytest.fixture(scope="module")
def seaweedfs():
    with needed(servers.seaweedfs()) as endpoint:
        yield endpoint


# conda-forge has SeaweedFS for x86-64 only.
@pytest.fixture(params=["disk", "moto", *(["seaweedfs"] if platform.machine() == "x86_64" else [])])
def backend(request, tmp_path):
    if request.param == "disk":
        made = Disk(tmp_path / "root")
    else:
        endpoint = request.getfixturevalue(request.param)
        made = S3(S3Location(url=f"s3://{servers.new_bucket(endpoint)}/pre[f]ix", endpoint_url=endpoint))
    made.prepare()
    return made


class TestContract:
    """`test_ceph.py` runs these again, with a `backend` of its own."""

    @SIZES
    def test_create_never_overwrites_and_replace_does(self, backend, data):
        assert backend.create("a/b", iter([data]), len(data))
        assert not backend.create("a/b", iter([data[::-1]]), len(data))
        assert not backend.create("a/b", [data[::-1]], len(data))
        assert not backend.create("a/b", [], 0)
        assert get(backend, "a/b") == data
        backend.replace("a/b", iter([data, b"!"]), len(data) + 1)
        assert get(backend, "a/b") == data + b"!"

    @SIZES
    def test_a_write_that_fails_midway_leaves_nothing(self, backend, data):
        def failing():
            yield data
            raise ZeroDivisionError

        put(backend, "old", b"before")
        for write, key in ((backend.create, "new/key"), (backend.replace, "old")):
            with pytest.raises(ZeroDivisionError):
                write(key, failing(), len(data) + 1)
        assert (backend.names(), get(backend, "old")) == (["old"], b"before")

    def test_a_duplicate_keeps_its_bytes_when_the_file_is_replaced(self, backend):
        put(backend, "a/b", b"before")
        backend.duplicate("a/b", "c/d/e", 6)
        put(backend, "a/b", b"after")
        assert (get(backend, "c/d/e"), get(backend, "a/b")) == (b"before", b"after")

    @pytest.mark.parametrize("size", [1, 9 << 20], ids=["small", "larger than a part"])
    def test_of_many_writers_one_wins(self, backend, size):
        with ThreadPoolExecutor(4) as pool:
            won = list(pool.map(lambda n: backend.create("x/y/key", [b"%d" % n * size], size), range(4)))
        assert won.count(True) == 1 and get(backend, "x/y/key") == b"%d" % won.index(True) * size
        assert backend.can_decide()

    def test_erasing_versions_leaves_the_present_files(self, backend):
        for key, data in (("a%3a/kept", b"1"), ("a%3a/kept", b"2"), ("a%3a/gone", b"3")):
            put(backend, key, data)
        backend.delete("a%3a/gone", keep_versions=True)
        assert backend.erase_versions("a%3a") == backend.erase_versions("absent") == []
        assert (backend.walk(""), get(backend, "a%3a/kept")) == ({"a%3a/kept": 1}, b"2")

    def test_ranges(self, backend):
        put(backend, "key", LARGE)
        for start, length in (
            (0, 0),
            (5, 0),
            (0, 1),
            (3, 8 << 20),
            (7, 17 << 20),
            (len(LARGE) - 2, 10),
            (len(LARGE) + 5, 10),
        ):
            assert b"".join(backend.read("key", start, length)) == LARGE[start : start + length]
        with pytest.raises(Missing):
            list(backend.read("absent"))

    def test_keys_are_literal_and_folders_end_at_a_slash(self, backend):
        for key in ("v1/a[1]%3a.txt", "v1/a1%3a.txt", "v1/deep/er", "v10/b"):
            assert put_once(backend, key, b"xy")
        backend.delete("v1/a[1]%3a.txt")
        backend.delete("v1/never")
        assert backend.walk("v1") == {"a1%3a.txt": 2, "deep/er": 2}
        assert (backend.names(), backend.names("", "v10"), backend.names("v1", "d")) == (
            ["v1", "v10"],
            ["v10"],
            ["deep"],
        )
        assert (backend.walk("absent"), backend.names("absent")) == ({}, [])

    def test_a_listing_between_two_paths_has_neither_and_stays_in_its_folder(self, backend):
        paths = ["0/9/z", "1/0/z", "1/1/a", "1/1/b", "1/1/b.x", "1/2/a", "2/0/a", "3/0/a", "3/0/b", "4/0/a"]
        for key in (*(f"log/{path}" for path in paths), "log.x", "log2/2/0/a"):
            put(backend, key, b"x")
        assert list(backend.between("log", "1/1/b", "3/0/b")) == paths[4:8]
        assert list(backend.between("log", "0/0/a", "9")) == paths
        assert list(backend.between("log", "4/0/a", "9")) == list(backend.between("absent", "0/0/a", "9")) == []


def test_the_largest_s3_object_fits_into_ten_thousand_parts():
    for size in (1, 80 * 2**30, 5 * 2**40):
        assert 5 * 2**20 <= part_size(size) <= 5 * 2**30 and part_size(size) * 10_000 >= size


def test_a_missing_bucket_or_root_is_an_outage_and_is_not_made(moto, tmp_path):
    with pytest.raises(SystemFault, match="bucket does not exist"):
        get(S3(S3Location(url="s3://absent/x", endpoint_url=moto)), "key")
    with pytest.raises(SystemFault):
        put(Disk(tmp_path / "unmounted"), "a/b", b"x")
    assert not os.listdir(tmp_path)


def test_a_server_that_ignores_create_only_is_refused(site, bucket, monkeypatch):
    write = S3._write
    monkeypatch.setattr(S3, "_write", lambda self, key, chunks, size, **_: write(self, key, chunks, size))
    [problem] = site.configure(storage__locations=[bucket]).send(native()).problems
    assert "ignores create-only" in problem.message


def test_an_s3_server_that_fails_mid_upload_leaves_nothing_visible_and_the_retry_succeeds(
    site, bucket, moto, monkeypatch
):
    monkeypatch.setattr("gumleaf.storage.s3_client.sleep", lambda seconds: None)
    sip = site.configure(storage__locations=[bucket]).package({"big": LARGE * 2}, "folder")
    client, name = servers.s3_client(moto), bucket.split("/")[2]
    with web.proxy(moto) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        proxy.break_after = 28 << 20
        assert codes(site.ingest(sip, id="x").problems) == ["storage-unavailable"]
        assert client.list_multipart_uploads(Bucket=name)["Uploads"]
        assert not [item for item in client.list_objects_v2(Bucket=name)["Contents"] if "urn" in item["Key"]]
        assert not site.list()
        proxy.break_after = float("inf")
        assert site.ingest(sip, id="x").outcome == "stored"
        assert site.content("x", "tar") == {"big": LARGE * 2}
        assert not client.list_multipart_uploads(Bucket=name).get("Uploads")
        assert_valid_ocfl(bucket, objects=1)
