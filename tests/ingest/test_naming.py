"""SIPs in the inbox that name no id."""

import time

import pytest

from gumleaf.ingest.inbox import claiming
from tests.sip.test_layouts import LOG, mets
from tests.support.inbox import sweep
from tests.support.packages import FILES, bag, native


@pytest.fixture(autouse=True)
def ready(site):
    site.configure(inbox__settle_seconds=0)


@pytest.mark.parametrize(
    ("members", "name", "id"),
    [
        (FILES, "letters.tar.gz", "letters"),
        (FILES, "letters.1901.ZIP", "letters.1901"),
        (bag(info=""), "letters.v2", "letters.v2"),
        (native(id=""), "letters.7z", "letters"),
        (native(), "letters.zip", "asset-1"),
    ],
)
def test_a_bag_or_container_without_an_id_is_stored_under_its_name(site, members, name, id):
    site.drop(members, name)
    assert sweep(site) == 1 and site.content(id) == FILES


def test_loose_files_keep_their_extensions(site):
    for name in ("a.jpg", "a.tif"):
        (site.home / "inbox" / name).write_text(name)
    assert sweep(site) == 2
    assert [site.content(name) for name in ("a.jpg", "a.tif")] == [{"a.jpg": b"a.jpg"}, {"a.tif": b"a.tif"}]


def test_a_name_of_other_content_is_held_and_later_sips_of_that_asset_wait(site):
    site.store({"a": b"0"}, id="letters")
    site.drop({"a": b"1"}, "letters.tar")
    time.sleep(0.012)  # For the kernel's clock to tell them apart.
    site.drop(native({"a": b"2"}, id="letters"), "later.zip")
    assert sweep(site) == 1
    [held] = site.held()
    assert (held.sip, held.external_id) == ("letters.tar", "letters")
    assert site.accept(held.ingest_id).version == 2
    assert sweep(site) == 1 and site.content("letters") == {"a": b"2"}


def test_a_plain_folder_is_held_with_its_name_proposed(site):
    site.drop(FILES, "letters")
    sweep(site)
    [held] = site.held()
    assert "store it as letters" in held.reasons[0]
    assert site.accept(held.ingest_id).outcome == "stored" and site.content("letters") == FILES
    site.drop(FILES, "letters")
    assert sweep(site) == 1 and not site.held()


@pytest.mark.parametrize(
    ("members", "id"), [({"vol3.xml": mets({"a": LOG}), "a": LOG}, "log-1"), ({"a.xml": b"<a/>"}, "letters")]
)
def test_the_id_is_known_before_loading(site, members, id):
    site.drop(members, "letters.tgz")
    with claiming.next_sip(site.repository) as ticket:
        assert ticket.external_id == id


@pytest.mark.parametrize("name", ["mets.xml", "corrected.xml"])
def test_a_retrieved_mets_alone_is_a_metadata_update(site, name):
    site.store(native())
    edited = site.retrieve("asset-1", "fullmetadata").path.read_bytes().replace(b"Letters", b"Postcards")
    (site.home / "inbox" / name).write_bytes(edited)
    assert sweep(site) == 1
    assert (site.show("asset-1").title, site.content()) == ("Postcards", FILES)


def test_a_checksum_file_alone_is_held(site):
    (site.home / "inbox/letters.zip.md5").write_text(f"{'0' * 32}  letters.zip\n")
    sweep(site)
    [held] = site.held()
    assert "compared with none" in held.reasons[0]


def test_a_name_that_can_be_no_id_is_not_proposed(site):
    site.drop(FILES, "two\nlines.zip")
    sweep(site)
    [report] = site.home.glob("quarantine/*/report.txt")
    assert "[id-missing]" in report.read_text()
