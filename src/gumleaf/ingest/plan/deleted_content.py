"""A SIP must not bring back what was deleted, or add to what is about to be, without a person's word."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime

from attrs import evolve

from gumleaf import policy
from gumleaf.aip import tombstones
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Code, Damage, Problem, first_of
from gumleaf.base.spill import DiskDict
from gumleaf.catalogue import deletions
from gumleaf.ingest.plan.model import Plan
from gumleaf.ingest.plan.review_reasons import DELETED_BYTES, UNDISCLOSED
from gumleaf.ingest.request import Request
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


def held_if_deleted(repository: Repository, request: Request, plan: Plan) -> Plan:
    """The catalogue has just learnt what storage knows of this asset's deletions."""
    content = plan.arriving.content
    with repository.catalogue.reading() as connection:
        gone = DiskDict(
            (one, None) for one in deletions.deleted_among(connection, (f.sha256 for _, f in content.pairs()))
        )
    own = DiskDict((digest, None) for digest in (_deleted_from_it(plan) if gone else ()))
    is_told = policy.is_staff(request.sender(repository.settings))
    code, message = (Code.DELETED, DELETED_BYTES) if is_told else (Code.REVIEW_NEEDED, UNDISCLOSED)
    of_others = first_of(
        Problem(code, path, message)
        for path, file in (content.pairs() if gone else ())
        if file.sha256 in gone and file.sha256 not in own
    )
    doubts = first_of(_doubts(repository, plan, request.arrived, lambda digest: digest in own and digest in gone))
    return evolve(plan, review=(*plan.review, *doubts, *of_others), is_for_the_whole_archive=bool(of_others))


def _deleted_from_it(plan: Plan) -> Iterator[str]:
    if history := plan.before:
        for commit in history.tombstones.values():
            with suppress(Damage):
                yield from tombstones.read(Reader(plan.locations, history), commit)[1]


def _doubts(repository: Repository, plan: Plan, arrived: datetime, is_gone: Callable[[str], bool]) -> Iterator[Problem]:
    """About the deletions in this very asset."""
    sip, asset_id = plan.arriving, ids.asset_id(plan.sip.external_id)
    with repository.catalogue.reading() as connection:
        known = [deletion for deletion, _ in deletions.listed(connection, asset_id)]
    for deletion in (one for one in known if one.state == "requested"):
        message = f"Request {deletion.request_id[:8]} for a deletion in this asset is open. Decide that first."
        yield Problem(Code.WITHDRAWN, "", message)
    approved = [one for one in known if one.state == "approved"]
    if plan.deleted:
        yield Problem(Code.DELETED, "", "This asset was deleted. Accept this SIP only if it is to come back.")
        if any(one.all_terms for one in [one for one in approved if one.is_of_the_whole][-1:]):
            yield Problem(Code.DELETED, "", _STILL_RESTRICTED)
    own = [one for one in approved if not one.is_of_the_whole]
    since = [one for one in own if one.until > arrived]
    for name in (one.field for one in since if one.field):
        message = f"Earlier values of the field {name} have been erased since this SIP arrived, and it may have them."
        yield Problem(Code.DELETED, "", message)
    for path, file in sip.content.pairs() if approved else ():
        if any(one.names(path) for one in since):
            yield Problem(Code.DELETED, path, "The file of this name has been deleted since this SIP arrived.")
        alone = [one for one in own if file.size and one.covers("", file.sha256, file.size)]
        if alone or (is_gone(file.sha256) and not plan.deleted):
            yield Problem(Code.DELETED, path, DELETED_BYTES)
        if any(term.sha256 == file.sha256 for one in alone for term in one.all_terms):
            yield Problem(Code.DELETED, path, _STILL_RESTRICTED)
