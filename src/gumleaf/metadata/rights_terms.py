"""The restrictions that a statement of rights makes: a refusal during its term, and a permission outside it.

It reads PREMIS, and METSRights, in which DSpace writes its access policies.
"""

import calendar
import json
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta

from gumleaf.base.clock import now
from gumleaf.metadata import openness, rights
from gumleaf.metadata.rights import UNKNOWN, DateReader, Grant, Statement, Term
from gumleaf.metadata.xml import Element
from gumleaf.model.curation import INFERRED, Restriction

_HANDING_OUT = re.compile(r"disseminat|publish|publicat|access|display|^(unknown|all|any)?$", re.IGNORECASE)
_KEEPING = re.compile(r"(delet|migrat|modif|replicat|preserv|normali[sz]|transform|retain|stor)\w*", re.IGNORECASE)
"""Acts that an archive does for itself. Any other, such as `use`, may be what a retrieval is for."""
_ALLOWING = ("allow", "allowed", "none")
POLICY = "{*}RightsDeclarationMD"
_BARRIERS = ("TIME", "AUTHORIZATION", "PAYMENT")
_MAX_REASON = 500
_DAY = timedelta(days=1)


def of_premis(element: Element) -> Iterator[Restriction]:
    """Of a `rightsStatement`."""
    own_key = rights.own_key_of(element)
    for statement in rights.read(element, lambda _name, _doubt: None):
        grants = [grant for grant in statement.grants if not _KEEPING.fullmatch(grant.act)]
        for grant in filter(_is_a_refusal, grants):
            term = _term_of(statement, grant)
            since, until = day(term.start, is_last=False), day(term.end, is_last=True)
            if since and until and until < since:
                since = until = None
            said = f"{', '.join(grant.restrictions) or 'Restrict'} {grant.act}"
            reason = _reason(statement, grant, "" if own_key else said)
            key = ("" if _HANDING_OUT.search(grant.act) else INFERRED) + _key(reason, term.start, term.end)
            hides = bool(own_key) and grant.act == rights.HIDING
            yield Restriction(key=own_key or key, reason=reason[:_MAX_REASON], since=since, until=until, hides=hides)
        allowing = [grant for grant in grants if not _is_a_refusal(grant)]
        for act in dict.fromkeys(grant.act for grant in allowing):
            alike = [grant for grant in allowing if grant.act == act]
            reason = _reason(statement, alike[0], f"Allow {act} only within the term of its grant")
            yield from _outside((grant.term_of_grant for grant in alike), reason)


def _reason(statement: Statement, grant: Grant, said: str) -> str:
    first = said and f"{statement.basis or 'Rights'}: {said}".strip()
    return "; ".join(filter(None, [first, *grant.notes, *statement.notes, statement.terms, statement.citation]))


def _is_a_refusal(grant: Grant) -> bool:
    allows = all(one.lower() in _ALLOWING or openness.is_plainly_open(one) for one in grant.restrictions)
    return grant.term_of_restriction != Term() or not allows


def _term_of(statement: Statement, grant: Grant) -> Term:
    """Before PREMIS 2.2 a refusal had only a term of grant. The end of a conditional grant frees nothing."""
    terms = [grant.term_of_restriction]
    if grant.restrictions == ("Disallow",):
        terms += [grant.term_of_grant, statement.applies]
    return next((term for term in terms if term != Term()), Term())


def is_a_policy(declaration: Element) -> bool:
    """Otherwise it has only prose. DSpace writes an empty one for what none but its administrators may read."""
    is_empty = declaration.find("{*}*") is None and declaration.get("RIGHTSCATEGORY") != "PUBLIC DOMAIN"
    return is_empty or declaration.find("{*}Context") is not None


def of_policy(declaration: Element) -> Iterator[Restriction]:
    """Its permissions are the contexts in which the general public may display it."""
    if is_a_policy(declaration):
        date_of = DateReader(lambda _name, _doubt: None)
        public = filter(_lets_the_public_read, declaration.iterchildren("{*}Context"))
        terms = (
            Term(*(date_of(end, one.get(end, "").strip()) for end in ("start-date", "end-date"))) for one in public
        )
        yield from _outside(terms, "Its access policy does not let the public read it")


def _lets_the_public_read(context: Element) -> bool:
    is_public = context.get("CONTEXTCLASS", "").upper() == "GENERAL PUBLIC"
    is_refused = any(one.get("DISPLAY", "").lower() in ("false", "0") for one in context.iterchildren("{*}Permissions"))
    is_barred = any(one.get("CONSTRAINTTYPE") in _BARRIERS for one in context.iterchildren("{*}Constraints"))
    return is_public and not is_refused and not is_barred


def _outside(permitted: Iterable[Term], reason: str) -> Iterator[Restriction]:
    """For the days to come that none of these terms has. A term with an unclear date permits nothing."""
    clear = (term for term in permitted if UNKNOWN not in (term.start, term.end))
    spans = ((day(one.start, is_last=False) or date.min, day(one.end, is_last=True) or date.max) for one in clear)
    since = None
    for first, last in sorted(span for span in spans if span[0] <= span[1]):
        if first > max(since or date.min, now().date()):
            yield inferred(reason, since, first - _DAY)
        if last == date.max:
            return
        since = max(since or date.min, last + _DAY)
    yield inferred(reason, since)


def inferred(reason: str, since: date | None = None, until: date | None = None) -> Restriction:
    key = INFERRED + _key(reason, str(since), str(until))
    return Restriction(key=key, reason=reason[:_MAX_REASON], since=since, until=until)


def _key(*said: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(said)))


def day(text: str, *, is_last: bool) -> date | None:
    """Of a year, a month or a day. None for a date that is open or unknown."""
    with suppress(ValueError):
        year, month, day = (*map(int, text.split("-")), 0, 0)[:3]
        month = month or (12 if is_last else 1)
        return date(year, month, day or (calendar.monthrange(year, month)[1] if is_last else 1))
    return None
