"""PREMIS rights statements. Versions 2 and 3 are read, and 3 is written."""

import uuid
from collections.abc import Callable, Iterator

from attrs import define, frozen

from gumleaf.metadata import xml
from gumleaf.metadata.writing import Section
from gumleaf.metadata.xml import Element, escape
from gumleaf.model import typed_dates

PREMIS = "http://www.loc.gov/premis/v3"
RESTRICTIONS = ("Allow", "Disallow", "Conditional")
HIDING = "disseminate and discover"
"""The act that a restriction of gumleaf's disallows if it hides names too."""
_OWN = "gumleaf"
OPEN = "OPEN"
UNKNOWN = "UNKNOWN"
"""In place of a date that could not be read, or not in just one way."""


@frozen
class Term:
    """Each end is an ISO date, OPEN or UNKNOWN, or empty if none was given."""

    start: str = ""
    end: str = ""


@frozen
class Grant:
    act: str
    restrictions: tuple[str, ...] = ()
    term_of_grant: Term = Term()
    term_of_restriction: Term = Term()
    notes: tuple[str, ...] = ()


@frozen(kw_only=True)
class Statement:
    basis: str
    status: str = ""
    jurisdiction: str = ""
    determined: str = ""
    citation: str = ""
    terms: str = ""
    applies: Term = Term()
    notes: tuple[str, ...] = ()
    documents: tuple[tuple[str, str, str], ...] = ()
    """The type, value and role of each identifier."""
    grants: tuple[Grant, ...] = ()


@define
class DateReader:
    """Reads the dates of one statement. What it cannot read is reported, and kept in `notes` as it was typed."""

    report: Callable[[str, str], None]
    """Takes the name of the field and what is wrong with it."""
    notes: tuple[str, ...] = ()

    def __call__(self, name: str, text: str) -> str:
        if text.upper() in ("", OPEN):
            return text.upper()
        if len(meant := typed_dates.readings(text)) == 1:
            return meant[0]
        self.report(name, typed_dates.doubt_about(text))
        self.notes += (f"{name} as typed: {text}",)
        return UNKNOWN


def restriction_named(text: str) -> str:
    return text.capitalize() if text.capitalize() in RESTRICTIONS else text


def section(statement: Statement, path: str) -> Section:
    """About a file or a folder, or with an empty path the whole. The same statement always has the same identifier."""
    body = _basis(statement) + "".join(map(_grant, statement.grants))
    if path:
        body += _identifier("linkingObjectIdentifier", "local", path)
    key = str(uuid.uuid5(uuid.NAMESPACE_URL, body))
    written = f'<rightsStatement xmlns="{PREMIS}">{_identifier("rightsStatementIdentifier", "UUID", key)}{body}'
    wrapped = f'<mdWrap MDTYPE="PREMIS:RIGHTS"><xmlData>{written}</rightsStatement></xmlData></mdWrap>'
    return Section([wrapped], key, tag="rightsMD", path=path)


def own_statement(statement: Statement, key: str, links: dict[str, str]) -> str:
    """With an identifier of gumleaf's. `links` are the identifiers of its object, by their type."""
    linked = (_identifier("linkingObjectIdentifier", type_, value) for type_, value in links.items() if value)
    body = _basis(statement) + "".join(map(_grant, statement.grants)) + "".join(linked)
    identifier = _identifier("rightsStatementIdentifier", _OWN, key)
    return f'<rightsStatement xmlns="{PREMIS}">{identifier}{body}</rightsStatement>'


def own_key_of(element: Element) -> str | None:
    is_own = element.findtext(f".//{{{PREMIS}}}rightsStatementIdentifierType") == _OWN
    return identifier_in(element) if is_own else None


def identifier_in(rights_section: Element) -> str | None:
    return rights_section.findtext(f".//{{{PREMIS}}}rightsStatementIdentifierValue")


