"""Changes what a stored METS says of single files and folders, and keeps a folder's description with that folder."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count

from attrs import frozen
from lxml import etree

from gumleaf.base import spill
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.text import xml_safe
from gumleaf.metadata import editing, marks, mets
from gumleaf.metadata.document import Part, Token
from gumleaf.metadata.file_descriptions import FOLDER, PathAt, Subjects
from gumleaf.metadata.file_edits import path_at
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.serialising import as_document, serialised, wrapped
from gumleaf.metadata.xml import METS, Element, M, escape, parser_options
from gumleaf.model.fields import Fields
from gumleaf.model.moves import Moves
from gumleaf.model.names import folders_above, nfc

_FOLDERS = "FOLDERS"
"""The TYPE of a structure map for the folders that edits have described, so that the others stay as they are."""
_DIVISION, _MAP = f"{M}div", f"{M}structMap"


@frozen
class Listing:
    """The files that a METS is about."""

    path_at: PathAt
    below: Callable[[str], Iterable[str]]
    """The paths of those in and below a folder."""

    @classmethod
    def of(cls, paths: Iterable[str]) -> "Listing":
        """They come in their order, so the files of a folder come in a row."""
        stored, by_number, folders = DiskDict[str](), DiskDict[str](), DiskDict[range]()
        for number, path in enumerate(paths):
            stored[nfc(path)], by_number[str(number)] = path, path
            for folder in folders_above(path):
                folders[folder] = range(folders.get(folder, range(number, 0)).start, number + 1)
        at = partial(path_at, stored_path=lambda path: stored.get(nfc(path)))
        return cls(at, lambda folder: (by_number[str(number)] for number in folders.get(folder, ())))


def with_descriptions(document: Mets, listing: Listing, wanted: dict[str, Fields]) -> Iterator[bytes] | None:
    """Gives each file and folder its values, just as `editing.with_fields` does the whole. None if all have them.

    A section that is also about something else stays, and the changed one gets a copy.
    """
    subjects = Subjects(document, listing.path_at)
    change = _Change(document, listing, subjects)
    sections = _sections(document, {key for path in wanted for key in subjects.sections.get(path, ())})
    taken = DiskDict((one.get("ID", ""), None) for one in document.elements("dmdSec"))
    keys = (key for number in count(1) if (key := f"PART-{number}") not in taken)
    for path, fields in wanted.items():
        own = {key: sections[key] for key in subjects.sections.get(path, ()) if key in sections}
        for old, new in _changed(own, fields):
            key = "" if new is None else next(keys)
            if new is not None:
                change.sections.append(_as_a_part(new, key))
            if old:
                change.swaps[path][old] = key
            else:
                change.additions[path].append(key)
    if not (change.swaps or change.additions):
        return None
    with_a_division = {one.path for _, one in subjects.divisions.pairs()}
    for path in [path for path in change.additions if path.endswith("/") and path not in with_a_division]:
        change.folders[path] = {"DMDID": change.additions.pop(path)}
    return change.chunks()


def with_folders_in_place(
    before: Subjects, document: Mets, listing: Listing, moves: Moves, added: Iterable[str]
) -> Iterator[bytes] | None:
    """After an edit of files, which keeps all divisions. None if no described folder has moved, gained or lost any."""
    described = {one.path for _, one in before.divisions.pairs() if one.path.endswith("/")}
    if not described:
        return None
    moved_in = {one for pair in moves.pairs for path in pair for one in folders_above(path)}
    added_to = described.intersection(one for path in added for one in folders_above(path))
    change = _Change(document, listing, Subjects(document, listing.path_at))
    for number, (path, links, is_ours) in before.divisions.pairs():
        if path not in described:
            continue
        place = moves.of(path) or path
        is_there = next(iter(listing.below(place)), None) is not None
        if not is_there or path in moved_in or moves.of(path) or (is_ours and path in added_to):
            change.leaving[number] = place if is_there else None, links, is_ours
            if is_there:
                change.folders.setdefault(place, {"DMDID": []})["DMDID"] += links
    return change.chunks() if change.leaving else None


def _sections(document: Mets, keys: set[str]) -> DiskDict[str]:
    """Those that hold their metadata themselves."""

    def wanted(part: Part) -> Iterator[Element]:
        return (one for one in mets.own(part, "dmdSec") if one.get("ID") in keys and one.find(f"{M}mdRef") is None)

    found: DiskDict[str] = DiskDict()
    for section, tokens in document.subtrees(wanted) if keys else ():
        section.attrib.pop(marks.ABOUT, "")
        found[section.get("ID", "")] = "".join(serialised(tokens, {}))
    return found


def _changed(sections: dict[str, str], fields: Fields) -> Iterator[tuple[str, Element | None]]:
    """The ID of each section that changes, with what it becomes. A new one has no ID.

    They are edited in a METS of their own, where they are about the whole.
    """
    links = f' DMDID="{escape(" ".join(sections))}"' if sections else ""
    text = f'<mets xmlns="{METS}">{"".join(sections.values())}<structMap><div{links}/></structMap></mets>'.encode()
    with spill.temporary_file() as file:
        file.write(text)
        file.flush()
        edited = b"".join(editing.with_fields(Mets(file, "mets.xml", is_stored=True), fields))
    old, new = ({one.get("ID", ""): one for one in _parsed(data).iterchildren(f"{M}dmdSec")} for data in (text, edited))
    for key in old | new:
        if key not in old or key not in new or _canonical(old[key]) != _canonical(new[key]):
            yield key if key in old else "", new.get(key)


def _parsed(data: bytes | str) -> Element:
    parsed: Element = etree.fromstring(data, etree.XMLParser(**parser_options()))
    return parsed


def _canonical(section: Element) -> str:
    return "".join(serialised(Part(section).tokens(section), {}))


def _as_a_part(section: Element, key: str) -> str:
    """So marked, it cannot pass for the whole's once its file has gone."""
    attributes = {**section.attrib, "ID": key, marks.ABOUT: "part"}
    marked = etree.Element(section.tag, attributes, {"g": marks.FIELDS, None: METS})
    marked.extend(section)
    return etree.tostring(marked, encoding="unicode")


