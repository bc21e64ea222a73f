"""Changes to a stored METS: those for a DIP, and new fields."""

from collections.abc import Iterator
from itertools import count
from typing import cast

from lxml import etree

from gumleaf.base.problems import Code, rejection
from gumleaf.base.spill import DiskDict
from gumleaf.base.text import xml_safe
from gumleaf.metadata import alignment, crosswalk, description, marks, mets, new_values, values, writing
from gumleaf.metadata.crosswalk import Statement
from gumleaf.metadata.document import Part
from gumleaf.metadata.marks import AGENT, FORMER_OBJID, ORIGIN, Origin
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.serialising import insert, rewritten
from gumleaf.metadata.xml import DC, METS, PERSISTENT_IDENTIFIER, Element, M
from gumleaf.model.fields import Fields

_HEADER, _AGENT, _ALTERNATIVE = f"{M}metsHdr", f"{M}agent", f"{M}altRecordID"
_MARGIN = 40
"""How many characters show that two texts end alike."""


def for_dip(document: Mets, external_id: str, origin: Origin) -> Iterator[bytes]:
    """OBJID becomes the asset id, the external id stands in persistentIdentifier, and the archive is an agent.

    The header also says which revision this is, so that an edit of it can be told from one of a later revision.
    """
    return rewritten(document, _ForDip(document.summary, external_id, origin).edit)


class _ForDip:
    def __init__(self, summary: mets.Summary, external_id: str, origin: Origin) -> None:
        self._summary, self._external_id, self._origin = summary, external_id, origin
        self._for_root: list[tuple[Element, tuple[str, ...]]] = []
        self._for_header: list[tuple[Element, tuple[str, ...]]] = []

    def edit(self, part: Part) -> None:
        root = part.root
        for element in list(mets.own(part, "altRecordID")):
            if part.is_whole(element) and marks.is_origin(element):
                cast(Element, element.getparent()).remove(element)
        if root not in part.continued:
            self._plan(root)
            root.set("OBJID", self._origin.asset_id)
        # The schema fixes the order of children, so each addition waits for the part that has its place.
        self._for_root = [one for one in self._for_root if not insert(part, root, *one)]
        for header in part.with_continued(_HEADER):
            if header.getparent() is root:
                self._for_header = [one for one in self._for_header if not insert(part, header, *one)]
        for identifier in list(part.iter(PERSISTENT_IDENTIFIER)):
            if part.is_whole(identifier):
                del identifier[:]
                identifier.text = self._external_id

    def _plan(self, root: Element) -> None:
        summary = self._summary
        if not summary.has_header:
            self._for_root.append((root.makeelement(_HEADER), ()))
        if summary.identifier is None:
            self._for_root.append((marks.identifier_section(root), (_HEADER, f"{M}dmdSec", f"{M}amdSec")))
        if not summary.is_from_a_dip:
            agent = root.makeelement(_AGENT, {"ROLE": "ARCHIVIST", "TYPE": "OTHER", "OTHERTYPE": "SOFTWARE"})
            etree.SubElement(agent, f"{M}name").text = AGENT
            self._for_header.append((agent, (_AGENT,)))
        alternatives = {ORIGIN: str(self._origin)}
        if summary.objid not in ("", self._external_id, self._origin.asset_id, summary.own_id):
            alternatives = {FORMER_OBJID: summary.objid} | alternatives
        for type_, text in alternatives.items():
            alternative = root.makeelement(_ALTERNATIVE, {"TYPE": type_})
            alternative.text = text
            self._for_header.append((alternative, (_AGENT, _ALTERNATIVE)))


def with_fields(document: Mets, fields: Fields) -> Iterator[bytes]:
    """Gives the whole object these values, in whatever schema it has the fields. One without values is removed.

    A value that stays is not touched, one that differs is changed where it stands, and a further one is put beside its
    neighbour. Only a new field gets a section of its own. If nothing changes, these are the document's own bytes.
    """
    whole = description.the_whole(document)
    changes = whole.changes(fields)
    return _WithFields(document, whole, changes).chunks() if changes else document.chunks()


