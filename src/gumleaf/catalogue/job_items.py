"""The items of a job. Each is taken by one worker at a time, and gets one result."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from gumleaf.catalogue import jobs
from gumleaf.catalogue.database import Catalogue, in_pages
from gumleaf.catalogue.tables import job_items

FOR_ANYONE, FOR_ITS_OWN_RUN = "", "own"
"""In place of a taker. What has failed in a part is left to the job's own run, since that machine may be at fault."""
MOST_AT_ONCE = 100
_A_RUN = "run "
_OF_A_JOB = job_items.c.job_id == bindparam("job")
_CHANGE = update(job_items).where(_OF_A_JOB, job_items.c.position == bindparam("at"))
_WITH_TAKER = (
    select(job_items.c.position, job_items.c.input, job_items.c.tries)
    .where(_OF_A_JOB, job_items.c.taker == bindparam("by"))
    .order_by(job_items.c.position)
    .limit(bindparam("most"))
)


class Planned(NamedTuple):
    key: str
    input: str | None
    result: str | None


class Taken(NamedTuple):
    position: int
    input: str
    tries: int


class Taker(NamedTuple):
    run_id: str
    lane: int = 0

    def __str__(self) -> str:
        return f"{_A_RUN}{self.run_id} {self.lane}"


def add(connection: Connection, job_id: str, planned: Sequence[Planned]) -> int:
    """But for those whose keys the job has. Returns how many items it then has."""
    own, job = job_items.c.job_id == job_id, jobs.locked(connection, job_id)
    assert job
    by_key = {one.key: one for one in reversed(planned)}
    known = set(connection.scalars(select(job_items.c.key).where(own, job_items.c.key.in_(by_key))))
    new = [one for one in planned if one.key not in known and by_key[one.key] is one]
    first = count(connection, job_id)
    rows = [
        {"job_id": job_id, "position": position, "tries": 0, "taker": None if one.result else FOR_ANYONE}
        | one._asdict()
        for position, one in enumerate(new, first)
    ]
    if rows:
        connection.execute(insert(job_items), rows)
    jobs.change(connection, job_id, done=job.done + sum(bool(one.result) for one in new))
    return first + len(new)


def replace(connection: Connection, job_id: str, planned: Sequence[Planned]) -> int:
    """As `add`, but an item that is done gives way to one with its key. That keeps its position."""
    job, opened = jobs.locked(connection, job_id), 0
    assert job
    for one in planned:
        is_done = job_items.c.job_id == job_id, job_items.c.key == one.key, job_items.c.result.is_not(None)
        anew = {"input": one.input, "result": one.result, "tries": 0, "taker": None if one.result else FOR_ANYONE}
        opened += connection.execute(update(job_items).where(*is_done).values(anew)).rowcount * (not one.result)
    jobs.change(connection, job_id, done=job.done - opened)
    return add(connection, job_id, planned)


def remove_all(connection: Connection, job_id: str) -> None:
    connection.execute(delete(job_items).where(job_items.c.job_id == job_id))
    jobs.change(connection, job_id, done=0, total=None)


def count(connection: Connection, job_id: str) -> int:
    return connection.scalar(select(func.max(job_items.c.position) + 1).where(job_items.c.job_id == job_id)) or 0


def with_taker(connection: Connection, job_id: str, taker: Taker | str, most: int = MOST_AT_ONCE) -> list[Taken]:
    return [Taken(*row) for row in connection.execute(_WITH_TAKER, {"job": job_id, "by": str(taker), "most": most})]


def hand_over(
    connection: Connection, job_id: str, items: Sequence[Taken], to: Taker | str, *, has_failed: bool = False
) -> None:
    _change(connection, job_id, {one.position: {"taker": str(to), "tries": one.tries + has_failed} for one in items})


def finish(connection: Connection, job_id: str, results: Mapping[int, str]) -> None:
    """They are by position."""
    _change(connection, job_id, {at: {"taker": None, "input": None, "result": one} for at, one in results.items()})


def _change(connection: Connection, job_id: str, values: Mapping[int, dict[str, object]]) -> None:
    if values:
        connection.execute(_CHANGE, [one | {"job": job_id, "at": position} for position, one in values.items()])


def takers(connection: Connection, job_id: str) -> list[Taker]:
    """One for each item that is taken."""
    query = select(job_items.c.taker).where(job_items.c.job_id == job_id, job_items.c.taker > FOR_ITS_OWN_RUN)
    named = (name.removeprefix(_A_RUN).split() for name in connection.scalars(query))
    return [Taker(run_id, int(lane)) for run_id, lane in named]


def every_one(catalogue: Catalogue, job_id: str) -> Iterator[tuple[str | None, str | None]]:
    """Each has its input or else its result."""
    query = select(job_items.c.input, job_items.c.result).where(job_items.c.job_id == job_id)
    return ((row.input, row.result) for row in in_pages(catalogue, query, job_items.c.position))


def results_by_key(catalogue: Catalogue, job_id: str) -> Iterator[tuple[str, str]]:
    query = select(job_items.c.key, job_items.c.result).where(job_items.c.job_id == job_id)
    return ((row.key, row.result) for row in in_pages(catalogue, query, job_items.c.position) if row.result)
