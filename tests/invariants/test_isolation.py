"""Invariant 10: one bad thing stops only itself."""

import os
import time

import pytest

from gumleaf.base.problems import Code, fault
from gumleaf.catalogue import index
from gumleaf.ingest.inbox import claiming, tickets
from gumleaf.storage.disk import Disk
from tests.support.inbox import sweep
from tests.support.packages import FILES, native, update
from tests.support.site import codes, flip


@pytest.fixture
def site(site):
    return site.configure(inbox__settle_seconds=0)


@pytest.mark.parametrize(
    "sip", [native(title="?"), native({"_": b"x"}), native(id="…")], ids=["title", "file name", "id"]
)
def test_a_value_without_a_word_is_stored(site, database, sip):
    stored = site.store(sip)
    assert [hit.external_id for hit in site.search(stored.asset_id)] == [stored.external_id]


def test_an_asset_that_the_catalogue_refuses_stops_no_other(site, database, monkeypatch):
    def add(connection, entry, add=index.add):
        if entry.record.external_id == "poison":
            raise ValueError("The index cannot take this")
        add(connection, entry)

    with monkeypatch.context() as patch:
        patch.setattr(index, "add", add)
        assert site.send(native(id="poison")).outcome == "error"
        site.store(native())
        assert site.content() == FILES
        assert sorted(result.outcome for result in site.audit()) == ["good", "unchecked"]
        rebuilt = site.rebuild()
        assert (rebuilt.assets, codes(rebuilt.problems)) == (1, ["system-error"])
    site.store(update())
    assert site.show("poison").version == 1


def test_a_file_that_cannot_be_read_in_one_asset_leaves_the_audit_of_the_others(site, monkeypatch):
    bad = site.store(native(id="bad"))
    site.store(native())
    walk = Disk.walk
    monkeypatch.setattr(Disk, "walk", lambda self, key: 1 / 0 if bad.asset_id[9:] in key else walk(self, key))
    assert {result.external_id: result.outcome for result in site.audit()} == {"bad": "unchecked", "asset-1": "good"}


def test_a_stray_file_whose_name_is_not_utf_8_is_moved_aside(site):
    site.store(native())
    site.stored_files("aip.tar")[0].with_name(os.fsdecode(b"caf\xe9")).write_text("mine")
    assert [result.outcome for _ in range(2) for result in site.audit()] == ["repaired", "good"]


@pytest.mark.parametrize("harm", [os.unlink, lambda path: path.write_text("")], ids=["missing", "emptied"])
def test_a_sip_whose_ticket_is_lost_gets_a_new_one(site, harm):
    site.drop(native(id="first"), "first.zip")
    claiming.claim(site.repository)
    harm(next(site.home.glob("claimed/*/ticket.json")))
    site.drop(native(), "second.zip")
    assert (site.status().waiting, site.held()) == (2, [])
    assert sweep(site) == 2 and len(site.list()) == 2


def test_a_held_sip_whose_ticket_is_lost_is_still_held(site):
    held = site.configure(formats__review=["text/plain"]).send(native())
    next(site.home.glob("held/*/ticket.json")).write_text("")
    assert sweep(site) == 0
    assert site.reject(held.ingest_id).outcome == "rejected"


def test_a_sip_whose_id_cannot_be_read_yet_backs_off_and_the_others_go_on(site, monkeypatch):
    def peek(repository, sip, proposed_id, peek=claiming._peek):
        if sip.name == "huge.zip":
            raise fault(Code.DISK_FULL, "No room for its METS")
        return peek(repository, sip, proposed_id)

    monkeypatch.setattr(claiming, "_peek", peek)
    site.drop(native(id="huge"), "huge.zip")
    time.sleep(0.012)
    site.drop(native(), "small.zip")
    assert sweep(site) == 1 and site.status().retrying == 1
    [key] = tickets.keys(site.home / "claimed")
    assert "No room" in tickets.find(site._home, key)[1].reasons[0]


def test_a_stray_file_in_the_home_stops_nothing(site):
    for folder in ("claimed", "held", "work", "downloads"):
        (site.home / folder / f"{0:020}_00000000-0000-0000-0000-000000000000").write_text("stray")
    site.drop(native(), "a.zip")
    assert (sweep(site), site.status().waiting, site.held()) == (1, 0, [])


@pytest.mark.usefixtures("without_parity")
def test_an_asset_that_cannot_be_catalogued_does_not_use_up_every_audit(site):
    site.store(native(id="bad"))
    flip(site.stored_files("record.json")[0])
    (site.home / "catalogue.db").unlink()
    site.store(native())
    assert {result.outcome for _ in range(2) for result in site.audit(max_bytes=1)} == {"damaged", "good"}
