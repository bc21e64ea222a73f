"""Grants to accounts and groups."""

from gumleaf.curation import granting
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.run import Run
from gumleaf.model.grants import Grant
from gumleaf.operations import AddGrant, RevokeGrant


@flow_of(AddGrant)
def add_grant(order: AddGrant, home: str | None) -> Grant:
    with Run(home) as run:
        terms = order.role, order.until, order.restricted, order.reason
        grant = granting.add(run.open(), run.actor, order.who, order.id, *terms)
        return end(run, grant, Ending("Granted", f"Grant {grant.grant_id[:8]}"))


@flow_of(RevokeGrant)
def revoke_grant(order: RevokeGrant, home: str | None) -> Grant:
    with Run(home) as run:
        grant = granting.revoke(run.open(), run.actor, order.grant)
        return end(run, grant, Ending("Revoked", f"Grant {grant.grant_id[:8]}"))
