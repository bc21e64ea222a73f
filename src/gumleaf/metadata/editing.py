"""Changes to a stored METS: those for a DIP, and new fields."""

from collections.abc import Iterator
from itertools import count
from typing import cast

from lxml import etree

from gumleaf.base.problems import Code, rejection
from gumleaf.base.spill import DiskDict
from gumleaf.base.text import xml_safe
from gumleaf.metadata import crosswalk, description, marks, mets, writing, xml
from gumleaf.metadata.crosswalk import Statement
from gumleaf.metadata.document import Part
from gumleaf.metadata.marks import AGENT, FORMER_OBJID, ORIGIN, Origin
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.serialising import insert, rewritten
from gumleaf.metadata.xml import DC, METS, PERSISTENT_IDENTIFIER, Element, M
from gumleaf.model.fields import Fields

_HEADER, _AGENT, _ALTERNATIVE = f"{M}metsHdr", f"{M}agent", f"{M}altRecordID"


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
    """Replaces these fields of the whole object, in whatever schema they stand. One without values is removed.

    A title is changed where it stands. Other values go into sections of their own, since a schema's finer distinctions,
    such as a name's role, were about the old ones. If nothing changes, these are the document's own bytes.
    """
    whole = description.the_whole(document)
    changes = whole.changes(fields)
    return rewritten(document, _WithFields(document, whole, changes).edit) if changes else document.chunks()


class _WithFields:
    def __init__(self, document: Mets, whole: description.Whole, changes: Fields) -> None:
        self._whole, self._changes = whole, changes
        self._retitled: DiskDict[None] = DiskDict()
        self._emptied: DiskDict[None] = DiskDict()
        titles, added = changes.get("title", []), dict(changes)
        self._title_in_place = xml_safe(titles[0]) if len(titles) == 1 and "title" in whole.fields else None
        if self._title_in_place:
            del added["title"]
        elif "title" not in changes | whole.fields and any(whole.stand_in in whole.fields.get(n, ()) for n in changes):
            added["title"] = [whole.stand_in]  # The value that served as the title goes, and the title must not.
        ids = (section.get("ID", "") for section in document.elements("dmdSec"))
        taken = {key for key in ids if key.startswith("FIELDS-")}
        keys = (key for number in count(1) if (key := f"FIELDS-{number}") not in taken)
        self._to_add = [_section(next(keys), one) for one in writing.description_sections(added)]
        self._to_link = [section.get("ID", "") for section in self._to_add]

    def edit(self, part: Part) -> None:
        root, former = part.root, self._whole.title
        if "title" in self._changes and former and " ".join(root.get("LABEL", "").split()) == former:
            root.attrib.pop("LABEL")
            for title in self._changes["title"][:1]:
                root.set("LABEL", xml_safe(title))
        for section in list(mets.own_sections(part, f"{M}dmdSec")):
            if (key := section.get("ID", "")) in self._whole.sections:
                for statement in list(crosswalk.statements(part, section)):
                    self._change(part, key, statement)
                if part.is_whole(section) and not len(section):
                    self._emptied.add(key, None)
                    _remove(section)
        self._to_add = [one for one in reversed(self._to_add) if not insert(part, root, one, (_HEADER,))][::-1]
        for element in mets.own(part, "*") if self._emptied or self._to_link else ():
            self._relink(element)

    def _change(self, part: Part, key: str, statement: Statement) -> None:
        name, element = statement.name, statement.element
        if name not in self._changes:
            return
        if name == "title" and self._changes[name] and self._whole.sections[key] != self._whole.title:
            return  # Another record's own wording, which is not listed as the title.
        if not part.is_whole(element):
            raise rejection(Code.METS_TOO_LARGE, f"The stored {name} is too long to be replaced. Edit the METS.")
        new = self._title_in_place if name == "title" and self._retitled.add(key, None) else None
        if statement.line:
            line = f"{statement.line.partition(':')[0]}: {' '.join(new.split())}\n" if new else ""
            element.text = (element.text or "").replace(statement.line, line, 1)
            return
        holder = element.getparent()
        if holder is not None and xml.local_name(holder) == "titleInfo" and xml.local_name(element) == "title":
            for piece in list(holder.iterchildren("{*}nonSort", "{*}partNumber", "{*}partName")):
                _remove(piece)
        dates = list(element.iterchildren("{*}unitdate")) if name == "title" else []
        for date in dates:  # EAD may have the date within the title, and it is a field of its own.
            date.tail = None
            element.addnext(date)
        if new:
            del element[:]
            element.text = new
        else:
            _remove_with_its_holders(part, element)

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


def _remove_with_its_holders(part: Part, element: Element) -> None:
    """Most schemas allow no empty group."""
    holder = element.getparent()
    _remove(element)
    if holder is None or holder.tag == f"{M}dmdSec" or not part.is_whole(holder):
        return
    if not len(holder) and not xml.has_own_text(holder):
        _remove_with_its_holders(part, holder)


def _remove(element: Element) -> None:
    """The text after it stays."""
    holder, before = element.getparent(), element.getprevious()
    if holder is None:
        return
    if (element.tail or "").strip():
        if before is None:
            holder.text = f"{holder.text or ''}{element.tail}"
        else:
            before.tail = f"{before.tail or ''}{element.tail}"
    holder.remove(element)
