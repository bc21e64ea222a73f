import os

import pytest
from sqlalchemy import text

from gumleaf import UsageError
from gumleaf.access import delivery
from tests.support import packages, web
from tests.support.packages import FILES, native, update
from tests.support.site import codes, flip

SECOND = {"other.txt": b"second\n"}


@pytest.fixture
def stocked(site):
    for members in (native(title="One"), update(title="Two"), native(SECOND, title="Three")):
        site.store(members)
    return site


@pytest.mark.parametrize(
    ("asked", "pinned", "files", "title"),
    [
        ({}, (2, 1), SECOND, b"Three"),
        ({"version": 1}, (1, 2), FILES, b"Two"),
        ({"version": 1, "revision": 1}, (1, 1), FILES, b"One"),
    ],
)
def test_every_type_serves_any_version_and_revision(stocked, asked, pinned, files, title):
    results = {
        type: stocked.retrieve("asset-1", type, **asked)
        for type in ("asset", "fullmetadata", "simple_retrieve", "checkconsistency")
    }
    assert {(result.version, result.revision) for result in results.values()} == {pinned}
    assert packages.content(results["asset"].path) == files
    assert title in results["fullmetadata"].path.read_bytes()
    as_stored = packages.read(results["simple_retrieve"].path)
    assert (
        title in as_stored["mets.xml"]
        and as_stored["aip.tar"] == stocked.stored_files("aip.tar")[pinned[0] - 1].read_bytes()
    )
    assert (results["checkconsistency"].outcome, results["checkconsistency"].path) == ("consistent", None)


def test_retrieveall_is_a_copy_of_the_whole_object(stocked):
    dip = stocked.retrieve("asset-1", "retrieveall").path
    assert packages.read(dip) == packages.read(stocked.stored_files("0=ocfl*")[0].parent)
    assert {path.stat().st_nlink for path in dip.rglob("*") if path.is_file()} == {1}


@pytest.mark.parametrize(
    "asked", [{"version": 3}, {"version": 0}, {"revision": 2}, {"file": "letter.txt"}, {"file": "../x"}]
)
def test_what_does_not_exist_is_not_found(stocked, asked):
    assert stocked.retrieve("asset-1", **asked).outcome == "not_found"
    assert not os.listdir(stocked.home / "downloads")


def test_wrong_usage_is_refused(stocked):
    for arguments in ({"type": "all"}, {"format": "rar"}, {"type": "fullmetadata", "file": "a"}):
        with pytest.raises(UsageError):
            stocked.retrieve("asset-1", **arguments)


def test_a_dip_never_overwrites_what_is_in_the_destination(stocked, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/other.txt").write_text("mine")
    for arguments in ({"file": "content/other.txt"}, {"format": "unpacked"}, {"format": "unpacked"}):
        stocked.retrieve("asset-1", to=tmp_path / "out", **arguments)
    assert sorted(os.listdir(tmp_path / "out")) == ["asset-1_v2r1", "asset-1_v2r1-2", "other-2.txt", "other.txt"]
    assert (tmp_path / "out/other.txt").read_text() == "mine"


def test_fullmetadata_does_not_read_the_content(stocked):
    stocked.stored_files("aip.tar")[1].unlink()
    assert stocked.retrieve("asset-1", "fullmetadata").outcome == "delivered"


def test_checkconsistency_judges_the_catalogue_too_and_records_its_verdict(stocked):
    with stocked.repository.catalogue.writing() as connection:
        connection.execute(text("UPDATE files SET size = 1"))
    assert codes(stocked.retrieve("asset-1", "checkconsistency").problems) == ["catalogue-mismatch"]
    stocked.rebuild()
    stocked.retrieve("asset-1", "checkconsistency")
    assert [event.outcome for event in stocked.show("asset-1").events if "Consistency" in event.detail] == [
        "damaged",
        "consistent",
    ]


@pytest.mark.usefixtures("without_parity")
def test_the_sound_files_of_a_damaged_aip_can_still_be_had_one_by_one(stocked):
    tar = stocked.stored_files("aip.tar")[0]
    flip(tar, tar.read_bytes().index(FILES["letter.txt"]))
    assert stocked.retrieve("asset-1", version=1, file="letter.txt").outcome == "damaged"
    assert (
        stocked.retrieve("asset-1", version=1, file="scans/page 1.txt").path.read_bytes() == FILES["scans/page 1.txt"]
    )


def test_one_file_from_s3_costs_little_more_than_its_own_size(site, bucket, moto, monkeypatch):
    files = {"large": os.urandom(30 << 20), "wanted": os.urandom(9 << 20)}
    site.configure(storage__locations=[bucket]).store(files, "folder", id="x")
    with web.proxy(moto) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        assert site.retrieve("x", file="wanted").path.read_bytes() == files["wanted"]
    assert 0 < proxy.downloaded - len(files["wanted"]) < 100_000


def test_only_expired_dips_are_purged(stocked):
    old, new = (stocked.retrieve("asset-1").path for _ in range(2))
    os.utime(old.parent, (0, 0))
    (mine := stocked.home / "downloads/index.html").touch()
    os.utime(mine, (0, 0))
    assert delivery.purge_expired(stocked.repository) == 1
    assert (old.exists(), new.exists(), mine.exists()) == (False, True, True)
