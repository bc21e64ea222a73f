"""The changes of accounts that involve no secret. The others are no flows, since Prefect keeps what a flow is given."""

from gumleaf.base.text import printable
from gumleaf.flows.runtime.endings import Ending, end, name_for
from gumleaf.flows.runtime.engine import archive_flow
from gumleaf.flows.runtime.run import Run
from gumleaf.identity import accounts
from gumleaf.model.actors import Role
from gumleaf.model.users import UserChange


@archive_flow("set-role", lambda parameters: f"set the role of {printable(str(parameters['name']))[:200]}")
def set_role(name: str, role: Role, home: str | None = None) -> UserChange:
    """Gives an account another role.

    Args:
        name: The account to change.
        role: Each role may do all that those before it may.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    with Run(home) as run:
        change = accounts.set_role(run.open(), run.actor, name, role)
        return end(run, change, Ending(name_for(change.outcome), f"{change.name} has the role {change.role}"))


@archive_flow("remove-user", lambda parameters: f"remove {printable(str(parameters['name']))[:200]}")
def remove_user(name: str, home: str | None = None) -> UserChange:
    """Removes an account. Its token and password end at once.

    Args:
        name: The account to remove.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    with Run(home) as run:
        change = accounts.remove(run.open(), run.actor, name)
        return end(run, change, Ending("Removed", f"{change.name} has no account any more"))
