"""A metadata file that is too large to be searched is kept, and named."""

import pytest

from gumleaf.sip.kinds import text_files
from tests.support.packages import FILES, bag, below

RECORD = b"<record>" + b"gull " * 100 + b"</record>"
PACKAGES = {
    "bag": bag() | {"metadata/record.xml": RECORD},
    "transfer": below("objects", FILES)
    | {"metadata/record.xml": RECORD, "metadata/source-metadata.csv": b"filename,metadata,type\nobjects,record.xml,x"},
}


@pytest.mark.parametrize("kind", PACKAGES)
def test_metadata_that_is_too_large_to_be_read_gets_a_warning(site, monkeypatch, kind):
    monkeypatch.setattr(text_files, "MAX_CARRIED_BYTES", 400)
    warnings = site.store(PACKAGES[kind], id="a").warnings
    assert [one.path for one in warnings if one.code == "text-unread"] == ["metadata/record.xml"]
    assert not site.search("gull")
