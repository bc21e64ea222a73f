"""How each kind of packed part begins, and what reads it."""

import re
import zlib
from functools import cache
from itertools import repeat
from typing import Any

from gumleaf.checks.nested import compressed, encoded, pdfs, tars, zips
from gumleaf.checks.nested.blob import Blob
from gumleaf.checks.nested.host import Host, PartReader

Signature = tuple[bytes, bytes, PartReader]
"""The bytes that it starts with, a pattern for what follows, and its reader."""


def _closed(kind: str) -> PartReader:
    def read(host: Host, _at: int, end: int) -> int:
        host.inspector.doubt(f"it holds {kind}, which gumleaf cannot look into")
        return end

    return read


def _read_7z(host: Host, at: int, end: int) -> int:
    """Programs that handle 7z hold its signature too, but not a header with the right checksum."""
    header = host.blob.read(at, 32)
    is_real = at == 0 or zlib.crc32(header[12:]) == int.from_bytes(header[8:12], "little")
    return _closed("a 7z archive")(host, at, end) if is_real else end


def _transfer_encoding(name: bytes, reader: PartReader) -> list[Signature]:
    rest = rb"(?i:ransfer-encoding\s{0,9}:\s{0,99}(?:\([^)]{0,99}\)\s{0,9})?\"?%s)" % name
    return [(b"-T", rest, reader), (b"-t", rest, reader)]


_XZ_FLAGS_AND_CHECKSUM = rb"\0\xff\x12\xd9\x41|\x01\x69\x22\xde\x36|\x04\xe6\xd6\xb4\x46|\x0a\xe1\xfb\x0c\xa1"
_LZMA_DICTIONARY = rb"[\x01\x02\x04\x08\x10\x20\x40\x80\x0c\x18\x30\x60\xc0]\0|\0[\x01-\x40]"
_UPX_HEADER = rb"[\x0a-\x0e][\x01-\x2f\x81-\x8f][\x02-\x0f][\x01-\x0a].{11}[\0-\x0f].{3}[\0-\x0f]"
_ODD_BYTES = re.escape(bytes(range(1, 256, 2)))
_STARTS_IN_BASE64 = (b"UEsDB", b"H4sIA", b"H4sIC", b"N3q8ryc", b"UmFyIRoH", b"/Td6WFo", b"0M8R4KGx", b"TVqQAA")

