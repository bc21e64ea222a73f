"""Adds, replaces, moves and removes files in a stored METS. All that is not about only those files stays as it is."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from attrs import frozen

from gumleaf.base.spill import DiskDict, Spool
from gumleaf.metadata import fixity, hrefs, marks
from gumleaf.metadata.document import Token
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.serialising import as_document, wrapped
from gumleaf.metadata.writing import Measured
from gumleaf.metadata.xml import HREF, LINKS, NUMBER_OF_FILES, PERSISTENT_IDENTIFIER, SECTIONS, Element, M, local_name

_FILE, _LOCATOR, _REFERENCE, _GROUP, _DIVISION = f"{M}file", f"{M}FLocat", f"{M}mdRef", f"{M}fileGrp", f"{M}div"
_POINTER, _MAP = f"{M}fptr", f"{M}structMap"
_SECTIONS = {f"{M}{tag}" for tag in SECTIONS}
_POINTERS = {f"{M}{tag}" for tag in ("fptr", "par", "seq", "area")}
_PREMIS_PATHS = ("objectIdentifierValue", "linkingObjectIdentifierValue", "relatedObjectIdentifierValue")
_NUMBERED = re.compile(r"FILE-([0-9]{1,15})")


@frozen
class FileChanges:
    """By path below `content/`."""

    stored_path: Callable[[str], str | None]
    """The file that a path from the METS means, if there is one."""
    removed: Mapping[str, None]
    replaced: Mapping[str, Measured]
    added: Iterable[tuple[str, Measured]]
    moved: Mapping[str, str]


def path_at(locator: Element, stored_path: Callable[[str], str | None]) -> str | None:
    if not locator.get(HREF) or hrefs.is_remote(locator):
        return None
    return next(filter(None, map(stored_path, hrefs.content_paths(locator))), None)


def with_files(document: Mets, changes: FileChanges) -> Iterator[bytes]:
    survey = _Survey(document, changes)
    tokens = _without_the_old(document.tokens(is_aside=survey.is_untouched), survey, changes)
    return as_document(_Additions(survey, changes).into(tokens))


class _Survey:
    """What goes. A section does if it is about removed files alone, or about the former bytes of a replaced one."""

    def __init__(self, document: Mets, changes: FileChanges) -> None:
        self._changes = changes
        self._of_removed: DiskDict[None] = DiskDict()
        self._of_replaced: DiskDict[None] = DiskDict()
        self._of_others: DiskDict[None] = DiskDict()
        self.gone: DiskDict[None] = DiskDict()
        """The IDs of files and sections."""
        self.files = self.removed_files = self.last_number = 0
        self.map_types: set[str] = set()
        self._loses_files = bool(changes.removed or changes.replaced)
        for element in document.elements("*"):
            self._count(element)
            if self._loses_files:
                self._read(element)
        sections = document.elements(*SECTIONS)
        for element in filter(self._is_obsolete, sections if self._loses_files else ()):
            self.gone.add(element.get("ID", ""), None)

    def is_untouched(self, element: Element) -> bool:
        """True of most entries for a file, and of most pointers to one. They are copied whole, which is far quicker."""
        changes = self._changes
        if element.tag not in (_FILE, _POINTER):
            return False
        if not (self._loses_files or changes.moved):
            return True
        if any(child.tag != _LOCATOR or len(child) for child in element):
            return False
        keys = (key for one in element.iter() for name in (*LINKS, "FILEID", "ID") for key in one.get(name, "").split())
        if element.get("ID", "") in self.gone or any(key in self.gone for key in keys):
            return False
        paths = self.paths_of(element)
        return not any(path in some for path in paths for some in (changes.removed, changes.replaced, changes.moved))

    def path_of(self, locator: Element) -> str | None:
        return path_at(locator, self._changes.stored_path)

    def paths_of(self, element: Element) -> list[str]:
        """Of a `file`, an `mdRef`, or a section that has one."""
        locators = [element] if element.tag == _REFERENCE else element.iterchildren(_LOCATOR, _REFERENCE)
        return list(filter(None, map(self.path_of, locators)))

    def is_removed(self, element: Element) -> bool:
        paths = self.paths_of(element)
        return bool(paths) and all(path in self._changes.removed for path in paths)

    def _count(self, element: Element) -> None:
        if numbered := _NUMBERED.fullmatch(element.get("ID", "")):
            self.last_number = max(self.last_number, int(numbered[1]))
        if (tag := element.tag) == _FILE:
            self.files += 1
        elif tag == _MAP:
            self.map_types.add(element.get("TYPE", "").upper())

    def _read(self, element: Element) -> None:
        key, linked = element.get("ID", ""), self._of_others
        if element.tag == _FILE:
            is_within_removed = any(outer.get("ID", "") in self.gone for outer in element.iterancestors(_FILE))
            if is_within_removed or self.is_removed(element):
                self.removed_files += 1
                self.gone.add(key, None)
                linked = self._of_removed
            elif any(path in self._changes.replaced for path in self.paths_of(element)):
                linked = self._of_replaced
        for name in LINKS:
            for link in element.get(name, "").split():
                linked.add(link, None)

    def _is_obsolete(self, section: Element) -> bool:
        if self.is_removed(section):
            return True
        keys = [holder.get("ID", "") for holder in (section, *section.iterancestors(f"{M}amdSec"))]
        names_the_asset = next(section.iter(PERSISTENT_IDENTIFIER), None) is not None
        # A section that points to a file may be all that lists that file.
        if names_the_asset or self.paths_of(section) or any(key in self._of_others for key in keys):
            return False
        if any(key in self._of_replaced for key in keys):
            has_checksums = next(fixity.premis_objects(section.iter(*fixity.OBJECTS)), None) is not None
            return section.tag == f"{M}techMD" or (section.tag == f"{M}digiprovMD" and has_checksums)
        return any(key in self._of_removed for key in keys)


def _without_the_old(tokens: Iterator[Token], survey: _Survey, changes: FileChanges) -> Iterator[Token]:
    skipped: Element | None = None
    carried = 0  # How many xmlData are open. A METS within one is not this document's.
    for token in tokens:
        if skipped is not None:
            skipped = None if token[0] == "end" and token[1] is skipped else skipped
            continue
        if token[0] == "start":
            element = token[1]
            if not carried and _goes(element, survey, changes):
                skipped = element
                continue
            if not carried:
                _update(element, survey, changes)
            elif changes.moved and local_name(element) in _PREMIS_PATHS:
                _follow(element, changes)
            carried += element.tag == f"{M}xmlData"
        elif token[0] == "end":
            carried -= token[1].tag == f"{M}xmlData"
        yield token


def _goes(element: Element, survey: _Survey, changes: FileChanges) -> bool:
    if element.tag == _FILE or element.tag in _SECTIONS:
        return "ID" in element.attrib and element.get("ID", "") in survey.gone
    if element.tag == f"{M}amdSec":  # One from a DIP names files, and says no more than the list and the curation.
        return bool(changes.moved) and element.get("ID", "").startswith(marks.OF_A_DIP)
    if element.tag == _LOCATOR:
        return (survey.path_of(element) or "") in changes.removed
    if element.tag in _POINTERS:
        files = [key for pointer in element.iter(*_POINTERS) if (key := pointer.get("FILEID"))]
        return bool(files) and all(key in survey.gone for key in files)
    return False


def _update(element: Element, survey: _Survey, changes: FileChanges) -> None:
    for name in (*LINKS, "FILEID"):
        before = element.get(name, "").split()
        if (links := [key for key in before if key not in survey.gone]) != before:
            del element.attrib[name]
            if links:
                element.set(name, " ".join(links))
    if changes.replaced and element.tag in (_FILE, _REFERENCE):
        for path in survey.paths_of(element):
            if path in changes.replaced:
                for name in ("MIMETYPE", "CREATED"):
                    element.attrib.pop(name, "")
                element.attrib.update(_measures(changes.replaced[path]))
    may_have_moved = changes.moved and element.tag in (_LOCATOR, _REFERENCE)
    if may_have_moved and (new := changes.moved.get(survey.path_of(element) or "")):
        element.set(HREF, hrefs.of_content(new))


def _follow(identifier: Element, changes: FileChanges) -> None:
    """PREMIS may name a file by its path. A statement of rights that names none would be about the whole."""
    said = (identifier.text or "").strip()
    for start in (one for one in ("", "content/") if said.startswith(one)):
        if path := changes.stored_path(said.removeprefix(start)):
            if path in changes.moved:
                identifier.text = start + changes.moved[path]
            return


def _measures(file: Measured) -> dict[str, str]:
    return {"SIZE": str(file.size), "CHECKSUMTYPE": "SHA-256", "CHECKSUM": file.sha256}


class _Additions:
    """New files join the first group that states no use, or else get their own, and the top of the physical map."""

    def __init__(self, survey: _Survey, changes: FileChanges) -> None:
        self._survey = survey
        numbered = enumerate(changes.added, survey.last_number + 1)
        self._files = Spool((f"FILE-{number}", path, _measures(file)) for number, (path, file) in numbered)
        self._map_type = next((name for name in ("ASSET", "PHYSICAL") if name in survey.map_types), None)
        self._are_listed = self._are_mapped = not self._files
        self._top: Element | None = None
        self._last_end: object = None

    def into(self, tokens: Iterator[Token]) -> Iterator[Token]:
        carried = 0
        for token in tokens:
            if token[0] == "start":
                if token[1].tag == NUMBER_OF_FILES:
                    self._recount(token[1])
                if not carried:
                    yield from self._before_start(token[1])
                carried += token[1].tag == f"{M}xmlData"
            elif token[0] == "end":
                carried -= token[1].tag == f"{M}xmlData"
                if not carried:
                    yield from self._before_end(token[1])
            elif token[0] == "aside" and token[1].tag == _FILE and not carried:
                self._last_end = _FILE
            yield token

    def _recount(self, number: Element) -> None:
        """Another number than that of all files is a group's."""
        survey, is_administrative = self._survey, next(number.iterancestors(f"{M}amdSec"), None) is not None
        if is_administrative and (number.text or "").strip().lstrip("0") == str(survey.files).lstrip("0"):
            number.text = str(survey.files - survey.removed_files + len(self._files))

    def _before_start(self, element: Element) -> Iterator[Token]:
        parent = element.getparent()
        if parent is None:
            return
        if element.tag == _MAP and not self._are_listed:
            yield from wrapped(parent, "fileSec", {}, wrapped(parent, "fileGrp", {}, self._listed(parent)))
        if element.tag != _DIVISION or self._are_mapped:
            return
        if self._top is not None:  # Pointers come before the divisions below.
            yield from self._pointers(self._top)
        elif self._map_type in (None, parent.get("TYPE", "").upper()):
            self._top = element

    def _before_end(self, element: Element) -> Iterator[Token]:
        holds_groups, self._last_end = self._last_end == _GROUP, element.tag
        if not self._are_listed and element.tag == _GROUP and not holds_groups:
            if not any(group.get("USE") for group in (element, *element.iterancestors(_GROUP))):
                yield from self._listed(element)
        elif not self._are_listed and element.tag == f"{M}fileSec":
            yield from wrapped(element, "fileGrp", {}, self._listed(element))
        elif element is self._top and not self._are_mapped:
            yield from self._pointers(element)

    def _listed(self, parent: Element) -> Iterator[Token]:
        self._are_listed = True
        for key, path, measures in self._files:
            locator = wrapped(parent, "FLocat", {"LOCTYPE": "URL", HREF: hrefs.of_content(path)})
            yield from wrapped(parent, "file", {"ID": key, **measures}, locator)
            yield "text", "\n"

    def _pointers(self, parent: Element) -> Iterator[Token]:
        self._are_mapped = True
        for key, _, _ in self._files:
            yield from wrapped(parent, "fptr", {"FILEID": key})
            yield "text", "\n"
