"""All that one stored file says: its own text, and its members at every depth, each identified and with its text."""

import itertools
import json
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from attrs import define, field

from gumleaf.base import durable
from gumleaf.base.progress import Meter
from gumleaf.base.settings import Settings
from gumleaf.base.spill import DiskDict
from gumleaf.base.streams import overlapped, read_at
from gumleaf.base.text import printable
from gumleaf.checks import extensions, siegfried
from gumleaf.checks.head_start import for_siegfried
from gumleaf.model import names
from gumleaf.model.files import Format
from gumleaf.model.findings import extension_of
from gumleaf.parsers import cells, pool, text
from gumleaf.preservation.examining import inside
from gumleaf.preservation.examining.inside import Budget, Listed, Said
from gumleaf.sip.files import PackageFile

NO_READER = "there is no reader for its format"
_MESSAGE = Format("fmt/278", "Internet Message Format", mime="message/rfc822")
_AT_LEAST = 1_000_000
"""A smaller file may unpack to as much as one of this size."""
_BATCH, _BATCH_CHARACTERS = 500, 4_000_000
_SNIFFED = 1 << 16
_MAX_NAME = 1000
_AROUND_A_PACKAGE = re.compile(r"^(\./)?([^/]+/(?=data/))?")
_CONTROLS = re.compile("[\x00-\x0b\x0d-\x1f\x7f-\x9f\ud800-\udfff]")


@define(eq=False, repr=False)
class Item:
    """A stored file, or a member of one."""

    listed: Listed
    file: PackageFile | None
    """None where there are no bytes to read."""
    format: Format
    holder: "Item | Tally"
    said: Said = field(factory=Said)
    position: int = 0
    path: str = ""
    """From the stored file down."""
    is_content: bool = True
    """Neither it nor what holds it is a package's paperwork."""
    kind: str | None = None
    unpacked: Path | None = None

    @property
    def tally(self) -> "Tally":
        return self.holder.tally if isinstance(self.holder, Item) else self.holder

    @property
    def depth(self) -> int:
        return self.holder.depth + 1 if isinstance(self.holder, Item) else 0


@define(eq=False, repr=False)
class Tally:
    """Of one stored file."""

    left: Budget
    characters: int
    """So many more of its members' are indexed. A small document may hold a very long text."""
    folder: Path | None
    """Where the helpers work that it has had so far. Others would only take more memory."""
    paths: DiskDict[int] = field(factory=DiskDict)
    members: int = 0
    is_final: bool = True
    """Another try with the same readers would get no further."""


