"""Tells from a file's first bytes whether it may state checksums, so that no other file is opened a second time."""

import re
from typing import Literal

Hint = Literal["", "list", "xml"]

_HEAD_BYTES = 4096
_XML = re.compile(rb"[\xef\xbb\xbf\xfe\xff\s]*<")
_NAMESPACES = (b"loc.gov/METS", b"loc.gov/premis", b"xmlns/premis-v2", b"bar.admin.ch/arelda")
_LIST = re.compile(
    rb"[\xef\xbb\xbf\xfe\xff]*+(?:[ \t\r]*+(?:[#;][^\n]*+)?\n)*+"  # A byte-order mark, empty lines and comments
    rb"(?:\\?[0-9A-Fa-f]{32,128}[ \t]|\\?(?:MD5|SHA[\d-]+) ?\(|Algorithm +Hash +Path)"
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
        return "list" if _LIST.match(head) else ""
