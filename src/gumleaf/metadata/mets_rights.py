"""The restrictions that a METSRights declaration makes. DSpace writes its access policies in this form."""

from collections.abc import Iterator

from gumleaf.metadata import grants
from gumleaf.metadata.rights import DateReader, Term
from gumleaf.metadata.xml import Element
from gumleaf.model.curation import Restriction

TAG = "{*}RightsDeclarationMD"
_BARRIERS = ("TIME", "AUTHORIZATION", "PAYMENT")


def is_a_policy(declaration: Element) -> bool:
    """Otherwise it has only prose. DSpace writes an empty one for what none but its administrators may read."""
    is_empty = declaration.find("{*}*") is None and declaration.get("RIGHTSCATEGORY") != "PUBLIC DOMAIN"
    return is_empty or declaration.find("{*}Context") is not None


def restrictions_of(declaration: Element) -> Iterator[Restriction]:
    """It is open only while the general public may display it."""
    if is_a_policy(declaration):
        date_of, reason = DateReader(lambda _name, _doubt: None), "Its access policy does not let the public read it"
        public = filter(_lets_the_public_read, declaration.iterchildren("{*}Context"))
        terms = (
            Term(*(date_of(end, one.get(end, "").strip()) for end in ("start-date", "end-date"))) for one in public
        )
        yield from grants.outside(terms, reason)


def _lets_the_public_read(context: Element) -> bool:
    is_public = context.get("CONTEXTCLASS", "").upper() == "GENERAL PUBLIC"
    is_refused = any(one.get("DISPLAY", "").lower() in ("false", "0") for one in context.iterchildren("{*}Permissions"))
    is_barred = any(one.get("CONSTRAINTTYPE") in _BARRIERS for one in context.iterchildren("{*}Constraints"))
    return is_public and not is_refused and not is_barred
