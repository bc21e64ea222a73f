"""The changes of accounts that involve no secret. The others are no flows, since Prefect keeps what a flow is given."""

from gumleaf.base.text import unless_blank
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.history import name_for
from gumleaf.flows.runtime.run import Run
from gumleaf.identity import accounts
from gumleaf.ingest.inbox import producers
from gumleaf.model.users import UserChange
from gumleaf.operations import OpenInbox, RemoveUser, SetRole


@flow_of(SetRole)
def set_role(order: SetRole, home: str | None) -> UserChange:
    with Run(home) as run:
        change = accounts.set_role(run.open(), run.actor, order.name, order.role)
        return end(run, change, Ending(name_for(change.outcome), f"{change.name} has the role {change.role}"))


@flow_of(RemoveUser)
def remove_user(order: RemoveUser, home: str | None) -> UserChange:
    with Run(home) as run:
        change = accounts.remove(run.open(), run.actor, order.name)
        return end(run, change, Ending("Removed", f"{change.name} has no account any more"))


@flow_of(OpenInbox)
def open_inbox(order: OpenInbox, home: str | None) -> UserChange:
    with Run(home) as run:
        change = producers.open_inbox(run.open(), run.actor, order.name, unless_blank(order.collection))
        return end(run, change, Ending("Opened", str(change.inbox)))
