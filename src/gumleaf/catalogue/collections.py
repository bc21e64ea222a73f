"""Lists collections with their totals, and tells which assets lie in one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import frozen
from sqlalchemy import ColumnElement, Connection, case, func, select

from gumleaf.catalogue import conditions, lookup, redaction, statements
from gumleaf.catalogue.database import Catalogue, in_pages
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.tables import assets
from gumleaf.model.actions import Action
from gumleaf.model.curation import Audience
from gumleaf.model.results import Table, Value

IS_ASSET = ~assets.c.is_collection
"""A collection has a row among the assets, so that it is audited and repaired as they are."""


@frozen(kw_only=True)
class Collection(Value):
    """Its totals are of the latest versions, and include the collections below it."""

    external_id: str
    title: str
    parent: str | None
    depth: int
    assets: int
    files: int
    bytes: int
    damaged: int
    """How many of its assets have a damaged copy."""
    restricted: bool
    """Whether a restriction on it, or on one above it, is in force."""
    audience: Audience
    asset_id: str
    may_add: bool
    may_manage: bool


def is_collection(connection: Connection, asset_id: str) -> bool:
    return bool((row := statements.row_of(connection, asset_id, "is_collection")) and row.is_collection)


def holder_of(connection: Connection, asset_id: str) -> str | None:
    """The asset id of the collection that this lies in."""
    row = statements.row_of(connection, asset_id, "collection_id")
    return row.collection_id if row else None


def has_members(connection: Connection, asset_id: str) -> bool:
    return connection.scalar(select(assets.c.asset_id).where(assets.c.collection_id == asset_id).limit(1)) is not None


def outcomes_within(connection: Connection, asset_id: str, *only: ColumnElement[bool]) -> dict[str | None, int]:
    """How many in and below a collection have each outcome of an audit."""
    query = select(assets.c.audit_outcome, func.count()).where(is_within(asset_id), *only)
    return {row[0]: row[1] for row in connection.execute(query.group_by(assets.c.audit_outcome))}


def count_with_an_audience(connection: Connection, asset_id: str, audiences: Sequence[Audience]) -> int:
    """Of those in and below a collection that have one of these as their own."""
    return connection.scalar(select(func.count()).where(is_within(asset_id), assets.c.audience.in_(audiences))) or 0


def is_within(top: str) -> ColumnElement[bool]:
    """True of an asset in the collection with this asset id, or in one below it."""
    return conditions.lies_in(assets, (top,))


def is_covered_by(named: lookup.Found) -> ColumnElement[bool]:
    """True of this asset, or of all in and below this collection."""
    return is_within(named.asset_id) if named.is_collection else assets.c.asset_id == named.asset_id


def reached_from(connection: Connection, top: str, through: ColumnElement[bool]) -> set[str]:
    """Its asset id, and those of the collections below it that are reached through only such collections."""
    found, level = {top}, [top]
    while level:
        below = select(assets.c.asset_id).where(assets.c.is_collection, assets.c.collection_id.in_(level), through)
        level = [one for one in connection.scalars(below) if one not in found]
        found.update(level)
    return found


def is_shown_in(connection: Connection, scope: Scope, top: str) -> ColumnElement[bool]:
    """True of what lies in this collection itself, or below it only in some that this person does not find."""
    return assets.c.collection_id.in_(reached_from(connection, top, ~scope.where(Action.FIND)))


def members(catalogue: Catalogue, asset_id: str) -> Iterator[str]:
    """The asset ids of all in and below a collection. An asset has none."""
    with catalogue.reading() as connection:
        if not is_collection(connection, asset_id):
            return
        query = select(assets.c.asset_id).where(is_within(asset_id))
    yield from (row[0] for row in in_pages(catalogue, query, assets.c.asset_id))


def listed(connection: Connection, scope: Scope, *, with_totals: bool = True) -> Table[Collection]:
    """Each is followed by those below it, by id. One that this person may not see is passed over."""
    columns = (assets.c[name] for name in ("asset_id", "external_id", "collection_id"))
    title = redaction.column(scope, "title").label("title")
    facts = conditions.is_restricted(assets).label("restricted"), scope.audience.label("audience")
    rights = scope.where(Action.ADD).label("may_add"), scope.where(Action.MANAGE).label("may_manage")
    query = select(*columns, title, *facts, *rights, scope.where(Action.FIND).label("is_found")).where(
        assets.c.is_collection
    )
    rows = {row.asset_id: row for row in connection.execute(query)}
    lines = {asset_id: [one for one in _line_down_to(asset_id, rows) if one.is_found] for asset_id in rows}

    sums = (func.sum(redaction.column(scope, name)) for name in ("files", "bytes"))
    members = select(
        assets.c.collection_id, func.count(), *sums, func.count(case((assets.c.audit_outcome == "damaged", 1)))
    )
    members = members.where(IS_ASSET, assets.c.collection_id.is_not(None), scope.where(Action.FIND))
    totals = defaultdict[str, list[int]](lambda: [0, 0, 0, 0])
    for collection_id, *numbers in connection.execute(members.group_by(assets.c.collection_id)) if with_totals else ():
        for above in lines.get(collection_id, ()):
            totals[above.asset_id] = [a + int(b) for a, b in zip(totals[above.asset_id], numbers, strict=True)]
    found = ((rows[asset_id], line) for asset_id, line in lines.items() if rows[asset_id].is_found)
    return Table(
        Collection(
            external_id=row.external_id,
            title=row.title,
            parent=line[-2].external_id if line[1:] else None,
            depth=len(line) - 1,
            assets=totals[row.asset_id][0],
            files=totals[row.asset_id][1],
            bytes=totals[row.asset_id][2],
            damaged=totals[row.asset_id][3],
            restricted=bool(row.restricted),
            audience=row.audience,
            asset_id=row.asset_id,
            may_add=bool(row.may_add),
            may_manage=bool(row.may_manage),
        )
        for row, line in sorted(found, key=lambda item: [one.external_id for one in item[1]])
    )


def _line_down_to(asset_id: str, rows: dict[str, Any]) -> list[Any]:
    line: dict[str, Any] = {}
    while asset_id in rows and asset_id not in line:
        line[asset_id] = rows[asset_id]
        asset_id = rows[asset_id].collection_id
    return list(reversed(line.values()))
