"""Which of an asset's files were made from which, as far as any of its versions has told."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, TypeVar

from gumleaf.base.problems import Code, Damage, GumleafError, SystemFault, rejection
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.metadata import derivations
from gumleaf.metadata.content import Content, PlacedMets
from gumleaf.model.files import NO_BYTES, FileRecord, Original
from gumleaf.model.names import nfc
from gumleaf.storage.backend import is_only_cold

if TYPE_CHECKING:
    from gumleaf.aip.reader import Reader

T = TypeVar("T")
_MAX_LINKS, _MORE_FOR_EACH_FILE = 250_000, 10
"""A copy lists every file that it stems from, so the links of a chain grow with the square of its length."""


class Lineage:
    """A copy is known by its path and its bytes, and after a change of name by its bytes alone."""

    def __init__(self, files: Iterable[FileRecord] = ()) -> None:
        self._originals: DiskDict[tuple[Original, ...]] = DiskDict()
        self._first_with_digest: DiskDict[Original] = DiskDict()
        self.learn(files)

    def __bool__(self) -> bool:
        return bool(self._originals)

    def learn(self, files: Iterable[FileRecord]) -> None:
        for file in (file for file in files if file.made_from):
            self.add(file.identity, file.made_from)

    def read(self, mets: PlacedMets) -> None:
        self._learn_links(derivations.stated(mets))

    def for_a_new_commit(self, mets: PlacedMets, files: Spool[FileRecord]) -> Spool[FileRecord]:
        """The files with all their links, those of this METS too. Too many are refused, unlike in what is stored."""
        self._learn_links(_within_limit(derivations.stated(mets), lambda _: 1, files))
        if not self:
            return files
        listed = DiskDict((_key(file.identity), None) for file in files if file.role == "content")
        linked = (_without_former_names(self._linked(file), file.made_from, listed) for file in files)
        return Spool(_within_limit(linked, lambda one: len(one.made_from), files))

    def _learn_links(self, stated: Iterable[derivations.Link]) -> None:
        """A copy that was made from what once lay at a path was not made from what has replaced that."""
        for copy, links in groupby(stated, key=lambda link: link[0]):
            known = {one.path for one in self._originals.get(_key(copy), ())}
            self.add(copy, (original for _, original in links if original.path not in known))

    def add(self, copy: Original, originals: Iterable[Original]) -> None:
        self._originals[_key(copy)] = tuple(dict.fromkeys((*self._originals.get(_key(copy), ()), *originals)))
        if copy.sha256 != NO_BYTES:
            self._first_with_digest.add(copy.sha256, copy)

    def applied(self, files: Spool[FileRecord]) -> Spool[FileRecord]:
        return Spool(map(self._linked, files)) if self else files

    def _linked(self, file: FileRecord) -> FileRecord:
        if file.role != "content":
            return file
        found, waiting = {file.identity}, [*file.made_from, *self._direct(file.identity)]
        while waiting:
            if (original := waiting.pop()) not in found:
                found.add(original)
                waiting += self._direct(original)
        return file._replace(made_from=tuple(sorted(found - {file.identity}))) if len(found) > 1 else file

    def _direct(self, file: Original) -> Iterator[Original]:
        if known := self._originals.get(_key(file)):
            yield from known
        elif twin := self._first_with_digest.get(file.sha256):  # A copy may have the very bytes of its original.
            yield from (one for one in self._originals[_key(twin)] if one.sha256 != file.sha256)


def _without_former_names(file: FileRecord, had: tuple[Original, ...], listed: DiskDict[None]) -> FileRecord:
    """Earlier versions know a moved original by its former paths. Its bytes tie it to the copy under any name."""
    if len(file.made_from) < 2:
        return file
    current = {one for one in file.made_from if _key(one) in listed}.union(had)
    digests = {one.sha256 for one in current} - {NO_BYTES}
    return file._replace(made_from=tuple(one for one in file.made_from if one in current or one.sha256 not in digests))


def _within_limit(items: Iterable[T], links_of: Callable[[T], int], files: Spool[FileRecord]) -> Iterator[T]:
    left = _MAX_LINKS + _MORE_FOR_EACH_FILE * len(files)
    for item in items:
        if (left := left - links_of(item)) < 0:
            message = (
                f"Its METS links too many files to those that they were made from. The limit is {_MAX_LINKS:,} links, "
                f"direct or not, and {_MORE_FOR_EACH_FILE} more for each file. Split the package."
            )
            raise rejection(Code.METS_TOO_LARGE, message)
        yield item


def _key(file: Original) -> str:
    return f"{file.sha256} {nfc(file.path)}"


def from_storage(reader: "Reader") -> tuple[Lineage, GumleafError | None]:
    """For file lists of formats 1 and 2, which lack the links. With the error, if damage or cold storage hides some."""
    lineage, failure = Lineage(), None
    for commit in (commit for commit in reader.history.commits if commit.is_a_version):
        try:
            lineage.learn(reader.listed(commit, only_copies=True))
            if commit.kind == "content":
                content = Content(partial(reader.listed, commit), partial(reader.xml_file, commit))
                lineage.read(PlacedMets(reader.mets(commit), content))
        except (Damage, SystemFault) as error:
            if isinstance(error, SystemFault) and not is_only_cold(error):
                raise
            failure = error
    return lineage, failure
