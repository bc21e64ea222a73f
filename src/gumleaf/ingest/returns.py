"""A SIP must not bring back what was deleted, or add to what is about to be, without a person's word."""

from collections.abc import Iterator

from attrs import evolve

from gumleaf.base.problems import Code, Problem, first_of
from gumleaf.base.spill import DiskDict
from gumleaf.catalogue import deletions
from gumleaf.ingest.classify import Plan
from gumleaf.model import ids
from gumleaf.repository import Repository

_RESTRICTION_ENDED = (
    "It was restricted, and that ended with its deletion. If you accept this SIP, use `gumleaf restrict` again."
)


def held_if_deleted(repository: Repository, plan: Plan) -> Plan:
    """The catalogue has just learnt what storage knows of this asset's deletions."""
    return evolve(plan, review=(*plan.review, *first_of(_doubts(repository, plan))))


def _doubts(repository: Repository, plan: Plan) -> Iterator[Problem]:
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
        if any(one.was_restricted for one in [one for one in approved if one.is_of_the_whole][-1:]):
            yield Problem(Code.DELETED, "", _RESTRICTION_ENDED)
        gone = DiskDict[None]()  # All of its files are among them.
    own = [one for one in approved if not one.is_of_the_whole]
    for path, file in sip.content.pairs() if gone or own else ():
        alone = [one for one in own if file.size and file.sha256 in one.digests]
        if alone or file.sha256 in gone:
            yield Problem(
                Code.DELETED,
                path,
                "These bytes were deleted from the archive. Accept this SIP only if they are to come back.",
            )
        if any(one.was_restricted for one in alone):
            yield Problem(Code.DELETED, path, _RESTRICTION_ENDED)
