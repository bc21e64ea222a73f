"""The text of a file, for the search index and for previews. This chooses the reader, also for each attachment."""

import io
import mimetypes
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import BinaryIO, NamedTuple

from gumleaf.parsers import mail, markup, office_text, outlook, pdfs, sources
from gumleaf.parsers.encodings import decoded
from gumleaf.parsers.gaps import Gap, PageEnd, Pieces, within
from gumleaf.pronom import extension_types, mime_types

EDITION = 4
"""Raise it when a reader finds more than before. Examinations then read all stored text again."""
LIBRARIES = ("pypdfium2", "firecrawl-anydoc", "chardet", "lxml", "olefile", "tnefparse", "compressed-rtf")
MAX_CHARACTERS = 5_000_000
_MAX_BYTES = 4 * MAX_CHARACTERS
_NAMED_GAPS = 5
_OFFICE = (".doc", ".docx", ".docm", ".odt", ".rtf", ".epub", ".ppt", ".pptx", ".ppsx", ".odp", ".xls", ".xlsx", ".ods")
_OFFICE_TYPES = ("msword", "ms-excel", "ms-powerpoint", "officedocument", "opendocument", "/rtf", "/epub")
_PLAIN = (".ini", ".sql")
_WITHOUT_WORDS = ("image/", "audio/", "video/", "signature")


class Extract(NamedTuple):
    text: str
    """On one line, and no longer than the limit. A form feed parts the pages of a PDF."""
    unread: str
    """What could not be read, and why. Empty if all was."""


def kind_of(mime: str, extension: str) -> str | None:
    if mime == "application/pdf" or (extension == ".pdf" and not mime):
        return "pdf"
    if any(part in mime for part in _OFFICE_TYPES) or (extension in _OFFICE and not mime.startswith("text/")):
        return "office"
    if extension == ".msg" and not mime.startswith(("text/", "message/")):
        return "outlook"
    if "ms-tnef" in mime or extension == ".tnef":
        return "tnef"
    if mime == "application/mbox" or extension == ".mbox":
        return "mailbox"
    if mime == "message/rfc822" or mime.startswith("multipart/") or extension == ".eml":
        return "mail"
    if mime in ("text/html", "application/xhtml+xml") or (extension in (".htm", ".html") and not mime):
        return "html"
    if mime in ("application/xml", "text/xml"):
        return "xml"
    is_named_as_text = extension in _PLAIN or mime_types.is_text(extension_types.by_extension().get(extension, ""))
    is_plain = mime.startswith("text/") or mime == "application/json" or (is_named_as_text and not mime)
    return "plain" if is_plain else None


def kind_of_file(mime: str, path: str) -> str | None:
    """PRONOM does not know Outlook's `winmail.dat`, and its extension says nothing."""
    name = PurePosixPath(path.lower())
    return "tnef" if name.match("winmail*.dat") else kind_of(mime, name.suffix)


def extract(kind: str, source: sources.Source, charset: str | None = None) -> Extract:
    """`charset` is what a message says of its attachment."""
    with open(sources.path_of(source), "rb") as file:
        return joined(_pieces(kind, file, charset), with_pages=kind == "pdf")


def joined(found: Pieces, *, with_pages: bool = False) -> Extract:
    pieces, length, causes, gaps = [], 0, list[str](), 0
    for piece in found:
        if isinstance(piece, Gap):
            causes += [piece.cause] if (gaps := gaps + 1) <= _NAMED_GAPS else []
        elif words := "\f" if isinstance(piece, PageEnd) and with_pages else " ".join(piece.split()):
            pieces.append(words)
            if (length := length + len(words) + 1) > MAX_CHARACTERS + 1:
                causes.insert(0, f"only its first {MAX_CHARACTERS:,} characters are indexed")
                break
    causes += [f"and {gaps - _NAMED_GAPS:,} more"] if gaps > _NAMED_GAPS else []
    return Extract(" ".join(pieces).rstrip()[:MAX_CHARACTERS], "; ".join(causes))


def start_of(kind: str | None, path: str, characters: int) -> str:
    """With its lines, for a person to read. Markup stays as it is."""
    with open(path, "rb") as file:
        return as_lines(_READERS["plain" if kind in (None, "html", "xml") else kind](file), characters)


