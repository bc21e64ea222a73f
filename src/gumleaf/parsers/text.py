"""The text of a document, for the search index."""

import email
import email.policy
import mailbox
import re
from collections.abc import Callable, Iterable, Iterator
from email.message import Message
from typing import Any

from gumleaf.parsers import sources
from gumleaf.parsers.encodings import decoded
from gumleaf.parsers.verdicts import Encrypted, Refusal, Verdict

MAX_CHARACTERS = 5_000_000
LIBRARIES = ("pypdfium2", "firecrawl-anydoc", "charset-normalizer", "lxml")
_OFFICE = (".doc", ".docx", ".docm", ".odt", ".rtf", ".epub", ".ppt", ".pptx", ".ppsx", ".odp", ".xls", ".xlsx", ".ods")
_OFFICE_TYPES = ("msword", "ms-excel", "ms-powerpoint", "officedocument", "opendocument", "/rtf", "/epub")
_HEADERS = ("From", "To", "Cc", "Subject")
_WITHIN_A_WORD = {"a", "abbr", "b", "em", "font", "i", "mark", "small", "span", "strong", "sub", "sup", "u", "wbr"}
_WITHIN_A_WORD_OF_XML = ("hi", "emph", "ex", "supplied", "unclear", "c", "g", "italic", "bold", "sc")
"""Those of TEI, EAD and JATS."""
_PLAIN = (".txt", ".srt", ".vtt")
_FIELD = re.compile(rb"[\w-]+: ")
_MAX_HEADER = 1 << 16


def kind_of(mime: str, extension: str) -> str | None:
    if mime == "application/pdf":
        return "pdf"
    if any(part in mime for part in _OFFICE_TYPES) or (extension in _OFFICE and not mime.startswith("text/")):
        return "office"
    if mime == "application/mbox" or extension == ".mbox":
        return "mailbox"
    if mime == "message/rfc822" or extension == ".eml":
        return "mail"
    if mime in ("text/html", "application/xhtml+xml") or (extension in (".htm", ".html") and not mime):
        return "html"
    if mime in ("application/xml", "text/xml"):
        return "xml"
    is_plain = mime.startswith("text/") or mime == "application/json" or (extension in _PLAIN and not mime)
    return "plain" if is_plain else None


def extract(kind: str, source: sources.Source) -> str:
    """On one line, and no longer than the limit."""
    pieces, length = [], 0
    for piece in _READERS[kind](sources.path_of(source)):
        pieces.append(words := " ".join(piece.split()))
        if (length := length + len(words) + 1) > MAX_CHARACTERS:
            break
    return " ".join(filter(None, pieces))[:MAX_CHARACTERS]


def start_of(kind: str | None, path: str, characters: int) -> str:
    """With its lines, for a person to read. Markup stays as it is."""
    shown = ""
    for piece in _READERS[kind if kind in ("office", "mail", "mailbox") else "plain"](path):
        if len(shown := shown + f"{piece}\n" * bool(piece)) > characters:
            return f"{shown[:characters]}…"
    return shown


def _of_pdf(path: str) -> Iterator[str]:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        raise Refusal("it needs a password" if "password" in str(error) else f"it cannot be read ({error})") from None
    with document:
        for page in document:
            yield page.get_textpage().get_text_range().replace("\ufffe", "")  # That marks a hyphen at a line's end.
            page.close()


def _of_office(path: str) -> Iterator[str]:
    import anydoc

    with open(path, "rb") as file:
        data = file.read()
    try:
        document = anydoc.to_document(data)
    except anydoc.ConvertError as error:
        if isinstance(error, anydoc.EncryptedError) or _is_locked(path):
            raise Refusal("it needs a password") from None
        is_unknown = isinstance(error, anydoc.UnsupportedError)
        raise Refusal("there is no reader for its format" if is_unknown else f"it cannot be read ({error})") from None
    yield from _of_blocks([*document.blocks, *(block for note in document.notes for block in note.blocks)])


