"""The sections by which a DIP's METS takes restrictions and the links of copies with it, wherever it is ingested."""

from collections.abc import Iterable, Iterator
from typing import cast

from lxml import etree

from gumleaf.base.spill import batched
from gumleaf.metadata import marks, mets
from gumleaf.metadata.curation_xml import as_premis
from gumleaf.metadata.document import Part
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.serialising import insert, rewritten
from gumleaf.metadata.xml import METS, Element, M, escape
from gumleaf.model.curation import Restriction
from gumleaf.model.files import FileRecord, Original

LINKS = "urn:gumleaf:links"
_ITEMS_A_SECTION = 50  # Only a section that is read in one part can be recognised when it comes back.


def with_sections(document: Mets, restrictions: Iterable[Restriction], copies: Iterable[FileRecord]) -> Iterator[bytes]:
    """Sections that came back with an earlier DIP make way for these."""
    sections = _sections(restrictions, copies)
    waiting = next(sections, None)

    def edit(part: Part) -> None:
        nonlocal waiting
        for section in list(mets.own(part, "amdSec")):
            if section.get("ID", "").startswith(marks.OF_A_DIP) and part.is_whole(section):
                cast(Element, section.getparent()).remove(section)
        if waiting is not None and insert(part, part.root, waiting, (f"{M}metsHdr", f"{M}dmdSec", f"{M}amdSec")):
            for following in sections:
                waiting.addnext(following)
                waiting = following
            waiting = None

    return rewritten(document, edit)


def _sections(restrictions: Iterable[Restriction], copies: Iterable[FileRecord]) -> Iterator[Element]:
    for number, batch in enumerate(batched(map(as_premis, restrictions), _ITEMS_A_SECTION), 1):
        yield _section("rightsMD", f"{marks.RESTRICTIONS}-{number}", 'MDTYPE="PREMIS:RIGHTS"', batch)
    for number, batch in enumerate(batched(map(_copy, copies), _ITEMS_A_SECTION), 1):
        yield _section("techMD", f"{marks.LINKS}-{number}", 'MDTYPE="OTHER" OTHERMDTYPE="made from"', batch)


def _section(tag: str, key: str, type_: str, items: list[str]) -> Element:
    wrapped = f"<mdWrap {type_}><xmlData>{''.join(items)}</xmlData></mdWrap>"
    section = etree.fromstring(f'<amdSec xmlns="{METS}"><{tag} ID="{key}">{wrapped}</{tag}></amdSec>')
    section.set("ID", marks.id_of_dip_section(section))
    return section


def _copy(file: FileRecord) -> str:
    def named(one: Original) -> str:
        return f'path="{escape(one.path)}" sha256="{one.sha256}"'

    originals = "".join(f"<original {named(one)}/>" for one in file.made_from)
    return f'<copy xmlns="{LINKS}" {named(file.identity)}>{originals}</copy>'


def links_in(document: Mets) -> Iterator[tuple[Original, Original]]:
    """Each copy with each of its originals, which the DIP need not have."""

    def named(element: Element) -> Original:
        return Original(element.get("path", ""), element.get("sha256", ""))

    for part in document.parts():
        for original in part.iter(f"{{{LINKS}}}original"):
            yield named(cast(Element, original.getparent())), named(original)
