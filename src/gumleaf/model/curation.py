"""Where an asset or a collection belongs, and what restricts it."""

from datetime import date, datetime

from attrs import field, frozen

from gumleaf.base.spill import Spool

BY_COMMAND = "gumleaf-"
"""Starts the key of a restriction that no SIP has stated."""


@frozen(kw_only=True)
class Restriction:
    key: str
    """The same for the same statement, so that one that was lifted is known when it is sent again."""
    reason: str
    since: date | None = None
    until: date | None = None
    """Its last day."""
    path: str = ""
    """Of the one file that it is about. Empty for the whole."""
    sha256: str = ""
    """Of that file, so that a new name does not free it."""
    by: str = ""
    at: datetime | None = None
    is_lifted: bool = False

    def is_over(self, day: date) -> bool:
        return self.is_lifted or (self.until is not None and self.until < day)

    def is_in_force(self, day: date) -> bool:
        return not self.is_over(day) and (self.since is None or self.since <= day)

    @property
    def term(self) -> str:
        return term_of(self.until)


def term_of(until: date | None) -> str:
    return f"until {until}" if until else "with no end date"


@frozen(kw_only=True)
class Curation:
    is_collection: bool = False
    collection: str | None = None
    """The external id of the collection that it is in."""
    restrictions: Spool[Restriction] = field(factory=Spool)

    @property
    def is_empty(self) -> bool:
        return not (self.is_collection or self.collection or self.restrictions)
