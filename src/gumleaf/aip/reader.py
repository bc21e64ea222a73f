"""Reads what one asset's commits hold, from whichever copy is good."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from typing import IO, TypeVar

from gumleaf.aip import file_list, lineage
from gumleaf.aip.history import Commit, History
from gumleaf.base import spill
from gumleaf.base.problems import GumleafError
from gumleaf.base.spill import Spool
from gumleaf.base.streams import chunks_of
from gumleaf.metadata.mets import Mets
from gumleaf.model import records
from gumleaf.model.files import OWN_TAR, FileRecord
from gumleaf.model.records import Record
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import StoredFile
from gumleaf.storage.reading import ObjectReader

T = TypeVar("T")
_HAS_LINKS = 3
"""The first storage format whose file lists say what each file was made from."""


class Reader(ObjectReader):
    def __init__(self, locations: Locations, history: History, *, may_mend: bool = True) -> None:
        super().__init__(locations, history.inventory, may_mend=may_mend)
        self.history = history

    @classmethod
    def unless_deleted(cls, locations: Locations, history: History | None) -> "Reader | None":
        return cls(locations, history) if history and not history.is_deleted else None

    def record(self, commit: Commit) -> Record:
        return records.load(self.small(commit.files["record.json"]))

    def files(self, commit: Commit) -> Spool[FileRecord]:
        """Each with its `made_from`. A METS of format 1 or 2 that is damaged or cold adds none: see `require_links`."""
        listed = self.listed(commit)
        return self._lineage[0].applied(listed) if self._lacks_links(commit) else listed

    def require_links(self, commit: Commit) -> None:
        """Raises Damage or a SystemFault unless `files` gives every link."""
        if self._lacks_links(commit) and (failure := self._lineage[1]):
            raise failure

    def copies(self, commit: Commit) -> Spool[FileRecord]:
        """The files that were made from others. Raises unless these are all."""
        self.require_links(commit)
        if self._lacks_links(commit) and self._lineage[0]:
            return Spool(file for file in self.files(commit) if file.made_from)
        return self.listed(commit, only_copies=True)

    def listed(self, commit: Commit, *, only_copies: bool = False) -> Spool[FileRecord]:
        """The file list as it is stored. Nothing is parsed before all of it has been verified."""
        with self.verified_copy(commit.files["files.jsonl"]) as copy:
            return Spool(file_list.load(file_list.of_copies(copy) if only_copies else chunks_of(copy)))

    def _lacks_links(self, commit: Commit) -> bool:
        """A revision keeps its version's list. An edit may have been made while the METS of its SIP was cold."""
        writers = self.history.start_of(commit.version), self.history.last_sip_before(commit)
        return any(one.format_version < _HAS_LINKS for one in writers)

    @cached_property
    def _lineage(self) -> tuple[lineage.Lineage, GumleafError | None]:
        return lineage.from_storage(self)

    def tars(self, commit: Commit) -> dict[str, StoredFile]:
        """Its own, and for an edited version the earlier ones that it needs."""
        names = {file.tar for file in self.listed(commit)} if self.history.is_edited(commit) else {OWN_TAR}
        return {name: commit.tar(name) for name in sorted(names)}

    def mets(self, commit: Commit) -> Mets:
        return self.fetch(commit.files["mets.xml"], partial(temporary_mets, name="mets.xml"))

    def fetch_file(self, commit: Commit, file: FileRecord, consume: Callable[[Iterator[bytes]], T]) -> T:
        """As `fetch`, for one file within a tar."""
        return self.fetch(commit.within_tar(file), consume, (file.offset, file.size))

    def xml_file(self, commit: Commit, file: FileRecord, name: str = "") -> Mets:
        return self.fetch_file(commit, file, partial(temporary_mets, name=name or file.path))

    def verified_copy(self, file: StoredFile) -> IO[bytes]:
        def consume(chunks: Iterator[bytes]) -> None:
            copy.truncate(copy.seek(0))  # What a damaged copy gave.
            copy.writelines(chunks)

        with ExitStack() as unless_read:
            copy = unless_read.enter_context(spill.temporary_file())
            self.fetch(file, consume)
            copy.seek(0)
            unless_read.pop_all()
        return copy


def temporary_mets(chunks: Iterable[bytes], name: str) -> Mets:
    file = spill.temporary_file()
    try:
        file.writelines(chunks)
        file.flush()
    except BaseException:
        file.close()
        raise
    document = Mets(file, name, is_stored=True)
    weakref.finalize(document, file.close)
    return document
