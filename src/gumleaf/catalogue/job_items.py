"""The items of a job. Each is taken by one worker at a time, and gets one result."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from gumleaf.catalogue import jobs
from gumleaf.catalogue.database import Catalogue, in_pages
from gumleaf.catalogue.tables import job_items

FOR_ANYONE, FOR_ITS_OWN_RUN = "", "own"
"""In place of a taker. What has failed in a part is left to the job's own run, since that machine may be at fault."""
_A_RUN = "run "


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


def first_for(connection: Connection, job_id: str, taker: Taker | str) -> Taken | None:
    query = select(job_items.c.position, job_items.c.input, job_items.c.tries).where(*_with(job_id, taker))
    row = connection.execute(query.order_by(job_items.c.position).limit(1)).first()
    return Taken(*row) if row else None


def hand_over(connection: Connection, job_id: str, item: Taken, to: Taker | str, *, has_failed: bool = False) -> None:
    it = job_items.c.job_id == job_id, job_items.c.position == item.position
    connection.execute(update(job_items).where(*it).values(taker=str(to), tries=item.tries + has_failed))


def finish(connection: Connection, job_id: str, position: int, result: str) -> None:
    it = job_items.c.job_id == job_id, job_items.c.position == position
    connection.execute(update(job_items).where(*it).values(taker=None, input=None, result=result))


def takers(connection: Connection, job_id: str) -> list[Taker]:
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


def _with(job_id: str, taker: Taker | str) -> tuple[ColumnElement[bool], ...]:
    return job_items.c.job_id == job_id, job_items.c.taker == str(taker)
