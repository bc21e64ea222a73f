"""Whether someone may start an operation at all. Each operation declares the permission that it needs."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from gumleaf.base.problems import Code, GumleafError, NotAllowed, refusal
from gumleaf.identity import credentials
from gumleaf.identity.register import Register
from gumleaf.model.actors import Actor, Permission, is_at_least, person_named

if TYPE_CHECKING:
    from gumleaf.repository import Repository


def permits(actor: Actor, permission: Permission, account: str | None = None) -> bool:
    """`account` is the name of the one that the operation is about."""
    if actor.viewer:
        return permission.is_a_view
    is_oneself = actor.is_known and account is not None and person_named(account) == actor.person
    roles = [actor.role, *(one.role for one in actor.grants if permission.by_grant)]
    return any(is_at_least(role, permission.role) for role in roles) or (permission.or_oneself and is_oneself)


def may_choose_an_address(actor: Actor) -> bool:
    """For gumleaf to call with a key from its settings. Only the system user, in person, can read that key anyway."""
    return actor.is_known and actor.credential is None and actor.role == "admin"


def authorised(
    register: Register,
    actor: Actor,
    permission: Permission,
    opened: Callable[[], "Repository"],
    account: str | None = None,
) -> Actor:
    """The actor as the accounts have it now. Raises NotAllowed, and for a refusal opens the archive to log it."""
    actor = credentials.confirmed(register, actor)
    if permits(actor, permission, account):
        return actor
    if actor.viewer:
        raise refusal(Code.NOT_ALLOWED, f"You are viewing the archive as {actor.name}. Stop that to do this.")
    who = actor.recorded_name
    raise refused(
        opened, who, permission, f"This needs the role {permission.role}, and {who} has the role {actor.role}."
    )


def refused(opened: Callable[[], "Repository"], who: str, permission: Permission, message: str) -> NotAllowed:
    from gumleaf.auditlog import log_entries

    with suppress(GumleafError):
        log_entries.record_refusal(opened(), who, permission)
    return refusal(Code.NOT_ALLOWED, message)
