"""What a METS says of single files and folders."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.text import xml_safe
from gumleaf.metadata import crosswalk, hrefs, mets
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.scopes import Scopes
from gumleaf.metadata.xml import Element, M
from gumleaf.model.field_limits import MAX_LISTED_CHARACTERS, MAX_LISTED_VALUES
from gumleaf.model.fields import DUBLIN_CORE, Fields, as_read
from gumleaf.model.names import basename, nfc, with_folders

FOLDER = "FOLDER"
"""The TYPE of a division that gumleaf writes for a folder. Its LABEL is the path, and it points to all files below."""
PathAt = Callable[[Element], str | None]


class Division(NamedTuple):
    path: str
    links: list[str]
    is_ours: bool


def first_spelling(locator: Element) -> str | None:
    """For an asset's own METS, where its files are not at hand."""
    return None if hrefs.is_remote(locator) else next(hrefs.content_paths(locator))


class Subjects:
    """The sections that describe each file and folder. A folder's path ends in a slash.

    A file has those that it links to, and those of a division that holds nothing else.
    """

    def __init__(self, document: Mets, path_at: PathAt = first_spelling, scopes: Scopes | None = None) -> None:
        self._scopes = scopes or Scopes(document.parts())
        self.sections: DiskDict[list[str]] = DiskDict()
        self.paths: DiskDict[str] = DiskDict()
        """Of the files, by ID."""
        self.divisions: DiskDict[Division] = DiskDict()
        """Those that have such a link, by their number among all divisions."""
        self.uses: DiskDict[int] = DiskDict()
        """How many elements link to each section."""
        waiting: dict[Element, tuple[str, list[str]]] = {}
        number = 0
        for part in document.parts():
            for element in mets.own(part, "file", "div", "fptr", "area", "stream"):
                links = self._links_of(element)
                if element.tag == f"{M}file":
                    for path in islice(filter(None, map(path_at, element.iterchildren(f"{M}FLocat"))), 1):
                        self.paths[element.get("ID", "")] = path
                        self._add(path, links)
                elif element.tag == f"{M}div":
                    number += 1
                    if links and (_is_a_folder(element) or (part.is_whole(element) and _has_one_file(element))):
                        above = set(element.iterancestors(f"{M}div"))
                        waiting = {one: waiting[one] for one in waiting if one in above}
                        waiting[element] = str(number), links
                elif waiting and (file := self.paths.get(element.get("FILEID", ""))):
                    for division in (one for one in element.iterancestors(f"{M}div") if one in waiting):
                        if subject := _subject_of(division, file):
                            key, links = waiting.pop(division)
                            self.divisions[key] = Division(subject, links, _is_ours(division, subject))
                            self._add(subject, links)

    def _links_of(self, element: Element) -> list[str]:
        links = list(dict.fromkeys(mets.descriptive_links(element)))
        for key in links:
            self.uses[key] = self.uses.get(key, 0) + 1
        return [key for key in links if self._scopes.of(key) == "part"]

    def _add(self, path: str, links: list[str]) -> None:
        if links:
            self.sections[path] = list(dict.fromkeys([*self.sections.get(path, ()), *links]))

    def by_section(self) -> DiskDict[tuple[str, ...]]:
        """The paths that each is about."""
        found: DiskDict[tuple[str, ...]] = DiskDict()
        for path, keys in self.sections.pairs():
            for key in keys:
                found[key] = (*found.get(key, ()), path)
        return found


def _is_a_folder(division: Element) -> bool:
    return division.get("TYPE", "").lower() in ("folder", "directory")


def _has_one_file(division: Element) -> bool:
    pointers = (one.get("FILEID") for one in division.iterdescendants(f"{M}fptr", f"{M}area"))
    is_of_a_stretch = any(one.get("BEGIN") or one.get("COORDS") for one in division.iterdescendants(f"{M}area"))
    return division.find(f"{M}div") is None and len(set(pointers) - {None}) == 1 and not is_of_a_stretch


def _subject_of(division: Element, file: str) -> str | None:
    """From a file within it. Archivematica labels a folder with its name, and gumleaf with its path."""
    if not _is_a_folder(division):
        return file
    label, folders = nfc(division.get("LABEL", "").strip("/")), list(with_folders(file))[1:]
    spellings = (lambda path: path, basename)[:: 1 if division.get("TYPE") == FOLDER else -1]
    return next((f"{one}/" for spelt in spellings for one in folders if nfc(xml_safe(spelt(one))) == label), None)


def _is_ours(division: Element, path: str) -> bool:
    is_bare = set(division.attrib) <= {"TYPE", "LABEL", "DMDID", "ADMID"} and division.find(f"{M}div") is None
    return is_bare and division.get("TYPE") == FOLDER and f"{division.get('LABEL')}/" == xml_safe(path)


def described(document: Mets, subjects: Subjects) -> Spool[tuple[str, Fields]]:
    """Each file and folder that has any field, with its fields."""
    said: DiskDict[list[tuple[str, str]]] = DiskDict()
    for part in document.parts() if subjects.sections else ():
        for section in mets.own_sections(part, f"{M}dmdSec"):
            if (key := section.get("ID", "")) in subjects.uses:
                found = ((one.name, one.value[:MAX_LISTED_CHARACTERS]) for one in crosswalk.statements(part, section))
                said[key] = [*said.get(key, ()), *islice(found, MAX_LISTED_VALUES)][:MAX_LISTED_VALUES]
    each = ((path, _fields(said.get(key, []) for key in keys)) for path, keys in subjects.sections.pairs())
    return Spool((path, fields) for path, fields in each if fields)


def differing(had: Fields, typed: Fields) -> Fields:
    """Those of the typed fields that it does not have just so."""
    read = {name: [as_read(name, xml_safe(one))[:MAX_LISTED_CHARACTERS] for one in typed[name]] for name in typed}
    return {name: typed[name] for name in typed if list(dict.fromkeys(read[name])) != had.get(name, [])}


def _fields(sections: Iterable[list[tuple[str, str]]]) -> Fields:
    """As for the whole, the title is that of the first section that has one."""
    found: dict[str, dict[str, None]] = {name: {} for name in DUBLIN_CORE}
    for name, value in islice(_statements(sections), MAX_LISTED_VALUES):
        found.setdefault(name, {})[value] = None
    return {name: list(values) for name, values in found.items() if values}


def _statements(sections: Iterable[list[tuple[str, str]]]) -> Iterator[tuple[str, str]]:
    is_titled = False
    for statements in sections:
        yield from (one for one in statements if one[0] != "title" or not is_titled)
        is_titled = is_titled or any(name == "title" for name, _ in statements)
