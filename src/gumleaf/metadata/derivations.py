"""What a METS says of which file was made from which."""

import re
from collections.abc import Iterator
from itertools import chain
from posixpath import join

from gumleaf.base.problems import ContentError
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.metadata import dip_sections, xml
from gumleaf.metadata.content import PlacedMets, is_superseded, mentions
from gumleaf.metadata.xml import Element, M
from gumleaf.model import names
from gumleaf.model.files import FileRecord, Original

Link = tuple[Original, Original]
"""A copy, and a file that it was made from."""

# As words, as one word in camel case, or as the last part of a URI of the Library of Congress.
_HAS_SOURCE = re.compile(r"has ?source|derived ?from|\bhss$", re.IGNORECASE)
_IS_SOURCE = re.compile(r"source ?of|\biso$", re.IGNORECASE)
_USES_OF_ORIGINALS = (re.compile("original", re.IGNORECASE), re.compile("master|archiv", re.IGNORECASE))
"""A master is the original only in a group that has no file by that name."""
_USE_OF_COPIES = re.compile(
    r"preservation|master|access|deriv|service|reference|thumb|preview|display|download|text|ocr|^(default|min|max)$",
    re.IGNORECASE,
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$", re.IGNORECASE)


def stated(own: PlacedMets) -> Iterator[Link]:
    """By an asset's METS, and by those of the package that it came as."""
    for mets in chain([own], own.of_the_package()):
        if mets.is_archivematicas:
            yield from _of_thumbnails(mets)
        if mentions(mets.document, "relationship", "mdRef", "GROUPID", dip_sections.LINKS):
            yield from dip_sections.links_in(mets.document)
            yield from _Relationships(mets).links()
            yield from _of_groups(mets)


def _listed(mets: PlacedMets) -> Iterator[tuple[Element, FileRecord]]:
    for element in mets.document.elements("file"):
        yield from ((element, file) for file in map(mets.file_at, element.iterchildren(f"{M}FLocat")) if file)


def _of_thumbnails(mets: PlacedMets) -> Iterator[Link]:
    """Archivematica lists no thumbnail, but names each after the UUID of its original."""
    for element, file in _listed(mets):
        found = _UUID.search(element.get("ID", ""))
        if found and (thumbnail := mets.content.find(join(mets.folder, "thumbnails", f"{found[0]}.jpg"))):
            yield thumbnail.identity, file.identity


def _of_groups(mets: PlacedMets) -> Iterator[Link]:
    """GROUPID says only that files belong together. USE has to tell which is the original."""
    groups: DiskDict[tuple[tuple[str, Original], ...]] = DiskDict()
    for element, file in _listed(mets) if mentions(mets.document, "GROUPID") else ():
        use = next(filter(None, (one.get("USE") for one in (element, *element.iterancestors(f"{M}fileGrp")))), "")
        if use and (group := element.get("GROUPID")):
            groups[group] = (*groups.get(group, ()), (use, file.identity))
    for _, members in groups.pairs():
        by_rank = ([file for use, file in members if pattern.search(use)] for pattern in _USES_OF_ORIGINALS)
        originals = next(filter(None, by_rank), [])
        by_stem: dict[str, list[Original]] = {}
        for original in originals:
            by_stem.setdefault(_stem(original), []).append(original)
        for use, copy in members:
            if _USE_OF_COPIES.search(use) and copy not in by_stem.get(_stem(copy), ()):
                yield from ((copy, original) for original in by_stem.get(_stem(copy), originals))


def _stem(file: Original) -> str:
    return names.basename(file.path).partition(".")[0]


class _Relationships:
    """PREMIS objects of versions 2 and 3. Each is known here by its first identifier."""

    def __init__(self, mets: PlacedMets) -> None:
        self._mets = mets
        self._objects: DiskDict[str] = DiskDict()
        """By each of their identifiers."""
        self._names: DiskDict[list[str]] = DiskDict()
        self._held_by: DiskDict[str | None] = DiskDict()
        """By the ID of a section, its object. None if it has several."""
        self._said: Spool[tuple[str, str]] = Spool()
        self._files: DiskDict[Original | None] = DiskDict()

    def links(self) -> Iterator[Link]:
        self._read_sections()
        if not self._said:
            return
        self._read_files()
        sources: DiskDict[tuple[str, ...]] = DiskDict()
        for said in self._said:
            copy, source = (self._objects.get(identifier, identifier) for identifier in said)
            sources[copy] = (*sources.get(copy, ()), source)
        for key, direct in sources.pairs():
            if (file := self._file_of(key)) is None:
                continue
            waiting, seen = list(direct), {key, *direct}
            for source in waiting:
                if original := self._file_of(source):
                    yield file, original
                else:  # A step between two files may not have been kept.
                    waiting += (further := [one for one in sources.get(source, ()) if one not in seen])
                    seen.update(further)

    def _read_sections(self) -> None:
        for part in self._mets.document.parts():
            for element in part.iter("{*}object", f"{M}mdRef"):
                sections = list(element.iterancestors(f"{M}techMD", f"{M}digiprovMD", f"{M}sourceMD", f"{M}amdSec"))
                if sections and not is_superseded(sections[0]):
                    for one in self._referred_to(element) if element.tag == f"{M}mdRef" else [element]:
                        self._read_object(one, [section.get("ID", "") for section in sections])

    def _referred_to(self, reference: Element) -> Iterator[Element]:
        if (other := self._mets.referred_to(reference)) and mentions(other, "objectIdentifier"):
            try:
                yield from (one for part in other.parts() for one in part.iter("{*}object"))
            except ContentError:  # It is no XML, and so has no objects.
                return

    def _read_object(self, element: Element, holders: list[str]) -> None:
        identifiers = _texts(element, "{*}objectIdentifier/{*}objectIdentifierValue")
        if not identifiers or not element.get(xml.XSI_TYPE, "file").endswith("file"):
            return
        key = identifiers[0]
        self._names[key] = identifiers + _texts(element, "{*}originalName")
        for identifier in identifiers:
            self._objects.add(identifier, key)
        for holder in holders:
            self._held_by[holder] = key if self._held_by.get(holder, key) == key else None
        for relationship in element.iterchildren("{*}relationship"):
            kind = " ".join(_texts(relationship, "{*}relationshipSubType"))
            for other in _texts(relationship, ".//{*}relatedObjectIdentifierValue"):
                if _HAS_SOURCE.search(kind):
                    self._said.append((key, other))
                elif _IS_SOURCE.search(kind):
                    self._said.append((other, key))

    def _read_files(self) -> None:
        """An object that several files link to is none of them."""
        for element, file in _listed(self._mets):
            linked = (self._held_by.get(section) for section in element.get("ADMID", "").split())
            for key in filter(None, (element.get("ID"), *linked)):
                self._files[key] = file.identity if self._files.get(key, file.identity) == file.identity else None

    def _file_of(self, key: str) -> Original | None:
        """By a link from the file, or else by an identifier that is the file's ID or its path."""
        known_as = self._names.get(key, [key])
        named = (file.identity for file in map(self._mets.file_named, known_as) if file)
        return next(filter(None, chain(map(self._files.get, known_as), named)), None)


def _texts(element: Element, path: str) -> list[str]:
    return list(filter(None, map(xml.text_of, element.iterfind(path))))
