"""Invariant 8: a SIP leaves the inbox only when all of it is in verified storage."""

import os
import shutil

import pytest

from gumleaf import SystemFault
from gumleaf.base import progress
from tests.support import packages
from tests.support.inbox import killed_after_the_commit_point, sweep
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, native, update
from tests.support.site import codes

SECOND = {"second.txt": b"version 2\n"}


@pytest.fixture
def site(site):
    return site.configure(inbox__settle_seconds=0, inbox__retry_seconds=0)


def at_first(label, action):
    """Does something once, when the step with this label starts."""
    done = []

    def listener(current, *_):
        if current == label and not done:
            done.append(action())

    return progress.listen(listener)


def test_a_retry_that_finds_its_commit_damaged_stores_the_sip_again(site):
    site.drop(native(), "a.zip")
    killed_after_the_commit_point(site)
    site.stored_files("aip.tar")[0].write_bytes(b"")
    sweep(site)
    assert site.content() == FILES and not os.listdir(site.home / "claimed")


def test_a_retry_that_finds_its_metadata_update_damaged_stores_it_again(site):
    site.store(native())
    site.drop(update(), "a.zip")
    killed_after_the_commit_point(site)
    site.stored_files("mets.xml")[-1].write_bytes(b"")
    sweep(site)
    assert b"Better title" in site.retrieve("asset-1", "fullmetadata").path.read_bytes()


def test_a_retry_fills_a_disk_that_was_replaced_before_it_lets_the_sip_go(site):
    site.configure(storage__locations=["./storage", "./second"]).drop(native(), "a.zip")
    killed_after_the_commit_point(site)
    shutil.rmtree(site.home / "second")
    site.adopt("second")
    sweep(site)
    assert not os.listdir(site.home / "claimed") and len(site.show("asset-1").versions) == 1
    assert_valid_ocfl(site.home / "second", objects=1)


@pytest.mark.usefixtures("without_parity")
def test_a_retry_whose_damaged_commit_has_been_superseded_is_held(site):
    site.drop(native(), "a.zip")
    killed_after_the_commit_point(site)
    site.store(native(SECOND))
    site.stored_files("aip.tar")[0].write_bytes(b"")
    sweep(site)
    assert site.content() == SECOND and len(site.held()) == 1


@pytest.mark.parametrize("harm", [os.unlink, lambda path: path.write_bytes(b"")], ids=["missing", "emptied"])
def test_a_copy_that_lacks_content_cannot_be_promoted(site, harm):
    site.configure(storage__locations=["./storage", "./second"]).store(native())
    site.store(native(SECOND))
    harm(site.stored_files("aip.tar", "second")[0])
    with pytest.raises(SystemFault, match="1 asset"):
        site.promote("second")


@pytest.mark.parametrize("step", ["Identifying formats", "Storing"])
def test_a_file_that_is_written_into_a_claimed_folder_is_never_deleted(site, step):
    site.drop(native(), "letters")
    with at_first(step, lambda: (next(site.home.glob("claimed/*/sip/letters")) / "content/late").write_text("late")):
        sweep(site)
    assert [path.read_text() for path in site.home.glob("quarantine/*/sip/letters/content/late")] == ["late"]
    assert len(site.list()) == (step == "Storing")
    report = next(site.home.glob("quarantine/*/report.txt")).read_text()
    assert ("stored as version 1" if step == "Storing" else "Nothing of it was stored") in report


def test_a_late_file_that_completes_a_package_is_stored_by_its_retry(site):
    listing = packages.mets(FILES, id="", objid="asset-1", href=lambda path: path).replace(b"lmer:", b"dc:")
    site.drop({"mets.xml": listing} | FILES, "letters")
    with at_first("Storing", lambda: (next(site.home.glob("claimed/*/sip/letters")) / "late").write_text("late")):
        sweep(site)
    for held in site.held():
        site.accept(held.ingest_id)
    assert site.content()["late"] == b"late"


@pytest.mark.parametrize("name", ["a.tar", "a.zip"])
def test_a_container_that_is_overwritten_while_it_is_read_is_not_stored(site, name):
    size = 3 << 20
    sip, newer = (site.package({"a": byte * size, "b": byte * size}, name) for byte in (b"1", b"2"))

    def overwrite(label, done, total):
        if label == "Unpacking" and done >= size and newer.exists():
            with sip.open("r+b") as file:
                file.write(newer.read_bytes())
            newer.unlink()

    with progress.listen(overwrite):
        result = site.ingest(sip, id="x")
    assert (result.outcome, codes(result.problems), site.stored_files()) == ("error", ["sip-changed"], [])
