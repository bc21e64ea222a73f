"""What keeps an asset from being deleted, and what falls due, as people are shown it."""

from datetime import date, datetime
from typing import Literal

from attrs import evolve, frozen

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
    """The id of the asset, or of a collection above it. Empty, as is the reason, if the asker may not know that."""
    by: str
    at: datetime

    @property
    def summary(self) -> str:
        place, reason = self.set_on or "a collection above it", f" ({self.reason})" * bool(self.reason)
        if self.what == "legal hold":
            return f"The legal hold {self.id} on {place}{reason}"
        return f"The retention of {place} until {self.until}{reason}"

    def unnamed(self) -> "Keep":
        """For someone who may not know of the collection that it is set on."""
        return evolve(self, set_on="", reason="")


@frozen(kw_only=True)
class Due(Value):
    external_id: str
    what: Literal["retention", "restriction", "grant"]
    on: date
    """Its last day."""
    detail: str