class _Field:
    """What becomes of each listed value of one field."""

    def __init__(self, whole: description.Whole, name: str, typed: list[str]) -> None:
        self.wanted = whole.as_listed(name, typed)
        self.successors = alignment.successors(whole.fields[name], self.wanted)
        self.listed = whole.listed[name]
        # Nobody has seen the values beyond those that are listed. They go only when the field is replaced outright.
        self.keeps_unlisted = any(old == new for old, new in self.successors.items())
        self.before: dict[str, list[str]] = {}
        self.after: dict[str, list[str]] = {}
        predecessors = {new: old for old, new in self.successors.items()}
        first = next((predecessors[value] for value in self.wanted if value in predecessors), "")
        gap = self.before.setdefault(first, [])
        for value in self.wanted:
            if value in predecessors:
                gap = self.after.setdefault(predecessors[value], [])
            else:
                gap.append(value)


class _WithFields:
    def __init__(self, document: Mets, whole: description.Whole, changes: Fields) -> None:
        self._document, self._whole, self._changes = document, whole, changes
        self._result = description.WholeReader()
        self._fields = {name: _Field(whole, name, typed) for name, typed in changes.items() if name in whole.fields}
        self._emptied: DiskDict[None] = DiskDict()
        self._cut_short: set[Element] = set()
        self._waiting: list[tuple[Element, Element]] = []
        added = {name: typed for name, typed in changes.items() if name not in whole.fields}
        stand_in_goes = any(
            whole.stand_in in field.listed and whole.stand_in not in field.wanted for field in self._fields.values()
        )
        if stand_in_goes and "title" not in changes | whole.fields:
            added["title"] = [whole.stand_in]  # The value that served as the title goes, and the title must not.
        ids = (section.get("ID", "") for section in document.elements("dmdSec"))
        taken = {key for key in ids if key.startswith("FIELDS-")}
        keys = (key for number in count(1) if (key := f"FIELDS-{number}") not in taken)
        self._to_add = [_section(next(keys), one) for one in writing.description_sections(added)]
        self._to_link = [section.get("ID", "") for section in self._to_add]

    def chunks(self) -> Iterator[bytes]:
        yield from rewritten(self._document, self._edit)
        for name, listed in self._result.whole().fields.items():
            wanted = self._fields[name].wanted if name in self._fields else []
            ranks = {value: rank for rank, value in enumerate(wanted)}
            if (possible := [one for one in listed if one in ranks]) != sorted(possible, key=ranks.__getitem__):
                quoted = ", ".join(f"“{one[:50]}”" for one in possible[:20])
                message = (
                    f"The values of {name} stand in different records or groups of the METS, and cannot have this "
                    f"order. Give them in the order {quoted}, or remove the field first."
                )
                raise rejection(Code.VALUE_AMBIGUOUS, message)

    def _edit(self, part: Part) -> None:
        root, label = part.root, " ".join(part.root.get("LABEL", "").split())
        if "title" in self._changes and label and label[: description.MAX_TITLE] == self._whole.title:
            root.attrib.pop("LABEL")
            for title in self._changes["title"][:1]:
                root.set("LABEL", xml_safe(title))
        for element in self._cut_short.intersection(part.continued):
            _clear(part, element)
        for section in list(mets.own_sections(part, f"{M}dmdSec")):
            if (key := section.get("ID", "")) in self._whole.sections:
                self._edit_section(part, key, section)
        self._place_waiting(part)
        self._to_add = [one for one in reversed(self._to_add) if not insert(part, root, one, (_HEADER,))][::-1]
        for element in mets.own(part, "*") if self._emptied or self._to_link else ():
            self._relink(element)
        if any(len(field.wanted) > 1 for field in self._fields.values()):
            self._result.read(part)

    def _edit_section(self, part: Part, key: str, section: Element) -> None:
        done: set[Element] = set()
        for statement in list(crosswalk.statements(part, section)):
            if statement.name in self._fields and statement.element not in done:
                done.update(statement.pieces)  # Each end of a period states all of it.
                self._edit_value(part, key, statement)
        self._place_waiting(part)
        edited = list(crosswalk.statements(part, section))
        for name, field in self._fields.items():
            ranks = {value: rank for rank, value in enumerate(field.wanted)}
            values.reorder(part, [one for one in edited if one.name == name and one.value in ranks], ranks)
        if part.is_whole(section) and not len(section):
            self._emptied.add(key, None)
            values.detach(section)

    def _edit_value(self, part: Part, key: str, statement: Statement) -> None:
        field, old = self._fields[statement.name], statement.value[: description.MAX_VALUE]
        if statement.name == "title" and field.wanted and self._whole.sections[key] != self._whole.title:
            return  # Another record's own wording, which is not listed as the title.
        if old not in field.listed and field.keeps_unlisted:
            return
        if old in field.listed and field.listed[old].section == key:
            self._add(part, statement, field.before.pop(old, []), field.after.pop(old, []))
        new, is_whole = field.successors.get(old), part.is_whole(statement.element)
        if new == old:
            return
        new = new and _with_the_rest(statement, new, is_whole=is_whole)
        if not is_whole:
            values.remove_other_pieces(statement)
            _clear(part, statement.element)
            statement.element.text = new
            self._cut_short.add(statement.element)
        elif new:
            values.change(statement, new)
        else:
            values.remove(part, statement)

    def _add(self, part: Part, neighbour: Statement, before: list[str], after: list[str]) -> None:
        if (line := neighbour.line) and (before or after):
            earlier, later = ("".join(values.line_like(line, one) for one in some) for some in (before, after))
            values.replace_lines(neighbour.element, {line: f"{earlier}{line.rstrip()}\n{later}"})
            return
        for value in before:
            new, unit = new_values.beside(neighbour, value)
            if unit in part.continued:  # Its start has been written.
                after = [*after, value]
            else:
                unit.addprevious(new)
        self._waiting += [new_values.beside(neighbour, value) for value in after]

    def _place_waiting(self, part: Part) -> None:
        """Nothing can follow an element until the part in which that ends."""
        for new, unit in reversed(self._waiting):
            if unit not in part.unfinished:
                unit.addnext(new)
        self._waiting = [(new, unit) for new, unit in self._waiting if unit in part.unfinished]

    def _relink(self, element: Element) -> None:
        before = element.get("DMDID", "").split()
        links = [key for key in before if key not in self._emptied]
        # Where a division below the top is the whole, a link from the top would make that one a part.
        is_the_whole = not self._whole.is_linked or any(key in self._whole.sections for key in before)
        if self._to_link and element.tag == f"{M}div" and is_the_whole:
            links, self._to_link = self._to_link + links, []
        if links and links != before:
            element.set("DMDID", " ".join(links))
        elif before and not links:
            del element.attrib["DMDID"]


