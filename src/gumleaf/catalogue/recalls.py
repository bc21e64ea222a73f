"""The cold files that jobs wait for. A job can go on with an asset once all its files are there."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, Select, delete, exists, func, select, update

from gumleaf.base.clock import now
from gumleaf.base.spill import batched
from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.tables import recalls

FOR_AN_AUDIT = ""
"""In place of a job's id, until the job that audits what is recalled has taken the row."""
_RECALL = recalls.c


class Recall(NamedTuple):
    job_id: str
    asset_id: str
    location: str
    key: str
    asked: datetime
    due: datetime | None


def add(connection: Connection, *rows: Recall) -> None:
    upsert(connection, recalls, *(row._asdict() for row in rows), keep=("asked",))


def hand_over(connection: Connection, job_id: str, to: str) -> None:
    taken = connection.execute(delete(recalls).where(_RECALL.job_id == job_id).returning(recalls)).all()
    for some in batched(taken, 1000):
        add(connection, *(Recall(*row)._replace(job_id=to) for row in some))


def due(connection: Connection, limit: int) -> list[Recall]:
    query = select(recalls).where(_RECALL.due <= now()).order_by(_RECALL.due).limit(limit)
    return [Recall(*row) for row in connection.execute(query)]


def look_again(connection: Connection, row: Recall, at: datetime | None) -> None:
    own = (_RECALL[name] == getattr(row, name) for name in ("job_id", "asset_id", "location", "key"))
    connection.execute(update(recalls).where(*own).values(due=at))


def _ready(job_id: str) -> Select[str]:
    return (select(_RECALL.asset_id).where(_RECALL.job_id == job_id).group_by(_RECALL.asset_id)).having(
        func.count(_RECALL.due) == 0
    )


def ready_assets(connection: Connection, job_id: str, limit: int | None = None) -> list[str]:
    return list(connection.scalars(_ready(job_id).limit(limit)))


def files_of(connection: Connection, job_id: str, asset_id: str) -> list[tuple[str, str]]:
    """The location and key of each."""
    query = select(_RECALL.location, _RECALL.key).where(_RECALL.job_id == job_id, _RECALL.asset_id == asset_id)
    return [(row.location, row.key) for row in connection.execute(query)]


def has_any(connection: Connection, job_id: str) -> bool:
    return bool(connection.scalar(select(exists().where(_RECALL.job_id == job_id))))


def count_awaited(connection: Connection) -> int:
    return connection.scalar(select(func.count(_RECALL.due))) or 0


def remove(connection: Connection, job_id: str, ready_of_asset: str | None = None) -> None:
    only = [_RECALL.asset_id == ready_of_asset, _RECALL.due.is_(None)] if ready_of_asset else []
    connection.execute(delete(recalls).where(_RECALL.job_id == job_id, *only))
