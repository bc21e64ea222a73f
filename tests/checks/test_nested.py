"""Whatever a file holds is either read by the real clamd, or keeps the file from being called clean."""

import base64
import binascii
import bz2
import gzip
import io
import lzma
import random
import sys
import tarfile
import tempfile
import tracemalloc
import zipfile
import zlib
from email.message import EmailMessage
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import py7zr
import pytest

from gumleaf.base.settings import Settings
from gumleaf.checks import viruses
from gumleaf.checks.nested import inspection
from gumleaf.containers.folder import Folder
from gumleaf.sip.extract import extract
from tests.support import packages, servers
from tests.support.servers import MARKER

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

NOISE = random.Random(1).randbytes(5000)
PROGRAM = b"MZ" + NOISE


def zipped(data, method=zipfile.ZIP_DEFLATED, zip64=False, seekable=True):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    buffer = io.BytesIO() if seekable else Pipe()
    with zipfile.ZipFile(buffer, "w", method) as archive, archive.open("member", "w", force_zip64=zip64) as member:
        member.write(data)
    return buffer.getvalue()


def locked(data):
    archive = bytearray(zipped(data))
    archive[6] |= 1
    archive[archive.rindex(b"PK\1\2") + 8] |= 1
    return bytes(archive)


def seven_zipped(data):
    with py7zr.SevenZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(data, "member")
    return buffer.getvalue()


def tarred(data, name="member", old=False):
    info = tarfile.TarInfo(name)
    info.size = len(data)
    header = bytearray(info.tobuf(tarfile.USTAR_FORMAT))
    if old:
        header[257:265], header[148:156] = bytes(8), b" " * 8
        header[148:155] = b"%06o\0" % sum(header)
    return bytes(header) + data + bytes(-len(data) % 512 + 1024)


def message(data, encoding="base64"):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "a@example.org", "Papers"
    mail.set_content("Grüße\n-- \nA.", cte="quoted-printable")
    if isinstance(data, EmailMessage):
        mail.add_attachment(data)
    else:
        mail.add_attachment(data, "application", "octet-stream", filename="a", cte=encoding)
    return mail


def mbox(*mails):
    return b"".join(b"From a@example.org Mon Jan  1 00:00:00 2024\n%s\n" % bytes(mail) for mail in mails)


def uuencoded(data):
    lines = b"".join(binascii.b2a_uu(data[at : at + 45]) for at in range(0, len(data), 45))
    return b"See below.\n\nbegin 644 a\n%s`\nend\n" % lines


def pdf(data, keys=b"/Type /EmbeddedFile /Filter /FlateDecode"):
    stream = zlib.compress(data)
    return b"%%PDF-1.7\n1 0 obj\n<< %s /Length %d >>\nstream\n%s\nendstream\nendobj\n" % (keys, len(stream), stream)


READABLE = {
    "zip": zipped,
    "zip64": lambda data: zipped(data, zip64=True),
    "zip from a pipe": lambda data: zipped(data, seekable=False),
    "stored zip from a pipe": lambda data: zipped(data, zipfile.ZIP_STORED, seekable=False),
    "stored zip64": lambda data: zipped(data, zipfile.ZIP_STORED, zip64=True),
    "first of two zips": lambda data: zipped(data) + zipped(b"x" * 99),
    "second of two zips": lambda data: zipped(b"x" * 99) + zipped(data),
    "self-extracting zip": lambda data: PROGRAM + zipped(data),
    "zip across two reads": lambda data: bytes((1 << 20) - 2) + zipped(data),
    "zip behind a song": lambda data: b"ID3" + NOISE + zipped(data),
    "gzip": gzip.compress,
    "second of two gzips": lambda data: gzip.compress(b"x") + gzip.compress(data),
    "gzip behind a script": lambda data: b"#!/bin/sh\nexit\n" + gzip.compress(data),
    "bzip2": lambda data: PROGRAM + bz2.compress(data),
    "xz": lambda data: PROGRAM + lzma.compress(data),
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    "lzma behind a program": lambda data: PROGRAM + lzma.compress(data, lzma.FORMAT_ALONE),
    "zstd": zstd.compress,
    "zlib": zlib.compress,
    "tar": tarred,
    "old tar": lambda data: tarred(data, old=True),
    "tar that starts like a song": lambda data: tarred(data, "ID3 tags"),
    "mail": lambda data: bytes(message(data)),
    "mail with CRLF": lambda data: bytes(message(data)).replace(b"\n", b"\r\n"),
    "mail with an odd first header": lambda data: b"X-Odd: " + b"x" * 5000 + b"\n" + bytes(message(data)),
    "quoted-printable mail": lambda data: bytes(message(data, "quoted-printable")),
    "forwarded mail": lambda data: bytes(message(message(data))),
    "mail attached as a file": lambda data: bytes(message(bytes(message(data)))),
    "mbox": lambda data: mbox(message(b"x"), message(data), message(b"y")),
    "uuencode": uuencoded,
    "data URL": lambda data: b'<html><a href="data:application/zip;base64,%s">' % base64.b64encode(data),
    "zip in XML": lambda data: b"<binData>%s</binData>" % base64.encodebytes(zipped(data + NOISE)),
    "RTF object": lambda data: b"{\\rtf1{\\object{\\*\\objdata %s}}}" % data.hex("\n", 39).encode(),
    "PDF attachment": pdf,
    "PDF stream": lambda data: pdf(data, b"/Filter /FlateDecode"),
}
PASSED_OVER = {
    "mp3": lambda data: b"ID3" + data,
    "mp3 without tags": lambda data: b"\xff\xfb\x90" + data,
    "ogg": lambda data: b"OggS" + data,
    "sqlite": lambda data: b"SQLite format 3\0" + data,
    "mp3 in a zip": lambda data: zipped(b"ID3" + data),
    "HTML comment": lambda data: b"<html><!-- %s --></html>" % data,
}
UNREADABLE = {
    "encrypted zip": locked,
    "lzma zip": lambda data: zipped(data, zipfile.ZIP_LZMA),
    "7z": seven_zipped,
    "cut gzip": lambda data: gzip.compress(NOISE + data)[:-100],
}


