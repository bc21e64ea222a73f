"""SIPs in the archive's care. Each lies in a folder of its own, which makes sense without the catalogue:

    <arrival>_<ingest id>/ticket.json
    <arrival>_<ingest id>/sip/<its name>

The folder moves by rename from `claimed/` to `held/` or `quarantine/`, and goes only once the SIP is committed.
"""

import json
import os
import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from gumleaf import durable
from gumleaf.home import Home
from gumleaf.preservation.recovery import scratch
from gumleaf.problems import Problem
from gumleaf.results import IngestResult, now
from gumleaf.text import count

_FOLDER = re.compile(r"\d{20}_[0-9a-f-]{36}")
_MAX_PROBLEMS = 200
_MAX_BACK_OFF = 3600


class Decision(BaseModel):
    """A person's answer to a review."""

    model_config = ConfigDict(frozen=True)

    accepted: bool
    by: str
    reason: str = ""
    at: datetime = Field(default_factory=now)


class Ticket(BaseModel):
    model_config = ConfigDict(frozen=True)

    ingest_id: str
    name: str
    arrival_ns: int
    submitted_by: str
    given_id: str | None = None
    external_id: str | None = None
    identified: bool = False
    """Whether the SIP has been searched for its id. Until then it could be for any asset."""
    attempts: int = 0
    not_before: datetime | None = None
    reasons: tuple[str, ...] = ()
    """Why it is held, or why its last attempt failed."""
    awaits_review: bool = False
    decision: Decision | None = None

    @property
    def key(self) -> str:
        return f"{self.arrival_ns:020}_{self.ingest_id}"

    @property
    def is_due(self) -> bool:
        return not self.awaits_review and (self.not_before is None or self.not_before <= now())

    def backed_off(self, retry_seconds: float) -> "Ticket":
        pause = min(retry_seconds * 2 ** min(max(self.attempts - 1, 0), 20), _MAX_BACK_OFF)
        return self.model_copy(update={"not_before": now() + timedelta(seconds=pause)})


def lock_name(key: str) -> str:
    return f"ticket {key}"


def keys(*parents: Path) -> list[str]:
    """In order of arrival."""
    return sorted({name for parent in parents for name in os.listdir(parent) if _FOLDER.fullmatch(name)})


def find(home: Home, key: str) -> tuple[Path, Ticket] | None:
    """`claimed/` first: a folder only ever moves from there to `held/`, so it cannot slip past."""
    for parent in (home.claimed, home.held) if _FOLDER.fullmatch(key) else ():
        try:
            return parent / key, Ticket.model_validate_json((parent / key / "ticket.json").read_bytes())
        except FileNotFoundError:
            continue
    return None


def sip_in(folder: Path) -> Path | None:
    return next((folder / "sip").iterdir(), None) if (folder / "sip").is_dir() else None


def save(folder: Path, ticket: Ticket) -> None:
    durable.write(folder / "ticket.json", f"{ticket.model_dump_json(indent=2)}\n".encode())


def reasons(problems: Iterable[Problem]) -> tuple[str, ...]:
    lines = [str(problem) for problem in problems]
    return (*lines[:_MAX_PROBLEMS], *([f"and {len(lines) - _MAX_PROBLEMS:,} more"] if lines[_MAX_PROBLEMS:] else []))


def hold_copy(home: Home, sip: Path, ticket: Ticket, run_id: str) -> None:
    """A SIP given by path stays where it is; the review is of our copy."""
    staging = scratch(home.held, run_id)
    try:
        (staging / "sip").mkdir(parents=True)
        durable.copy(sip, staging / "sip" / sip.name)
        save(staging, ticket)
        durable.move(staging, home.held / ticket.key)
    finally:
        durable.remove(staging)


def discard(folder: Path, run_id: str) -> None:
    """By rename first, so that no half-deleted SIP is ever loaded."""
    durable.move(folder, doomed := scratch(folder.parent, run_id))
    durable.remove(doomed)


def quarantine(home: Home, folder: Path, result: IngestResult) -> None:
    lines = [
        f"{result.sip} was rejected on {now():%Y-%m-%d at %H:%M} UTC. Nothing of it was stored.",
        "It lies unchanged in the folder sip/ beside this report.",
        "",
        f"Id:     {result.external_id or 'unknown'}",
        f"Ingest: {result.ingest_id}",
        "",
        f"{count(len(result.problems), 'problem')} to mend before it is sent again:",
        *(f"- [{problem.code}] {problem}" for problem in result.problems),
    ]
    durable.write(folder / "report.txt", "".join(f"{line}\n" for line in lines).encode())
    durable.write(folder / "report.json", f"{json.dumps(result.as_dict(), indent=2)}\n".encode())
    name = re.sub(r"[^A-Za-z0-9.-]+", "_", result.sip)[:100]
    durable.move(folder, home.quarantine / f"{now():%Y%m%dT%H%M%SZ}_{name}_{result.ingest_id[:8]}")