def _is_locked(path: str) -> bool:
    from gumleaf.parsers.validators import ole

    try:
        ole.check(path, {})
    except Verdict as verdict:
        return isinstance(verdict, Encrypted)
    return False


def _of_blocks(blocks: Iterable[Any]) -> Iterator[str]:
    for block in blocks:
        yield block.text or _of_line(block.content or ())
        items = block.list.items if block.list else ()
        cells = (slot.cell for row in (block.table.grid if block.table else ()) for slot in row if slot.cell)
        for holder in (block, *items, *cells):
            yield from _of_blocks(holder.blocks or ())


def _of_line(parts: Iterable[Any]) -> str:
    return "".join(" " if one.kind == "line_break" else one.text or _of_line(one.content or ()) for one in parts)


def _start_of(path: str) -> bytes:
    """Enough for the limit, up to a space so that no letter is cut."""
    with open(path, "rb") as file:
        data = file.read(4 * MAX_CHARACTERS)
        return data[: data.rfind(b" ") or None] if file.read(1) and b"\0" not in data[:100] else data


def _of_plain(path: str) -> Iterator[str]:
    """Mail in a maildir has no extension, and PRONOM does not know all of it."""
    header = (data := _start_of(path))[:_MAX_HEADER].replace(b"\r", b"").partition(b"\n\n")[0]
    if _FIELD.match(header) and all(re.search(rb"(?im)^%b:" % name, header) for name in (b"From", b"MIME-Version")):
        yield from _of_mail(path)
    else:
        yield decoded(data)


def _of_html(path: str) -> Iterator[str]:
    yield _without_markup(decoded(_start_of(path)))


def _without_markup(text: str) -> str:
    from lxml import etree

    root = etree.fromstring(text.encode(), etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True))
    if root is None:
        return ""
    etree.strip_elements(root, "script", "style", with_tail=False)
    etree.strip_tags(root, *_WITHIN_A_WORD)
    return " ".join(root.itertext()) if text.strip() else ""


def _of_xml(path: str) -> Iterator[str]:
    """ALTO, the usual result of OCR, has its words in attributes."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    with open(path, "rb") as file:
        root = etree.parse(file, parser).getroot()
    for word in root.iter("{*}String"):
        whole, part = word.get("SUBS_CONTENT"), word.get("SUBS_TYPE")
        if not (whole and part == "HypPart2"):
            yield whole if whole and part == "HypPart1" else word.get("CONTENT", "")
    etree.strip_tags(root, *(f"{{*}}{name}" for name in _WITHIN_A_WORD_OF_XML))
    yield from root.itertext()


def _of_mail(path: str) -> Iterator[str]:
    with open(path, "rb") as file:
        yield from _of_message(email.message_from_binary_file(file, policy=email.policy.default))


def _of_mailbox(path: str) -> Iterator[str]:
    box = mailbox.mbox(path, create=False)
    for key in box.iterkeys():
        yield from _of_message(email.message_from_bytes(box.get_bytes(key), policy=email.policy.default))


def _of_message(message: Message) -> Iterator[str]:
    for part in message.walk():
        yield from (str(part[name]) for name in _HEADERS if name in part)
        yield part.get_filename() or ""
        if part.get_content_maintype() == "text" and isinstance(data := part.get_payload(decode=True), bytes):
            try:
                text = data.decode(part.get_content_charset() or "ascii")
            except (LookupError, UnicodeDecodeError):
                text = decoded(data)
            yield _without_markup(text) if part.get_content_subtype() == "html" else text


_READERS: dict[str, Callable[[str], Iterator[str]]] = {
    "pdf": _of_pdf,
    "office": _of_office,
    "mailbox": _of_mailbox,
    "mail": _of_mail,
    "html": _of_html,
    "xml": _of_xml,
    "plain": _of_plain,
}
