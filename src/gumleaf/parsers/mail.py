"""The messages of a mailbox, one at a time, and the parts of a message."""

import base64
import binascii
import codecs
import email
import email.errors
import email.message
import email.policy
import email.utils
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, BinaryIO

from attrs import evolve, frozen

from gumleaf.parsers.encodings import decoded

HEADERS = ("From", "Sender", "Reply-To", "To", "Cc", "Bcc", "Resent-From", "Resent-To", "Subject")
_ENVELOPE = re.compile(r"From .* (Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(\w{3} +\d\d?|\d\d? +\w{3} +\d+) +\d\d?:\d\d")
"""The line before each message. Many programs do not escape other lines that start with "From "."""
_SHORT_ENVELOPE = re.compile(r"From (\S*|\S+@\S+ .*|- .*)\s*$")
"""Without a date in the usual form. It counts only if a header follows."""
_FIELD = re.compile(r"[\w-]+: ")
_ID = re.compile(r"<[^<>\s]{1,250}>")
_HALVES = re.compile("[\ud800-\udfff]")
"""UTF-7 can spell half a character, which no page or JSON can hold."""
_UUENCODED = re.compile(rb"^begin [0-7]{3,4} +([^\r\n]+)\r?\n((?:[ -`]*\r?\n)*?)end[ \r]*$", re.MULTILINE)
"""How mail had its attachments before MIME."""
_BODIES = ("text/plain", "text/html", "application/rtf", "text/rtf", "text/enriched")
_MAX_LINE, _MAX_HEADER = 1000, 1 << 16
_LOSSES = {
    email.errors.StartBoundaryNotFoundDefect: "its parts cannot be told apart",
    email.errors.NoBoundaryInMultipartDefect: "its parts cannot be told apart",
    email.errors.CloseBoundaryNotFoundDefect: "it is cut short",
    email.errors.InvalidBase64LengthDefect: "its Base64 is broken",
    email.errors.InvalidBase64CharactersDefect: "its Base64 is broken",
}
"""The defects by which words may be lost."""


@frozen
class Part:
    """A body or an attachment."""

    mime: str
    content: "bytes | Message"
    name: str = ""
    charset: str | None = None
    is_repeat: bool = False
    """It says in another form what an earlier part does."""

    @property
    def is_body(self) -> bool:
        is_text = self.mime in _BODIES and isinstance(self.content, bytes)
        return is_text and not self.name

    def as_bytes(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else self.content.as_bytes()


@frozen
class Message:
    headers: dict[str, str]
    parts: list[Part]
    flaws: list[str]
    """Why some of it may be missing."""
    date: datetime | None = None
    ids: tuple[str, ...] = ("",)
    """Those of the messages that it answers, the earliest first, and last its own."""
    original: email.message.Message | None = None

    def as_bytes(self) -> bytes:
        """As an `.eml`. One that Outlook has kept in its own form is written anew, the same each time."""
        if self.original is not None:
            return self.original.as_bytes(policy=email.policy.compat32.clone(max_line_length=None))
        written = email.message.Message()
        known = {"Date": self.date and email.utils.format_datetime(self.date), "Message-ID": self.ids[-1]}
        for name, value in (self.headers | known | {"References": " ".join(self.ids[:-1])}).items():
            if value:
                written[name] = " ".join(value.split())
        written["MIME-Version"] = "1.0"
        written.add_header("Content-Type", "multipart/mixed", boundary="=_part")
        for part in self.parts:
            main, _, sub = part.mime.partition("/") if isinstance(part.content, bytes) else ("application", "", "eml")
            one = email.message.MIMEPart()
            name = " ".join(part.name.split()) + ".eml" * isinstance(part.content, Message)
            charset = {"charset": part.charset} if part.charset else None
            one.set_content(part.as_bytes(), main, sub or "octet-stream", filename=name or None, params=charset)
            written.attach(one)
        return written.as_bytes()


def is_mail(file: BinaryIO) -> bool:
    """Mail in a maildir and Thunderbird's mailboxes have no extension, and PRONOM does not know all of them."""
    header = re.sub("\r\n?", "\n", _start_of(file)).partition("\n\n")[0]
    has_fields = all(re.search(f"(?im)^{name}:", header) for name in ("From", "MIME-Version"))
    return is_mailbox(file) or bool(_FIELD.match(header) and has_fields)


def is_mailbox(file: BinaryIO) -> bool:
    first, second, *_ = *_start_of(file).lstrip().splitlines(), "", ""
    return _is_envelope(first[:_MAX_LINE], second)


def _start_of(file: BinaryIO) -> str:
    start = file.read(_MAX_HEADER)
    file.seek(0)
    return start.removeprefix(codecs.BOM_UTF8).decode("latin-1")


def _is_envelope(line: str, following: str) -> bool:
    return bool(_ENVELOPE.match(line) or (_SHORT_ENVELOPE.match(line) and _FIELD.match(following)))


def spans(mailbox: BinaryIO) -> Iterator[range]:
    """Where each message lies, with its envelope. Only two lines are in memory at a time."""
    # Latin-1 has a letter for each byte, and the wrapper also knows the line ends of old Macs.
    lines = io.TextIOWrapper(mailbox, "latin-1", newline="")
    start, offset, line, is_new_line, has_content = 0, 0, "", True, False
    try:
        for following in iter(partial(lines.readline, _MAX_LINE), ""):
            if has_content and is_new_line and line.startswith("From ") and _is_envelope(line, following):
                yield range(start, offset)
                start = offset
            is_new_line, has_content = line[-1:] in "\r\n", has_content or bool(line.strip())
            offset, line = offset + len(line), following
        yield range(start, offset + len(line))
    finally:
        if not mailbox.closed:
            lines.detach()


def bytes_at(mailbox: BinaryIO, span: range) -> bytes:
    """A message as it was before it came into the mailbox. The file's position stays, for `spans` to go on from."""
    position = mailbox.tell()
    try:
        mailbox.seek(span.start)
        data = mailbox.read(len(span)).removeprefix(codecs.BOM_UTF8).lstrip()
    finally:
        mailbox.seek(position)
    if envelope := re.match(rb"From [^\r\n]*(\r\n?|\n)", data):
        data = data[envelope.end() :]
    return re.sub(rb"(?<=[\r\n])>(?=>*From )", b"", data) if b">From " in data else data


def parse(data: bytes) -> Message:
    return _message(email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip(), policy=_PlainHeaders()))


