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
from gumleaf.base.streams import overlapped, write_afresh
from gumleaf.base.version import SOFTWARE
from gumleaf.catalogue import texts
from gumleaf.checks import clamd, formats, validity, viruses
from gumleaf.model.files import FileRecord
from gumleaf.model.findings import Check, Finding, extension_of, key_of, properties_of
from gumleaf.parsers import pool, sources, text, validators
from gumleaf.repository import Repository
from gumleaf.sip.files import Files, PackageFile, Tree

_BATCH_BYTES, _BATCH_FILES = 512 << 20, 2000
_ROWS_AT_ONCE = 500
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@frozen
class Tools:
    scans: bool
    fingerprint: str
    """With the same, an examination would find the same."""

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
        parts += [*map(validators.tool_of, validators.by_name()), *map(sources.with_version, text.LIBRARIES)]
        parts += map(str, (settings.validation.enabled, settings.examine.index_text, settings.parsers))
        return cls(scans, hashlib.sha256("\n".join(parts).encode()).hexdigest())


@define(repr=False)
class Look:
    """At one asset."""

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

    def at(self, commit: Commit, listing: Iterable[FileRecord]) -> None:
        new = (file for file in listing if file.role == "content" and self.found.add(key_of(file), ()))
        for batch in ranged.batches(new, _BATCH_BYTES, _BATCH_FILES):
            self.folder.mkdir()
            try:
                self._check(self._fetch(commit, batch), is_latest=commit.version == self.reader.history.head.version)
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
                message = "It could not be examined: no copy of it is whole. Run `gumleaf audit`."
                self.problems.append(Problem(Code.FILE_DAMAGED, file.path, message))
            else:
                fetched[name] = file
                self.files, self.bytes = self.files + 1, self.bytes + file.size
        return fetched

    def _check(self, fetched: dict[str, FileRecord], *, is_latest: bool) -> None:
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
        if is_latest and settings.examine.index_text:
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
            if file.format and (kind := text.kind_of(file.format.mime, extension_of(name)))
            if not fetched[name].derived_from and self.indexed.add(file.sha256, None)
        )
        rows = []
        for file, said in overlapped(wanted, pool.WORKERS):
            if isinstance(said, Problem):
                self.warnings.append(said)
            elif said:
                rows += texts.rows_for(self.reader.history.asset_id, file.sha256, said)
                self.texts_indexed += 1
            if len(rows) >= _ROWS_AT_ONCE:
                self._add(rows)
        self._add(rows)

    def _add(self, rows: list[dict[str, Any]]) -> None:
        if rows:
            with self.repository.catalogue.writing() as connection:
                texts.add(connection, rows)
        rows.clear()

    def _text_of(self, kind: str, file: PackageFile, stored: FileRecord) -> tuple[FileRecord, str | Problem]:
        try:
            allowance = pool.Allowance.for_a_file(self.repository.settings.parsers, file.size)
            return stored, _CONTROLS.sub(" ", pool.run(text.extract, allowance, kind, file.source))
        except pool.ParserFailed as failure:
            cause = str(failure).replace(file.place, "the file")
            return stored, Problem(Code.TEXT_UNREAD, stored.path, f"Its text is not in the index: {cause}")
