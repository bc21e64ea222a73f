"""A depositor adds to their own assets freely. To change another's takes an archivist's decision."""

from attrs import evolve

from gumleaf.base.problems import Code, Problem
from gumleaf.ingest.plan.sip_type import Plan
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
    """An asset is its first depositor's. The inventory names them, even for a version that is erased."""
    if plan.stored is None:
        return False
    # An asset that was deleted or wholly lost has begun anew.
    ends = (one.number for one in plan.stored.commits if one.kind != "erased" and "record.json" not in one.files)
    first = plan.stored.inventory.versions[max(ends, default=0)]
    return person_named(first.user) == person_named(request.submitted_by)