def as_lines(pieces: Pieces, characters: int) -> str:
    shown = ""
    for piece in pieces:
        line = f"[Not shown: {piece.cause}]" if isinstance(piece, Gap) else piece
        if len(shown := shown + f"{line}\n" * bool(line)) > characters:
            return f"{shown[:characters]}…"
    return shown


def message_in(kind: str, file: BinaryIO) -> mail.Message:
    return _MESSAGES[kind](file)


def of_the_body(message: mail.Message, *, with_repeats: bool) -> Pieces:
    for number, part in enumerate(message.parts, 1):
        if part.is_body and (with_repeats or not part.is_repeat):
            yield from within(f"part {number:,}", _of_part(part))
    yield from map(Gap, message.flaws)


def _pieces(kind: str, file: BinaryIO, charset: str | None) -> Pieces:
    is_declared = charset and kind in ("plain", "html")
    return _of_characters(file, charset, is_html=kind == "html") if is_declared else _READERS[kind](file)


def _of_characters(file: BinaryIO, charset: str | None, *, is_html: bool) -> Pieces:
    data = file.read(_MAX_BYTES)
    text, is_sure = (mail.text_in(data, charset), True) if charset else decoded(data)
    yield from markup.text_of_html(text) if is_html else [text]
    if file.read(1):
        yield Gap(f"only its first {_MAX_BYTES:,} bytes are read")
    elif "\ufffd" in text:
        yield Gap("some of its bytes are not characters")
    elif not is_sure:
        yield Gap("its encoding could not be told, so words beyond ASCII may be misread")


def _of_plain(file: BinaryIO) -> Pieces:
    return _of_mail(file) if mail.is_mail(file) else _of_characters(file, None, is_html=False)


def _of_mail(file: BinaryIO) -> Pieces:
    return _of_mailbox(file) if mail.is_mailbox(file) else _of_message(mail.parse(file.read()))


def _of_mailbox(file: BinaryIO) -> Pieces:
    def read(span: range) -> Pieces:
        yield from _of_message(mail.parse(mail.bytes_at(file, span)))

    for number, span in enumerate(mail.spans(file), 1):
        yield from within(f"message {number:,}", read(span))


def _of_message(message: mail.Message) -> Pieces:
    yield from message.headers.values()
    for number, part in enumerate(message.parts, 1):
        yield part.name
        yield from within(f"part {number:,}", _of_part(part))
    yield from map(Gap, message.flaws)


def _of_part(part: mail.Part) -> Pieces:
    if isinstance(part.content, mail.Message):
        yield from _of_message(part.content)
        return
    # Senders give many attachments the wrong type, or none, so the name counts first.
    extension, file = PurePosixPath(part.name).suffix.lower(), io.BytesIO(part.content)
    named = mimetypes.types_map.get(extension, "")
    kind = kind_of_file(named, part.name) or kind_of(part.mime, "")
    if kind in ("plain", "html"):
        yield from _of_characters(file, part.charset, is_html=kind == "html")
    elif kind:
        yield from _READERS[kind](file)
    elif part.content and not any(word in mime for word in _WITHOUT_WORDS for mime in (named, part.mime)):
        yield Gap("there is no reader for its format")


_MESSAGES: dict[str, Callable[[BinaryIO], mail.Message]] = {
    "mail": lambda file: mail.parse(file.read()),
    "outlook": outlook.read_msg,
    "tnef": outlook.read_tnef,
}
MESSAGES = tuple(_MESSAGES)
_READERS: dict[str, Callable[[BinaryIO], Pieces]] = {
    "pdf": lambda file: pdfs.text_of(file, lambda name, data: _of_part(mail.Part("", data, name))),
    "office": office_text.text_of,
    "outlook": lambda file: _of_message(outlook.read_msg(file)),
    "tnef": lambda file: _of_message(outlook.read_tnef(file)),
    "mailbox": _of_mailbox,
    "mail": _of_mail,
    "html": lambda file: _of_characters(file, None, is_html=True),
    "xml": markup.text_of_xml,
    "plain": _of_plain,
}
