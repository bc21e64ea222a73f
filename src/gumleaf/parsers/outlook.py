"""Outlook's own forms of a message: a `.msg` file, and the `winmail.dat` in which it sends rich text."""

import struct
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, BinaryIO

from attrs import evolve

from gumleaf.parsers.mail import Message, Part, ids_in, text_in
from gumleaf.parsers.validity import Refusal

# The ids of properties, from Microsoft's MS-OXPROPS.
_SUBJECT, _SENDER = 0x0037, (0x0C1A, 0x5D01, 0x0C1F)
_SHOWN_RECIPIENTS = {"To": 0x0E04, "Cc": 0x0E03, "Bcc": 0x0E02}
_RECIPIENT, _RECIPIENT_TYPE = (0x3001, 0x39FE, 0x3003), 0x0C15
_BODY, _RTF_BODY, _HTML_BODY = 0x1000, 0x1009, 0x1013
_ATTACHED, _SHORT_NAME, _LONG_NAME, _MIME = 0x3701, 0x3704, 0x3707, 0x370E
_CODE_PAGE, _CODE_PAGE_OF_HTML = 0x3FFD, 0x3FDE
_REFERENCES, _IN_REPLY_TO, _MESSAGE_ID = 0x1039, 0x1042, 0x1035
_SENT, _RECEIVED = 0x0039, 0x0E06
_UNKNOWN = "application/octet-stream"


class _Storage:
    """A message, a recipient or an attachment: in a `.msg`, each is a folder with a stream for each long property."""

    def __init__(self, ole: Any, path: list[str], header_bytes: int, charset: str | None = None) -> None:
        self.ole, self.path = ole, path
        table = (self._stream("__properties_version1.0") or b"")[header_bytes:]
        self.numbers: dict[int, int] = dict(struct.iter_unpack("<2xH4xI4x", table := table[: len(table) // 16 * 16]))
        self._ticks: dict[int, int] = dict(struct.iter_unpack("<2xH4xQ", table))
        self.charset = self.charset_in(_CODE_PAGE) or charset

    def _stream(self, name: str) -> bytes | None:
        return self.ole.openstream([*self.path, name]).read() if self.ole.exists([*self.path, name]) else None

    def charset_in(self, id: int) -> str | None:
        return f"cp{self.numbers[id]}" if id in self.numbers else None

    def time(self, id: int) -> datetime | None:
        with suppress(KeyError, OverflowError):
            return datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=self._ticks[id] // 10**7)
        return None

    def binary(self, id: int) -> bytes | None:
        return self._stream(f"__substg1.0_{id:04X}0102")

    def text(self, id: int) -> str:
        if (wide := self._stream(f"__substg1.0_{id:04X}001F")) is not None:
            return wide.decode("utf-16-le", "replace").rstrip("\0")
        return text_in((self._stream(f"__substg1.0_{id:04X}001E") or b"").rstrip(b"\0"), self.charset)

    def person(self, name: int, *addresses: int) -> str:
        address = next(filter(None, map(self.text, addresses)), "")
        return f"{self.text(name)} <{address}>".strip() if address else self.text(name)

    def children(self, prefix: str) -> list["_Storage"]:
        paths = (one for one in self.ole.listdir(streams=False, storages=True) if one[:-1] == self.path)
        return [_Storage(self.ole, path, 8, self.charset) for path in paths if path[-1].startswith(prefix)]


def read_msg(file: BinaryIO) -> Message:
    import olefile

    def read(intolerable: int) -> Message:
        with olefile.OleFileIO(file, raise_defects=intolerable) as ole:
            if not ole.exists("__properties_version1.0"):
                raise Refusal("it is not a message of Outlook")
            return _message(_Storage(ole, [], 32))

    with suppress(OSError):
        return read(olefile.DEFECT_INCORRECT)
    try:
        rest = read(olefile.DEFECT_FATAL)
    except OSError as error:
        raise Refusal(f"it cannot be read ({error})") from None
    return evolve(rest, flaws=[*rest.flaws, "it is damaged"])


def _message(message: _Storage) -> Message:
    headers = {"From": message.person(*_SENDER)}
    recipients = message.children("__recip")
    for kind, (name, shown) in enumerate(_SHOWN_RECIPIENTS.items(), 1):
        people = (one.person(*_RECIPIENT) for one in recipients if one.numbers.get(_RECIPIENT_TYPE, 1) & 3 == kind)
        headers[name] = ", ".join(people) or message.text(shown)
    headers["Subject"] = message.text(_SUBJECT)
    flaws: list[str] = []
    html = message.text(_HTML_BODY) or text_in(
        message.binary(_HTML_BODY) or b"", message.charset_in(_CODE_PAGE_OF_HTML)
    )
    parts = _body(message.text(_BODY), html, message.binary(_RTF_BODY), flaws)
    for attachment in message.children("__attach"):
        name, inner = attachment.text(_LONG_NAME) or attachment.text(_SHORT_NAME), f"__substg1.0_{_ATTACHED:04X}000D"
        if (data := attachment.binary(_ATTACHED)) is not None:
            parts.append(Part(attachment.text(_MIME).lower() or _UNKNOWN, data, name))
        elif message.ole.exists([*attachment.path, inner, "__properties_version1.0"]):
            attached = _Storage(message.ole, [*attachment.path, inner], 24, message.charset)
            parts.append(Part("message/rfc822", _message(attached), name))
        else:
            flaws.append("an attachment is a link or an embedded object")
    date, ids = (
        message.time(_SENT) or message.time(_RECEIVED),
        map(message.text, (_REFERENCES, _IN_REPLY_TO, _MESSAGE_ID)),
    )
    return Message({name: value for name, value in headers.items() if value}, parts, flaws, date, ids_in(*ids))


def read_tnef(file: BinaryIO) -> Message:
    from tnefparse import TNEF

    return _of_tnef(TNEF(file.read(), do_checksum=False))


def _of_tnef(tnef: Any) -> Message:
    plain, html = (
        one if isinstance(one, str) else text_in((one or b"").rstrip(b"\0"), tnef.codepage)
        for one in (tnef.body, tnef.htmlbody)
    )
    parts = _body(plain, html, None, []) or ([Part("application/rtf", rtf)] if (rtf := tnef.rtfbody) else [])
    for one in tnef.attachments:
        parts.append(Part(_UNKNOWN, _of_tnef(one.embed) if hasattr(one, "embed") else one.data, one.long_filename()))
    return Message({}, parts, [])


def _body(plain: str, html: str, compressed: bytes | None, flaws: list[str]) -> list[Part]:
    """Outlook keeps up to three forms of the same body."""
    import compressed_rtf

    if plain.strip() or html.strip():
        mime, text = ("text/plain", plain) if plain.strip() else ("text/html", html)
        return [Part(mime, text.encode(errors="replace"), charset="utf-8")]
    try:
        return [Part("application/rtf", compressed_rtf.decompress(compressed))] if compressed else []
    except Exception:  # The library has no type of its own for errors.
        flaws.append("its body is damaged")
        return []
