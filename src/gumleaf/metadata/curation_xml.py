"""`curation.xml`."""

from collections.abc import Iterator
from datetime import date, datetime

from gumleaf.base.spill import Spool
from gumleaf.base.streams import coalesced
from gumleaf.metadata import rights
from gumleaf.metadata.document import Document
from gumleaf.metadata.rights import OPEN, Grant, Statement, Term
from gumleaf.metadata.xml import Element, escape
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
        yield f"  <restriction{about}>{as_premis(one)}</restriction>\n"
    yield "</curation>\n"


def _attributes(**values: str | None) -> str:
    return "".join(f' {name}="{escape(value)}"' for name, value in values.items() if value)


def as_premis(restriction: Restriction) -> str:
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

    (path, sha256), at = file_of(element), element.get("at")
    return Restriction(
        key=rights.identifier_in(element) or "",
        reason=element.findtext(".//{*}otherRightsNote", ""),
        since=day("startDate"),
        until=day("endDate"),
        path=path,
        sha256=sha256,
        by=element.get("by", ""),
        at=datetime.fromisoformat(at) if at else None,
        is_lifted=element.get("lifted") == "true",
    )


def file_of(statement: Element) -> tuple[str, str]:
    """The path and the digest in what `as_premis` wrote. Both are empty for the whole."""
    links = {
        link.findtext("{*}linkingObjectIdentifierType"): link.findtext("{*}linkingObjectIdentifierValue", "")
        for link in statement.iter("{*}linkingObjectIdentifier")
    }
    return links.get("local", ""), links.get("SHA-256", "")
