"""A request for deletion, and what has become of it. Once approved, it is the tombstone."""

import hashlib
from datetime import datetime
from typing import Literal

from attrs import field, frozen
from pydantic import BaseModel, ConfigDict

from gumleaf.base.problems import Code, Gone, Problem
from gumleaf.model import names
from gumleaf.model.log import LogEntry
from gumleaf.model.results import Value

DeletionOutcome = Literal["requested", "deleted", "pending", "cancelled", "refused", "not_found", "error"]


class Deletion(BaseModel):
    """It is kept for ever, so it has no name and no text from what it is about."""

    model_config = ConfigDict(frozen=True)

    request_id: str
    asset_id: str
    external_id: str
    path_sha256: str | None = None
    """Of the file's path. None where the whole asset is to go."""
    digests: tuple[str, ...] = ()
    """Of what that file has been, in any version."""
    reason: str
    requested_by: str
    requester: str
    """The person, as far as gumleaf can tell. Empty where it cannot."""
    requested_at: datetime
    flow_run_id: str | None = None
    """Of the run that asked, whose parameters name the file."""
    state: Literal["requested", "approved", "cancelled"] = "requested"
    decided_by: str | None = None
    decided_at: datetime | None = None
    was_restricted: bool = False
    """Whether a restriction ended with what was deleted. Its reason is not kept."""

    @property
    def is_of_the_whole(self) -> bool:
        return self.path_sha256 is None

    def covers(self, path: str, sha256: str, size: int) -> bool:
        """The same bytes under another name are the same file, renamed or copied. Empty files are not."""
        return self.is_of_the_whole or (size > 0 and sha256 in self.digests) or hidden(path) == self.path_sha256

    def log_entry(self, outcome: str, actor: str) -> LogEntry:
        what = "the asset" if self.is_of_the_whole else "one file"
        detail = f"Request {self.request_id}, for {what}: {self.reason}"
        return LogEntry(type="deletion", outcome=outcome, external_id=self.external_id, actor=actor, detail=detail)


def hidden(path: str) -> str:
    return hashlib.sha256(names.nfc(path).encode(errors="replace")).hexdigest()


def deleted_error(deletion: Deletion) -> Gone:
    return Gone(
        [
            Problem(
                Code.DELETED,
                "",
                f"This was deleted on {deletion.decided_at:%Y-%m-%d}, by request {deletion.request_id[:8]}.",
            )
        ]
    )


def withdrawn_error(deletion: Deletion, what: str, advice: str = "") -> Gone:
    return Gone(
        [
            Problem(
                Code.WITHDRAWN,
                "",
                f"{what} is withdrawn, until request {deletion.request_id[:8]} for its deletion is decided.{advice}",
            )
        ]
    )


@frozen(kw_only=True)
class DeletionResult(Value):
    request_id: str | None = None
    outcome: DeletionOutcome
    external_id: str | None = None
    scope: Literal["asset", "file"] | None = None
    files: list[str] = field(factory=list)
    """The names of the file, for as long as the archive has it."""
    reason: str = ""
    requested_by: str | None = None
    requested_at: datetime | None = None
    decided_by: str | None = None
    decided_at: datetime | None = None
    erased: list[str] = field(factory=list)
    """The locations in which gumleaf has looked again, and found nothing of it."""
    pending: list[str] = field(factory=list)
    out_of_reach: list[str] = field(factory=list)
    problems: list[Problem] = field(factory=list)
    flow_run_id: str | None = None