def text(middle):
    return b"some words " * 30 + middle + b" more words" * 30


@pytest.fixture(params=["shipped", "silent"])
def any_clamd(request, start):
    """A clamd without settings reports nothing that it skips."""
    return start(servers.shipped_clamd() if request.param == "shipped" else servers.clamd())[0]


@pytest.fixture
def scan(tmp_path):
    def verdicts(address, files):
        settings = Settings(clamav={"socket": address})
        folder = files if isinstance(files, Path) else packages.write(tmp_path / "sip", files)
        work = Path(tempfile.mkdtemp(dir=tmp_path))
        unpacked = extract(Folder(folder, settings), work / "files", settings.limits).files
        replies = viruses.scan(lambda: unpacked, settings, work).files
        return {path: reply.verdict for path, reply in replies.items()}

    return verdicts


def other_than(verdict, verdicts):
    assert verdicts
    return {path: found for path, found in verdicts.items() if found != verdict}


def test_a_marker_is_found_wherever_it_can_be_reached(scan, any_clamd):
    files = {name: wrap(text(MARKER)) for name, wrap in (READABLE | PASSED_OVER).items()}
    files |= {f"zip64 in {name}": wrap(zipped(text(MARKER), zip64=True)) for name, wrap in READABLE.items()}
    assert other_than("infected", scan(any_clamd, files)) == {}


def test_the_same_files_without_a_marker_are_clean(scan, any_clamd):
    files = {name: wrap(text(b"")) for name, wrap in (READABLE | PASSED_OVER).items()}
    files |= {f"zip in {name}": wrap(zipped(NOISE * 20, zipfile.ZIP_STORED)) for name, wrap in READABLE.items()}
    assert other_than("clean", scan(any_clamd, files)) == {}


def test_what_cannot_be_read_is_not_clean_wherever_it_lies(scan, any_clamd):
    places = READABLE | {"the open": bytes, "a program": PROGRAM.__add__}
    files = {
        f"{name} in {place}": wrap(packed)
        for name, packed in ((name, pack(text(b""))) for name, pack in UNREADABLE.items())
        for place, wrap in places.items()
    }
    files |= {
        "compress": b"\x1f\x9d\x90" + NOISE,
        "compress in an old tar": tarred(b"\x1f\x9d\x90" + NOISE, old=True),
        "lz4": b"\x04\x22\x4d\x18\x64\x40" + NOISE,
        "Outlook folders": b"!BDN" + NOISE,
        "self-extracting RAR": PROGRAM + b"Rar!\x1a\x07\x00\xcf\x90\x73\x00\x00\x0d\x00" + NOISE,
        "installer": PROGRAM + b"\xef\xbe\xad\xdeNullsoftInst" + NOISE,
        "encrypted mail": b"From: a\n\n-----BEGIN PGP MESSAGE-----\n\n" + base64.encodebytes(NOISE),
        "PDF attachment in LZW": pdf(NOISE, b"/Type /EmbeddedFile /Filter /LZWDecode"),
        "zip with a member that cannot be found": PROGRAM + zipped(text(b"")).replace(b"PK\3\4", b"PK\0\0"),
    }
    assert other_than("not_scanned", scan(any_clamd, files)) == {}


