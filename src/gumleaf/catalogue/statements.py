"""Statements that are run for every asset. Building one costs three times as much as running it, so they are kept."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from sqlalchemy import (
    Connection,
    Delete,
    Insert,
    Select,
    Table,
    Text,
    Update,
    bindparam,
    delete,
    insert,
    select,
    update,
)

from gumleaf.base.spill import batched
from gumleaf.catalogue.tables import assets

ASSET = bindparam("asset", type_=Text)
"""For an asset's id, in a statement that is built once."""


def row_of(connection: Connection, asset_id: str, *columns: str, for_update: bool = False) -> Any:
    """These columns of the asset's row, or None."""
    return connection.execute(_selecting(columns, for_update), {"asset": asset_id}).first()


def change_row(connection: Connection, asset_id: str, /, **values: object) -> None:
    connection.execute(_updating(), values | {"asset": asset_id})


def add_rows(connection: Connection, table: Table, rows: Iterable[Mapping[str, Any]], at_once: int = 5000) -> None:
    for batch in batched(rows, at_once):
        connection.execute(_inserting(table), batch)


def remove_rows(connection: Connection, asset_id: str, *tables: Table) -> None:
    for table in tables:
        connection.execute(_deleting(table), {"asset": asset_id})


def replace_rows(connection: Connection, asset_id: str, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
    remove_rows(connection, asset_id, table)
    add_rows(connection, table, ({"asset_id": asset_id, **row} for row in rows), 1000)


@cache
def _selecting(columns: tuple[str, ...], for_update: bool) -> Select[*tuple[Any, ...]]:
    query = select(*(assets.c[name] for name in columns)).where(assets.c.asset_id == ASSET)
    return query.with_for_update() if for_update else query


@cache
def _updating() -> Update:
    return update(assets).where(assets.c.asset_id == ASSET)


@cache
def _inserting(table: Table) -> Insert:
    return insert(table)


@cache
def _deleting(table: Table) -> Delete:
    return delete(table).where(table.c.asset_id == ASSET)
