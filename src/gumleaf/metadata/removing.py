"""Takes a deleted file out of a METS: its entry, links to it, what is only about it, and what was read from it.

It goes by the METS's links alone. A title or a date that happens to read like the file's name stays.
"""

from collections.abc import Callable, Collection, Iterable, Iterator

from gumleaf.metadata import hrefs, marks, mets, xml
from gumleaf.metadata.document import Part, Token
from gumleaf.metadata.file_descriptions import FOLDER
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.serialising import as_document
from gumleaf.metadata.xml import LINKS, NUMBER_OF_FILES, SECTIONS, XLINK, Element, M
from gumleaf.model import names

_PATH_LINKS = ("{*}linkingObjectIdentifier", "{*}relatedObjectIdentifier")

Traces = set[frozenset[tuple[str, str]]]
"""The attributes of the divisions that were only about the file in earlier revisions.

An edit that removes a file leaves its division behind, empty, and then nothing else tells what that was about.
"""


class Removal:
    def __init__(
        self,
        document: Mets,
        paths: Collection[str],
        former_paths: Collection[str],
        traces: Traces,
        is_deleted_folder: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """`paths` are the file's in this version, and `former_paths` those in any that no other file has here.

        All are below `content/`. It adds to `traces`.
        """
        self._document, self._paths, self._traces = document, set(map(names.nfc, paths)), traces
        self._former = set(map(names.nfc, former_paths))
        self._is_deleted_folder = is_deleted_folder
        self._ids: set[str] = set()
        self._its_divisions: set[Element] = set()
        linked: set[str] = set()
        for file in filter(self._is_entry, document.elements("file")):
            self._ids.add(file.get("ID", ""))
            linked.update(_links_of(file))
        self._entries, self._changes = len(self._ids), False
        self._ids.discard("")
        divisions: set[str] = set()
        for division in (one for part, one in self._holders() if self._is_its_division(part, one)):
            self._changes = True
            traces.add(_attributes_of(division))
            divisions.add(division.get("ID", ""))
            linked.update(_links_of(division))
        for part, holder in self._holders():  # What a group or a folder says of its only file, such as its rights.
            if self._has_only_it(part, holder):
                linked.update(holder.get("ADMID", "").split())
        for part, other in self._holders() if linked else ():
            if other.get("ID", "") not in self._ids and not self._is_its_division(part, other):
                linked.difference_update(_links_of(other, LINKS[: 1 if self._has_only_it(part, other) else 2]))
        for section in document.elements(*SECTIONS):
            self._changes = self._changes or any(map(self._names_it, section.iter(*_PATH_LINKS)))
            linked.update([section.get("ID", "")] if self._is_made_of_it(section) else ())
        # Those that came with a DIP name files. The file list and the curation say the same, so they go whole.
        of_a_dip = (one.get("ID", "") for one in document.elements("amdSec"))
        linked.update(key for key in of_a_dip if key.startswith(marks.OF_A_DIP))
        self._ids = (self._ids | divisions | linked) - {""}

    def __bool__(self) -> bool:
        return bool(self._ids or self._entries or self._changes)

    def chunks(self) -> Iterator[bytes]:
        return as_document(self._kept(self._document.tokens(self._mark_its_divisions)))

    def _holders(self) -> Iterator[tuple[Part, Element]]:
        return ((part, one) for part in self._document.parts() for one in mets.own(part, "file", "fileGrp", "div"))

    def _points_at_it(self, locator: Element) -> bool:
        return any(names.nfc(path) in self._paths for path in hrefs.content_paths(locator))

    def _is_entry(self, file: Element) -> bool:
        return any(map(self._points_at_it, file.iterchildren(f"{M}FLocat")))

    def _has_only_it(self, part: Part, holder: Element) -> bool:
        """A group of files, or a division below the top one, that has this file and no other."""
        parent = holder.getparent()
        is_inner = holder.tag == f"{M}fileGrp" or (parent is not None and parent.tag == holder.tag == f"{M}div")
        if not (is_inner and part.is_whole(holder)):
            return False
        within = holder.iterdescendants(f"{M}file", f"{M}fptr", f"{M}area", f"{M}mptr")
        keys = [one.get("ID" if one.tag == f"{M}file" else "FILEID") for one in within if not _only_groups(one)]
        return bool(keys) and all(key in self._ids for key in keys)

    def _is_its_division(self, part: Part, holder: Element) -> bool:
        """One that stands for the file, as a page or an item does."""
        if holder.tag != f"{M}div" or holder.find(f"{M}div") is not None:
            return False
        if holder.get("TYPE") == FOLDER and self._is_deleted_folder(f"{holder.get('LABEL')}/"):
            return True
        # A type alone, which many divisions share, does not tell one from another.
        is_told_apart = not {"ID", "LABEL", "ORDERLABEL"}.isdisjoint(holder.attrib)
        is_left_behind = is_told_apart and holder.find(f"{M}*") is None and _attributes_of(holder) in self._traces
        return is_left_behind or self._has_only_it(part, holder)

    def _names_it(self, link: Element) -> bool:
        """PREMIS links to a file by its path."""
        path = names.nfc(link.findtext(f"{{*}}{xml.local_name(link)}Value", "").strip())
        return any(one in self._former for one in (path, path.removeprefix("content/"), path.removeprefix("data/")))

    def _is_made_of_it(self, section: Element) -> bool:
        source = names.nfc(marks.source_of(section) or "")
        is_carried = source in self._former or source.removeprefix("data/") in self._former
        statements = list(section.iter("{*}rightsStatement"))
        is_its_rights = bool(statements) and all(map(self._is_its_statement, statements))
        return is_carried or is_its_rights or any(map(self._points_at_it, section.iterchildren(f"{M}mdRef")))

    def _is_its_statement(self, statement: Element) -> bool:
        """Without its links, it would be about the whole asset."""
        links = list(statement.iter(_PATH_LINKS[0]))
        return bool(links) and all(map(self._names_it, links))

    def _mark_its_divisions(self, part: Part) -> None:
        self._its_divisions = {one for one in mets.own(part, "div") if self._is_its_division(part, one)}

    def _kept(self, tokens: Iterable[Token]) -> Iterator[Token]:
        skipped, is_count = 0, False
        for token in tokens:
            if skipped or (token[0] == "start" and self._goes(token[1])):
                skipped += {"start": 1, "end": -1}.get(token[0], 0)
            elif token[0] == "text" and is_count and token[1].strip().isdecimal():
                yield "text", str(int(token[1]) - self._entries)
            else:
                is_count = token[0] == "start" and token[1].tag == NUMBER_OF_FILES
                if token[0] == "start":
                    self._unlink(token[1])
                yield token

    def _goes(self, element: Element) -> bool:
        name = xml.local_name(element)
        if not str(element.tag).startswith(M):
            is_link = name in ("linkingObjectIdentifier", "relatedObjectIdentifier") and self._names_it(element)
            return is_link or (name == "rightsStatement" and self._is_its_statement(element))
        keys = (element.get(key) for key in ("ID", "FILEID", f"{{{XLINK}}}from", f"{{{XLINK}}}to"))
        is_its_entry = name == "file" and self._is_entry(element)
        return is_its_entry or element in self._its_divisions or any(key in self._ids for key in keys)

    def _unlink(self, element: Element) -> None:
        for name in (name for name in LINKS if name in element.attrib):
            if keys := [key for key in element.get(name, "").split() if key not in self._ids]:
                element.set(name, " ".join(keys))
            else:
                del element.attrib[name]


def _links_of(element: Element, attributes: Iterable[str] = LINKS) -> Iterator[str]:
    return (key for name in attributes for key in element.get(name, "").split())


def _attributes_of(division: Element) -> frozenset[tuple[str, str]]:
    """An edit may have dropped some of its links."""
    return frozenset((str(name), str(value)) for name, value in division.attrib.items() if name not in LINKS)


def _only_groups(pointer: Element) -> bool:
    return pointer.tag == f"{M}fptr" and "FILEID" not in pointer.attrib
