"""Who an operation is done for. It is looked up where it is needed, so that no parameter of a flow can name anyone."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from attrs import frozen


@frozen
class Actor:
    name: str
    entered_by: str | None = None
    """The user of this machine who gave the name, where it is not their own."""
    is_known: bool = True
    """False where nobody can tell which person it is, as for a run that Prefect has started."""

    @property
    def person(self) -> str:
        return self.name


_current: ContextVar[Actor | None] = ContextVar("gumleaf_actor", default=None)


def system_user() -> Actor:
    """Whoever can write to the home can do anything to the archive, so their login is all that can be known."""
    try:
        return Actor(getpass.getuser())
    except (KeyError, OSError):  # A container's uid need not have a name.
        return Actor(f"uid {os.getuid()}")


@contextmanager
def acting_as(actor: Actor) -> Iterator[None]:
    token = _current.set(actor)
    try:
        yield
    finally:
        _current.reset(token)


def current() -> Actor | None:
    """None where a flow was started by Prefect, or called directly."""
    return _current.get()
