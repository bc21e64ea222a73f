"""What each recipient is to be told, and has been. A row names its matter only by an id."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select, update

from gumleaf.base.clock import now
from gumleaf.base.problems import Code
from gumleaf.base.spill import batched
from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.tables import assets, ingests, notices


class Unsent(NamedTuple):
    kind: str
    key: str
    noted: datetime


def add(connection: Connection, recipient: str, kind: str, keys: Collection[str], sent: datetime | None = None) -> None:
    rows = ({"recipient": recipient, "kind": kind, "key": key, "noted": now(), "sent": sent} for key in keys)
    for some in batched(rows, 1000):
        upsert(connection, notices, *some, keep=("noted", "sent"))


def keys(connection: Connection, recipient: str, kind: str) -> set[str]:
    return set(
        connection.scalars(select(notices.c.key).where(notices.c.recipient == recipient, notices.c.kind == kind))
    )


def remove(connection: Connection, recipient: str, kind: str, gone: Collection[str]) -> None:
    own = delete(notices).where(notices.c.recipient == recipient, notices.c.kind == kind)
    for some in batched(gone, 1000):
        connection.execute(own.where(notices.c.key.in_(some)))


def forget(connection: Connection, kinds: Collection[str], sent_before: datetime) -> None:
    connection.execute(delete(notices).where(notices.c.kind.in_(kinds), notices.c.sent < sent_before))


def unsent(connection: Connection, recipient: str) -> list[Unsent]:
    query = select(notices.c.kind, notices.c.key, notices.c.noted)
    return [
        Unsent(*row)
        for row in connection.execute(query.where(notices.c.recipient == recipient, notices.c.sent.is_(None)))
    ]


def note_sent(connection: Connection, recipient: str, told: list[Unsent]) -> None:
    own = update(notices).where(notices.c.recipient == recipient).values(sent=now())
    for kind in {one.kind for one in told}:
        for some in batched((one.key for one in told if one.kind == kind), 1000):
            connection.execute(own.where(notices.c.kind == kind, notices.c.key.in_(some)))


def rejected_for_a_virus(connection: Connection, since: datetime) -> set[str]:
    is_one = ingests.c.outcome == "rejected", ingests.c.ended >= since, ingests.c.codes.contains(Code.VIRUS_FOUND.value)
    return set(connection.scalars(select(ingests.c.ingest_id).where(*is_one)))


def last_audit(connection: Connection) -> datetime | None:
    """Or else when the first asset was stored. None in an empty archive."""
    last, first = connection.execute(select(func.max(assets.c.audited), func.min(assets.c.created))).one()
    found: datetime | None = last or first
    return found


def ingests_since(connection: Connection, since: datetime) -> Counter[str]:
    query = select(ingests.c.outcome, func.count()).where(ingests.c.started >= since).group_by(ingests.c.outcome)
    return Counter(dict(connection.execute(query).all()))
