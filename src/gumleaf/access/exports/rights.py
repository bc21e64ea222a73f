"""The rights in force on an asset: in gumleaf's own form, and as PREMIS for other systems."""

from collections.abc import Iterator
from itertools import chain

from attrs import evolve

from gumleaf import policy
from gumleaf.access.gate import IN_PLACE_OF_THE_UNREADABLE
from gumleaf.access.stored_rights import StoredRights
from gumleaf.base.clock import now
from gumleaf.base.spill import Spool
from gumleaf.base.streams import coalesced
from gumleaf.metadata import curation_xml
from gumleaf.metadata.rights import OPEN, PREMIS, Grant, Statement, Term, own_statement
from gumleaf.model.curation import Curation
from gumleaf.model.exports import Rights
from gumleaf.policy import Principal

_OF_A_COLLECTION_ABOVE = "Set on a collection above it"


def of(stored: StoredRights, who: Principal) -> Rights:
    """Of a collection above that this person is no staff of, it has only what they see anywhere else."""
    whole, own, today = stored.whole, stored.own, now().date()
    inherited = Curation(
        is_collection=own.is_collection, audience=policy.audience_of(who, whole), masters=whole.offers_masters
    )
    for name, above in stored.above:
        inherited.restrictions.extend(above.on_the_whole(today))
        holds, kept = [one for one in above.legal_holds if not one.ended_at], above.retention
        if not policy.is_staff_of(who, whole, name):
            holds = [evolve(one, reason=_OF_A_COLLECTION_ABOVE) for one in holds]
            kept = kept and evolve(kept, reason=_OF_A_COLLECTION_ABOVE)
        retentions = (one for one in (inherited.retention, kept) if one and one.until >= today)
        longest = max(retentions, key=lambda one: one.until, default=None)
        inherited = evolve(inherited, legal_holds=(*inherited.legal_holds, *holds), retention=longest)
    if stored.damage:
        own = evolve(own, restrictions=Spool(chain(own.restrictions, [IN_PLACE_OF_THE_UNREADABLE])))
        inherited = evolve(inherited, audience="staff")
    is_named = own.collection and policy.is_staff_of(who, whole, own.collection)
    return Rights(evolve(own, collection=own.collection if is_named else None), inherited)


def as_premis(rights: Rights) -> Iterator[bytes]:
    start = f'<?xml version="1.0" encoding="UTF-8"?>\n<rights xmlns="{PREMIS}" version="3.0">'
    return coalesced(f"{line}\n".encode() for line in chain([start], _statements(rights), ["</rights>"]))


def _statements(rights: Rights) -> Iterator[str]:
    audience, today = rights.inherited.audience, now().date()
    dissemination = Grant("disseminate", ("Allow" if audience == "public" else "Conditional",))
    yield _statement("audience", f"For {audience}", dissemination)
    for curation in (rights.own, rights.inherited):
        yield from (curation_xml.as_premis(one) for one in curation.restrictions if not one.is_over(today))
        for hold in (one for one in curation.legal_holds if not one.ended_at):
            yield _statement(f"legal-hold-{hold.id}", f"Legal hold: {hold.reason}", _no_deletion(OPEN))
        if (kept := curation.retention) and kept.until >= today:
            key = "retention" if curation is rights.own else "inherited-retention"
            yield _statement(key, f"Retention: {kept.reason}", _no_deletion(str(kept.until)))


def _no_deletion(until: str) -> Grant:
    return Grant("delete", ("Disallow",), term_of_restriction=Term(OPEN, until))


def _statement(key: str, note: str, grant: Grant) -> str:
    return own_statement(Statement(basis="policy", notes=(note,), grants=(grant,)), key, {})
