"""One stored file as a stream, for a caller that passes it on. No byte is given out before it has been verified."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, cast

from attrs import evolve, frozen

from gumleaf.access import restrictions
from gumleaf.access import source as sources
from gumleaf.access.source import Source
from gumleaf.access.withdrawals import Withdrawals
from gumleaf.auditlog import log_entries
from gumleaf.base.problems import ContentError, Damage, GumleafError, SystemFault, outcome_of, unknown
from gumleaf.base.space import require_space
from gumleaf.base.streams import CHUNK, chunks_of
from gumleaf.model.files import FileRecord
from gumleaf.model.results import RetrieveOutcome, RetrieveResult
from gumleaf.preservation import lost_files
from gumleaf.repository import Repository
from gumleaf.storage import ranges
from gumleaf.storage.backend import Mismatch, Missing


@frozen(repr=False)
class OpenFile:
    _repository: Repository
    source: Source
    _file: FileRecord
    _log: Callable[..., None] = lambda *_, **__: None

    @property
    def path(self) -> str:
        return self._file.path

    @property
    def size(self) -> int:
        return self._file.size

    @property
    def sha256(self) -> str:
        return self._file.sha256

    def chunks(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        """Up to `end`, which is not included. Raises Damage, also midway, if nothing has the right bytes."""
        try:
            rest = self._verified(start, end)
            first = next(rest, b"")
            self._log("delivered")
            yield first
            yield from rest
        except GumleafError as error:
            if isinstance(error, Damage):
                lost_files.note_unreadable(
                    self._repository, self.source.asset_id, self.source.commit.version, [self.path]
                )
            with suppress(GumleafError):
                self._log(outcome_of(error), problems=list(error.problems))
            raise

    def _verified(self, start: int, end: int | None) -> Iterator[bytes]:
        file, reader = self._file, self.source.reader
        within, end = self.source.commit.within_tar(file), file.size if end is None else min(end, file.size)
        if start >= end:
            return
        if lost_files.is_lost(self._repository, self.source.asset_id, self.source.commit.version, file):
            yield from self._by_its_own_digest(start, end)  # It fails before the first byte, unless it was restored.
            lost_files.note_sound(self._repository, self.source.asset_id, file)
            return
        if file.size <= CHUNK:
            yield reader.fetch_file(self.source.commit, file, b"".join)[start:end]
            return
        for backend in reader.locations.up:
            with suppress(Missing, Mismatch, EOFError, SystemFault):
                for chunk in (
                    ranges.verified(backend, reader.inventory, within.path, file.offset + start, end - start) or ()
                ):
                    start += len(chunk)
                    yield chunk
            if start == end:
                return
        yield from self._by_its_own_digest(start, end)

    def _by_its_own_digest(self, start: int, end: int) -> Iterator[bytes]:
        """Without sound digests of its blocks, all of it must be read first."""
        require_space(self._repository.home.work, end - start)
        with tempfile.TemporaryFile(dir=self._repository.home.work) as copy:

            def keep(chunks: Iterator[bytes]) -> None:
                copy.truncate(copy.seek(0))  # What a damaged copy gave.
                copy.writelines(ranges.cut(chunks, start, end - start))

            self.source.reader.fetch_file(self.source.commit, self._file, keep)
            copy.seek(0)
            yield from chunks_of(copy)


def admitted(repository: Repository, either_id: str, path: str, version: int | None, actor: str) -> OpenFile:
    """Raises whatever would keep a retrieval from delivering the file."""
    source = sources.pin(repository, either_id, version, None, may_mend=True)
    file = sources.locate(repository, source, path)
    if not isinstance(file, FileRecord):
        raise unknown("This is a folder. Retrieve it as a DIP.", path)
    withdrawals = Withdrawals(repository, source.locations, source.asset_id)
    withdrawals.require_none_since(source.reader.history)
    withdrawals.require_files([file])
    restrictions.admit(repository, source, "asset", path, None, actor)
    return OpenFile(repository, source, file)


def logged(repository: Repository, either_id: str, path: str, version: int | None, actor: str) -> OpenFile:
    def log(outcome: str, **known: Any) -> None:
        result = RetrieveResult(outcome=cast(RetrieveOutcome, outcome), type="asset", actor=actor, **known)
        log_entries.record_retrieval(repository, result, either_id, is_part=True)

    try:
        opened = admitted(repository, either_id, path, version, actor)
    except ContentError as error:
        log(outcome_of(error), problems=list(error.problems))
        raise
    source = opened.source
    commit = source.commit
    return evolve(
        opened, log=partial(log, external_id=source.external_id, version=commit.version, revision=commit.revision)
    )
