"""A SIP must not bring back what was deleted, or add to what is about to be, without a person's word."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from attrs import evolve

from gumleaf.base.problems import Code, Problem, first_of
from gumleaf.base.spill import DiskDict
from gumleaf.catalogue import deletions
from gumleaf.ingest.plan.sip_type import Plan
from gumleaf.metadata import restrictions
from gumleaf.model import ids
from gumleaf.model.curation import BY_COMMAND, Curation, Restriction
from gumleaf.model.deletions import Deletion, Term
from gumleaf.repository import Repository

_STILL_RESTRICTED = "It was restricted when it was deleted. If you accept this SIP, it is restricted again."
_REASON = "It was restricted when it was deleted"


def with_former_rights(repository: Repository, plan: Plan, known: Curation) -> Curation:
    """What comes back after a deletion has the collection, the audience and the restrictions that it had."""
    with repository.catalogue.reading() as connection:
        approved = [one for one, _ in deletions.approved(connection, ids.asset_id(plan.sip.external_id))]
    if not approved:
        return known
    last = next((one for one in reversed(approved) if one.is_of_the_whole), None) if plan.deleted else None
    former = [_restriction(last, term) for term in last.all_terms if not term.sha256] if last else []
    by_digest = defaultdict(list)
    for deletion in approved:
        for term in (term for term in deletion.all_terms if term.sha256):
            by_digest[term.sha256].append(_restriction(deletion, term))
    for path, file in plan.arriving.content.pairs() if by_digest else ():
        former += [evolve(one, path=path) for one in by_digest.get(file.sha256, ()) if file.size]
    known = evolve(known, collection=last.collection, audience=last.audience) if last else known
    return evolve(known, restrictions=restrictions.added_to(known.restrictions, former))


def _restriction(deletion: Deletion, term: Term) -> Restriction:
    key = f"{BY_COMMAND}deleted-{deletion.request_id}-{term.since}-{term.until}"
    return Restriction(key=key, reason=_REASON, by=deletion.decided_by or "", at=deletion.decided_at, **dict(term))


def held_if_deleted(repository: Repository, plan: Plan, arrived: datetime) -> Plan:
    """The catalogue has just learnt what storage knows of this asset's deletions."""
    return evolve(plan, review=(*plan.review, *first_of(_doubts(repository, plan, arrived))))


def _doubts(repository: Repository, plan: Plan, arrived: datetime) -> Iterator[Problem]:
    sip, asset_id = plan.arriving, ids.asset_id(plan.sip.external_id)
    with repository.catalogue.reading() as connection:
        known = [deletion for deletion, _ in deletions.listed(connection, asset_id)]
        gone = DiskDict(
            (digest, None) for digest in deletions.deleted_among(connection, (f.sha256 for _, f in sip.content.pairs()))
        )
    for deletion in (one for one in known if one.state == "requested"):
        message = f"Request {deletion.request_id[:8]} for a deletion in this asset is open. Decide that first."
        yield Problem(Code.WITHDRAWN, "", message)
    approved = [one for one in known if one.state == "approved"]
    if plan.deleted:
        yield Problem(Code.DELETED, "", "This asset was deleted. Accept this SIP only if it is to come back.")
        if any(one.all_terms for one in [one for one in approved if one.is_of_the_whole][-1:]):
            yield Problem(Code.DELETED, "", _STILL_RESTRICTED)
        gone = DiskDict[None]()  # All of its files are among them.
    own = [one for one in approved if not one.is_of_the_whole]
    since = [one for one in own if one.until > arrived]
    for name in (one.field for one in since if one.field):
        message = f"Earlier values of the field {name} have been erased since this SIP arrived, and it may have them."
        yield Problem(Code.DELETED, "", message)
    for path, file in sip.content.pairs() if gone or own else ():
        if any(one.names(path) for one in since):
            yield Problem(Code.DELETED, path, "The file of this name has been deleted since this SIP arrived.")
        alone = [one for one in own if file.size and one.covers("", file.sha256, file.size)]
        if alone or file.sha256 in gone:
            yield Problem(
                Code.DELETED,
                path,
                "These bytes were deleted from the archive. Accept this SIP only if they are to come back.",
            )
        if any(term.sha256 == file.sha256 for one in alone for term in one.all_terms):
            yield Problem(Code.DELETED, path, _STILL_RESTRICTED)