def ids_in(references: str, in_reply_to: str, own: str) -> tuple[str, ...]:
    return *(_ID.findall(references) or _ID.findall(in_reply_to)[:1]), "".join(_ID.findall(own)[:1])


def text_in(data: bytes, charset: str | None) -> str:
    """Mail often states no charset, or one that its bytes are not in."""
    with suppress(LookupError, ValueError):
        return _HALVES.sub("\ufffd", data.decode(charset or "ascii"))
    return decoded(data)[0]


class _PlainHeaders(email.policy.Compat32):
    """Every header is plain text. The parsers of addresses and parameters raise errors on much real mail."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        line = text_in(re.sub("[\r\n]", "", value).strip().encode("ascii", "surrogateescape"), None)
        with suppress(UnicodeError):
            return str(email.policy.default.header_factory("Subject", line)) if "=?" in line else line
        return line


def _message(parsed: email.message.Message) -> Message:
    flaws: list[str] = []
    parts = list(_parts(parsed, flaws))
    headers = {name: ", ".join(values) for name in HEADERS if (values := parsed.get_all(name))}
    ids = ids_in(*(parsed.get(name, "") for name in ("References", "In-Reply-To", "Message-ID")))
    return Message(headers, parts, list(dict.fromkeys(flaws)), _date(parsed.get("Date", "")), ids, parsed)


def _date(written: str) -> datetime | None:
    with suppress(ValueError, OverflowError, IndexError, TypeError):
        found = email.utils.parsedate_to_datetime(written)
        (found := found if found.tzinfo else found.replace(tzinfo=UTC)).astimezone(UTC)
        return found
    return None


def _parts(entity: Any, flaws: list[str]) -> Iterator[Part]:
    mime, name = entity.get_content_type(), entity.get_filename() or ""
    if not entity.is_multipart():
        mime = "text/plain" if entity.get_content_maintype() == "multipart" else mime
        part = Part(mime, data := entity.get_payload(decode=True) or b"", name, entity.get_content_charset())
        yield from _with_the_uuencoded(part, data, flaws) if mime == "text/plain" and part.is_body else [part]
    elif entity.get_content_maintype() == "message":
        for inner in entity.get_payload():
            # The standard forbids Base64 here, so Python does not undo it. Some programs use it all the same.
            is_encoded = entity.get("Content-Transfer-Encoding", "").lower() == "base64" and not inner.keys()
            yield Part(
                mime, parse(base64.b64decode(inner.get_payload() + "==")) if is_encoded else _message(inner), name
            )
    else:
        is_said = False
        for inner in entity.get_payload():
            parts = list(_parts(inner, flaws))
            yield from (evolve(one, is_repeat=True) if is_said else one for one in parts)
            is_said |= mime == "multipart/alternative" and any(one.is_body and one.as_bytes().strip() for one in parts)
        for margin in (entity.preamble, entity.epilogue):
            if margin and margin.strip():
                yield Part("text/plain", margin.encode("ascii", "surrogateescape"))
    flaws += [_LOSSES[type(defect)] for defect in entity.defects if type(defect) in _LOSSES]


def _with_the_uuencoded(body: Part, data: bytes, flaws: list[str]) -> list[Part]:
    attached = []

    def take(found: re.Match[bytes]) -> bytes:
        # A line says how many bytes it has, and some programs pad it further.
        lines = (line[: ((line[0] - 32 & 63) * 4 + 5) // 3] for line in found[2].splitlines() if line)
        content = b"".join(map(binascii.a2b_uu, lines))
        attached.append(Part("application/octet-stream", content, text_in(found[1].strip(), body.charset)))
        return b""

    rest = _UUENCODED.sub(take, data) if b"begin " in data else data
    flaws += ["a uuencoded attachment is broken"] if re.search(rb"(?m)^begin [0-7]{3,4} .*\nM", rest) else []
    return [evolve(body, content=rest), *attached]
