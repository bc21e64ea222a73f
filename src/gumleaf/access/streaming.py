"""One stored file as a stream, for a caller that passes it on. No byte is given out before it has been verified."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from attrs import evolve, frozen

from gumleaf import policy
from gumleaf.access.gate import Gate
from gumleaf.access.source import Source
from gumleaf.auditlog import log_entries
from gumleaf.base.problems import Code, ContentError, Damage, GumleafError, Problem, Restricted, SystemFault, unknown
from gumleaf.base.space import require_space
from gumleaf.base.streams import CHUNK, chunks_of
from gumleaf.model.files import FileRecord
from gumleaf.model.results import RetrieveOutcome, RetrieveResult, refused_as
from gumleaf.operations import Retrieve
from gumleaf.policy import Principal
from gumleaf.policy.server_paths import ServerPaths
from gumleaf.preservation import lost_files
from gumleaf.repository import Repository
from gumleaf.storage import ranges
from gumleaf.storage.backend import Mismatch, Missing


@frozen(repr=False)
class OpenFile:
    _repository: Repository
    source: Source
    _file: FileRecord
    _who: Principal
    may_be_kept: bool
    _override: str | None
    _log: Callable[..., None] = lambda *_, **__: None

    @property
    def path(self) -> str:
        return self._file.path

    @property
    def stored_path(self) -> str:
        """For a member, that of the file in which it lies."""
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
                    self._repository, self.source.asset_id, self.source.commit.version, [self.stored_path]
                )
            with suppress(GumleafError):
                self._log(refused_as(error), problems=list(error.problems))
            ServerPaths(self._repository, self._who).hide_in(error)
            raise

    def admit_again(self) -> None:
        """An override is not logged again."""
        order = Retrieve(self.source.external_id, version=self.source.commit.version, file=self.stored_path)
        Gate(self._repository, self._who, replace(order, override=self._override)).decide()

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


def admitted(
    repository: Repository, who: Principal, either_id: str, path: str, version: int | None, override: str | None = None
) -> OpenFile:
    """Raises whatever would keep a retrieval from delivering the file."""
    gate = Gate(repository, who, Retrieve(either_id, version=version, file=path, override=override))
    gate.admit()
    if not isinstance(file := gate.located(), FileRecord):
        raise unknown("This is a folder. Retrieve it as a DIP.", path)
    may_keep = policy.may_keep(who, file.path, is_a_copy=bool(file.made_from), offers_masters=gate.offers_masters)
    return OpenFile(repository, gate.source, file, who, may_keep, override)


def logged(
    repository: Repository, who: Principal, either_id: str, path: str, version: int | None, override: str | None = None
) -> OpenFile:
    def log(outcome: RetrieveOutcome, digests: Sequence[str] = (), **known: Any) -> None:
        result = RetrieveResult(outcome=outcome, type="asset", actor=who.name, **known)
        if not who.is_a_visitor:
            log_entries.record_retrieval(repository, result, either_id, digests)
        elif outcome == "delivered":
            log_entries.record_a_visitors_download(repository, who.name, either_id, digests[0])

    try:
        opened = admitted(repository, who, either_id, path, version, override)
        start = b"".join(opened.chunks(0, 4096)) if who.role is None and opened.may_be_kept else b""
        if not (opened.may_be_kept and policy.may_read(who, opened.path, start)):
            raise Restricted([Problem(Code.RESTRICTED, "", "This file is not offered to download.")])
    except ContentError as error:
        log(refused_as(error), problems=list(error.problems))
        raise
    number, revision = opened.source.commit.place
    return evolve(opened, log=partial(log, digests=[opened.sha256], version=number, revision=revision))
