"""Lists assets, and shows one with its versions, files, copies and history."""

from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Literal

import sqlalchemy
from attrs import frozen
from sqlalchemy import Connection, func, select

from gumleaf.base.problems import UsageError, unknown
from gumleaf.catalogue import tables
from gumleaf.catalogue.search import ASSET_COLUMNS, by_id
from gumleaf.model import ids
from gumleaf.model.results import Asset, Table, V, Value


@frozen
class Revision(Value):
    version: int
    revision: int
    change: str
    at: datetime
    submitted_by: str
    title: str
    files: int
    bytes: int
    virus_scan: str
    ingest_id: str


@frozen
class File(Value):
    path: str
    size: int
    modified: datetime
    format: str
    puid: str
    mime: str
    scan: str
    sha256: str


@frozen
class Copy(Value):
    location: str
    outcome: str
    checked: datetime


@frozen
class Happening(Value):
    at: datetime
    type: str
    outcome: str
    detail: str
    agent: str


@frozen
class Change(Value):
    change: Literal["added", "removed", "changed", "renamed"]
    path: str
    was: str = ""
    """The former path of a renamed file."""


@frozen(kw_only=True)
class AssetDetail(Asset):
    """`version`, `revision` and the rest are the latest. `contents` are those of `contents_version`."""

    last_audit: datetime | None
    audit_outcome: str | None
    versions: Table[Revision]
    contents_version: int
    contents: Table[File]
    copies: Table[Copy]
    events: Table[Happening]


def listed(connection: Connection, limit: int | None = None, offset: int = 0) -> Table[Asset]:
    if (limit or 0) < 0 or offset < 0:
        raise UsageError("The limit and the offset cannot be negative.")
    rows = connection.execute(select(*ASSET_COLUMNS).order_by(by_id(connection)).limit(limit).offset(offset))
    return Table(
        [Asset(**row._mapping) for row in rows], connection.scalar(select(func.count()).select_from(tables.assets))
    )


def _asset_id(connection: Connection, either_id: str) -> str:
    for asset_id in ids.candidates(either_id):
        if connection.scalar(select(tables.assets.c.number).where(tables.assets.c.asset_id == asset_id)):
            return asset_id
    raise unknown(f"The catalogue has no asset {either_id}. Try `gumleaf search`.")


def show(connection: Connection, either_id: str, version: int | None, locations: Collection[str]) -> AssetDetail:
    """What was once known of a copy counts only while its location is among the archive's."""
    asset_id = _asset_id(connection, either_id)
    assets = tables.assets
    audit = assets.c.audited.label("last_audit"), assets.c.audit_outcome
    row = connection.execute(select(*ASSET_COLUMNS, *audit).where(assets.c.asset_id == asset_id)).one()

    def rows(table: sqlalchemy.Table, kind: type[V], *order: str) -> Table[V]:
        query = select(*(table.c[name] for name in kind.__annotations__)).where(table.c.asset_id == asset_id)
        return Table(kind(*values) for values in connection.execute(query.order_by(*(table.c[name] for name in order))))

    shown = row.version if version is None else version
    return AssetDetail(
        **row._mapping,
        versions=rows(tables.commits, Revision, "number"),
        contents_version=shown,
        contents=Table(_files(connection, asset_id, shown)),
        copies=Table(copy for copy in rows(tables.copies, Copy, "location") if copy.location in locations),
        events=rows(tables.events, Happening, "at", "id"),
    )


def _files(connection: Connection, asset_id: str, version: int) -> list[File]:
    latest = connection.scalar(select(tables.assets.c.version).where(tables.assets.c.asset_id == asset_id))
    if not 1 <= version <= (latest or 0):
        raise unknown(f"There is no version {version}. The latest is {latest}.")
    files, epoch = tables.files, datetime(1970, 1, 1, tzinfo=UTC)
    found = [
        File(
            r.path,
            r.size,
            epoch + timedelta(microseconds=r.mtime_ns // 1000),
            r.format,
            r.puid,
            r.mime,
            r.scan,
            r.sha256,
        )
        for r in connection.execute(select(files).where(files.c.asset_id == asset_id, files.c.version == version))
    ]
    return sorted(found, key=lambda file: file.path)


def diff(connection: Connection, either_id: str, old: int, new: int) -> Table[Change]:
    asset_id = _asset_id(connection, either_id)
    changes = _changes(_files(connection, asset_id, old), _files(connection, asset_id, new))
    return Table(sorted(changes, key=lambda change: change.path))


def _changes(old: Iterable[File], new: Iterable[File]) -> Iterator[Change]:
    before, after = ({file.path: file.sha256 for file in files} for files in (old, new))
    gone: dict[str, list[str]] = {}
    for path in sorted(before.keys() - after.keys(), reverse=True):
        gone.setdefault(before[path], []).append(path)
    for path, digest in after.items():
        if path not in before:
            yield Change("renamed", path, gone[digest].pop()) if gone.get(digest) else Change("added", path)
        elif before[path] != digest:
            yield Change("changed", path)
    yield from (Change("removed", path) for paths in gone.values() for path in paths)
