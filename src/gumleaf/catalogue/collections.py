"""Lists collections with their totals, and tells which assets lie in one."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from attrs import frozen
from sqlalchemy import ColumnElement, Connection, case, exists, func, or_, select

from gumleaf.base.clock import now
from gumleaf.base.problems import unknown
from gumleaf.catalogue.database import Catalogue, in_pages
from gumleaf.catalogue.rights import is_not_over
from gumleaf.catalogue.tables import assets, restrictions
from gumleaf.model import ids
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
    asset_id: str


def is_collection(connection: Connection, asset_id: str) -> bool:
    return bool(connection.scalar(select(assets.c.is_collection).where(assets.c.asset_id == asset_id)))


def holder_of(connection: Connection, asset_id: str) -> str | None:
    """The asset id of the collection that this lies in."""
    found: str | None = connection.scalar(select(assets.c.collection_id).where(assets.c.asset_id == asset_id))
    return found


def has_members(connection: Connection, asset_id: str) -> bool:
    return connection.scalar(select(assets.c.asset_id).where(assets.c.collection_id == asset_id).limit(1)) is not None


def outcomes_within(connection: Connection, asset_id: str) -> dict[str | None, int]:
    """How many in and below a collection have each outcome of an audit."""
    query = select(assets.c.audit_outcome, func.count()).where(is_within(connection, asset_id))
    return {row[0]: row[1] for row in connection.execute(query.group_by(assets.c.audit_outcome))}


def is_within(connection: Connection, either_id: str) -> ColumnElement[bool]:
    """True of an asset in this collection, or in one below it."""
    top = next((one for one in ids.candidates(either_id) if is_collection(connection, one)), None)
    if top is None:
        raise unknown(f"The catalogue has no collection {either_id}. Try `gumleaf collection list`.")
    first, child = assets.alias(), assets.alias()
    tree = select(first.c.asset_id).where(first.c.asset_id == top).cte("tree", recursive=True)
    below = select(child.c.asset_id).where(child.c.collection_id == tree.c.asset_id, child.c.is_collection)
    return assets.c.collection_id.in_(select(tree.union(below).c.asset_id))


def members(catalogue: Catalogue, asset_id: str) -> Iterator[str]:
    """The asset ids of all in and below a collection. An asset has none."""
    with catalogue.reading() as connection:
        if not is_collection(connection, asset_id):
            return
        query = select(assets.c.asset_id).where(is_within(connection, asset_id))
    yield from (row[0] for row in in_pages(catalogue, query, assets.c.asset_id))


def listed(connection: Connection, *, with_totals: bool = True) -> Table[Collection]:
    """Each is followed by those below it, by id."""
    has_begun = or_(restrictions.c.since.is_(None), restrictions.c.since <= now().date())
    own = restrictions.c.asset_id == assets.c.asset_id, restrictions.c.path == "", is_not_over(), has_begun
    columns = (assets.c[name] for name in ("asset_id", "external_id", "title", "collection", "collection_id"))
    query = select(*columns, exists().where(*own).label("restricted")).where(assets.c.is_collection)
    rows = {row.asset_id: row for row in connection.execute(query)}
    damaged = func.count(case((assets.c.audit_outcome == "damaged", 1)))
    sums = select(assets.c.collection_id, func.count(), func.sum(assets.c.files), func.sum(assets.c.bytes), damaged)
    members = sums.where(IS_ASSET, assets.c.collection_id.is_not(None)).group_by(assets.c.collection_id)
    lines = {asset_id: _line_down_to(asset_id, rows) for asset_id in rows}
    totals = defaultdict[str, list[int]](lambda: [0, 0, 0, 0])
    for collection_id, *numbers in connection.execute(members) if with_totals else ():
        for above in lines.get(collection_id, ()):
            totals[above.asset_id] = [a + int(b) for a, b in zip(totals[above.asset_id], numbers, strict=True)]
    return Table(
        Collection(
            external_id=line[-1].external_id,
            title=line[-1].title,
            parent=line[-1].collection,
            depth=len(line) - 1,
            assets=totals[asset_id][0],
            files=totals[asset_id][1],
            bytes=totals[asset_id][2],
            damaged=totals[asset_id][3],
            restricted=any(one.restricted for one in line),
            asset_id=asset_id,
        )
        for asset_id, line in sorted(lines.items(), key=lambda item: [one.external_id for one in item[1]])
    )


def _line_down_to(asset_id: str, rows: dict[str, Any]) -> list[Any]:
    line: dict[str, Any] = {}
    while asset_id in rows and asset_id not in line:
        line[asset_id] = rows[asset_id]
        asset_id = rows[asset_id].collection_id
    return list(reversed(line.values()))
