"""An entry of the archive's log."""

from datetime import datetime

from attrs import field, frozen

from gumleaf.base.clock import now
from gumleaf.model.results import Value


@frozen(kw_only=True)
class LogEntry(Value):
    """The log is never erased, so an entry holds ids and people's reasons, but no name or text from the content."""

    at: datetime = field(factory=now)
    type: str
    outcome: str
    external_id: str | None
    actor: str
    detail: str = ""
