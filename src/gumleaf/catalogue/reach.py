"""Hands each collection's audience, and its being hidden, down to its members' rows.

So a reader's query tests two columns of each row, and need not walk the collections.
"""

from typing import Any

from sqlalchemy import Connection, Select, bindparam, select, update

from gumleaf.catalogue import statements
from gumleaf.catalogue.statements import ASSET
from gumleaf.catalogue.tables import assets
from gumleaf.model import ids
from gumleaf.model.curation import AUDIENCES, OUT_OF_REACH, Reach

_PAGE = 2000
_ABOVE = assets.alias("above")
_ROWS = select(
    *(assets.c[name] for name in ("asset_id", "is_collection", "collection_id", "audience", "hides_itself_until")),
    assets.c.nearest_audience,
    assets.c.hidden_until,
    _ABOVE.c.asset_id.label("above_id"),
    _ABOVE.c.nearest_audience.label("above_audience"),
    _ABOVE.c.hidden_until.label("above_hidden_until"),
).outerjoin(_ABOVE, _ABOVE.c.asset_id == assets.c.collection_id)
_A_PAGE = _ROWS.where(assets.c.asset_id > bindparam("last")).order_by(assets.c.asset_id).limit(_PAGE)
_ITSELF, _MEMBERS = _A_PAGE.where(assets.c.asset_id == ASSET), _A_PAGE.where(assets.c.collection_id == ASSET)


def lock_collection(connection: Connection, collection: str | None) -> None:
    """Before a member's row is locked. A change to the collection then comes wholly before or after the member's."""
    if collection and connection.dialect.name == "postgresql":
        query = select(assets.c.asset_id).where(assets.c.asset_id == ids.asset_id(collection))
        connection.execute(query.with_for_update(read=True))


def record(connection: Connection, asset_id: str, own: Reach) -> None:
    statements.change_row(connection, asset_id, hides_itself_until=own.hidden_until)
    _bring_up_to_date(connection, _ITSELF, asset_id)
    waiting = [asset_id]  # Its members are always looked at, since they may have been catalogued before it.
    while waiting:
        waiting += _bring_up_to_date(connection, _MEMBERS, waiting.pop())


def _bring_up_to_date(connection: Connection, query: Select[*tuple[Any, ...]], asset_id: str) -> list[str]:
    """Returns the collections among these rows that have changed."""
    collections, last = list[str](), ""
    while rows := connection.execute(query, {"asset": asset_id, "last": last}).all():
        changed = [
            (row, new) for row in rows if (new := _reach_of(row)) != Reach(row.nearest_audience, row.hidden_until)
        ]
        if changed:
            values = [
                {"its_id": row.asset_id, "nearest_audience": new.audience, "hidden_until": new.hidden_until}
                for row, new in changed
            ]
            connection.execute(update(assets).where(assets.c.asset_id == bindparam("its_id")), values)
        collections += [row.asset_id for row, _ in changed if row.is_collection]
        if len(rows) < _PAGE:
            break
        last = rows[-1].asset_id
    return collections


def _reach_of(row: Any) -> Reach:
    own = Reach(row.audience if row.audience in AUDIENCES else None, row.hides_itself_until)
    if row.collection_id is None:
        return own
    return own.within(Reach(row.above_audience, row.above_hidden_until) if row.above_id else OUT_OF_REACH)