def _section(key: str, section: writing.Section) -> Element:
    return etree.fromstring(f'<dmdSec xmlns="{METS}" xmlns:dc="{DC}" ID="{key}">{"".join(section.body)}</dmdSec>')


def _with_the_rest(statement: Statement, new: str, *, is_whole: bool) -> str:
    """Only the start of a long value is listed. A correction of that start must not cut off the rest."""
    old = statement.value
    start, rest = old[: description.MAX_VALUE].rstrip(), old[description.MAX_VALUE :]
    is_nearer_the_start = len(start) / 2 < len(new) < len(start) + len(rest) / 2
    if not rest or (new.endswith(old[-_MARGIN:]) and not (is_nearer_the_start and new.endswith(start[-_MARGIN:]))):
        return new
    if new.endswith(start[-_MARGIN:]) and is_whole:
        return new + old[len(start) :]
    if new.endswith(start[-_MARGIN:]) or (is_nearer_the_start and alignment.resembles(start, new)):
        message = (
            f"Only the first {description.MAX_VALUE:,} characters of this {statement.name} are listed, and this change "
            "would cut off the rest. Give the whole value, as the METS has it, or remove it first."
        )
        raise rejection(Code.VALUE_AMBIGUOUS, message)
    return new


def _clear(part: Part, element: Element) -> None:
    """Empties what this part has of a large element. The parser needs those within it that are still open."""
    element.text = None
    for child in list(element):
        if part.is_whole(child) and child is not part.pending:
            element.remove(child)
        elif child is not part.pending:
            _clear(part, child)
            child.tail = None
