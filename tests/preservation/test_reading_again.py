"""What is stored gains from better readers, and text that is left unread is named each time."""

import hashlib
import io
import re
import struct

from PIL import Image
from sqlalchemy import func, select

from gumleaf.catalogue import tables, texts
from gumleaf.parsers import text
from gumleaf.preservation import downloads
from tests.released.frozen import thawed
from tests.support import samples
from tests.support.packages import native


def test_text_that_an_earlier_release_misread_is_read_again_by_itself(site):
    repository, entries = thawed(site, 2).repository, tables.entries
    with repository.catalogue.writing() as connection:
        asset_id, digest = connection.execute(select(entries.c.asset_id, func.min(entries.c.sha256))).one()
        garbled = texts.rows_for(asset_id, digest, "garbled")
        texts.Rows([digest], {digest: texts.Reading(True, "", "older readers")}, garbled).write(connection, asset_id)
    assert sum(one.texts_indexed for one in site.examine() if one.asset_id == asset_id) > 0
    with repository.catalogue.reading() as connection:
        rows = list(connection.scalars(select(entries.c.text).where(entries.c.sha256 == digest)))
    assert rows and "garbled" not in rows


def test_text_is_read_again_only_when_its_readers_have_changed(site, monkeypatch):
    site.store(native({"a.txt": b"gull"}))
    assert [site.examine("asset-1")[0].texts_indexed for _ in range(2)] == [1, 0]
    assert list(site.examine()) == []
    monkeypatch.setattr(text, "EDITION", text.EDITION + 1)
    assert [one.texts_indexed for one in site.examine()] == [1]


def test_a_winmail_dat_that_was_saved_from_its_message_is_read(site):
    body = struct.pack("<IHBII", 0x223E9F78, 1, 1, 0x2800C, 10) + b"cormorant\0" + bytes(2)
    site.store(native({"mail/WINMAIL.DAT": body, "readings.dat": b"\0\1"}))
    assert not site.examine("asset-1")[0].warnings
    assert [hit.path for hit in site.search("cormorant")] == ["mail/WINMAIL.DAT"]


def test_text_that_is_cut_short_is_read_once_and_found_and_warned_of_each_time(site):
    cut = b"From: ada@example.org\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\ncormorant\n"
    site.store(native({"a.eml": cut}))
    for times_read in (1, 0):
        [result] = site.examine("asset-1")
        [warning] = result.warnings
        assert result.texts_indexed == times_read
        assert (warning.code, warning.path) == ("text-unread", "a.eml")
        assert warning.message == "Some of its text is not in the index: it is cut short"
        assert [hit.path for hit in site.search("cormorant")] == ["a.eml"]


def test_a_preview_that_an_earlier_release_cached_is_not_served(site):
    stored = site.store(native({"a.txt": b"gull"}))
    (folder := downloads.previews_of(site.repository, stored.asset_id)).mkdir(parents=True)
    (folder / f"{hashlib.sha256(b'gull').hexdigest()}-text-large-1").write_bytes(b"garbled")
    assert site.preview("asset-1", "a.txt").data == b"gull\n"


def test_every_page_that_a_viewer_shows_of_a_damaged_pdf_can_be_turned_to(site):
    whole = samples.pdf(*["page"] * 40)
    site.store(native({"a.pdf": re.sub(rb"(?=1 0 obj)", b"% shifted\n" * 9, whole, count=1)}))
    file = site.file("asset-1", "a.pdf").file
    assert (file.validity, file.properties.get("pages")) == ("damaged", 40)
    assert Image.open(io.BytesIO(site.preview("asset-1", "a.pdf", page=40).data)).height == 1600
