"""Changes to a stored METS: those for a DIP, and a new title."""

from collections.abc import Iterator
from itertools import count
from typing import cast

from lxml import etree

from gumleaf.base.problems import Code, rejection
from gumleaf.metadata import description, marks, mets
from gumleaf.metadata.document import Part
from gumleaf.metadata.marks import AGENT, FORMER_OBJID, ORIGIN, Origin
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.serialising import insert, rewritten
from gumleaf.metadata.xml import DC, PERSISTENT_IDENTIFIER, Element, M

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


def with_title(document: Mets, title: str) -> Iterator[bytes]:
    """Changes the title where it stands, or adds one before all others where that is not certain."""
    described = description.describe(document)
    section = described.title_section
    has_title = section is not None
    taken = {key for section in document.elements("dmdSec") if (key := section.get("ID", "")).startswith("TITLE")}
    key = next(key for number in count(1) if (key := f"TITLE-{number}") not in taken)
    former, is_set, is_linked = described.title, False, has_title

    def edit(part: Part) -> None:
        nonlocal is_set, is_linked
        root = part.root
        if root not in part.continued and former and root.get("LABEL", "").strip() == former:
            root.set("LABEL", title)
        if not is_set and not has_title:
            is_set = insert(part, root, _title_section(root, key, title), (_HEADER,))
        titles = (one for one in description.title_elements(part) if description.section_id(one) == section)
        if not is_set and (element := next(titles, None)) is not None:
            if not part.is_whole(element):
                raise rejection(Code.METS_TOO_LARGE, "The stored title is too long to be replaced. Edit the METS.")
            del element[:]
            element.text, is_set = title, True
        if not is_linked and (whole := next(mets.own(part, "div"), None)) is not None:
            whole.set("DMDID", " ".join([key, *whole.get("DMDID", "").split()]))
            is_linked = True

    return rewritten(document, edit)


def _title_section(root: Element, key: str, title: str) -> Element:
    section = root.makeelement(f"{M}dmdSec", {"ID": key})
    data = etree.SubElement(etree.SubElement(section, f"{M}mdWrap", MDTYPE="DC"), f"{M}xmlData")
    etree.SubElement(data, f"{{{DC}}}title", nsmap={"dc": DC}).text = title
    return section
