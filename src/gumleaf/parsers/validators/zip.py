"""Zip, and what is built on it, such as DOCX, ODT and EPUB: every member unpacks and has its checksum.

That does not prove that the members are sound.
"""

import lzma
import re
import zipfile
import zlib

from gumleaf.parsers.validity import Damaged, Encrypted, Properties, Sample, Unchecked, damaged_if

EXTENSIONS = (".zip", ".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".epub")
LIBRARIES = ()
_PIECE = 1 << 16
_LOCKS = {
    "META-INF/manifest.xml": re.compile(rb"<\w*:?encryption-data"),
    # An EPUB lists its merely obfuscated fonts here too.
    "META-INF/encryption.xml": re.compile(rb"xmlenc(11)?#(aes|tripledes)"),
}


def is_for(sample: Sample) -> bool:
    return sample.start.startswith((b"PK\3\4", b"PK\5\6", b"PK00PK", b"PK\7\x08PK")) and sample.extension != ".z01"


def check(path: str, properties: Properties) -> None:
    if not zipfile.is_zipfile(path):
        raise Damaged("It lacks the directory at its end. It may be cut short")
    unread, is_encrypted = "", False
    with damaged_if(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError), zipfile.ZipFile(path) as packed:
        members = packed.infolist()
        # In one that is cut short, zipfile may find the directory of a zip among its members.
        if not 0 <= min((member.header_offset for member in members), default=0) <= 4:
            raise Damaged("Its directory is not of its members. It may be cut short")
        properties["members"] = sum(not member.is_dir() for member in members)
        for member in members:
            try:
                is_encrypted |= bool(member.flag_bits & 1) or _read(packed, member)
            except NotImplementedError:
                unread = f"Members that are packed by method {member.compress_type} cannot be unpacked here"
    if is_encrypted:
        raise Encrypted("It needs a password or a key")
    if unread:
        raise Unchecked(unread)


def _read(packed: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """Whether it says that other members are encrypted."""
    lock, is_locked = _LOCKS.get(member.filename), False
    with packed.open(member) as stream:
        while piece := stream.read(_PIECE):
            is_locked = is_locked or bool(lock and lock.search(piece))
    return is_locked
