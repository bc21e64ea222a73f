"""`curation.xml`, and the section of a DIP's METS that repeats its restrictions."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import cast

from lxml import etree

from gumleaf.base.spill import Spool
from gumleaf.base.streams import coalesced
from gumleaf.metadata import marks, mets, rights
from gumleaf.metadata.document import Document, Part
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.rights import OPEN, Grant, Statement, Term
from gumleaf.metadata.serialising import insert, rewritten
from gumleaf.metadata.xml import METS, Element, M, escape
from gumleaf.model.curation import Curation, Restriction

_NAMESPACE = "urn:gumleaf:curation"


def dump(curation: Curation) -> Iterator[bytes]:
    return coalesced(line.encode() for line in _lines(curation))


def _lines(curation: Curation) -> Iterator[str]:
    of = "collection" if curation.is_collection else "asset"
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield f'<curation xmlns="{_NAMESPACE}"{_attributes(of=of, collection=curation.collection)}>\n'
    for one in curation.restrictions:
        about = _attributes(
            by=one.by, at=one.at.isoformat() if one.at else None, lifted="true" if one.is_lifted else None
        )
        yield f"  <restriction{about}>{_as_premis(one)}</restriction>\n"
    yield "</curation>\n"


def _attributes(**values: str | None) -> str:
    return "".join(f' {name}="{escape(value)}"' for name, value in values.items() if value)


def _as_premis(restriction: Restriction) -> str:
    term = Term(str(restriction.since or OPEN), str(restriction.until or OPEN))
    grant = Grant("disseminate", ("Disallow",), term_of_restriction=term)
    statement = Statement(basis="policy", notes=(restriction.reason,), grants=(grant,))
    links = {"local": restriction.path, "SHA-256": restriction.sha256}
    return rights.own_statement(statement, restriction.key, links)


def load(document: Document) -> Curation:
    restrictions: Spool[Restriction] = Spool()
    for part in document.parts():
        of, collection = part.root.get("of"), part.root.get("collection")
        restrictions.extend(map(_restriction, part.iter(f"{{{_NAMESPACE}}}restriction")))
    return Curation(is_collection=of == "collection", collection=collection, restrictions=restrictions)


def _restriction(element: Element) -> Restriction:
    def day(name: str) -> date | None:
        text = element.findtext(f".//{{*}}{name}", OPEN)
        return None if text == OPEN else date.fromisoformat(text)

    links = {link[0].text: link[1].text or "" for link in element.iter("{*}linkingObjectIdentifier")}
    at = element.get("at")
    return Restriction(
        key=rights.identifier_in(element) or "",
        reason=element.findtext(".//{*}otherRightsNote", ""),
        since=day("startDate"),
        until=day("endDate"),
        path=links.get("local", ""),
        sha256=links.get("SHA-256", ""),
        by=element.get("by", ""),
        at=datetime.fromisoformat(at) if at else None,
        is_lifted=element.get("lifted") == "true",
    )


def with_restrictions(document: Mets, restrictions: Iterable[Restriction]) -> Iterator[bytes]:
    """For a DIP. A section that came back with an earlier DIP makes way for these."""
    waiting = [_section(statements)] if (statements := "".join(map(_as_premis, restrictions))) else []

    def edit(part: Part) -> None:
        for section in list(mets.own(part, "amdSec")):
            if section.get("ID", "").startswith(marks.RESTRICTIONS) and part.is_whole(section):
                cast(Element, section.getparent()).remove(section)
        if waiting and insert(part, part.root, waiting[0], (f"{M}metsHdr", f"{M}dmdSec", f"{M}amdSec")):
            waiting.clear()

    return rewritten(document, edit)


def _section(statements: str) -> Element:
    wrapped = f'<mdWrap MDTYPE="PREMIS:RIGHTS"><xmlData>{statements}</xmlData></mdWrap>'
    section = etree.fromstring(
        f'<amdSec xmlns="{METS}"><rightsMD ID="{marks.RESTRICTIONS}">{wrapped}</rightsMD></amdSec>'
    )
    section.set("ID", marks.id_of_restrictions(section))
    return section
