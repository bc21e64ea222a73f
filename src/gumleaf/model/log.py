"""An entry of the archive's log, and the result of verifying the log."""

import uuid
from datetime import datetime
from typing import Literal

from attrs import field, frozen

from gumleaf.base.clock import now
from gumleaf.base.problems import Problem
from gumleaf.model.results import Value

AUDIT, INGEST, RETRIEVAL, REVIEW = "audit", "ingest", "retrieval", "review"
AUDIENCE, COLLECTION, EXAMINATION, RESTRICTION = "audience", "collection", "examination", "restriction"
JOB, PREVIEW, REFUSAL = "job", "preview", "refusal"
ACCOUNT, GRANT, LEGAL_HOLD, RETENTION = "account", "grant", "legal-hold", "retention"
WHOLE_VERSION = "all files of version {},"
"""In the entry of a retrieval that does not list the digests of its files."""
MAX_ENTRIES = 1000
"""In one batch."""


@frozen(kw_only=True)
class LogEntry(Value):
    """The log is never erased, so an entry holds ids and people's reasons, but no name or text from the content."""

    at: datetime = field(factory=now)
    type: str
    outcome: str
    external_id: str | None
    actor: str
    detail: str = ""
    entry_id: str = field(factory=lambda: uuid.uuid4().hex)
    """An entry that is recorded again under the same id is kept once."""
    is_of_a_commit: bool = False
    """Whether it stands for a version or a revision that was stored. It then has the date of that."""


@frozen(kw_only=True)
class FeedEntry(LogEntry):
    sequence: int
    """It grows from entry to entry, with gaps, and outlasts a rebuild."""


@frozen(kw_only=True)
class LogVerification(Value):
    outcome: Literal["good", "damaged", "unchecked"]
    entries: int
    batches: int
    waiting: int
    """Entries that are only in the catalogue so far. Nothing vouches for them."""
    head: str | None
    """The SHA-256 of the latest batch, which vouches for all before it."""
    problems: list[Problem] = field(factory=list)


def names_collections(type_: str, outcome: str) -> bool:
    """Whether the detail of such an entry or event says where something lay, which a department may not know of."""
    return type_ in (COLLECTION, "creation") and outcome in ("added", "moved")
