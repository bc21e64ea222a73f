"""Who an operation is done for. It is looked up where it is needed, so that no parameter of a flow can name anyone."""

import os
import pwd
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, datetime
from typing import Literal, NamedTuple, get_args

from attrs import evolve, field, frozen

Role = Literal["guest", "reader", "depositor", "archivist", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that those before it may. A guest has only what is public, and what is granted."""
GrantedRole = Literal["reader", "depositor", "archivist"]
A_DEPLOYMENT = "a deployment run as "
"""Starts the name of an actor behind whom anyone may stand."""


def is_at_least(role: Role | None, least: Role) -> bool:
    return role is not None and ROLES.index(role) >= ROLES.index(least)


@frozen
class Permission:
    """What it takes to start an operation."""

    name: str
    role: Role
    or_oneself: bool = False
    """Whether every account may do it to itself."""
    by_grant: bool = False
    """Whether a grant of the role will do. The operation then keeps to what that covers."""
    is_a_view: bool = False
    """Whether staff may do it as another person."""


class Granted(NamedTuple):
    """A grant that is in force, as the policy needs it."""

    grant_id: str
    asset_id: str
    external_id: str
    is_collection: bool
    role: GrantedRole
    opens_restricted: bool
    at: datetime
    until: date | None
    opens: tuple[str, ...] = ()
    """Of a pass: the asset ids of all in, above and below it whose restrictions its giver could lift then."""


def person_named(name: str) -> str:
    """What names are compared by: neither case nor Unicode form counts."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).strip()


@frozen
class Actor:
    name: str
    entered_by: str | None = None
    """Who gave the name, where it is not their own."""
    is_known: bool = False
    """True only for the system user, or one who has shown a token or a password, and who acts in person."""
    role: Role | None = None
    """None for a mere name, such as the inbox's. It acts with the role of the process."""
    credential: str | None = None
    """The id of the token or password that was shown. It is no secret, and tells whether that is still valid."""
    vouched_for_by: Mapping[str, datetime] = field(factory=dict, hash=False)
    """The persons who made this account or its credential, and those who made theirs, each with the latest time."""
    grants: tuple[Granted, ...] = ()
    viewer: "Actor | None" = None
    """The member of staff who is looking at the archive as this person."""

    @property
    def recorded_name(self) -> str:
        return f"{self.viewer.name}, viewing as {self.name}" if self.viewer else self.entered_by or self.name

    def has_all_rights_of(self, earlier: "Actor") -> bool:
        return self.role == earlier.role and set(self.grants).issuperset(earlier.grants)

    @property
    def person(self) -> str:
        """Equal for the same human, as far as gumleaf can tell. It proves nothing unless the actor `is_known`."""
        return person_named(self.entered_by or self.name)

    def is_independent_of(self, person: str, since: datetime) -> bool:
        """Whether this is a second person, and not a credential that `person` has given out from `since` on."""
        vouched = self.vouched_for_by.get(person)
        return self.is_known and self.person != person and (vouched is None or vouched < since)

    def speaking_for(self, name: str) -> "Actor":
        """A name that is only typed in brings no rights of its own."""
        return evolve(self, name=name, entered_by=self.entered_by or self.name, is_known=False)


_current: ContextVar[Actor | None] = ContextVar("gumleaf_actor", default=None)


def system_user() -> Actor:
    """Whoever can write to the home can do anything to the archive, so they are an admin.

    The name is that of the uid, since anyone can set $USER and $LOGNAME.
    """
    try:
        name = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # A container's uid need not have a name.
        name = f"uid {os.getuid()}"
    return Actor(name, is_known=True, role="admin")


@contextmanager
def acting_as(actor: Actor) -> Iterator[None]:
    token = _current.set(actor)
    try:
        yield
    finally:
        _current.reset(token)


def current() -> Actor | None:
    """None outside every operation and flow."""
    return _current.get()


def acting() -> Actor:
    """For use within an operation or a flow."""
    actor = current()
    assert actor, "Every operation and every flow is done for an actor"
    return actor
