"""A depositor adds to their own assets freely. To change another's takes an archivist's decision."""

from contextlib import suppress

from attrs import evolve

from gumleaf.base.problems import Code, Damage, Problem
from gumleaf.ingest.classify import Plan
from gumleaf.ingest.request import Request
from gumleaf.model.actors import person_named

_OF_ANOTHER = Problem(
    Code.ASSET_OF_ANOTHER,
    "",
    "This would change an asset that the archive does not know as this depositor's own. An archivist decides.",
)


def held_if_anothers(request: Request, plan: Plan) -> Plan:
    """`replace` does not answer this doubt."""
    changes_an_asset = (plan.type not in ("duplicate", "committed") or plan.joins) and (plan.stored or plan.loss)
    if request.only_own_assets and changes_an_asset and not _is_own(request, plan):
        return evolve(plan, review=(_OF_ANOTHER, *plan.review))
    return plan


def _is_own(request: Request, plan: Plan) -> bool:
    """An asset is its first depositor's. Where the record of that is lost, it is nobody's."""
    if plan.stored:
        with suppress(Damage):
            first = plan.reader.record(plan.stored.commits[0])
            return person_named(first.submitted_by) == person_named(request.submitted_by)
    return False
