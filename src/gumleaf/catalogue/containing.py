"""The zips, mailboxes and the like of an asset that have a copy of one of its files inside."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Select, select

from gumleaf.base.spill import batched
from gumleaf.catalogue import conditions
from gumleaf.catalogue.tables import assets, files, members, restrictions


def _holders(asset_id: str, digests: Select[Any] | Iterable[str]) -> Select[Any]:
    inside = select(members.c.sha256).where(members.c.asset_id == asset_id, members.c.digest.in_(digests))
    inside = inside.where(members.c.position > 0, members.c.size > 0)
    return select(files.c.path, files.c.sha256).where(files.c.asset_id == asset_id, files.c.sha256.in_(inside))


def of(connection: Connection, asset_id: str, digests: Iterable[str], version: int | None = None) -> list[str]:
    """Their paths, in this version or in any. Not those that have one of these digests themselves."""
    wanted, found = set(digests), set[str]()
    for some in batched(wanted, 10_000):
        query = _holders(asset_id, some)
        rows = connection.execute(query if version is None else query.where(files.c.version == version))
        found.update(row.path for row in rows if row.sha256 not in wanted)
    return sorted(found)


def left_open(connection: Connection, asset_id: str) -> list[str]:
    """Those of the latest version that have a restricted file inside, and no restriction of their own."""
    closed = restrictions.alias("closed")
    digests = select(closed.c.sha256).where(closed.c.asset_id == asset_id, conditions.is_not_over(closed))
    latest = select(assets.c.version).where(assets.c.asset_id == asset_id).scalar_subquery()
    query = _holders(asset_id, digests.where(closed.c.sha256 != "")).where(files.c.version == latest)
    return sorted(connection.scalars(query.where(~conditions.file_is_restricted(files))))
