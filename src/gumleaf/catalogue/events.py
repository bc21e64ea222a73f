"""An asset's history."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from gumleaf.catalogue import statements
from gumleaf.catalogue.statements import ASSET
from gumleaf.catalogue.tables import events
from gumleaf.model.corrections import UNCONFIRMED
from gumleaf.model.records import Event

_SOURCES = select(events.c.source).where(events.c.asset_id == ASSET)


def add_events(connection: Connection, asset_id: str, happened: Iterable[Event], source: str = "") -> None:
    """`source` is the commit or repair record that holds them, and empty where storage does not."""
    rows = [event.model_dump(exclude={"agent_type"}) | {"asset_id": asset_id, "source": source} for event in happened]
    statements.add_rows(connection, events, rows)


def outside_commits(connection: Connection, asset_id: str) -> list[Event]:
    """Audits, repairs, later scans and the like, in their order."""
    query = select(events).where(events.c.asset_id == asset_id, ~events.c.source.startswith("v"))
    return [Event.model_validate(dict(row._mapping)) for row in connection.execute(query.order_by(events.c.id))]


def has_unconfirmed(connection: Connection, asset_id: str) -> bool:
    query = select(events.c.id).where(events.c.asset_id == asset_id, events.c.outcome == UNCONFIRMED)
    return connection.scalar(query.limit(1)) is not None


def sources(connection: Connection, asset_id: str) -> set[str]:
    return set(connection.scalars(_SOURCES, {"asset": asset_id}))
