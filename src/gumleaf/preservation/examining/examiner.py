"""Takes stored files into the work folder, a batch at a time, and has the checks of an ingest look at them."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from attrs import define, field, frozen

from gumleaf.aip import ranged
from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.base import durable
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, Problem
from gumleaf.base.settings import FormatSettings
from gumleaf.base.space import require_space
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import overlapped, read_at, write_afresh
from gumleaf.base.version import SOFTWARE
from gumleaf.catalogue import examinations, texts
from gumleaf.checks import clamd, formats, validity, viruses
from gumleaf.model import names
from gumleaf.model.files import FileRecord
from gumleaf.model.findings import Check, Finding, extension_of, key_of, properties_of
from gumleaf.parsers import pool, sources, text, validators
from gumleaf.repository import Repository
from gumleaf.sip.files import Files, PackageFile, Tree

_BATCH_BYTES, _BATCH_FILES = 512 << 20, 2000
_ROWS_AT_ONCE = 500
_MAX_UNREAD = 1000
"""So many files of an asset are remembered for another try at their text. With more, all its text is read again."""
_MARK = 6
"""Each is remembered by so many digits of its digest, which are too few to identify a file that is later deleted."""
_CONTROLS = re.compile("[\x00-\x0b\x0d-\x1f\x7f-\x9f\ud800-\udfff]")


@frozen
class Tools:
    scans: bool
    fingerprint: str
    """With the same, an examination would find the same."""
    text_readers: str
    """The same for text alone. New virus signatures come daily, and are no reason to read all text again."""

    @classmethod
    def of(cls, repository: Repository) -> "Tools":
        """Raises if clamd should be there and is not."""
        settings = repository.settings
        scans = not viruses.reason_to_skip(settings.clamav, repository.has_scanned)
        parts = [
            SOFTWARE,
            clamd.Connection(settings.clamav).engine() if scans else "",
            sources.with_version("pygfried"),
        ]
        readers = _digest([str(text.EDITION), *map(sources.with_version, text.LIBRARIES)])
        parts += [*map(validators.tool_of, validators.by_name()), readers]
        parts += map(str, (settings.validation.enabled, settings.examine.index_text, settings.parsers))
        return cls(scans, _digest(parts), readers)


def _digest(parts: list[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


@define(repr=False)
class Examiner:
    """Examines the versions of one asset."""

    repository: Repository
    reader: Reader
    tools: Tools
    folder: Path
    indexed: DiskDict[None]
    """The digests of the files whose text is in the index."""
    found: DiskDict[tuple[Finding, ...]] = field(factory=DiskDict)
    """By key. Nothing for a file that could not be read."""
    problems: Spool[Problem] = field(factory=Spool)
    warnings: Spool[Problem] = field(factory=Spool)
    files: int = 0
    bytes: int = 0
    texts_indexed: int = 0
    _read: DiskDict[None] = field(factory=DiskDict)
    """The digests of the files whose text need not be read again."""
    _unread: DiskDict[None] = field(factory=DiskDict)
    """The digests of the files whose text was not read in full."""

    def at(self, commit: Commit, listing: Iterable[FileRecord]) -> None:
        catalogue, history = self.repository.catalogue, self.reader.history
        if commit.version != history.head.version or not self.repository.settings.examine.index_text:
            self._in_batches(commit, listing, with_text=False)
            return
        with catalogue.reading() as connection:
            earlier = examinations.text_readers(connection, history.asset_id)
        earlier_readers, _, rest = (earlier or "").partition(" ")
        unread = set(rest.split())
        if earlier_readers == self.tools.text_readers:
            self._read = DiskDict((digest, None) for digest in self.indexed if digest[:_MARK] not in unread)
        readers = ""
        try:
            self._in_batches(commit, listing, with_text=True)
            # Text that was read only in part is tried again each time, so that each result has its warning.
            if not self.problems and len(self._unread) <= _MAX_UNREAD:
                readers = " ".join([self.tools.text_readers, *sorted(one[:_MARK] for one in self._unread)])
        finally:
            if readers != earlier:
                with catalogue.writing() as connection:
                    examinations.record_text_readers(connection, history.asset_id, readers)

    def _in_batches(self, commit: Commit, listing: Iterable[FileRecord], *, with_text: bool) -> None:
        new = (file for file in listing if file.role == "content" and self.found.add(key_of(file), ()))
        for batch in ranged.batches(new, _BATCH_BYTES, _BATCH_FILES):
            self.folder.mkdir()
            try:
                self._check(self._fetch(commit, batch), with_text=with_text)
            finally:
                durable.remove(self.folder)

    def _fetch(self, commit: Commit, batch: list[FileRecord]) -> dict[str, FileRecord]:
        """By their names in the folder."""
        require_space(self.folder, sum(file.size for file in batch))
        fetched = {}
        for number, (file, fetch) in enumerate(ranged.fetches(self.reader, commit, batch)):
            name = f"{number}{extension_of(file.path)}"
            try:
                fetch(partial(write_afresh, self.folder / name))
            except Damage:
                (self.folder / name).unlink(missing_ok=True)
                message = "It could not be examined: no copy of it is whole. Audit it first."
                self.problems.append(Problem(Code.FILE_DAMAGED, file.path, message))
            else:
                fetched[name] = file
                self.files, self.bytes = self.files + 1, self.bytes + file.size
        return fetched

    def _check(self, fetched: dict[str, FileRecord], *, with_text: bool) -> None:
        settings = self.repository.settings
        infected = self._scan(fetched) if self.tools.scans and fetched else set()
        files = self._as_files({name: file for name, file in fetched.items() if name not in infected})
        tool = formats.identify(files, FormatSettings(unknown="allow")).tool
        for name, file in files.pairs():
            if found := file.format:
                self._note(fetched[name], "format", found.puid, tool, properties=properties_of(found))
        for name, _, checked in validity.validate(files, settings.parsers) if settings.validation.enabled else ():
            self._note(fetched[name], "validity", checked.validity, checked.tool, checked.reason, checked.properties)
            if validity.has_given_up(checked):
                self.warnings.extend(filter(None, [validity.problem_of(fetched[name].path, checked)]))
        if with_text:
            for name in infected:
                self._unread.add(fetched[name].sha256, None)
            self._index(files, fetched)

    def _as_files(self, fetched: dict[str, FileRecord]) -> Files:
        return Tree.of(
            PackageFile(name, file.size, 0, str(self.folder / name), {"sha256": file.sha256})
            for name, file in fetched.items()
        ).files

    def _scan(self, fetched: dict[str, FileRecord]) -> set[str]:
        """Returns the names of the infected files, which no parser is to see."""
        settings = self.repository.settings
        strict = settings.model_copy(update={"clamav": settings.clamav.model_copy(update={"continue_on_error": False})})
        scan = viruses.scan(partial(self._as_files, fetched), strict, self.folder.parent)
        self.repository.note_scan()
        for name, file in fetched.items():
            if scanned := scan.files.get(name):
                self._note(file, "virus", scanned.verdict, scan.engine, scanned.note)
            else:
                self.problems.append(Problem(Code.NOT_SCANNED, file.path, "The scan ended before this file."))
        return {name for name in fetched if name not in scan.files or scan.files[name].verdict == "infected"}

    def _note(
        self,
        file: FileRecord,
        check: Check,
        verdict: str,
        tool: str,
        reason: str = "",
        properties: Mapping[str, object] = {},
    ) -> None:
        about = {"sha256": file.sha256, "extension": extension_of(file.path), "check": check, "tool": tool, "at": now()}
        finding = Finding.model_validate(about | {"verdict": verdict, "reason": reason, "properties": properties})
        self.found[finding.key] = (*self.found[finding.key], finding)

    def _index(self, files: Files, fetched: dict[str, FileRecord]) -> None:
        """A preservation copy says what its original does."""
        wanted = (
            partial(self._text_of, kind, file, fetched[name])
            for name, file in files.pairs()
            if file.format and (kind := text.kind_of_file(file.format.mime, fetched[name].path))
            if not fetched[name].derived_from and self._read.add(file.sha256, None)
        )
        rows, outdated, read = [], [], list[str]()
        for file, found, is_content in overlapped(wanted, pool.WORKERS):
            if found.unread:
                self._unread.add(file.sha256, None)
                part = "Some of its text is not in the index" if found.text else "Its text is not in the index"
                self.warnings.append(Problem(Code.TEXT_UNREAD, file.path, f"{part}: {found.unread}"))
            else:
                read.append(file.sha256)
            # A reader that has failed takes nothing away that an earlier one found.
            if file.sha256 in self.indexed and (found.text or not found.unread):
                outdated.append(file.sha256)
            if found.text:
                rows += texts.rows_for(self.reader.history.asset_id, file.sha256, found.text, is_content=is_content)
                self.texts_indexed += 1
            if len(rows) >= _ROWS_AT_ONCE:
                self._replace(outdated, rows, read)
        self._replace(outdated, rows, read)

    def _replace(self, outdated: list[str], rows: list[dict[str, Any]], read: list[str]) -> None:
        """In one transaction, so that a search meanwhile finds the old text or the new."""
        if outdated or rows or read:
            with self.repository.catalogue.writing() as connection:
                texts.remove(connection, self.reader.history.asset_id, outdated)
                texts.add(connection, rows)
                texts.note_read(connection, self.reader.history.asset_id, read)
        for written in (outdated, rows, read):
            written.clear()

    def _text_of(self, kind: str, file: PackageFile, stored: FileRecord) -> tuple[FileRecord, text.Extract, bool]:
        start = read_at(file.source.place, file.source.offset or 0, min(file.size, 4096))
        is_content = not names.is_paperwork(stored.path, start)
        try:
            allowance = pool.Allowance.for_a_file(self.repository.settings.parsers, file.size)
            said, unread = pool.run(text.extract, allowance, kind, file.source)
            return stored, text.Extract(_CONTROLS.sub(" ", said), unread), is_content
        except pool.ParserFailed as failure:
            return stored, text.Extract("", str(failure).replace(file.place, "the file")), is_content
