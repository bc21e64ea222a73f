"""Callbacks that their receiver has not yet taken."""

from datetime import datetime

from attrs import frozen
from sqlalchemy import Connection, delete, func, select, update

from gumleaf.base.clock import now
from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.tables import callbacks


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


def remove(connection: Connection, key: str) -> None:
    connection.execute(delete(callbacks).where(callbacks.c.id == key))


def remove_failed(connection: Connection, made_before: datetime) -> int:
    old = callbacks.c.created < made_before, callbacks.c.attempts > 0
    return connection.execute(delete(callbacks).where(*old)).rowcount
