"""The rows of jobs.

A job is `waiting` until a flow run carries it, and `running` for as long as that run holds the job's lock.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import attrs
from attrs import frozen
from sqlalchemy import ColumnElement, Connection, bindparam, delete, false, func, insert, or_, select, update

from gumleaf.base.clock import now
from gumleaf.catalogue import recalls
from gumleaf.catalogue.tables import job_items, jobs
from gumleaf.model.jobs import ENDED, progress_of

_OPEN = jobs.c.outcome.in_(("waiting", "running", "paused"))
ERASED = "What it was about has been deleted."


@frozen(kw_only=True)
class JobRow:
    """All but its result. `tables.py` explains the columns."""

    job_id: str
    operation: str
    subject: str
    person: str
    actor: str
    input: str | None
    settings: str
    outcome: str
    goes_on: bool
    created: datetime
    changed: datetime
    plan: str | None = None
    state: str = ""
    summary: str = ""
    stop: str | None = None
    tries: int = 0
    flow_run_id: str | None = None
    first_run_id: str | None = None
    needs_a_run: bool = False
    awaits_recall: bool | None = None
    done: int = 0
    total: int | None = None
    bytes: int = 0
    max_bytes: int | None = None
    deadline: datetime | None = None
    workers: str = ""

    @property
    def has_ended(self) -> bool:
        return self.outcome in ENDED

    @property
    def is_asleep(self) -> bool:
        """Until cold files are there."""
        return bool(self.awaits_recall) and self.outcome == "waiting" and not self.needs_a_run

    @property
    def waited_since(self) -> datetime | None:
        """None while the run that has begun it still carries it."""
        return None if self.changed == self.created else self.created

    @property
    def progress(self) -> str:
        return progress_of(self.done, self.total)

    @property
    def has_spent_its_budget(self) -> bool:
        """Not before a worker has taken something."""
        is_late = self.deadline is not None and now() >= self.deadline
        return bool(self.workers) and (is_late or (self.max_bytes is not None and self.bytes >= self.max_bytes))

    def with_worker(self, name: str) -> str:
        return "\n".join(dict.fromkeys([*self.workers.splitlines(), name]))


_ROWS = select(*(jobs.c[one.name] for one in attrs.fields(JobRow))).order_by(jobs.c.created.desc())
_ONE = _ROWS.where(jobs.c.job_id == bindparam("job"))
_LOCKED, _CHANGE = _ONE.with_for_update(), update(jobs).where(jobs.c.job_id == bindparam("job"))


def _rows(connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[JobRow]:
    """The latest first."""
    return [JobRow(**row._asdict()) for row in connection.execute(_ROWS.where(*conditions).limit(limit))]


def add(connection: Connection, job: JobRow) -> None:
    connection.execute(insert(jobs), attrs.asdict(job))


def find(connection: Connection, job_id: str) -> JobRow | None:
    row = connection.execute(_ONE, {"job": job_id}).first()
    return JobRow(**row._asdict()) if row else None


def locked(connection: Connection, job_id: str) -> JobRow | None:
    """Nobody else changes the job, or takes its items, until the transaction has ended."""
    row = connection.execute(_LOCKED, {"job": job_id}).first()
    return JobRow(**row._asdict()) if row else None


def change(connection: Connection, job_id: str, **values: Any) -> None:
    is_a_step = values.keys() & {"outcome", "flow_run_id"}
    connection.execute(_CHANGE, values | {"job": job_id} | ({"changed": now()} if is_a_step else {}))


def end(connection: Connection, job_id: str, outcome: str, summary: str, **values: Any) -> None:
    """Its items go, since its result and the log have what has become of them."""
    change(connection, job_id, outcome=outcome, summary=summary, stop=None, plan=None, needs_a_run=False, **values)
    connection.execute(delete(job_items).where(job_items.c.job_id == job_id))
    recalls.remove(connection, job_id)


def await_recall(connection: Connection, job_id: str, summary: str, **values: Any) -> None:
    """It has no run until cold files are there, and then begins afresh."""
    waits = {"outcome": "waiting", "awaits_recall": True, "needs_a_run": False, "goes_on": True}
    change(connection, job_id, **waits, summary=summary, plan=None, done=0, deadline=None, **values)
    connection.execute(delete(job_items).where(job_items.c.job_id == job_id))


def result_of(connection: Connection, job_id: str) -> str | None:
    result: str | None = connection.scalar(select(jobs.c.result).where(jobs.c.job_id == job_id))
    return result


def of_run(connection: Connection, flow_run_id: str) -> JobRow | None:
    return next(iter(_rows(connection, jobs.c.flow_run_id == flow_run_id, limit=1)), None)


def open_ones(connection: Connection) -> list[JobRow]:
    """The oldest first."""
    return _rows(connection, _OPEN)[::-1]


def count_open_of(connection: Connection, person: str) -> int:
    return connection.scalar(select(func.count()).where(_OPEN, jobs.c.person == person)) or 0


def is_overtaken(connection: Connection, job: JobRow) -> bool:
    """Whether one of its kind and about one of its subjects, which was asked for later, has been carried out."""
    shared = ((" " + jobs.c.subject + " ").contains(f" {one} ", autoescape=True) for one in job.subject.split())
    same = jobs.c.operation == job.operation, or_(false(), *shared)
    return bool(_rows(connection, *same, jobs.c.created > job.created, jobs.c.outcome == "done", limit=1))


def _known_to(person: str, operations: Sequence[str]) -> ColumnElement[bool]:
    return or_(jobs.c.person == person, jobs.c.operation.in_(operations))


def starting_with(connection: Connection, start: str, person: str, operations: Sequence[str]) -> list[JobRow]:
    """Among a person's own, and everyone's of these operations."""
    is_named = jobs.c.job_id == start if len(start) >= 32 else jobs.c.job_id.startswith(start, autoescape=True)
    return _rows(connection, is_named, _known_to(person, operations), limit=2)


def page(
    connection: Connection, person: str, operations: Sequence[str], limit: int, offset: int
) -> tuple[list[JobRow], int]:
    """Those that are open come first. With how many there are in all."""
    known = _known_to(person, operations)
    query = _ROWS.where(known).order_by(None).order_by(_OPEN.desc(), jobs.c.created.desc()).limit(limit).offset(offset)
    rows = [JobRow(**row._asdict()) for row in connection.execute(query)]
    return rows, connection.scalar(select(func.count()).where(known)) or 0


def failed_since(connection: Connection, since: datetime) -> Counter[str]:
    """By operation."""
    query = select(jobs.c.operation, func.count()).where(jobs.c.outcome == "failed", jobs.c.changed >= since)
    return Counter(dict(connection.execute(query.group_by(jobs.c.operation)).all()))


def remove_ended(connection: Connection, before: datetime) -> int:
    return connection.execute(delete(jobs).where(jobs.c.outcome.in_(ENDED), jobs.c.changed <= before)).rowcount
