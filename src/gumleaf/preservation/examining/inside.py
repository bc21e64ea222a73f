"""Jobs for a parser's helper: they unpack one level of a zip, a tar, a 7z, a mailbox or a message."""

import bz2
import gzip
import hashlib
import io
import json
import lzma
import mimetypes
import re
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO

from gumleaf.base.problems import Code, ContentError
from gumleaf.base.streams import chunks_of, write_file
from gumleaf.base.text import printable
from gumleaf.model import names
from gumleaf.model.files import Format
from gumleaf.parsers import mail, sources, text
from gumleaf.parsers.validity import Refusal

ARCHIVES = {
    "x-fmt/263": "zip",
    "x-fmt/265": "tar",
    "fmt/484": "7z",
    "x-fmt/266": "gzip",
    "x-fmt/268": "bzip2",
    "fmt/1098": "xz",
}
"""By PRONOM id."""
KINDS = (*ARCHIVES.values(), "mailbox", *text.MESSAGES)
STRETCHES = ("mailbox", "stored", "deflated")
"""Such a member is taken from its own bytes alone."""
LISTING, PACK = "listing", "pack"
NO_ROOM = "work/ has no room for it"
TOO_MUCH = "it unpacks to more than examine.max_expansion and limits.max_bytes allow"
_STREAMS: dict[str, Callable[[str], Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
_SMALL = 256 << 10
_SPARE_BYTES = 64 << 20
_MAX_SHOWN = 200_000
_CAUSES = {
    Code.CONTAINER_ENCRYPTED: "it needs a password",
    Code.CONTAINER_TRUNCATED: "it is cut short",
    Code.UNSUPPORTED_COMPRESSION: "there is no reader for its compression",
    Code.TOO_MANY_FILES: "it has more members than limits.max_files",
    Code.TOO_MANY_BYTES: TOO_MUCH,
}


class Budget(NamedTuple):
    """What is left for one stored file, at all depths."""

    members: int
    bytes: int


class Said(NamedTuple):
    """What a message says itself, or a file that has no members."""

    text: str = ""
    unread: str = ""
    envelope: dict[str, str] | None = None
    """Of a message: its `sender`, `subject`, `message_id` and `thread`."""
    dated: str | None = None


class Listed(NamedTuple):
    """A line of the listing."""

    name: str
    address: list[Any]
    """The kind of what holds it and its number there, or else one of `STRETCHES` with a start and an end."""
    size: int = 0
    digest: str = ""
    offset: int | None = None
    """In the pack. A larger one has a file of its own, named by its line, and a mailbox's message has neither."""
    mime: str = ""
    charset: str | None = None
    """Both as a message declares them."""
    said: Said = Said()
    is_attached: bool = False
    """It lies in the last message before it, and not in the mailbox itself."""


class _Source(NamedTuple):
    name: str
    read: Callable[[], Iterable[bytes]] | None
    """None for a link or a device."""
    dated: str | None = None
    mime: str = ""
    charset: str | None = None
    locate: Callable[[], Sequence[object] | None] = lambda: None
    size: int = 0
    """As it is declared."""


class _Full(Exception):
    """The budget or the disk."""


def kind_of(found: Format, path: str, start: bytes) -> str | None:
    """One of `KINDS`, or else that of the reader of its text."""
    kind = ARCHIVES.get(found.puid) or text.kind_of_file(found.mime, path)
    if kind is None and (found.is_guess or not found.puid or "text match" in found.basis):
        # PRONOM does not know a zip that is cut short, and goes by the name for a text such as notes.bak.
        is_text = start and not re.search(rb"[\0-\x06\x0e-\x19]", start) and not found.mime.startswith("image/")
        kind = "zip" if start.startswith(b"PK\3\4") else "plain" if is_text else None
    if kind in ("plain", "mail"):
        file = io.BytesIO(start)
        return "mailbox" if mail.is_mailbox(file) else "mail" if mail.is_mail(file) else kind
    return kind


def unpack(
    kind: str, source: sources.Source, target: str, budget: list[int], extension: str, code_page: str
) -> tuple[Said, Budget]:
    """Fills the folder `target`, and says what that has taken. `extension` is the inner one, as in `.mbox.gz`."""
    (folder := Path(target)).mkdir()
    path, said = sources.path_of(source), Said()
    with open(path, "rb") as file, open(folder / LISTING, "w") as listing, open(folder / PACK, "wb") as pack:
        writer = _Writer(folder, listing, pack, Budget(*budget))
        try:
            if kind == "mailbox":
                for number, span in enumerate(mail.spans(file), 1):
                    _add_message(writer, number, span, mail.bytes_at(file, span))
            elif kind in text.MESSAGES:
                said = _said_in(message := text.message_in(kind, file))
                writer.add_all(kind, _attachments(message))
            else:
                writer.add_all(
                    kind, _of_an_archive(kind, path, writer.budget, extension, code_page, folders := dict[str, None]())
                )
                said = Said(*text.joined(chain(folders, _comments(path) if kind == "zip" else ())))
        except MemoryError:
            raise
        except Exception as error:
            said = said._replace(unread="; ".join(filter(None, [said.unread, _cause(error)])))
    return said, Budget(writer.lines, writer.bytes)


def take(source: str, target: str, address: list[Any], code_page: str) -> None:
    """Writes one member. For one of `STRETCHES`, the source is just that stretch."""
    with open(source, "rb") as file:
        write_file(target, _bytes_of(source, file, address[0], address[1], code_page))


def _bytes_of(path: str, file: BinaryIO, kind: str, number: int, code_page: str) -> Iterator[bytes]:
    from gumleaf.containers import decompression

    if kind == "mailbox":
        yield mail.bytes_at(file, range(Path(path).stat().st_size))
    elif kind in STRETCHES:
        yield from decompression.deflate(chunks_of(file)) if kind == "deflated" else chunks_of(file)
    else:
        is_a_message, all_of_it = kind in text.MESSAGES, Budget(1 << 60, 1 << 60)
        found = (
            _attachments(text.message_in(kind, file))
            if is_a_message
            else _of_an_archive(kind, path, all_of_it, "", code_page, {})
        )
        read = next(islice(found, number, None)).read
        assert read
        yield from read()


def show(source: str, target: str, kind: str) -> None:
    """Writes the headers and the body of a message, as JSON."""
    with open(source, "rb") as file:
        message = text.message_in(kind, file)
    date = {"Date": f"{message.date:%Y-%m-%d %H:%M %z}"} if message.date else {}
    body = text.as_lines(text.of_the_body(message, with_repeats=False), _MAX_SHOWN)
    Path(target).write_text(json.dumps([message.headers | date, body]))


class _Writer:
    def __init__(self, folder: Path, listing: TextIO, pack: BinaryIO, budget: Budget) -> None:
        self._folder, self._listing, self._pack = folder, listing, pack
        self.lines = self.bytes = 0
        self.budget = Budget(budget.members, min(budget.bytes, room := shutil.disk_usage(folder).free - _SPARE_BYTES))
        self._too_much = NO_ROOM if room < budget.bytes else TOO_MUCH

    def note(self, line: Listed) -> None:
        if self.lines >= self.budget.members:
            raise _Full(_CAUSES[Code.TOO_MANY_FILES])
        self._listing.write(f"{json.dumps(line)}\n")
        self.lines += 1

    def add_all(self, kind: str, found: Iterable[_Source], *, is_attached: bool = False) -> None:
        for number, (name, read, dated, mime, charset, locate, size) in enumerate(found):
            line = Listed(
                name, [kind, number], mime=mime, charset=charset, said=Said(dated=dated), is_attached=is_attached
            )
            try:
                line = self._kept(line, read())._replace(address=[*(locate() or line.address)]) if read else line
            except (_Full, MemoryError):
                raise
            except Exception as error:
                line = line._replace(size=min(size, 1 << 62), said=Said(unread=_cause(error), dated=dated))
            self.note(line)

    def _kept(self, line: Listed, chunks: Iterable[bytes]) -> Listed:
        digest, start, size = hashlib.sha256(), [], 0

        def counted() -> Iterator[bytes]:
            nonlocal size
            for chunk in chunks:
                size, self.bytes = size + len(chunk), self.bytes + len(chunk)
                if self.bytes > self.budget.bytes:
                    raise _Full(self._too_much)
                digest.update(chunk)
                yield chunk

        for chunk in (rest := counted()):
            start.append(chunk)
            if size > _SMALL:
                write_file(self._folder / str(self.lines), chain(start, rest))
                return line._replace(size=size, digest=digest.hexdigest())
        offset = self._pack.tell()
        self._pack.writelines(start)
        return line._replace(size=size, digest=digest.hexdigest(), offset=offset)


def _add_message(writer: _Writer, number: int, span: range, data: bytes) -> None:
    line = Listed(f"{number}.eml", ["mailbox", span.start, span.stop], len(data), hashlib.sha256(data).hexdigest())
    try:
        said = _said_in(message := mail.parse(data))
    except Exception as error:
        writer.note(line._replace(said=Said(unread=_cause(error))))
        return
    if data:
        writer.note(line._replace(said=said))
        writer.add_all("mail", _attachments(message), is_attached=True)


def _said_in(message: mail.Message) -> Said:
    found = text.joined(chain(message.headers.values(), text.of_the_body(message, with_repeats=True)))
    envelope = {"sender": message.headers.get("From", ""), "subject": message.headers.get("Subject", "")}
    envelope |= {"message_id": message.ids[-1], "thread": message.ids[0]}
    return Said(*found, envelope, message.date.isoformat() if message.date else None)


def _attachments(message: mail.Message) -> Iterator[_Source]:
    for number, part in enumerate((one for one in message.parts if not one.is_body), 1):
        is_message = isinstance(part.content, mail.Message)
        extension = ".eml" if is_message else mimetypes.guess_extension(part.mime) or ""
        name = part.name.replace("/", "_") or f"attachment-{number}{extension}"
        name += ".eml" * (is_message and not name.lower().endswith(".eml"))
        yield _Source(name, partial(map, mail.Part.as_bytes, [part]), None, part.mime, part.charset)


def _of_an_archive(
    kind: str, path: str, left: Budget, extension: str, code_page: str, folders: dict[str, None]
) -> Iterator[_Source]:
    """`folders` gets the names of those that are listed, which may be empty."""
    from pydantic import ByteSize

    from gumleaf.base.settings import ContainerSettings, Limits, Settings
    from gumleaf.containers import sevenzip, tar, zip

    if opened := _STREAMS.get(kind):
        with opened(path) as stream:
            if not (any(head := stream.read(512)) and tar.is_plain_tar(head)):
                yield _Source(f"content{extension}", lambda: chain([head], chunks_of(stream)))
                return
    limits = Limits.model_construct(max_files=left.members, max_bytes=ByteSize(left.bytes))
    settings = Settings.model_construct(limits=limits, containers=ContainerSettings(zip_code_page=code_page))
    reader = zip.Zip if kind == "zip" else sevenzip.SevenZip if kind == "7z" else tar.Tar
    for member in reader(Path(path), settings).members():
        if member.type == "folder":
            folders[printable(names.readable(names.basename(member.name.rstrip("/"))))] = None
        else:
            read = member.read if member.type == "file" else None
            yield _Source(member.name, read, _moment(member.mtime_ns), locate=member.locate, size=member.size)


def _comments(path: str) -> Iterator[str]:
    with zipfile.ZipFile(path) as archive:
        comments = archive.comment, *(one.comment for one in archive.infolist())
    return (mail.text_in(one, "utf-8") for one in comments if one)


def _moment(nanoseconds: int) -> str | None:
    return datetime.fromtimestamp(nanoseconds // 10**9, UTC).isoformat() if 0 < nanoseconds < 10**20 else None


def _cause(error: Exception) -> str:
    """With no name in it, since a warning goes to places from which a deletion could not erase one."""
    if isinstance(error, ContentError):
        return _CAUSES.get(Code(error.problems[0].code), "it is damaged")
    return str(error) if isinstance(error, Refusal | _Full) else f"it cannot be read ({type(error).__name__})"
