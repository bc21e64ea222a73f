"""A file that changes in the work folder is the fault of neither storage nor the SIP."""

import hashlib

import pytest

from gumleaf.sip import kinds
from gumleaf.storage.disk import Disk
from gumleaf.storage.s3 import S3
from tests.support.packages import native, update
from tests.support.site import codes, flip

CHANGES = {
    "flipped": flip,
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-5]),
    "grown": lambda path: path.write_bytes(path.read_bytes() + b"more" * 50_000),
    "deleted": lambda path: path.unlink(),
}
LARGE = {"large.bin": bytes(range(256)) * 5000}


def before_writing(monkeypatch, location, name, action):
    create = Disk.create

    def create_after(disk, key, chunks, size):
        if disk.name.endswith(location) and key.endswith(name):
            action()
        return create(disk, key, chunks, size)

    monkeypatch.setattr(Disk, "create", create_after)


def assert_work_is_blamed(site, result):
    assert (result.outcome, codes(result.problems)) == ("error", ["work-damaged"])
    assert str(site.home / "work") in result.problems[0].message


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("location", ["storage", "second"])
def test_a_file_that_changes_before_it_is_stored_is_named(site, monkeypatch, location, change):
    site.configure(storage__locations=["./storage", "./second"])
    before_writing(monkeypatch, location, "aip.tar", lambda: CHANGES[change](*site.home.glob("work/*/files/*.bin")))
    result = site.send(native(LARGE))
    assert_work_is_blamed(site, result)
    assert result.problems[0].path.endswith("large.bin") and site.stored_files() == []


def test_so_is_one_that_vanishes_on_its_way_to_s3(site, bucket, monkeypatch):
    site.configure(storage__locations=["./storage", bucket])
    create = S3.create

    def create_after_a_loss(s3, key, chunks, size):
        for path in site.home.glob("work/*/files/*.bin") if key.endswith("aip.tar") else ():
            path.unlink()
        return create(s3, key, chunks, size)

    monkeypatch.setattr(S3, "create", create_after_a_loss)
    assert_work_is_blamed(site, site.send(native(LARGE)))


def test_so_is_the_mets_of_an_update(site, monkeypatch):
    site.store(native())
    before_writing(monkeypatch, "storage", "mets.xml", lambda: [*map(flip, site.home.glob("work/*/**/*.xml"))])
    assert_work_is_blamed(site, site.send(update()))


def test_a_sound_sip_is_not_rejected_for_what_changed_after_unpacking(site, monkeypatch):
    read = kinds.read

    def read_after_a_change(*arguments):
        flip(*site.home.glob("work/*/files/*.bin"))
        return read(*arguments)

    monkeypatch.setattr(kinds, "read", read_after_a_change)
    listed = {"checksums.md5": f"{hashlib.md5(LARGE['large.bin']).hexdigest()}  large.bin\n".encode()}
    assert_work_is_blamed(site, site.send(LARGE | listed, "sip.tar", id="a"))


def test_storage_that_changes_what_it_was_given_is_still_blamed(site, monkeypatch):
    create = Disk.create

    def create_wrongly(disk, key, chunks, size):
        return create(disk, key, map(bytes.swapcase, chunks) if key.endswith("aip.tar") else chunks, size)

    monkeypatch.setattr(Disk, "create", create_wrongly)
    assert codes(site.send(native()).problems) == ["storage-unavailable"]
