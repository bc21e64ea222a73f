"""The text of files, in the search index. Whether it may be found is decided when it is searched for."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Connection, Date, Select, and_, bindparam, delete, exists, insert, or_, select

from gumleaf.base.clock import now
from gumleaf.base.spill import DiskDict, batched
from gumleaf.catalogue import index
from gumleaf.catalogue.deletions import is_not_withdrawn
from gumleaf.catalogue.index import TEXT
from gumleaf.catalogue.links import DigestsIn
from gumleaf.catalogue.rights import is_unread
from gumleaf.catalogue.tables import assets, commits, entries, files, restrictions

_TODAY = bindparam("today", callable_=lambda: now().date(), type_=Date)
_IS_IN_FORCE = and_(
    ~restrictions.c.is_lifted,
    or_(restrictions.c.until.is_(None), restrictions.c.until >= _TODAY),
    or_(restrictions.c.since.is_(None), restrictions.c.since <= _TODAY),
)


def _restricted_collections() -> Select[Any]:
    top, child = assets.alias(), assets.alias()
    own = restrictions.c.asset_id == top.c.asset_id, restrictions.c.path == "", _IS_IN_FORCE
    closed = select(top.c.asset_id).where(top.c.is_collection, or_(exists().where(*own), is_unread(top)))
    tree = closed.cte("closed", recursive=True)
    below = select(child.c.asset_id).where(child.c.collection_id == tree.c.asset_id, child.c.is_collection)
    return select(tree.union(below).c.asset_id)


def _open_files() -> Select[Any]:
    """The paths of a row's file in the latest version, unless anything keeps that from being delivered."""
    file, asset = files.alias(), assets.alias()
    in_force = restrictions.c.asset_id == asset.c.asset_id, _IS_IN_FORCE
    # A restriction of a path is repeated for all bytes that come to lie there, so the digest finds it.
    by_digest = restrictions.c.sha256 == file.c.sha256
    by_original = restrictions.c.sha256.op("IN", is_comparison=True)(DigestsIn(file.c.made_from))
    without_digest = restrictions.c.sha256 == "", or_(restrictions.c.path == "", restrictions.c.path == file.c.path)
    is_latest = commits.c.version == asset.c.version, commits.c.revision == asset.c.revision
    # Otherwise the restrictions of its latest commit could not be read.
    is_known = commits.c.asset_id == asset.c.asset_id, commits.c.record_sha256 == asset.c.curation_of, *is_latest
    return (
        select(file.c.path)
        .where(asset.c.asset_id == entries.c.asset_id, file.c.sha256 == entries.c.sha256)
        .where(file.c.asset_id == asset.c.asset_id, file.c.version == asset.c.version)
        .where(file.c.scan != "infected", is_not_withdrawn(file), exists().where(*is_known))
        .where(~exists().where(*in_force, by_digest), ~exists().where(*in_force, *without_digest))
        .where(~asset.c.is_outdated, or_(file.c.made_from.is_(None), ~exists().where(*in_force, by_original)))
        .where(or_(asset.c.collection_id.is_(None), asset.c.collection_id.not_in(_restricted_collections())))
        .correlate(entries)
    )


_OPEN_FILES = _open_files()
MAY_BE_FOUND: ColumnElement[bool] = _OPEN_FILES.exists()
PATH = _OPEN_FILES.limit(1).scalar_subquery()


def indexed(connection: Connection, asset_id: str) -> DiskDict[None]:
    query = select(entries.c.sha256).where(entries.c.asset_id == asset_id, entries.c.field == TEXT).distinct()
    return DiskDict((digest, None) for digest in connection.scalars(query))


def rows_for(asset_id: str, sha256: str, text: str) -> list[dict[str, Any]]:
    """Made before the catalogue is locked, since that takes seconds for a long text."""
    shared = {"asset_id": asset_id, "number": 0, "field": TEXT, "sha256": sha256}
    return [shared | row for row in index.rows_for([text])]


def add(connection: Connection, rows: list[dict[str, Any]]) -> None:
    for batch in batched(rows, 200):
        connection.execute(insert(entries), batch)


def remove(connection: Connection, asset_id: str, digests: Iterable[str]) -> None:
    for batch in batched(digests, 5000):
        connection.execute(delete(entries).where(entries.c.asset_id == asset_id, entries.c.sha256.in_(batch)))
