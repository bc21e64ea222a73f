"""Every edge of the retriever's diagram, on a real Prefect server."""

import pytest

from tests.support.packages import native

START = ["Init", "PrepareFolder", "RetrieveAsset"]
END = ["AssembleAliasPath", "Ready"]


@pytest.fixture
def stocked(live):
    live.store(native())
    return live


def test_each_type_and_format_takes_its_own_path(stocked):
    paths = {
        ("asset", "zip"): [*START, "Unpack", "EditMetadata", "CreateDIP", *END],
        ("asset", "unpacked"): [*START, "Unpack", "EditMetadata", *END],
        ("fullmetadata", "zip"): [*START, "EditMetadata", *END],
        ("checkconsistency", "zip"): [*START, "Unpack", "Convert", "ValidateMetadata", "Cleanup", "OK"],
        ("simple_retrieve", "zip"): [*START, *END],
        ("retrieveall", "zip"): [*START, *END],
    }
    assert {request: stocked.retrieve("asset-1", *request).states for request in paths} == paths


def test_with_a_callback_url_it_ends_in_ok(stocked, receiver):
    result = stocked.configure(callback_url=receiver.url, downloads__base_url="https://example.org/dips/").retrieve(
        "asset-1"
    )
    assert result.states[-3:] == ["AssembleAliasPath", "CallbackUrl", "OK"]
    assert result.url == f"https://example.org/dips/{result.path.relative_to(stocked.home / 'downloads')}"
    assert [(call["url"], call["states"]) for call in receiver.calls] == [(result.url, result.states)]


@pytest.mark.usefixtures("without_parity")
def test_an_unknown_asset_or_damage_ends_in_retriever_error_and_an_outage_in_fatal(stocked):
    assert stocked.retrieve("nothing").states == ["Init", "RetrieverError"]
    stocked.stored_files("aip.tar")[0].unlink()
    assert stocked.retrieve("asset-1").states == [*START, "Unpack", "RetrieverError"]
    (stocked.home / "storage").rename(stocked.home / "unmounted")
    result = stocked.retrieve("asset-1")
    assert (result.outcome, result.states) == ("error", ["Init", "Fatal"])