def _basis(statement: Statement) -> str:
    """A value for which PREMIS has no place under this basis becomes a note."""
    basis = statement.basis.lower().replace("licence", "license")
    kind = basis if basis in ("copyright", "license", "statute") else "otherRights"
    unplaced = {
        "status": statement.status,
        "jurisdiction": statement.jurisdiction,
        "citation": statement.citation,
        "determination date": statement.determined,
        "terms": statement.terms,
    }
    if kind == "copyright":
        own = _element("copyrightStatus", unplaced.pop("status") or "unknown")
        own += _element("copyrightJurisdiction", unplaced.pop("jurisdiction") or "unknown")
        own += _element("copyrightStatusDeterminationDate", unplaced.pop("determination date"))
    elif kind == "statute":
        own = _element("statuteJurisdiction", unplaced.pop("jurisdiction") or "unknown")
        own += _element("statuteCitation", unplaced.pop("citation") or "unknown")
        own += _element("statuteInformationDeterminationDate", unplaced.pop("determination date"))
    elif kind == "license":
        own = _element("licenseTerms", unplaced.pop("terms"))
    else:
        own = _element("otherRightsBasis", statement.basis.capitalize() or "unknown")
    texts = (*statement.notes, *(f"{name}: {value}" for name, value in unplaced.items() if value))
    notes = "".join(_element(f"{kind}Note", text) for text in texts)
    documents = "".join(
        _identifier(f"{kind}DocumentationIdentifier", type_, value, _element(f"{kind}DocumentationRole", role))
        for type_, value, role in statement.documents
    )
    applies = _term(f"{kind}ApplicableDates", statement.applies)
    if kind == "otherRights":
        return _element("rightsBasis", "Other") + _group("otherRightsInformation", documents, own, applies, notes)
    in_order = (documents, own, notes, applies) if kind == "license" else (own, notes, documents, applies)
    return _element("rightsBasis", kind.capitalize()) + _group(f"{kind}Information", *in_order)


def _grant(grant: Grant) -> str:
    return _group(
        "rightsGranted",
        _element("act", grant.act or "unknown"),
        *(_element("restriction", restriction) for restriction in grant.restrictions),
        _term("termOfGrant", grant.term_of_grant),
        _term("termOfRestriction", grant.term_of_restriction),
        *(_element("rightsGrantedNote", note) for note in grant.notes),
    )


def _term(name: str, term: Term) -> str:
    if not term.start and not term.end:
        return ""
    return _group(name, _element("startDate", term.start or OPEN), _element("endDate", term.end))


def _identifier(name: str, type_: str, value: str, role: str = "") -> str:
    return _group(name, _element(f"{name}Type", type_ or "unknown"), _element(f"{name}Value", value or "unknown"), role)


def _element(name: str, text: str) -> str:
    return _group(name, escape(text))


def _group(name: str, *children: str) -> str:
    return f"<{name}>{''.join(children)}</{name}>" if any(children) else ""


def read(element: Element, report: Callable[[str, str], None]) -> Iterator[Statement]:
    """Of a `rightsStatement`. One that rests on several grounds, such as two statutes, gives a statement for each."""
    grounds = [child for child in element.iterchildren("{*}*") if xml.local_name(child).endswith("Information")]
    for ground in grounds or [element.makeelement("noInformation")]:
        kind, date_of = xml.local_name(ground).removesuffix("Information"), DateReader(report)
        determined = _text(ground, "copyrightStatusDeterminationDate", "statuteInformationDeterminationDate")
        documents = (
            (
                _text(one, f"{kind}DocumentationIdentifierType"),
                _text(one, f"{kind}DocumentationIdentifierValue"),
                _text(one, f"{kind}DocumentationRole"),
            )
            for one in ground.iterchildren(f"{{*}}{kind}DocumentationIdentifier")
        )
        yield Statement(
            basis=_text(ground, "otherRightsBasis") or _text(element, "rightsBasis"),
            status=_text(ground, "copyrightStatus"),
            jurisdiction=_text(ground, f"{kind}Jurisdiction"),
            determined=date_of("determination date", determined),
            citation=_text(ground, "statuteCitation"),
            terms=_text(ground, "licenseTerms"),
            applies=_read_term(ground, f"{kind}ApplicableDates", date_of),
            documents=tuple(filter(any, documents)),
            grants=tuple(_read_grant(one, date_of) for one in element.iterchildren("{*}rightsGranted")),
            notes=_texts(ground, f"{kind}Note") + date_of.notes,
        )


def _read_grant(element: Element, date_of: DateReader) -> Grant:
    return Grant(
        _text(element, "act"),
        tuple(map(restriction_named, _texts(element, "restriction"))),
        _read_term(element, "termOfGrant", date_of),
        _read_term(element, "termOfRestriction", date_of),
        _texts(element, "rightsGrantedNote"),
    )


def _read_term(parent: Element, name: str, date_of: DateReader) -> Term:
    if (term := parent.find(f"{{*}}{name}")) is None:
        return Term()
    return Term(*(date_of(f"{name}/{end}", _text(term, end)) for end in ("startDate", "endDate")))


def _texts(parent: Element, *names: str) -> tuple[str, ...]:
    return tuple(filter(None, map(xml.text_of, parent.iterchildren(*(f"{{*}}{name}" for name in names)))))


def _text(parent: Element, *names: str) -> str:
    return next(iter(_texts(parent, *names)), "")