# These are searched for at every offset, so each is strict enough not to occur by chance, or its reader makes sure.
_ANYWHERE: list[Signature] = [
    (b"PK\x03\x04", b"", zips.read_member),
    (b"PK\x05\x06", b"", zips.read_end),
    (b"\x1f\x8b\x08", rb"[\0-\x1f]", compressed.read_gzip),
    (b"BZh", rb"[1-9]1AY&SY", compressed.read_bzip2),
    (b"\xfd7zXZ\0\0", _XZ_FLAGS_AND_CHECKSUM, compressed.read_xz),
    (b"\x28\xb5\x2f\xfd", b"", compressed.read_zstd),
    (b"\x5d\0\0", rb"(?:%s)(?:\xff{8}|(?!\0{4}).{4}\0{4})\0" % _LZMA_DICTIONARY, compressed.read_lzma),
    (b"\x10\0\x11\x10", rb".{8}(?=\x78)", compressed.read_zlib_behind),  # An object in a PowerPoint file.
    *_transfer_encoding(b"base64", encoded.read_base64_part),
    *_transfer_encoding(b"quoted-printable", encoded.read_quoted_printable_part),
    (b";base64,", b"", encoded.read_base64_behind),
    (b"begin-base64 ", rb"[0-7]{3,4} [^\n]{1,255}\n", encoded.read_base64_behind),
    (b"begin ", rb"[0-7]{3,4} [^\n]{1,255}\n(?=[!-M][ -`]{2,62}\r?\n)", encoded.read_uuencoded),
    *((start, rb"(?=[A-Za-z0-9+/\r\n]{60})", encoded.read_base64) for start in _STARTS_IN_BASE64),
    (b"\\objdata", rb"\b", encoded.read_rtf_object),
    (b"stream", rb"\r\n|\n|\r", pdfs.read_stream),
    (b"/Encrypt", rb"\s{0,9}(?:\d{1,9} \d{1,5} R|<<)", pdfs.read_encryption),
    ("EncryptedPackage\0".encode("utf-16-le"), rb".{30}\x22\0\x02", _closed("an encrypted office file")),
    (b"\xec\xa5", rb"[\xc0-\xc3]\0.{7}[%s][\xbf\xc1]\0" % _ODD_BYTES, _closed("an encrypted Word file")),
    (b"\x09\x08\x10\0\0\x06\x05\0", rb".{12}(?:\x86\0\0\0)?\x2f\0", _closed("an encrypted Excel file")),
    (b"\xf6\x0f", rb".{4}\x14\0\0\0\xdf\xc4\xd1\xf3", _closed("an encrypted PowerPoint file")),
    (b"7z\xbc\xaf\x27\x1c", b"", _read_7z),
    (b"Rar!\x1a\x07", rb"\0..\x73..[\x0d\x0e]\0|\x01\0.{4}[\x05-\x7f][\x01\x04]", _closed("a RAR archive")),
    (b"MSCF\0\0\0\0", rb".{4}\0{4}.{4}\0{4}\x03\x01", _closed("a cabinet")),
    (b"-lh", rb"[0-7]-.{7}\0.{4}[\x20\0][\0-\x02]", _closed("an LHA archive")),
    (b"hsqs", rb".{16}[\x01-\x06]\0[\x0c-\x14]\0.{4}\x04\0\0\0", _closed("a disk image")),
    (b"\xef\xbe\xad\xdeNullsoftInst", b"", _closed("an installer")),
    (b"Inno Setup Setup Data (", rb"\d", _closed("an installer")),
    (b"\xa3HK\xbe\x98lJ\xa9\x99LS\x0a\x86\xd6H\x7dAU3!", b"", _closed("a packed program")),
    (b"MEI\x0c\x0b\x0a\x0b\x0e", rb".{12}\0\0[\0\x01]", _closed("a packed program")),
    (b"UPX!", _UPX_HEADER, _closed("a packed program")),
    (b"BEGIN PGP MESSAGE-----", rb"\r?\n(?=[\w\r\n])", _closed("an encrypted message")),
    (b"-T", rb"(?i:ype:\s{0,9}application/(?:x-)?pkcs7-mime)", _closed("an S/MIME message")),
    (b"(This file must be converted with BinHex", rb"[^\n\r]{0,9}\s{1,9}:", _closed("a BinHex file")),
    (b"=ybegin ", rb"(?:part|line)=\d", _closed("a yEnc file")),
]

