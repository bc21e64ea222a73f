"""Accounts, who is signed in at a desk, and wrong passwords. Every desk and worker sees the same."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.tables import accounts, sessions, wrong_passwords


class SessionRow(NamedTuple):
    key_sha256: str
    actor: str
    csrf: str
    started: datetime
    seen: datetime


def every_account(connection: Connection) -> list[str]:
    return list(connection.scalars(select(accounts.c.body)))


def record_accounts(connection: Connection, bodies: Mapping[str, str]) -> None:
    for person, body in bodies.items():
        upsert(connection, accounts, {"person": person, "body": body})


def start_session(connection: Connection, session: SessionRow, forget_before: datetime) -> None:
    connection.execute(delete(sessions).where(sessions.c.seen < forget_before))
    connection.execute(insert(sessions).values(session._asdict()))


def session(connection: Connection, key_sha256: str) -> SessionRow | None:
    row = connection.execute(select(sessions).where(sessions.c.key_sha256 == key_sha256)).first()
    return SessionRow(**row._asdict()) if row else None


def note_seen(connection: Connection, key_sha256: str, at: datetime) -> None:
    connection.execute(update(sessions).where(sessions.c.key_sha256 == key_sha256).values(seen=at))


def end_session(connection: Connection, key_sha256: str) -> None:
    connection.execute(delete(sessions).where(sessions.c.key_sha256 == key_sha256))


def wrong_passwords_of(connection: Connection, key: str, since: datetime) -> tuple[int, datetime]:
    """How many there were, and when the last one was."""
    query = select(wrong_passwords.c.number, wrong_passwords.c.last).where(wrong_passwords.c.key == key)
    row = connection.execute(query.where(wrong_passwords.c.last >= since)).first()
    return (row.number, row.last) if row else (0, since)


def record_wrong_passwords(connection: Connection, key: str, number: int, last: datetime) -> None:
    upsert(connection, wrong_passwords, {"key": key, "number": number, "last": last})


def forget_wrong_passwords(connection: Connection, before: datetime) -> None:
    connection.execute(delete(wrong_passwords).where(wrong_passwords.c.last < before))
