"""A grant, as people are shown it."""

from datetime import date, datetime
from typing import Literal

from attrs import field, frozen

from gumleaf.base.problems import Problem
from gumleaf.model.actors import GrantedRole
from gumleaf.model.results import Value

GROUP = "group:"


@frozen(kw_only=True)
class Grant(Value):
    outcome: Literal["granted", "ended", "revoked"]
    grant_id: str
    who: str
    """An account, or `group:` and the name of a group."""
    external_id: str
    role: GrantedRole
    until: date | None
    restricted: bool
    """Whether it opens what was restricted when it was given."""
    reason: str
    by: str
    at: datetime
    warnings: list[Problem] = field(factory=list)
