"""Where an asset or a collection belongs, and what restricts it."""

import hashlib
from collections.abc import Iterator
from datetime import date, datetime

from attrs import field, frozen

from gumleaf.base.spill import Spool

BY_COMMAND = "gumleaf-"
"""Starts the key of a restriction that no SIP has stated."""
INFERRED = "inferred-"
"""Starts the key of one that follows from a SIP, though no PREMIS statement forbids handing it out in so many words.

Storage formats 1 and 2 do not record these.
"""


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

    @property
    def id(self) -> str:
        return id_of(self.key, self.path)

    @property
    def summary(self) -> str:
        start = f"from {self.since}" if self.since else ""
        return ", ".join(filter(None, (self.path, start, self.term, self.reason[:100])))

    def is_over(self, day: date) -> bool:
        return self.is_lifted or (self.until is not None and self.until < day)

    def is_in_force(self, day: date) -> bool:
        return not self.is_over(day) and (self.since is None or self.since <= day)

    @property
    def term(self) -> str:
        return term_of(self.until)


def id_of(key: str, path: str) -> str:
    """What a person lifts it by. It stays the same through versions, rebuilds and new bytes at the path."""
    return hashlib.sha256(f"{key}/{path}".encode()).hexdigest()[:12]


def term_of(until: date | None) -> str:
    return f"until {until}" if until else "with no end date"


@frozen(kw_only=True)
class Curation:
    is_collection: bool = False
    collection: str | None = None
    """The external id of the collection that it is in."""
    restrictions: Spool[Restriction] = field(factory=Spool)

    def on_the_whole(self, day: date) -> Iterator[Restriction]:
        """Those that are in force on this day, or still to come."""
        return (one for one in self.restrictions if not one.path and not one.is_over(day))

    @property
    def is_empty(self) -> bool:
        return not (self.is_collection or self.collection or self.restrictions)
