"""Puts what an asset's files say into the catalogue: their text, their members and their personal data."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from attrs import define, field

from gumleaf.base.problems import Code, Problem
from gumleaf.base.spill import DiskDict
from gumleaf.base.text import count, one_line, printable
from gumleaf.catalogue import repeatable, texts
from gumleaf.catalogue.texts import Reading
from gumleaf.model import names
from gumleaf.preservation.examining import personal_data
from gumleaf.preservation.examining.contents import NO_READER, Item
from gumleaf.repository import Repository

_ROWS_AT_ONCE = 1000
_NAMED_CAUSES = 5
_MAX_HEADER = 500


@define(repr=False)
class _Progress:
    """Of one file."""

    file: Item
    has_text: bool = False
    is_whole: bool = True
    causes: dict[str, int] = field(factory=dict)


@define(repr=False)
class Indexer:
    repository: Repository
    asset_id: str
    readers: str
    known: DiskDict[Reading]
    """By digest."""
    texts_indexed: int = 0
    _rows: texts.Rows = field(factory=texts.Rows)

    def has_read(self, sha256: str) -> bool:
        return sha256 in self.known and self.known[sha256].readers == self.readers

    def warning_of(self, path: str, sha256: str) -> Problem | None:
        warning = self.known[sha256].warning if sha256 in self.known else ""
        return Problem(Code.TEXT_UNREAD, path, warning) if warning else None

    def add(self, items: Iterable[Item]) -> None:
        """A file's old rows and its new ones change places in one transaction, unless they are very many."""
        progress = None
        for item in items:
            if not item.position:
                self._end(progress)
                progress = self._begin(item)
            assert progress
            self._add(progress, item)
            if len(self._rows) >= _ROWS_AT_ONCE:
                self._write()
        self._end(progress)
        self._write()

    def _begin(self, file: Item) -> _Progress:
        """A reader that has failed takes nothing away that an earlier one found."""
        sha256, has_failed = file.listed.digest, file.said.unread and not (file.said.text or file.unpacked)
        if sha256 in self.known and not has_failed:
            self._rows.outdated.append(sha256)
        self._rows.readings[sha256] = Reading()
        return _Progress(file)

    def _add(self, progress: _Progress, item: Item) -> None:
        sha256, said = progress.file.listed.digest, item.said
        shared = {"asset_id": self.asset_id, "sha256": sha256}
        name = item.path.removeprefix(f"{item.holder.path}/") if isinstance(item.holder, Item) else ""
        named = " ".join(filter(None, [name * (item.listed.address[:1] != ["mailbox"]), said.text]))
        self._rows.entries += texts.rows_for(self.asset_id, sha256, named, item.position, is_content=item.is_content)
        for kind, number, examples in personal_data.findings(named, self.repository.settings.examine.terms):
            self._rows.findings.append(
                shared | {"member": item.position, "kind": kind, "count": number, "examples": examples}
            )
        if item.position or said.envelope:
            self._rows.members.append(shared | _as_a_member(item))
        progress.has_text |= bool(named)
        progress.is_whole &= not said.unread or names.is_litter(item.path)
        if item.position and said.unread not in ("", NO_READER):
            cause = (
                said.unread
                if said.unread in progress.causes or len(progress.causes) < _NAMED_CAUSES
                else "other causes"
            )
            progress.causes[cause] = progress.causes.get(cause, 0) + 1

    def _end(self, progress: _Progress | None) -> None:
        if progress is None:
            return
        file, own = progress.file, progress.file.said.unread
        of_members = (f"{count(number, 'member')}: {cause}" for cause, number in progress.causes.items())
        unread = printable("; ".join([own, *of_members] if own not in ("", NO_READER) else of_members))
        part = "Some of its text is not in the index" if progress.has_text else "Its text is not in the index"
        reading = Reading(progress.is_whole, unread and f"{part}: {unread}", self.readers * file.tally.is_final)
        self._rows.readings[file.listed.digest] = self.known[file.listed.digest] = reading
        self.texts_indexed += progress.has_text

    def _write(self) -> None:
        if self._rows:
            with repeatable.writing(self.repository.catalogue) as connection:
                self._rows.write(connection, self.asset_id)
        self._rows = texts.Rows()


def _as_a_member(item: Item) -> dict[str, Any]:
    listed, said, envelope = item.listed, item.said, item.said.envelope or {}
    return {
        "position": item.position,
        "parent": item.holder.position if isinstance(item.holder, Item) else -1,
        "member": item.path,
        "address": json.dumps(listed.address),
        "size": listed.size,
        "digest": listed.digest,
        "puid": item.format.puid,
        "mime": item.format.mime,
        "format": item.format.name,
        "dated": datetime.fromisoformat(said.dated) if said.dated else None,
        "unread": printable(said.unread),
    } | {
        name: one_line(envelope[name])[:_MAX_HEADER] if envelope else None
        for name in ("sender", "subject", "message_id", "thread")
    }
