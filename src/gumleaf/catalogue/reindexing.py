"""Works out the index's tokens and periods again, from the text that the catalogue holds. Migrations call it.

It names each column that it reads or writes, so that it still works when later revisions have added others.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Column, Connection, Select, bindparam, delete, func, insert, select, update

from gumleaf.catalogue import fields as described
from gumleaf.catalogue import index
from gumleaf.catalogue.tables import assets, entries, fields, periods
from gumleaf.model.fields import Fields

_PAGE = 200


def reindex(connection: Connection) -> None:
    _tokens(connection)
    connection.execute(delete(periods))
    for page in _pages(connection, select(assets.c.asset_id), assets.c.asset_id):
        _fields(connection, [row.asset_id for row in page])


def _tokens(connection: Connection) -> None:
    columns = [entries.c[name] for name in ("id", "asset_id", "number", "field", "sha256", "text", "tokens")]
    for page in _pages(connection, select(*columns), entries.c.id):
        anew = ((row, index.tokens_of(row.text.split("\n"))) for row in page)
        if changed := [{**row._mapping, "tokens": tokens} for row, tokens in anew if tokens != row.tokens]:
            # SQLite's index follows only inserts and deletes. The ids stay, since they decide between equal snippets.
            connection.execute(delete(entries).where(entries.c.id.in_([row["id"] for row in changed])))
            connection.execute(insert(entries), changed)


def _fields(connection: Connection, asset_ids: list[str]) -> None:
    """The periods of these assets, and the keys of their fields, which are made of tokens."""
    names = select(fields.c.asset_id, fields.c.name, fields.c.key).where(fields.c.asset_id.in_(asset_ids)).distinct()
    keys = connection.execute(names).all()
    stale = [row for row in keys if row.key != described.key_of(row.name)]
    if stale:
        own = fields.c.asset_id == bindparam("asset"), fields.c.name == bindparam("named")
        renamed = [{"asset": row.asset_id, "named": row.name, "key": described.key_of(row.name)} for row in stale]
        connection.execute(update(fields).where(*own), renamed)
    for asset_id in {row.asset_id for row in keys}:
        values = described.of(connection, asset_id)
        if rows := described.periods_of(asset_id, values):
            connection.execute(insert(periods), rows)
        if any(row.asset_id == asset_id for row in stale):
            _described_rows(connection, asset_id, values)


def _described_rows(connection: Connection, asset_id: str, values: Fields) -> None:
    """Made again rather than renamed, since two names may have had one key."""
    reached = select(assets.c.number).where(assets.c.asset_id == asset_id).scalar_subquery()
    own = entries.c.asset_id == asset_id, entries.c.field.startswith(index.DESCRIBED), entries.c.number <= reached
    if (number := connection.scalar(select(func.max(entries.c.number)).where(*own))) is not None:
        connection.execute(delete(entries).where(*own))
        index.add_rows(connection, asset_id, number, index.described(values))


def _pages(connection: Connection, query: Select[Any], key: Column[Any]) -> Iterator[Sequence[Any]]:
    following = query = query.order_by(key).limit(_PAGE)
    while page := connection.execute(following).all():
        yield page
        following = query.where(key > page[-1]._mapping[key])
