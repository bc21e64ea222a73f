"""What keeps an asset from being deleted, and what falls due, as people are shown it."""

from datetime import date, datetime
from typing import Literal

from attrs import frozen

from gumleaf.model.results import Value


@frozen(kw_only=True)
class Keep(Value):
    """A legal hold, or a retention date."""

    what: Literal["legal hold", "retention"]
    id: str
    """To end a hold by."""
    until: date | None
    reason: str
    set_on: str
    """The id of the asset, or of a collection above it."""
    by: str
    at: datetime

    @property
    def summary(self) -> str:
        if self.what == "legal hold":
            return f"The legal hold {self.id} on {self.set_on} ({self.reason})"
        return f"The retention of {self.set_on} until {self.until} ({self.reason})"


@frozen(kw_only=True)
class Due(Value):
    external_id: str
    what: Literal["retention", "restriction", "grant"]
    on: date
    """Its last day."""
    detail: str
