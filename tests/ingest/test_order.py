"""A version is never reverted. Where the order of SIPs is not known, they are held."""

import os
import shutil
import subprocess
import time

import pytest

from gumleaf.ingest.inbox import claiming, tickets
from tests.support.inbox import Killed, sweep
from tests.support.packages import native, update
from tests.support.site import codes

VERSIONS = [{"n.txt": b"version %d\n" % number} for number in range(1, 6)]


@pytest.fixture
def site(site):
    return site.configure(inbox__settle_seconds=0)


def drop_in_turn(site, versions):
    for number, files in enumerate(versions, 1):
        site.drop(native(files), f"{number}.zip")
        time.sleep(0.012)  # The order of arrival is read from the kernel's coarse clock.


def make_due(site):
    for key in tickets.keys(site.home / "claimed"):
        folder, ticket = tickets.find(site._home, key)
        tickets.save(folder, ticket.model_copy(update={"not_before": None}))


def test_a_sip_that_kept_killing_its_worker_does_not_end_up_on_top_of_a_later_one(site, monkeypatch):
    def extract(container, *arguments, extract=claiming.extract, **options):
        if container._path.name == "1.zip":
            raise Killed
        return extract(container, *arguments, **options)

    def save(folder, ticket, save=tickets.save):
        if not isinstance(os.sys.exception(), Killed):  # A killed process writes nothing more.
            save(folder, ticket)

    drop_in_turn(site, VERSIONS[:2])
    with monkeypatch.context() as patch:
        patch.setattr(claiming, "extract", extract)
        patch.setattr(tickets, "save", save)
        for _ in range(5):
            with pytest.raises(Killed):
                sweep(site)
        patch.setattr("gumleaf.flows.loader.checking.extraction.extract", extract)
        with pytest.raises(Killed):
            sweep(site)
        sweep(site)
    make_due(site)
    sweep(site)
    assert site.content() == VERSIONS[1]
    assert ["arrived later" in held.reasons[0] for held in site.held()] == [True]


@pytest.mark.parametrize("sip", [native(VERSIONS[1]), update(VERSIONS[2])], ids=["version", "metadata"])
def test_a_sip_that_waited_for_a_retry_is_held_if_a_later_one_was_stored_by_path(site, sip):
    site.store(native(VERSIONS[0]))
    site.configure(clamav__enabled=True).drop(sip, "earlier.zip")
    sweep(site)
    time.sleep(0.012)
    site.configure(clamav__enabled=False).store(native(VERSIONS[2]))
    make_due(site)
    sweep(site)
    [held] = site.held()
    assert (site.show("asset-1").version, site.show("asset-1").revision) == (2, 1)
    assert site.accept(held.ingest_id).outcome in ("migrated", "metadata_updated")


def test_accepting_a_format_does_not_accept_that_a_later_version_is_reverted(site):
    page = {"a.html": b"<!DOCTYPE html><html><head></head><body></body></html>"}
    held = site.configure(formats__review=["text/html"]).send(native(page))
    site.store(native(VERSIONS[1]))
    again = site.accept(held.ingest_id)
    assert (again.outcome, "out-of-order" in codes(again.problems), site.content()) == ("held", True, VERSIONS[1])
    assert site.accept(held.ingest_id).outcome == "migrated"


@pytest.mark.parametrize("dates", ["kept", "alike"])
def test_versions_in_an_inbox_that_was_restored_are_held_and_stored_in_the_order_accepted(site, dates):
    drop_in_turn(site, VERSIONS)
    site.drop(native(id="alone"), "alone.zip")
    backup = site.folder / "backup.tar"
    subprocess.run(["tar", "-cf", backup, "-C", site.folder, "home", *(["--mtime=2026-01-01"] * (dates == "alike"))])
    shutil.rmtree(site.home)
    subprocess.run(["tar", "-xf", backup, "-C", site.folder, "--exclude=?.zip"], check=True)
    for number in (5, 2, 1, 3, 4):
        subprocess.run(["tar", "-xf", backup, "-C", site.folder, f"home/inbox/{number}.zip"], check=True)
        time.sleep(0.012)
    sweep(site)
    assert [asset.external_id for asset in site.list()] == ["alone"]
    for held in sorted(site.held(), key=lambda held: held.sip):
        assert "order" in held.reasons[0]
        site.accept(held.ingest_id)
    assert [site.content(version=number) for number in range(1, 6)] == VERSIONS
    drop_in_turn(site, VERSIONS[:2])
    assert (sweep(site), site.held(), site.content()) == (2, [], VERSIONS[1])


def test_versions_that_are_moved_in_together_against_their_dates_are_held(site):
    sips = [site.package(native(files, id), f"{id}{n}.zip") for id in "ab" for n, files in enumerate(VERSIONS[:2])]
    for number, sip in enumerate(sips):
        os.utime(sip, (number, number))
    for sip in (sips[2], sips[3], sips[1], sips[0]):
        sip.rename(site.home / "inbox" / sip.name)
        time.sleep(0.012)
    sweep(site)
    assert (sorted(held.sip for held in site.held()), site.content("b")) == (["a0.zip", "a1.zip"], VERSIONS[1])


def restore(site):
    """Gives everything in the home a new change time, as a restore does."""
    subprocess.run(["chmod", "-R", "u+r", site.home], check=True)


def test_a_single_sip_in_a_restored_inbox_does_not_revert_its_asset(site):
    site.drop(native(VERSIONS[1]), "2.zip")
    site.store(native(VERSIONS[2]))
    restore(site)
    sweep(site)
    assert (site.content(), ["restored" in held.reasons[0] for held in site.held()]) == (VERSIONS[2], [True])


def test_a_sip_of_unknown_order_is_held_again_if_a_version_was_stored_meanwhile(site):
    drop_in_turn(site, VERSIONS[:2])
    restore(site)
    sweep(site)
    site.store(native(VERSIONS[4]))
    assert (site.accept(site.held()[0].ingest_id).outcome, site.content()) == ("held", VERSIONS[4])
