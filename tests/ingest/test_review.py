import json
import os
import shutil

import pytest

from gumleaf import UnknownAsset
from gumleaf.base import durable
from tests.support import packages
from tests.support.packages import FILES, native, update
from tests.support.site import codes


@pytest.fixture
def held(site):
    sip = site.configure(formats__review=["text/plain"]).package(native(), "letters")
    result = site.ingest(sip)
    assert (result.outcome, codes(result.problems), site.stored_files()) == ("held", ["format-review"], [])
    shutil.rmtree(sip)
    return result


def test_a_held_sip_holds_no_lock_and_needs_neither_the_original_nor_the_catalogue(site, held):
    assert not os.listdir(site.home / "locks") and not os.listdir(site.home / "work")
    (site.home / "catalogue.db").unlink()
    [waiting] = site.held()
    assert (waiting.ingest_id, waiting.external_id, len(waiting.reasons)) == (held.ingest_id, "asset-1", 2)
    accepted = site.accept(held.ingest_id[:8], "Known <depositor>", by="the registrar")
    assert (accepted.outcome, accepted.ingest_id, site.content()) == ("stored", held.ingest_id, FILES)
    premis = packages.read(site.aip())["aip/data/provenance/premis.xml"].decode()
    assert "Known &lt;depositor&gt;" in premis and "<agentName>the registrar</agentName><agentType>person" in premis
    assert not os.listdir(site.home / "held")
    with pytest.raises(UnknownAsset):
        site.reject(held.ingest_id)


def test_a_rejected_sip_goes_to_quarantine_with_who_and_why(site, held):
    assert site.reject(held.ingest_id, "Out of scope", by="the registrar").outcome == "rejected"
    [folder] = (site.home / "quarantine").iterdir()
    assert "by the registrar: Out of scope" in (folder / "report.txt").read_text()
    assert packages.read(folder / "sip/letters") == native()
    assert not site.held() and not site.list()


def test_acceptance_does_not_override_a_denied_format(site, held):
    assert codes(site.configure(formats__deny=["text/*"]).accept(held.ingest_id).problems) == ["format-denied"]


def test_a_decision_survives_a_system_error(site, held):
    site.configure(clamav__enabled=True).accept(held.ingest_id, by="the registrar")
    [ticket] = site.home.glob("held/*/ticket.json")
    assert json.loads(ticket.read_text())["decision"]["by"] == "the registrar"
    assert (site.status().retrying, site.status().held) == (1, 0)


def test_a_sip_that_cannot_be_kept_is_not_called_held(site, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(durable, "copy", full)
    result = site.configure(formats__review=["text/plain"]).send(native())
    assert (result.outcome, result.states[-1], os.listdir(site.home / "held")) == ("error", "Fatal", [])


def test_a_review_is_a_flow_with_the_loader_as_its_subflow(live):
    ingest_id = live.configure(formats__review=["text/plain"]).send(native()).ingest_id
    assert live.accept(ingest_id).outcome == "stored"


def test_a_dry_run_says_what_would_happen_and_changes_nothing(site, receiver):
    assert site.send(native(), dry_run=True).would_be == "stored"
    assert not (site.home / "storage").exists()
    site.store(native())
    site.configure(callback_url=receiver.url, formats__review=["text/html"])
    before = packages.read(site.home / "storage"), site.status()
    page = {"a.html": b"<!DOCTYPE html><html><head></head><body></body></html>"}
    results = [
        site.send(members, dry_run=True) for members in (native(), update(), native({"a": b"a"}), native(page), FILES)
    ]
    assert [(result.outcome, result.would_be) for result in results] == [
        *(("valid", outcome) for outcome in ("duplicate", "metadata_updated", "migrated", "held")),
        ("rejected", "rejected"),
    ]
    assert (packages.read(site.home / "storage"), site.status(), receiver.tries) == (*before, 0)
