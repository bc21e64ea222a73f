"""Callbacks that their receiver has not yet taken."""

from datetime import datetime

from attrs import frozen
from sqlalchemy import Connection, delete, func, select, update

from gumleaf.base.clock import now
from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.tables import callbacks, commits, ingests


@frozen
class Waiting:
    body: str
    attempts: int


def add(connection: Connection, key: str, body: str, due: datetime) -> None:
    row = {"id": key, "body": body, "last_error": "", "attempts": 0, "created": now(), "due": due}
    upsert(connection, callbacks, row)


def get(connection: Connection, key: str) -> Waiting | None:
    row = connection.execute(select(callbacks.c.body, callbacks.c.attempts).where(callbacks.c.id == key)).first()
    return Waiting(*row) if row else None


def made_before(connection: Connection, key: str, prefix: str) -> list[str]:
    """Those older than this one whose keys have the prefix, the oldest first."""
    made = select(callbacks.c.created).where(callbacks.c.id == key).scalar_subquery()
    query = select(callbacks.c.id).where(callbacks.c.id.startswith(prefix, autoescape=True), callbacks.c.created < made)
    return list(connection.scalars(query.order_by(callbacks.c.created)))


def is_overtaken(connection: Connection, ingest_id: str, flow_run_id: str) -> bool:
    """Whether another try of this ingest has begun since this run, or any has stored it."""
    later_try = select(ingests).where(ingests.c.ingest_id == ingest_id, ingests.c.flow_run_id != flow_run_id)
    stored = select(commits).where(commits.c.ingest_id == ingest_id)
    return bool(connection.scalar(select(later_try.exists() | stored.exists())))


def due(connection: Connection, limit: int) -> list[str]:
    """The oldest first."""
    query = select(callbacks.c.id).where(callbacks.c.due <= now())
    return list(connection.scalars(query.order_by(callbacks.c.created).limit(limit)))


def failed_before(connection: Connection, limit: int) -> list[str]:
    query = select(callbacks.c.id).where(callbacks.c.attempts > 0)
    return list(connection.scalars(query.order_by(callbacks.c.created).limit(limit)))


def pending(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(callbacks)) or 0


def postpone(connection: Connection, key: str, until: datetime, error: str) -> None:
    values = {"attempts": callbacks.c.attempts + 1, "due": until, "last_error": error}
    connection.execute(update(callbacks).where(callbacks.c.id == key).values(values))


def remove(connection: Connection, *keys: str) -> None:
    connection.execute(delete(callbacks).where(callbacks.c.id.in_(keys)))


def remove_failed(connection: Connection, made_before: datetime) -> int:
    old = callbacks.c.created < made_before, callbacks.c.attempts > 0
    return connection.execute(delete(callbacks).where(*old)).rowcount
