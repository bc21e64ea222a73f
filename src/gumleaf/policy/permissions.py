"""Whether someone may start an operation at all. Each operation declares the permission that it needs."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from gumleaf.base.problems import Code, GumleafError, refusal
from gumleaf.identity import credentials
from gumleaf.identity.register import Register
from gumleaf.model.actors import Actor, Permission, is_at_least, person_named

if TYPE_CHECKING:
    from gumleaf.repository import Repository


def permits(actor: Actor, permission: Permission, account: str | None = None) -> bool:
    """`account` is the name of the one that the operation is about."""
    is_oneself = actor.is_known and account is not None and person_named(account) == actor.person
    return is_at_least(actor.role, permission.role) or (permission.or_oneself and is_oneself)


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
    from gumleaf.auditlog import log_entries

    who = actor.entered_by or actor.name
    with suppress(GumleafError):
        log_entries.record_refusal(opened(), who, permission)
    message = f"`{permission.name}` needs the role {permission.role}, and {who} has the role {actor.role}."
    raise refusal(Code.NOT_ALLOWED, message)
