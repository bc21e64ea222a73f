"""Tells from a file's first bytes whether it may state checksums, so that no other file is opened a second time."""

import re
from typing import Literal

Hint = Literal["", "list", "xml"]

_HEAD_BYTES = 4096
_XML = re.compile(rb"[\xef\xbb\xbf\xfe\xff\s]*<")
_NAMESPACES = (b"loc.gov/METS", b"loc.gov/premis", b"xmlns/premis-v2", b"bar.admin.ch/arelda", b"<hashlist", b"<dfxml")
_BYTE_ORDER_MARKS = b"\xef\xbb\xbf\xfe\xff"
_HEX_AS_ZEROS = bytes.maketrans(b"123456789abcdefABCDEF", b"0" * 21)
_LINE_OF_A_LIST = re.compile(rb"\n(?:\\?[0-9A-Fa-f]{32,128}[ \t]|\\?(?:MD5|SHA[\d-]+) ?\(|Algorithm +Hash +Path)")
# A table whose heading names a checksum, and whose next rows have one.
_TABLE = re.compile(
    rb"(?:%%%% HASHDEEP[^\n]*\n)?(?=[^\n]*[,;\t])[^\n]{0,300}?(?:md5|sha-?\d|hash|checksum).{0,500}?[0-9a-f]{32}",
    re.IGNORECASE | re.DOTALL,
)


class Sniffer:
    def __init__(self) -> None:
        self._head = b""

    def update(self, chunk: bytes) -> None:
        self._head += chunk[: _HEAD_BYTES - len(self._head)]

    def hint(self) -> Hint:
        head = self._head.replace(b"\0", b"")  # All that is looked for is ASCII, which UTF-16 pads with zeros.
        if _XML.match(head):
            return "xml" if any(namespace in head for namespace in _NAMESPACES) else ""
        if b"0" * 32 not in head.translate(_HEX_AS_ZEROS):  # This spares most files the slower patterns.
            return ""
        if b"\0\0\0" in self._head:  # No text, but a tar, say, which may have a list in it.
            return ""
        return "list" if _LINE_OF_A_LIST.search(b"\n" + head.lstrip(_BYTE_ORDER_MARKS)) or _TABLE.match(head) else ""
