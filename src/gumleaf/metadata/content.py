"""A version's files, as its METS and the METS files of its package refer to them."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain

from attrs import frozen

from gumleaf.base.spill import DiskDict
from gumleaf.metadata import hrefs, marks
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.xml import HREF, Element
from gumleaf.model import names
from gumleaf.model.files import FileRecord

_OF_ARCHIVEMATICA = re.compile(r"(.*/)?METS\.[0-9a-fA-F-]{36}\.xml")


class Content:
    """The files are listed only once a METS gives cause. `open` may decline with None."""

    def __init__(self, listing: Callable[[], Iterable[FileRecord]], open: Callable[[FileRecord], Mets | None]) -> None:
        self._listing, self.open = listing, open

    def __iter__(self) -> Iterator[FileRecord]:
        return (file for file in self._listing() if file.role == "content")

    @cached_property
    def _files(self) -> DiskDict[FileRecord]:
        return DiskDict((names.nfc(file.path), file) for file in self)

    def empty_folders(self) -> Iterator[FileRecord]:
        return (file for file in self._listing() if file.role == "folder")

    def special_files(self) -> Iterator[FileRecord]:
        return (file for file in self._listing() if file.special)

    def find(self, *paths: str) -> FileRecord | None:
        return next(filter(None, (self._files.get(names.nfc(path)) for path in paths)), None)

    @cached_property
    def _moved(self) -> DiskDict[FileRecord]:
        return DiskDict((names.nfc(file.original_path), file) for file in self if file.original_path)

    def find_moved(self, *paths: str) -> FileRecord | None:
        """By the path under which it arrived."""
        return next(filter(None, (self._moved.get(names.nfc(path)) for path in paths)), None)


@frozen
class PlacedMets:
    """A METS with the files that it is about."""

    document: Mets
    content: Content
    is_among_the_files: bool = False
    """True for that of another kind of package. An asset's own lies beside `content/`."""
    original_path: str = ""
    """If it has been moved. It speaks of all files as they arrived."""

    @property
    def _name(self) -> str:
        return self.original_path or self.document.name

    @property
    def folder(self) -> str:
        return self._name.rpartition("/")[0] if self.is_among_the_files else ""

    @property
    def is_archivematicas(self) -> bool:
        return self.is_among_the_files and bool(_OF_ARCHIVEMATICA.fullmatch(self._name))

    def path_of(self, name: str) -> str:
        return name if self.is_among_the_files else name.removeprefix("content/")

    def file_at(self, locator: Element) -> FileRecord | None:
        return None if hrefs.is_remote(locator) else self.file_named(locator.get(HREF, ""))

    def file_named(self, href: str) -> FileRecord | None:
        paths = hrefs.spellings(href, self.folder)
        return self.file_among(*map(self.path_of, chain(paths, *hrefs.from_other_folders(paths, self.folder))))

    def file_among(self, *paths: str) -> FileRecord | None:
        """A move changes an asset's own METS, but no file that this refers to, and no METS among the files."""
        if self.is_among_the_files:
            return self.content.find_moved(*paths) or self.content.find(*paths)
        return self.content.find(*paths) or self.content.find_moved(*paths)

    def referred_to(self, reference: Element) -> Mets | None:
        """The local file of an `mdRef`, which need not be XML."""
        file = self.file_at(reference)
        return self.content.open(file) if file else None

    def of_the_package(self) -> Iterator["PlacedMets"]:
        """The METS files of another kind of package, from which gumleaf has written this one."""
        if not mentions(self.document, ".xml") or not self.document.summary.is_written_by_gumleaf:
            return
        sources = (marks.source_of(section) or "" for section in self.document.leading_sections())
        carried = DiskDict((names.nfc(name), None) for name in sources if name.lower().endswith(".xml"))
        for file in (file for file in self.content if (file.original_path or file.path).lower().endswith(".xml")):
            path = names.nfc(file.original_path or file.path)
            if path in carried or f"data/{path}" in carried or (path.count("/") < 2 and names.mentions_mets(path)):
                other = self.content.open(file)
                if other and mentions(other, "loc.gov/mets") and other.is_well_formed() and other.summary.is_mets:
                    yield PlacedMets(other, self.content, is_among_the_files=True, original_path=file.original_path)


def mentions(document: Mets, *words: str) -> bool:
    """Spares most documents another parse. Letter case does not count. Without its zero bytes, UTF-16 is ASCII."""
    tail, wanted = b"", [word.lower().encode() for word in words]
    for chunk in document.chunks():
        text = tail + chunk.replace(b"\0", b"").lower()
        if any(word in text for word in wanted):
            return True
        tail = text[-50:]
    return False


def is_superseded(section: Element) -> bool:
    return marks.scope_of(section) == "superseded"