# These are too short to be searched for, or belong to files that are not met inside others.
_AT_THE_START: list[Signature] = [
    (b"\x78", rb"[\x01\x5e\x9c\xda]", compressed.read_zlib),
    (b"CWS", rb"[\x06-\x40].{4}", compressed.read_zlib_behind),
    (b"\x5d\0", rb"(?!\0{3}).{3}(?!\0{4}).{4}\0{5}", compressed.read_lzma),
    (b"", rb"[\0-\xe0].{4}\xff{8}\0", compressed.read_lzma),
    (b"\x1f", rb"\x9d[\x09-\x10\x89-\x90]|\x1e\0", _closed("compressed data")),
    (b"", rb"LZIP[\0\x01]|\x04\x22\x4d\x18|\x02\x21\x4c\x18|\x89LZO\0", _closed("compressed data")),
    (b"", rb"\xff\x06\0\0sNaPpY|bvx[12n]|LRZI\0|SZDD\x88|KWAJ\x88|7kSt\xa0|zPQ[\x01\x02]", _closed("compressed data")),
    (b"ZWS", rb"[\x0d-\x40].{3}\0", _closed("compressed data")),
    (b"", rb"Rar!\x1a\x07|MSCF\0|xar!\0|\x60\xea.{8}\x02|.{7}\*\*ACE\*\*|ZOO .{16}\xdc\xa7", _closed("an archive")),
    (b"", rb"..-(?:l[hz][0-7sd]|pm[0-2])-.{13}[\0-\x03]|SIT!.{6}rLau|StuffIt(?: \(c\)1997|!)", _closed("an archive")),
    (b"", rb"ITSF\x03|EGGA\0|ALZ\x01|ISc\(|MSWIM\0|PACK\0\0\0[\x02\x03]", _closed("an archive")),
    (b"!BDN", b"", _closed("Outlook folders")),
    (b"", rb"QFI\xfb|KDMV[\x01-\x03]|vhdxfile|conectix|EVF[\x09\x32]\x0d", _closed("a disk image")),
    (b"<<< ", rb"[\w ]{3,30} Disk Image >>>", _closed("a disk image")),
    (b"", rb"Salted__|age-encryption\.org/v1\n|LUKS\xba\xbe|encrcdsa", _closed("encrypted data")),
    (b"\x8c", rb"[\x04\x0d]\x04[\x02-\x0d][\0\x01\x03]", _closed("an encrypted message")),
    (
        b"",
        rb"(?:\x85[\x01\x02].|\x84.)\x03.{8}(?:[\x01\x10][\x03-\x10]|\x12[\x01-\x04])",
        _closed("an encrypted message"),
    ),
]


def _any_of(table: list[Signature]) -> bytes:
    """Each signature is followed by an empty group, which tells which one matched and where it ends."""
    return b"|".join(b"%s(?:%s)()" % (re.escape(start), rest) for start, rest, _ in table)


def _bytes_at(place: int) -> bytes:
    return b"[%s]" % re.escape(bytes(sorted({start[place] for start, _, _ in _ANYWHERE})))


# Testing two bytes before going back to try every signature makes the search more than twice as fast.
_SEARCH = re.compile(b"%s%s(?<=(?=%s)..)" % (_bytes_at(0), _bytes_at(1), _any_of(_ANYWHERE)), re.DOTALL)
_START = re.compile(_any_of(_AT_THE_START), re.DOTALL)
_WORTH_AN_ARRAY = 32 << 10


@cache
def _starts_by_two_bytes() -> Any:
    import numpy

    table = numpy.zeros(1 << 16, bool)
    table[[int.from_bytes(start[:2], "little") for start, _, _ in _ANYWHERE]] = True
    return table


def _search(data: bytes) -> re.Match[bytes] | None:
    """As `_SEARCH.search`, and four times as fast in a long stretch."""
    if len(data) < _WORTH_AN_ARRAY:
        return _SEARCH.search(data)
    import numpy

    pairs = numpy.ndarray(len(data) - 1, "<u2", data, strides=(1,))
    places = numpy.flatnonzero(_starts_by_two_bytes().take(pairs, mode="wrap")).tolist()
    return next(filter(None, map(_SEARCH.match, repeat(data), places)), None)


def read_parts(host: Host) -> None:
    blob = host.blob
    at = tars.read_members(host)
    if not at and (match := _START.match(blob.read(0, 64))):
        at = _read(_AT_THE_START, host, 0, match)
    if not at and _is_disk_image(blob):
        _closed("a disk image")(host, 0, 0)
    while found := blob.first(_search, at):
        at = _read(_ANYWHERE, host, *found)


def _read(table: list[Signature], host: Host, at: int, match: re.Match[bytes]) -> int:
    assert match.lastindex
    _, _, reader = table[match.lastindex - 1]
    return max(at + 1, reader(host, at, at + match.end(match.lastindex) - match.start()))


def _is_disk_image(blob: Blob) -> bool:
    """ISO 9660, UDF and Apple's images have their signatures far from the start."""
    return blob.read(32769, 5) in (b"CD001", b"BEA01") or blob.before(blob.size, 512).startswith(b"koly\0\0\0\x04")
