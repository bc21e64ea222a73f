"""Takes stored files into the work folder, a batch at a time, and has the checks of an ingest look at them."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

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
from gumleaf.base.streams import write_afresh
from gumleaf.base.version import SOFTWARE
from gumleaf.checks import clamd, formats, validity, viruses
from gumleaf.model.files import FileRecord
from gumleaf.model.findings import Check, Finding, extension_of, key_of, properties_of
from gumleaf.parsers import sources, text, validators
from gumleaf.preservation.examining import personal_data
from gumleaf.preservation.examining.contents import Contents
from gumleaf.preservation.examining.indexing import Indexer
from gumleaf.repository import Repository
from gumleaf.sip.files import Files, PackageFile, Tree

_BATCH_BYTES, _BATCH_FILES = 512 << 20, 2000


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
        examine, limits = settings.examine, settings.limits
        deciding = text.EDITION, personal_data.EDITION, examine.max_depth, examine.max_expansion, examine.terms
        reach = limits.max_files, limits.max_bytes, settings.containers
        libraries = map(sources.with_version, (*text.LIBRARIES, "python-stdnum", "pygfried"))
        readers = _digest([*map(str, (*deciding, *reach)), *libraries])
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
    indexer: Indexer | None
    found: DiskDict[tuple[Finding, ...]] = field(factory=DiskDict)
    """By key. Nothing for a file that could not be read."""
    problems: Spool[Problem] = field(factory=Spool)
    warnings: Spool[Problem] = field(factory=Spool)
    files: int = 0
    bytes: int = 0
    _read: DiskDict[None] = field(factory=DiskDict)
    """The digests of the files whose text has been seen to."""

    def at(self, commit: Commit, listing: Iterable[FileRecord]) -> None:
        new = (file for file in listing if file.role == "content" and self.found.add(key_of(file), ()))
        for batch in ranged.batches(new, _BATCH_BYTES, _BATCH_FILES):
            self.folder.mkdir()
            try:
                self._check(self._fetch(commit, batch))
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

    def _check(self, fetched: dict[str, FileRecord]) -> None:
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
        if self.indexer:
            self._index(self.indexer, files, fetched)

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

    def _index(self, indexer: Indexer, files: Files, fetched: dict[str, FileRecord]) -> None:
        """A preservation copy says what its original does."""
        originals = ((fetched[name].path, file) for name, file in files.pairs() if not fetched[name].derived_from)
        wanted = [(path, file) for path, file in originals if file.size and self._read.add(file.sha256, None)]
        unread = ((path, file) for path, file in wanted if not indexer.has_read(file.sha256))
        indexer.add(Contents(self.repository.settings, self.folder).of(unread))
        self.warnings.extend(filter(None, (indexer.warning_of(path, file.sha256) for path, file in wanted)))
