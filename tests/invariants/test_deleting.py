"""Invariant 11: gumleaf deletes only what it made."""

import os
import uuid

import pytest

from gumleaf.access.delivery import purge_expired
from gumleaf.base import progress
from gumleaf.preservation import recovery
from tests.support import packages
from tests.support.inbox import sweep
from tests.support.packages import FILES, native
from tests.support.site import Site


def linked(site, name, target):
    target.mkdir(exist_ok=True)
    (site.home / name).rmdir()
    (site.home / name).symlink_to(target)
    return target


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("work", "digitisation-batch-2026-11-finalised"),
        ("work", str(uuid.UUID(int=7))),
        ("claimed", ".gumleaf-notes"),
        ("held", f".gumleaf-{uuid.UUID(int=7)}"),
        ("claimed", f"{1:020}_{uuid.UUID(int=7)}"),
        ("downloads", "d41d8cd98f00b204e9800998ecf8427e"),
    ],
)
def test_a_folder_that_only_looks_like_one_of_ours_is_left_alone(site, folder, name):
    theirs = packages.write(linked(site, folder, site.folder / "disk") / name, FILES)
    site.configure(downloads__keep_hours=0).store(native())
    sweep(site)
    purge_expired(site.repository)
    assert packages.read(theirs) == FILES


def test_two_archives_can_share_a_scratch_disk(site, tmp_path):
    other = Site(tmp_path / "other")
    for archive in (site, other):
        linked(archive, "work", tmp_path / "scratch")
    with progress.listen(lambda label, *_: label == "Identifying formats" and recovery.recover(other.repository)):
        site.store(native())


def test_a_file_in_the_storage_root_that_looks_temporary_is_left_alone(site):
    site.store(native())
    (theirs := site.home / "storage/.gumleaf-tmp-notes").write_text("mine")
    site.repository.backends[0].tidy("")
    assert theirs.exists()


def test_an_expired_dip_is_purged_after_the_home_has_moved(site):
    site.store(native())
    site.retrieve("asset-1")
    (site.folder / "moved").mkdir()
    site.home.rename(site.folder / "moved/home")
    moved = Site(site.folder / "moved").configure(downloads__keep_hours=0)
    assert purge_expired(moved.repository) == 1 and not os.listdir(moved.home / "downloads")


def test_work_and_downloads_can_share_a_disk(site):
    for name in ("work", "downloads"):
        linked(site, name, site.folder / "disk")
    site.store(native())
    dip = site.retrieve("asset-1").path
    site.store(native(id="another"))
    assert packages.content(dip) == FILES