@pytest.mark.parametrize("alerts", [[], ["AlertExceedsMax yes", "AlertEncrypted yes"]])
def test_a_part_above_clamds_limit_is_not_clean_wherever_it_lies(scan, start, alerts):
    address, _ = start(servers.clamd("MaxFileSize 200K", *alerts))
    large = zipped(bytes(300_000) + MARKER)
    assert other_than("not_scanned", scan(address, {name: wrap(large) for name, wrap in READABLE.items()})) == {}


def test_archives_nested_without_end_are_not_clean(scan, clamd):
    nested = b"x" * 99
    for _ in range(40):
        nested = zlib.compress(nested)
    assert scan(clamd, {"a": nested}) == {"a": "not_scanned"}


def test_a_file_whose_parts_take_too_long_is_not_clean(scan, clamd, monkeypatch):
    monkeypatch.setattr(inspection, "time", SimpleNamespace(monotonic=count(step=100).__next__))
    assert scan(clamd, {"a": b"x", "b": zipped(zipped(zipped(b"x")))}) == {"a": "clean", "b": "not_scanned"}


def test_a_marker_is_found_by_a_clamd_that_is_set_not_to_open_mail_or_pdf(scan, start):
    address, _ = start(servers.shipped_clamd("ScanMail no", "ScanPDF no"))
    assert other_than("infected", scan(address, {name: wrap(text(MARKER)) for name, wrap in READABLE.items()})) == {}


def test_bytes_that_only_look_like_the_start_of_an_archive_raise_no_alarm(scan, any_clamd):
    starts = [b"PK\3\4", b"PK\5\6", b"\x1f\x8b\x08", b"\x1f\x8b\x08\0", b"BZh9", b"\x28\xb5\x2f\xfd", b"MSCF\0\0\0\0"]
    starts += [
        b"7z\xbc\xaf\x27\x1c",
        b"Rar!\x1a\x07\0",
        b"\xfd7zXZ\0",
        b"\x5d\0\0\x80\0" + b"\xff" * 8 + b"\0",
        b"UPX!",
    ]
    chance = random.Random(2)
    files = {
        "noise": NOISE + b"".join(start + chance.randbytes(300) for start in starts * 100),
        "program": Path(sys.executable).resolve().read_bytes(),
        "notes": b"Write Content-Transfer-Encoding: base64\n\nand then begin 644 times\nto stream\nit;base64, so.",
    }
    assert other_than("clean", scan(any_clamd, files)) == {}


def test_the_corpus_is_clean_but_for_its_encrypted_files(scan, start, shared):
    address, _ = start(servers.shipped_clamd())
    verdicts = scan(address, shared / "corpus/formats") | scan(address, shared / "corpus/intact")
    assert other_than("clean", verdicts) == dict.fromkeys(
        ["encryption_openpassword.pdf", "example_password.docx"], "not_scanned"
    )


def test_encrypted_documents_are_not_clean_with_a_clamd_that_does_not_report_them(scan, start, shared):
    address, _ = start(servers.clamd())
    verdicts = scan(address, shared / "corpus/intact")
    assert verdicts["encryption_openpassword.pdf"] == verdicts["example_password.docx"] == "not_scanned"
    assert verdicts["lorem-ipsum.pdf"] == verdicts["lorem-ipsum.docx"] == verdicts["lorem-ipsum.doc"] == "clean"


def test_older_office_files_that_are_marked_as_encrypted_are_not_clean(scan, any_clamd, shared):
    word, excel, slides = (
        bytearray((shared / "corpus/intact" / name).read_bytes())
        for name in ("lorem-ipsum.doc", "spreadsheet-excel2003-calcs.xls", "ecdl+paris2001.ppt")
    )
    word[word.index(b"\xec\xa5") + 11] |= 1
    excel[excel.index(b"\x09\x08\x10\0\0\x06\x05\0") + 20] = 0x2F
    slides = slides.replace(b"\x5f\xc0\x91\xe3", b"\xdf\xc4\xd1\xf3")
    files = {"a.doc": bytes(word), "a.xls": bytes(excel), "a.ppt": bytes(slides)}
    assert other_than("not_scanned", scan(any_clamd, files)) == {}


def test_memory_does_not_grow_with_the_size_of_an_attachment(scan, clamd, tmp_path):
    head = b"Content-Transfer-Encoding: base64\n\n"
    folder = packages.write(tmp_path / "sip", {"a": head + base64.encodebytes(tarred(bytes(20 << 20)))})
    tracemalloc.start()
    try:
        assert scan(clamd, folder) == {"a": "clean"}
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()
