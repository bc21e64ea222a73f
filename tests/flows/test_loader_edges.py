"""Every edge of the loader's diagram, on a real Prefect server."""

import os

import pytest

from gumleaf.flows.loader import load_sip
from gumleaf.flows.run import Unsuccessful
from tests.support.packages import FILES, native, update
from tests.support.servers import MARKER
from tests.support.site import codes

CLASSIFY = ["Extract", "DetermineSIPType"]
CHECK = ["ValidateMetadata", "ValidateFileTypes"]
STORE = [*CHECK, "CreateAIP", "StoreAIP", "UpdateMDQI", "UpdateDataManagement"]
UPDATE = ["ValidateUpdateMetadata", "UpdateMetadataArchivalStorage", "UpdateMDQI"]
END = ["Cleanup", "Done"]


def test_a_disabled_scanner_is_skipped_even_if_it_is_there(live, clamd):
    result = live.configure(clamav__socket=clamd, clamav__enabled=False).send(native())
    assert result.states == ["Init", *CLASSIFY, *STORE, *END]


def test_a_clean_scan_goes_on_to_extract(live, clamd):
    assert live.configure(clamav__socket=clamd).send(native()).states == ["Init", "VirusScan", *CLASSIFY, *STORE, *END]


def test_a_virus_ends_in_loader_error(live, clamd):
    result = live.configure(clamav__socket=clamd).send(native({"a": MARKER}))
    assert result.states == ["Init", "VirusScan", "Cleanup", "LoaderError"]


def test_an_unreachable_scanner_is_fatal_or_with_continue_on_error_goes_on_to_extract(live):
    assert live.configure(clamav__enabled=True).send(native()).states == ["Init", "VirusScan", "Cleanup", "Fatal"]
    result = live.configure(clamav__continue_on_error=True).send(native())
    assert result.states == ["Init", "VirusScan", *CLASSIFY, *STORE, *END]
    assert (result.virus_scan, codes(result.warnings)) == ("not_scanned", ["not-scanned"])


def test_without_a_socket_a_sip_is_new_a_duplicate_a_metadata_update_or_a_migration(live):
    results = [live.send(members) for members in (native(), native(), update(), native({"new.txt": b"new"}))]
    assert results[0].virus_scan == "not_scanned"
    assert [(r.outcome, r.version, r.revision, r.states) for r in results] == [
        ("stored", 1, 1, ["Init", *CLASSIFY, *STORE, *END]),
        ("duplicate", 1, 1, ["Init", *CLASSIFY, *END]),
        ("metadata_updated", 1, 2, ["Init", *CLASSIFY, *UPDATE, *END]),
        ("migrated", 2, 1, ["Init", *CLASSIFY, "HandleMigration", *STORE, *END]),
    ]
    assert live.send(update(FILES)).states == ["Init", *CLASSIFY, "ValidateUpdateMetadata", "Cleanup", "LoaderError"]


def test_an_unknown_id_with_empty_content_is_rejected(live):
    assert live.send(update()).states == ["Init", *CLASSIFY, "ValidateMetadata", "Cleanup", "LoaderError"]


def test_every_ending_cleans_up_and_calls_back(live, receiver):
    live.configure(callback_url=receiver.url)
    results = [
        live.send(native()),
        live.send({"mets.xml": b"<"}),
        live.configure(formats__review=["text/plain"]).send(native(id="2")),
        live.configure(clamav__enabled=True).send(native(id="3")),
    ]
    assert [result.states for result in results] == [
        ["Init", *CLASSIFY, *STORE, "Cleanup", "CallbackUrl", "Done"],
        ["Init", *CLASSIFY, "Cleanup", "CallbackUrl", "LoaderError"],
        ["Init", *CLASSIFY, *CHECK, "Cleanup", "CallbackUrl", "Held"],
        ["Init", "VirusScan", "Cleanup", "CallbackUrl", "Fatal"],
    ]
    assert [(call["outcome"], call["states"]) for call in receiver.calls] == [(r.outcome, r.states) for r in results]
    assert not os.listdir(live.home / "work")


def test_broken_settings_are_fatal_in_init(live):
    result = live.configure(clamav__enable=True).send(native())
    assert (result.states, codes(result.problems)) == (["Init", "Cleanup", "Fatal"], ["settings-invalid"])


def test_called_directly_the_flow_returns_its_result_or_raises(live):
    assert load_sip(str(live.package(native())), home=str(live.home)).outcome == "stored"
    with pytest.raises(Unsuccessful, match="no id") as raised:
        load_sip(str(live.package(FILES)), home=str(live.home))
    assert raised.value.result.outcome == "rejected"