class Contents:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self._settings, self._folder, self._numbers = settings, folder, itertools.count()
        self._meter, self._lock = Meter("Reading text"), threading.Lock()

    def of(self, files: Iterable[tuple[str, PackageFile]]) -> Iterator[Item]:
        """For files with their paths in the asset. Each is followed by its members, and each of these by its own."""
        return self._read(self._stored(path, file) for path, file in files)

    def _stored(self, path: str, file: PackageFile) -> Item:
        limits = self._settings.limits
        unpacked = min(limits.max_bytes, self._settings.examine.max_expansion * max(file.size, _AT_LEAST))
        tally = Tally(Budget(limits.max_files, unpacked), unpacked, cells.folder_for([file.source]))
        return Item(Listed(path, [], file.size, file.sha256), file, file.format or Format(), tally)

    def _read(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in overlapped((partial(self._looked_at, one) for one in items), pool.WORKERS, 2):
            self._meter.add(1)
            if item.kind in inside.ARCHIVES.values():  # One at a time, since each takes from what the next may have.
                self._unpack(item)
            yield _placed(item)
            if item.unpacked:
                yield from self._read(self._members_of(item, item.unpacked))
                durable.remove(item.unpacked)

    def _looked_at(self, item: Item) -> Item:
        if not ((file := item.file) and file.size):
            return item
        name, start = item.listed.name, read_at(file.place, file.offset or 0, min(file.size, _SNIFFED))
        item.is_content = not names.is_paperwork(_AROUND_A_PACKAGE.sub("", name), start[:4096])
        item.kind = kind = inside.kind_of(item.format, name, start)
        if not (kind or item.format.puid):
            item.kind = kind = inside.kind_of(Format(mime=item.listed.mime), "", start)
        if kind is None:
            item.said = item.said._replace(unread=NO_READER)
        elif kind not in inside.KINDS and item.tally.characters < 0:
            item.said = item.said._replace(unread=inside.TOO_MUCH)
        elif kind not in inside.KINDS:
            found, unread = self._answer(item, text.extract, kind, file.source, item.listed.charset) or ("", "")
            item.said = item.said._replace(text=found, unread=unread or item.said.unread)
        elif kind not in inside.ARCHIVES.values():
            self._unpack(item)
        return item

    def _unpack(self, item: Item) -> None:
        assert item.file and item.kind
        settings, tally = self._settings, item.tally
        if item.depth >= settings.examine.max_depth:
            item.said = item.said._replace(unread="it lies deeper than examine.max_depth")
            return
        target, extension = self._folder / f"inside-{next(self._numbers)}", _inner_extension(item.listed.name)
        arguments = item.kind, item.file.source, target, tally.left, extension, settings.containers.zip_code_page
        if answer := self._answer(item, inside.unpack, *arguments):
            said, taken, item.unpacked = Said(*answer[0]), Budget(*answer[1]), target
            item.said = said._replace(dated=said.dated or item.said.dated)
            with self._lock:
                tally.left = Budget(tally.left.members - taken.members, tally.left.bytes - taken.bytes)
            tally.is_final &= inside.NO_ROOM not in said.unread

    def _answer(self, item: Item, job: Callable[..., object], *arguments: object) -> Any:
        """None if the parser has failed, which is then noted."""
        assert item.file
        is_unpacking, size = job is inside.unpack, item.file.size
        allowance = pool.Allowance.for_a_file(self._settings.parsers, size, 5 if is_unpacking else 1)
        try:
            return pool.run(
                job,
                allowance,
                *arguments,
                folder=self._folder if is_unpacking and size > _AT_LEAST else item.tally.folder,
            )
        except pool.ParserFailed as failure:
            item.said = item.said._replace(unread=str(failure).replace(item.file.place, "the file"))
            item.tally.is_final &= not isinstance(failure, pool.ParserStopped)
            return None

    def _members_of(self, holder: Item, folder: Path) -> Iterator[Item]:
        batch, characters, last = list[Item](), 0, holder
        with open(folder / inside.LISTING) as listing:
            for number, line in enumerate(listing):
                listed = Listed(*json.loads(line))
                file = None if listed.address[0] == "mailbox" else _file_of(listed, folder, number)
                known = _MESSAGE if listed.address[0] == "mailbox" else Format()
                item = Item(
                    listed._replace(said=Said()),
                    file,
                    known,
                    last if listed.is_attached else holder,
                    Said(*listed.said),
                )
                last = last if listed.is_attached else item
                batch.append(item)
                if len(batch) >= _BATCH or (characters := characters + len(line)) >= _BATCH_CHARACTERS:
                    yield from _identified(batch)
                    batch, characters = [], 0
        yield from _identified(batch)


def _file_of(listed: Listed, folder: Path, number: int) -> PackageFile | None:
    if not listed.digest:
        return None
    place = folder / inside.PACK
    if listed.offset is None:
        place = (folder / str(number)).rename(folder / f"{number}-{names.safe_extension(listed.name)}")
    return PackageFile(listed.name, listed.size, 0, str(place), {"sha256": listed.digest}, offset=listed.offset)


def _identified(items: list[Item]) -> list[Item]:
    if some := [(item, item.file) for item in items if item.file and item.file.size]:
        try:
            files = [for_siegfried(file) for _, file in some]
            _, matches = siegfried.identify_batch(files, folder=items[0].tally.folder)
        except ChildProcessError:
            items[0].tally.is_final = False
            return items
        for (item, file), match in zip(some, matches, strict=True):
            item.format = extensions.checked_for_text(Format(*match), extension_of(file.path), file)
    return items


def _placed(item: Item) -> Item:
    """A member gets its position, a path that no other has, and no more text than is left."""
    item.said = item.said._replace(text=_CONTROLS.sub(" ", item.said.text))
    if isinstance(holder := item.holder, Item):
        tally, name = (
            item.tally,
            printable(names.readable(item.listed.name).removeprefix("./").strip("/"))[-_MAX_NAME:] or "unnamed",
        )
        item.position = tally.members = tally.members + 1
        item.path = wanted = f"{holder.path}/{name}".removeprefix("/")
        while not tally.paths.add(item.path, 1):
            tally.paths[wanted] = number = tally.paths[wanted] + 1
            item.path = f" ({number})".join(os.path.splitext(wanted))
        item.is_content &= holder.is_content
        tally.characters -= len(item.said.text)
        if tally.characters < 0 and item.said.text:
            item.said = item.said._replace(text="", unread=inside.TOO_MUCH)
    return item


def _inner_extension(name: str) -> str:
    return names.safe_extension(os.path.splitext(name)[0])
