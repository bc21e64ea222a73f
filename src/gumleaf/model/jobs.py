"""A job, as people are shown it."""

from datetime import datetime
from typing import Literal

from attrs import frozen

from gumleaf.model.results import Value

JobOutcome = Literal["waiting", "running", "paused", "cancelling", "done", "failed", "cancelled"]
ENDED = ("done", "failed", "cancelled")


@frozen(kw_only=True)
class Job(Value):
    job_id: str
    operation: str
    name: str
    """What it is about, as its run is named."""
    actor: str
    outcome: JobOutcome
    done: int
    total: int | None
    """None while it is not known, as in an audit with a budget."""
    workers: list[str]
    """All that have had a share in it."""
    summary: str
    created: datetime
    ended: datetime | None
    flow_run_id: str | None
    may_cancel: bool
    awaits_recall: bool
    """Whether it is `waiting` for files from cold storage."""
    has_awaited_recall: bool

    @property
    def progress(self) -> str:
        return f"{self.done:,}" if self.ended and self.total is None else progress_of(self.done, self.total)


def progress_of(done: int, total: int | None) -> str:
    return f"{done:,} of {total:,}" if total is not None else f"{done:,} so far"
