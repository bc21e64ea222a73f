"""`curation.xml`."""

from collections.abc import Iterator
from datetime import date, datetime
from itertools import groupby
from typing import Any

from attrs import evolve

from gumleaf.base.spill import Spool, batched
from gumleaf.base.streams import coalesced
from gumleaf.metadata import rights
from gumleaf.metadata.document import Document
from gumleaf.metadata.rights import OPEN, Grant, Statement, Term
from gumleaf.metadata.xml import Element, escape
from gumleaf.model.curation import Curation, LegalHold, Restriction, Retention, audience_named

_NAMESPACE = "urn:gumleaf:curation"
_DIGESTS_AN_ELEMENT = 1000


def dump(curation: Curation) -> Iterator[bytes]:
    return coalesced(line.encode() for line in _lines(curation))


def _lines(curation: Curation) -> Iterator[str]:
    of = "collection" if curation.is_collection else "asset"
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    attributes = _attributes(of=of, collection=curation.collection, audience=curation.audience)
    attributes += _attributes(masters="true" if curation.offers_masters else None)
    yield f'<curation xmlns="{_NAMESPACE}"{attributes}>\n'
    for _, alike in groupby(curation.restrictions, key=lambda one: evolve(one, sha256="")):
        for one, *others in batched(alike, _DIGESTS_AN_ELEMENT):
            flags = {"hide": "true" if one.hides else None, "lifted": "true" if one.is_lifted else None}
            about = _attributes(by=one.by, at=one.at.isoformat() if one.at else None, **flags)
            more = "".join(f"<sha256>{other.sha256}</sha256>" for other in others)
            yield f"  <restriction{about}>{as_premis(one)}{more}</restriction>\n"
    for hold in curation.legal_holds:
        ended = {"endedBy": hold.ended_by, "endedAt": hold.ended_at.isoformat() if hold.ended_at else None}
        about = _attributes(id=hold.id, by=hold.by, at=hold.at.isoformat(), byGrant="true" * hold.by_grant, **ended)
        yield f"  <legalHold{about}>{escape(hold.reason)}</legalHold>\n"
    if kept := curation.retention:
        about = _attributes(until=str(kept.until), by=kept.by, at=kept.at.isoformat())
        yield f"  <retention{about}>{escape(kept.reason)}</retention>\n"
    yield "</curation>\n"


def _attributes(**values: str | None) -> str:
    return "".join(f' {name}="{escape(value)}"' for name, value in values.items() if value)


def as_premis(restriction: Restriction) -> str:
    term = Term(str(restriction.since or OPEN), str(restriction.until or OPEN))
    grant = Grant(rights.HIDING if restriction.hides else "disseminate", ("Disallow",), term_of_restriction=term)
    statement = Statement(basis="policy", notes=(restriction.reason,), grants=(grant,))
    links = {"local": restriction.path, "SHA-256": restriction.sha256}
    return rights.own_statement(statement, restriction.key, links)


def load(document: Document) -> Curation:
    restrictions: Spool[Restriction] = Spool()
    holds, retention = list[LegalHold](), None
    for part in document.parts():
        of, collection, audience, masters = map(part.root.get, ("of", "collection", "audience", "masters"))
        for element in part.iter(f"{{{_NAMESPACE}}}restriction"):
            restrictions.append(first := _restriction(element))
            restrictions.extend(evolve(first, sha256=one.text or "") for one in element.iterchildren("{*}sha256"))
        holds += map(_legal_hold, part.iter(f"{{{_NAMESPACE}}}legalHold"))
        retention = next(map(_retention, part.iter(f"{{{_NAMESPACE}}}retention")), retention)
    return Curation(
        legal_holds=tuple(holds),
        retention=retention,
        is_collection=of == "collection",
        collection=collection,
        audience=audience_named(audience) if audience else None,
        masters=masters == "true",
        restrictions=restrictions,
    )


def _decided(element: Element) -> dict[str, Any]:
    return {
        "reason": element.text or "",
        "by": element.get("by", ""),
        "at": datetime.fromisoformat(element.get("at", "")),
    }


def _legal_hold(element: Element) -> LegalHold:
    ended_at = datetime.fromisoformat(at) if (at := element.get("endedAt")) else None
    hold = LegalHold(id=element.get("id", ""), by_grant=element.get("byGrant") == "true", **_decided(element))
    return evolve(hold, ended_by=element.get("endedBy"), ended_at=ended_at)


def _retention(element: Element) -> Retention:
    return Retention(until=date.fromisoformat(element.get("until", "")), **_decided(element))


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
        hides=element.get("hide") == "true",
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