class _Change:
    """New sections and links. A section goes with the last link to it."""

    def __init__(self, document: Mets, listing: Listing, subjects: Subjects) -> None:
        self._document, self._listing, self._subjects = document, listing, subjects
        self.sections: Spool[str] = Spool()
        self.swaps = defaultdict[str, dict[str, str]](dict)
        """By path, what takes the place of a link. That may be nothing."""
        self.additions = defaultdict[str, list[str]](list)
        self.leaving: dict[str, tuple[str | None, list[str], bool]] = {}
        """By the number of a division: the folder that gets its links, those links, and whether it goes itself."""
        self.folders: dict[str, dict[str, list[str]]] = {}
        """The links of each new division."""

    def chunks(self) -> Iterator[bytes]:
        return as_document(self._with_the_new(self._without_the_old(self._unlinked())))

    def _unlinked(self) -> set[str]:
        lost, number = Counter[str](), 0
        for element in self._document.elements("file", "div"):
            number += element.tag == _DIVISION
            swaps = self.swaps.get(self._path_of(element, number), ())
            lost.update(key for key in set(element.get("DMDID", "").split()) if key in swaps)
        lost.update(key for place, links, _ in self.leaving.values() if place is None for key in links)
        return {key for key, links in lost.items() if links >= self._subjects.uses.get(key, 0)}

    def _path_of(self, element: Element, number: int) -> str:
        if element.tag != _DIVISION:
            return self._subjects.paths.get(element.get("ID", ""), "")
        return division.path if (division := self._subjects.divisions.get(str(number))) else ""

    def _without_the_old(self, unlinked: set[str]) -> Iterator[Token]:
        skipped = carried = number = 0
        for token in self._document.tokens():
            if token[0] == "start" and not (skipped or carried):
                element = token[1]
                number += element.tag == _DIVISION
                is_unlinked = element.tag == f"{M}dmdSec" and element.get("ID") in unlinked
                if is_unlinked or (element.tag in (_DIVISION, f"{M}file") and not self._relink(element, number)):
                    skipped = 1
                    continue
            step = {"start": 1, "end": -1}.get(token[0], 0)
            if skipped:
                skipped += step
                continue
            if token[0] != "text" and token[1].tag == f"{M}xmlData":
                carried += step
            yield token

    def _relink(self, element: Element, number: int) -> bool:
        """False for a division that goes."""
        path, before = self._path_of(element, number), element.get("DMDID", "").split()
        swaps = self.swaps.get(path, {})
        links = [new for key in before if (new := swaps.get(key, key))] + self.additions.pop(path, [])
        if element.tag == _DIVISION and (leaving := self.leaving.get(str(number))):
            place, taken, goes = leaving
            links = [key for key in links if key not in taken]
            if goes and not links:
                if place:
                    self.folders[place].setdefault("ADMID", []).extend(element.get("ADMID", "").split())
                return False
        if links != before:
            element.attrib.pop("DMDID", "")
            element.attrib.update({"DMDID": " ".join(links)} if links else {})
        return True

    def _with_the_new(self, tokens: Iterable[Token]) -> Iterator[Token]:
        """The schema fixes the order of the root's children."""
        depth, has_sections, has_folders, is_ours = 0, False, not self.folders, False
        for token in tokens:
            if token[0] == "start":
                element, depth = token[1], depth + 1
                if depth == 2:
                    is_ours = element.tag == _MAP and element.get("TYPE") == _FOLDERS
                    if not has_sections and element.tag not in (f"{M}metsHdr", f"{M}dmdSec"):
                        has_sections = True
                        yield from (token for one in map(_parsed, self.sections) for token in Part(one).tokens(one))
                    if not has_folders and element.tag in (f"{M}structLink", f"{M}behaviorSec"):
                        has_folders = True
                        yield from self._map(element)
            elif token[0] == "end":
                if not has_folders and (depth == 1 or (depth == 3 and is_ours)):
                    has_folders = True
                    yield from self._map(token[1]) if depth == 1 else self._divisions(token[1])
                depth -= 1
            yield token

    def _map(self, near: Element) -> Iterator[Token]:
        return wrapped(near, "structMap", {"TYPE": _FOLDERS}, wrapped(near, "div", {}, self._divisions(near)))

    def _divisions(self, near: Element) -> Iterator[Token]:
        ids = DiskDict((path, key) for key, path in self._subjects.paths.pairs())
        for path, links in self.folders.items():
            keys = filter(None, map(ids.get, self._listing.below(path)))
            pointers = (token for key in keys for token in wrapped(near, "fptr", {"FILEID": key}))
            linked = {name: " ".join(dict.fromkeys(some)) for name, some in links.items() if some}
            yield from wrapped(near, "div", {"TYPE": FOLDER, "LABEL": xml_safe(path[:-1]), **linked}, pointers)
            yield "text", "\n"
