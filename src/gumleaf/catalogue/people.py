"""Accounts, grants, who is signed in at a desk, and wrong passwords. Every desk and worker sees the same."""

import uuid
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.tables import accounts, facts, grants, sessions, wrong_passwords

STATE = "state of the accounts"
"""A fact that changes with every account or grant."""


class SessionRow(NamedTuple):
    key_sha256: str
    actor: str
    csrf: str
    started: datetime
    seen: datetime


def everything(connection: Connection) -> tuple[list[str], list[str]]:
    """The accounts and the grants."""
    return list(connection.scalars(select(accounts.c.body))), list(connection.scalars(select(grants.c.body)))


def record(connection: Connection, by_person: Mapping[str, str], by_grant_id: Mapping[str, str]) -> None:
    for person, body in by_person.items():
        upsert(connection, accounts, {"person": person, "body": body})
    for grant_id, body in by_grant_id.items():
        upsert(connection, grants, {"grant_id": grant_id, "body": body})
    upsert(connection, facts, {"key": STATE, "value": uuid.uuid4().hex})


def start_session(connection: Connection, session: SessionRow, forget_before: datetime) -> None:
    connection.execute(delete(sessions).where(sessions.c.seen < forget_before))
    connection.execute(insert(sessions).values(session._asdict()))


def session(connection: Connection, key_sha256: str) -> SessionRow | None:
    row = connection.execute(select(sessions).where(sessions.c.key_sha256 == key_sha256)).first()
    return SessionRow(**row._asdict()) if row else None


def note_seen(connection: Connection, key_sha256: str, at: datetime) -> None:
    connection.execute(update(sessions).where(sessions.c.key_sha256 == key_sha256).values(seen=at))


def change_actor(connection: Connection, key_sha256: str, actor: str) -> None:
    connection.execute(update(sessions).where(sessions.c.key_sha256 == key_sha256).values(actor=actor))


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
