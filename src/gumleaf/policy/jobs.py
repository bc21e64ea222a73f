"""Who learns of a job, reads its result, and may cancel it."""

from collections.abc import Iterable

from gumleaf.model.actors import Actor, Permission
from gumleaf.policy import Principal, is_staff
from gumleaf.policy.permissions import permits


def overseen_by(actor: Actor, operations: Iterable[Permission]) -> list[str]:
    """Staff see and cancel everyone's jobs of the operations that they may start. Others have only their own."""
    return [one.name for one in operations if is_staff(Principal(role=actor.role)) and permits(actor, one)]


def may_read(actor: Actor, asker: Actor, *, is_overseen: bool, is_a_retrieval: bool) -> bool:
    """A result was made for the asker's role and grants at the time. A retrieval's DIP is theirs alone."""
    return (actor.person == asker.person and actor.has_all_rights_of(asker)) or (is_overseen and not is_a_retrieval)
