"""The permanent record names only checks that were made."""

import hashlib

import pytest
from lxml import etree

from tests.support import packages
from tests.support.packages import FILES, bag, native


def recorded(site, type_):
    """The outcomes of such events, which `show` and PREMIS must agree on."""
    premis = etree.fromstring(packages.read(site.aip())["aip/data/provenance/premis.xml"])
    events = [event for event in premis.iter("{*}event") if event.findtext("{*}eventType") == type_]
    outcomes = [event.findtext(".//{*}eventOutcome") for event in events]
    assert outcomes == [event.outcome for event in site.show("asset-1").events if event.type == type_]
    return outcomes


@pytest.mark.parametrize("kind", ["plain", "packed"])
def test_without_a_depositors_checksum_there_is_no_fixity_check(site, kind):
    sip = site.package(FILES, "folder")
    result = site.ingest(site.pack(sip, site.folder / "sip.zip", "asset-1") if kind == "packed" else sip, id="asset-1")
    assert (result.outcome, result.checksums_verified, recorded(site, "fixity check")) == ("stored", 0, [])


@pytest.mark.parametrize("sip", [native(), bag()], ids=["native", "bag"])
def test_a_depositors_checksums_make_a_fixity_check(site, sip):
    assert (site.store(sip, id="asset-1").checksums_verified, recorded(site, "fixity check")) == (2, ["success"])


def test_a_mismatch_that_a_person_accepted_is_not_recorded_as_a_success(site):
    stale = f"{hashlib.md5(b'an earlier draft').hexdigest()}  letter.txt\n".encode()
    site.accept(site.send(native(FILES | {"letter.txt.md5": stale})).ingest_id)
    assert recorded(site, "fixity check") == ["fail"]


def test_a_new_version_is_not_called_a_change_of_format(site):
    site.store(native())
    assert site.store(native({"b": b"2"})).outcome == "migrated"
    assert (recorded(site, "migration"), recorded(site, "information package creation")) == ([], ["success"])
