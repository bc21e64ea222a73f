"""Whom a flow run is for, and whether they may."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from attrs import evolve

from gumleaf import policy
from gumleaf.base.home import Home
from gumleaf.catalogue import lookup
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.run import open_repository
from gumleaf.identity import credentials
from gumleaf.identity.register import Register
from gumleaf.model import actors
from gumleaf.model.actions import Action
from gumleaf.model.actors import A_DEPLOYMENT, Actor, Permission, is_at_least
from gumleaf.model.operation import Operation
from gumleaf.policy import Principal, permissions, targets
from gumleaf.repository import Repository


@contextmanager
def permitted(permission: Permission, home: str | None, actor: Actor | None = None) -> Iterator[None]:
    """Acts as `actor`, or else as the caller's actor, or else as that of the process. Raises NotAllowed."""
    opened = cache(partial(open_repository, home))
    register = Register(Home.at(home), lambda: opened().catalogue)
    actor = actor or actors.current() or _actor_of_the_process(register)
    with actors.acting_as(permissions.authorised(register, actor, permission, opened)):
        yield


def require_staff(actor: Actor, order: Operation[Any], home: str | None) -> None:
    """Keeps someone who has the role only by a grant to what that covers. `permitted` has judged all others."""
    if not is_at_least(actor.role, order.permission.role) and (managed := order.managed()):
        repository = open_repository(home)
        targets.require_staff(repository, Principal.of(actor, repository.settings), managed, order.permission)


def is_still_theirs(repository: Repository, who: Principal, asset_id: str) -> bool:
    """Of an asset in a job's plan, which may have been moved since. The catalogue answers for one that is damaged."""
    if policy.is_staff(who):
        return True
    with repository.catalogue.reading() as connection:
        is_listed = lookup.allows(connection, policy.visible(who), Action.MANAGE, asset_id)
    return is_listed or targets.manages(repository, who, asset_id)


def _actor_of_the_process(register: Register) -> Actor:
    actor = credentials.signed_in(register)
    if not engine().is_deployment():
        return actor
    # Prefect's server does not know who has pressed the button.
    return evolve(actor, name=actor.name if actor.credential else A_DEPLOYMENT + actor.name, is_known=False)
