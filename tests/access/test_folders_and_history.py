"""A DIP of one folder, and a DIP with its history."""

import pytest
from lxml import etree

from tests.support import packages
from tests.support.judges import assert_valid_xml
from tests.support.packages import FILES, native, update
from tests.support.site import codes, flip

SCANS = {"scans/page 1.txt": FILES["scans/page 1.txt"], "scans/back/é.txt": b"The back.", "scans/none": b""}


def test_a_folder_comes_in_any_format(site):
    site.store(native(FILES | SCANS | {"scans 2/other": b"other"}) | {"content/scans/empty": None})
    for form in ("zip", "tar", "tar.gz", "unpacked"):
        dip = site.retrieve("asset-1", format=form, file="content/scans/").path
        assert packages.read(dip) == packages.below("content", SCANS | {"scans/empty": None})
    assert site.retrieve("asset-1", file="scan").outcome == "not_found"
    assert "is a folder" in site.retrieve("asset-1", file="scans", range="0-1").problems[0].message


@pytest.mark.parametrize("has_parity", [True, False])
def test_a_damaged_folder_is_mended_or_comes_without_the_file(site, has_parity):
    site.configure(storage__parity=has_parity).store(native(FILES | SCANS))
    flip(tar := site.stored_files("aip.tar")[0], tar.read_bytes().find(b"The back."))
    result = site.retrieve("asset-1", file="scans")
    assert result.outcome == ("delivered" if has_parity else "damaged")
    assert packages.content(result.path) == {
        path: data for path, data in SCANS.items() if has_parity or "é" not in path
    }


def test_a_dip_with_its_history_is_a_duplicate_unless_that_was_changed(site, shared):
    site.store(native())
    site.store(update())
    site.retrieve("asset-1", "checkconsistency")
    dip = site.retrieve("asset-1", premis=True).path
    members = packages.read(dip)
    assert_valid_xml(members["premis.xml"], shared / "schemas/premis-v3-0.xsd")
    types = [element.text for element in etree.fromstring(members["premis.xml"]).iter("{*}eventType")]
    assert types[-2:] == ["metadata modification", "validation"] and "ingestion" in types
    again = site.ingest(dip)
    assert (again.outcome, again.warnings) == ("duplicate", [])
    changed = members | {"premis.xml": members["premis.xml"].replace(b"ingestion", b"accession")}
    assert codes(site.refuse(changed)) == ["file-unlisted"]
    assert site.ingest(dip, id="elsewhere").outcome == "stored"
    earlier = site.retrieve("asset-1", format="unpacked", revision=1, premis=True).path
    assert b"metadata modification" not in (earlier / "premis.xml").read_bytes()
