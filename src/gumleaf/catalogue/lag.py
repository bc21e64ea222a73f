"""Which assets a late location lacks the latest of. It follows from the commits, so no crash can lose any."""

from collections.abc import Collection, Iterator
from datetime import datetime

from sqlalchemy import Connection, exists, false, func, or_, select

from gumleaf.base.clock import now
from gumleaf.catalogue.database import Catalogue, in_pages, upsert
from gumleaf.catalogue.scope import Condition
from gumleaf.catalogue.tables import assets, commits, copies


def _lags_in(location: str) -> Condition:
    own = copies.c.asset_id == assets.c.asset_id, copies.c.location == location
    return ~exists().where(*own, copies.c.number >= assets.c.number).correlate(assets)


def lagging(catalogue: Catalogue, locations: Collection[str]) -> Iterator[str]:
    query = select().where(or_(false(), *map(_lags_in, locations)))
    return (row[0] for row in in_pages(catalogue, query, assets.c.asset_id))


def of(connection: Connection, location: str, *only: Condition) -> tuple[int, datetime]:
    """How many assets and collections lag there, and the date of the oldest change that it lacks."""
    own = copies.c.asset_id == assets.c.asset_id, copies.c.location == location
    reached = func.coalesce(select(copies.c.number).where(*own).correlate(assets).scalar_subquery(), 0)
    later = commits.c.asset_id == assets.c.asset_id, commits.c.number > reached
    first = select(func.min(commits.c.at)).where(*later).correlate(assets).scalar_subquery()
    oldest = func.coalesce(first, assets.c.advanced, assets.c.updated)
    query = select(func.count(), func.min(oldest, type_=commits.c.at.type)).select_from(assets)
    number, since = connection.execute(query.where(_lags_in(location), *only)).one()
    return number, since or now()


def of_asset(connection: Connection, location: str, asset_id: str) -> datetime | None:
    number, since = of(connection, location, assets.c.asset_id == asset_id)
    return since if number else None


def reached(connection: Connection, asset_id: str, location: str) -> int:
    own = copies.c.asset_id == asset_id, copies.c.location == location
    return connection.scalar(select(copies.c.number).where(*own)) or 0


def record(connection: Connection, asset_id: str, location: str, number: int, outcome: str | None) -> None:
    """Without an outcome, what an audit has said of the copy stands."""
    row = {"asset_id": asset_id, "location": location, "number": number, "outcome": outcome or "unchecked"}
    upsert(connection, copies, row | {"checked": now()}, keep=() if outcome else ("outcome", "checked"))
