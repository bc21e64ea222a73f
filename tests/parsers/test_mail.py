"""The words of mail are found in every form that it is kept in, and one bad message costs only itself."""

import base64
import io
import struct
import tracemalloc

import compressed_rtf
import msgforge
import pytest

from gumleaf.parsers import mail, text
from tests.support import samples
from tests.support.documents import read

ENVELOPE = b"From ada@example.org Mon May  3 10:00:00 1999\n"
RTF = rb"{\rtf1\ansi The cormorant dives.\par}"


def message(*parts):
    return b"Content-Type: multipart/mixed; boundary=b\n\n" + b"".join(b"--b\n%b\n" % one for one in parts) + b"--b--\n"


def part(mime, data, name=""):
    header = f'Content-Type: {mime}; name="{name}"\nContent-Transfer-Encoding: base64\n\n'
    return header.encode() + base64.encodebytes(data)


@pytest.mark.parametrize(("kind", "line_end"), [("mailbox", b"\n"), ("plain", b"\r\n"), ("mail", b"\r")])
def test_a_line_that_starts_with_from_does_not_end_its_message(tmp_path, kind, line_end):
    first = message(b"\ngull\n\nFrom the quay at 10:30\nNote: tern\n>From afar", part("text/plain", b"skua"))
    box = ENVELOPE + first + b"\nFrom - \nSubject: petrel\nContent-Transfer-Encoding: base64\n\nYXVr\n"
    words = "gull From the quay at 10:30 Note: tern From afar skua petrel auk"
    assert read(tmp_path, kind, box.replace(b"\n", line_end)) == (words, "")


def test_a_mailbox_that_lacks_its_first_envelope_keeps_its_first_message(tmp_path):
    assert read(tmp_path, "mailbox", b"Subject: gull\n\ntern\n\n" + ENVELOPE + b"\nskua") == ("gull tern skua", "")


def test_a_bad_message_costs_only_itself_and_is_named(tmp_path):
    too_deep = b"Content-Type: message/rfc822\n\n" * 2000
    bad_parts = message(part("application/pdf", b"%PDF-"), part("application/zip", b"PK"), b"\ntern")
    odd_header = b'From: "\nTo: a@[\n\nskua'
    cut = message(b"\nauk")[:-7]
    words, unread = read(
        tmp_path, "mailbox", ENVELOPE + (b"\n" + ENVELOPE).join([too_deep, bad_parts, odd_header, cut])
    )
    assert words == 'tern " a@[ skua auk'
    assert [cause.partition(" (")[0] for cause in unread.split("; ")] == [
        "message 1: it cannot be read",
        "message 2: part 1: it cannot be read",
        "message 2: part 2: there is no reader for its format",
        "message 4: it is cut short",
    ]


def test_bodies_and_attachments_are_read_whatever_type_they_claim(tmp_path):
    data = message(
        part("application/rtf", RTF),
        part("application/octet-stream", samples.pdf("gull"), "a.pdf"),
        part("message/rfc822", b"Subject: tern\n\nskua"),
        part("image/png", samples.picture("PNG")),
    )
    assert read(tmp_path, "mail", data) == ("The cormorant dives. a.pdf gull tern skua", "")


def test_headers_keep_their_letters_encoded_or_not(tmp_path):
    data = "From: Jürgen\nTo: =?iso-8859-1?q?S=F8ren?=\nBcc: Ada\n".encode() + "Subject: Grüße\n\n".encode("cp1252")
    assert read(tmp_path, "mail", data) == ("Jürgen Søren Ada Grüße", "")


def test_a_message_of_outlook_gives_its_people_body_and_attachments(tmp_path):
    people = {"sender": ("ada@example.org", "Ada"), "to": [("bo@example.org", "Bo")], "cc": [("cy@example.org", "Cy")]}
    note = msgforge.Message(subject="Möwen", text_body="gull", **people)
    note.attach_bytes("a.odt", samples.odt("tern"))
    words = "Ada <ada@example.org> Bo <bo@example.org> Cy <cy@example.org> Möwen gull a.odt tern"
    assert read(tmp_path, text.kind_of("application/vnd.ms-outlook", ".msg"), note.as_bytes()) == (words, "")
    assert read(tmp_path, "mail", message(part("application/octet-stream", note.as_bytes(), "b.msg")))[0].endswith(
        words
    )


def test_the_rich_text_and_attachments_in_a_winmail_dat_are_read(tmp_path):
    def attribute(level, id, data):
        return struct.pack("<BII", level, id, len(data)) + data + struct.pack("<H", sum(data) & 0xFFFF)

    body = compressed_rtf.compress(RTF)
    properties = struct.pack("<IHHII", 1, 0x0102, 0x1009, 1, len(body)) + body + bytes(-len(body) % 4)
    tnef = struct.pack("<IH", 0x223E9F78, 1) + attribute(1, 0x69003, properties) + attribute(2, 0x69002, bytes(14))
    tnef += attribute(2, 0x18010, b"a.txt\0") + attribute(2, 0x6800F, b"gull")
    assert read(tmp_path, "mail", message(part("application/ms-tnef", tnef))) == ("The cormorant dives. a.txt gull", "")


def test_a_mailbox_is_read_in_the_memory_of_one_message():
    box = io.BytesIO((ENVELOPE + b"Subject: gull\n\n" + (b"x" * 2500 + b"\n") * 4) * 400)
    tracemalloc.start()
    try:
        sizes = {len(mail.parse(mail.bytes_at(box, span)).parts[0].content) for span in mail.spans(box)}
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sizes == {10_004} and peak < 1_000_000


def test_a_message_of_outlook_that_is_cut_short_gives_what_is_left_and_says_so(tmp_path):
    note = msgforge.Message(subject="gull")
    note.attach_bytes("a.txt", b"tern " * 4000)
    words, unread = read(tmp_path, "outlook", (whole := note.as_bytes())[: whole.index("gull".encode("utf-16-le")) + 8])
    assert (words, unread.endswith("it is damaged")) == ("gull", True)
