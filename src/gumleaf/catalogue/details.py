"""Lists assets, and shows one with its versions, files, copies and history."""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import Any, Literal

import sqlalchemy
from attrs import evolve, frozen
from sqlalchemy import Connection, func, select

from gumleaf.base.clock import from_ns
from gumleaf.base.problems import UsageError, unknown
from gumleaf.catalogue import collections, damage, deletions, disputes, fields, findings, holdings, rights, tables
from gumleaf.catalogue.collections import IS_ASSET
from gumleaf.catalogue.database import Catalogue, in_pages
from gumleaf.catalogue.deletions import ASSET_IS_SHOWN
from gumleaf.catalogue.rights import ShownRestriction
from gumleaf.catalogue.search import ASSET_COLUMNS, by_id
from gumleaf.model import ids
from gumleaf.model.deletions import Deletion, deleted_error, withdrawn_error
from gumleaf.model.fields import Fields
from gumleaf.model.files import FileRecord, side_by_side
from gumleaf.model.results import Asset, LongTable, Table, V, Validity, Value

_MAX_FILES_HELD = 10_000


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
    validity: Validity
    reason: str
    validated_with: str
    properties: dict[str, object]
    made_from: list[str]
    """The paths of all that it was made from, directly or not, and by whomever."""
    derived_from: str | None
    lossless: bool | None
    copy_note: str | None
    withdrawn: bool = False
    beyond_mending: bool = False
    """Its validity is then `damaged`, whatever it was when it was stored."""


@frozen
class Copy(Value):
    location: str
    outcome: str
    checked: datetime


@frozen
class ShownEvent(Value):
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
    withdrawn: bool = False


@frozen(kw_only=True)
class AssetDetail(Asset):
    """`version`, `revision` and the rest are the latest. `contents` are those of `contents_version`."""

    fields: Fields
    withdrawn: bool
    """Whether the deletion of the whole asset is requested."""
    withdrawn_files: list[str]
    """The names, in any version, of files whose own deletion is requested."""
    is_collection: bool
    collection: str | None
    restrictions: Table[ShownRestriction] | LongTable[ShownRestriction]
    last_audit: datetime | None
    audit_outcome: str | None
    """A collection is `damaged` while anything in or below it is."""
    files_beyond_mending: int
    """In any version. For a collection, of all in and below it."""
    disputed_versions: list[int]
    """Those whose package does not match a checksum file that came after it was stored."""
    versions: Table[Revision]
    contents_version: int
    contents: Table[File] | LongTable[File]
    copies: Table[Copy]
    events: Table[ShownEvent]


def listed(connection: Connection, limit: int | None = None, offset: int = 0) -> Table[Asset]:
    if (limit or 0) < 0 or offset < 0:
        raise UsageError("The limit and the offset cannot be negative.")
    rows = connection.execute(
        select(*ASSET_COLUMNS).where(IS_ASSET, ASSET_IS_SHOWN).order_by(by_id(connection)).limit(limit).offset(offset)
    )
    return Table(
        [Asset(**row._mapping) for row in rows], connection.scalar(select(func.count()).where(IS_ASSET, ASSET_IS_SHOWN))
    )


def _asset_id(connection: Connection, either_id: str) -> str:
    for asset_id in ids.candidates(either_id):
        if connection.scalar(select(tables.assets.c.number).where(tables.assets.c.asset_id == asset_id)):
            return asset_id
    for asset_id in ids.candidates(either_id):
        for deletion, _ in reversed(deletions.listed(connection, asset_id)):
            if deletion.state == "approved" and deletion.is_of_the_whole:
                raise deleted_error(deletion)
    raise unknown(f"The catalogue has no asset {either_id}. Try a search.")


@frozen
class _Withdrawn:
    requests: list[Deletion]
    paths: set[str]
    """Of the files that are asked for on their own."""

    def covers(self, file: File) -> bool:
        return any(one.covers(file.path, file.sha256, file.size) for one in self.requests)

    @property
    def is_the_whole(self) -> bool:
        return any(one.is_of_the_whole for one in self.requests)

    def is_named_in(self, text: str) -> bool:
        return any(path in text for path in self.paths)


def _withdrawn(connection: Connection, asset_id: str, *, with_withdrawn: bool) -> _Withdrawn:
    """Raises Gone if nothing of the asset may be shown."""
    requests = deletions.withdrawing(connection, asset_id)
    for whole in (one for one in requests if one.is_of_the_whole):
        if whole.state == "approved":
            raise deleted_error(whole)
        if not with_withdrawn:
            raise withdrawn_error(whole, "This asset")
    return _Withdrawn(requests, {path for one in requests for path in deletions.paths_of(connection, one)})


def asset_shown(connection: Connection, either_id: str, version: int | None, *, with_withdrawn: bool) -> str:
    """Its asset id. Raises as `show` does."""
    asset_id = _asset_id(connection, either_id)
    _withdrawn(connection, asset_id, with_withdrawn=with_withdrawn)
    if version is not None:
        _require_version(connection, asset_id, version)
    return asset_id


def show(
    catalogue: Catalogue,
    either_id: str,
    version: int | None,
    locations: Collection[str],
    *,
    with_withdrawn: bool,
    with_files: bool = True,
) -> AssetDetail:
    """What was once known of a copy counts only while its location is among the archive's."""
    assets = tables.assets
    with catalogue.reading() as connection:
        asset_id = _asset_id(connection, either_id)
        withdrawn = _withdrawn(connection, asset_id, with_withdrawn=with_withdrawn)
        audit = assets.c.audited.label("last_audit"), assets.c.audit_outcome
        place = assets.c.is_collection, assets.c.collection
        row = connection.execute(select(*ASSET_COLUMNS, *audit, *place).where(assets.c.asset_id == asset_id)).one()

        def rows(table: sqlalchemy.Table, kind: type[V], *order: str) -> Table[V]:
            query = select(*(table.c[name] for name in kind.__annotations__)).where(table.c.asset_id == asset_id)
            return Table(kind(*values) for values in connection.execute(query.order_by(*(table.c[n] for n in order))))

        versions, events = rows(tables.commits, Revision, "number"), rows(tables.events, ShownEvent, "at", "id")
        erasures = deletions.events(connection, asset_id, with_reasons=with_withdrawn)
        as_shown = (ShownEvent(**one.model_dump(exclude={"agent_type"})) for one in erasures)
        events = Table(sorted([*events, *as_shown], key=lambda one: one.at))
        copies = Table(copy for copy in rows(tables.copies, Copy, "location") if copy.location in locations)
        described, known = fields.of(connection, asset_id), dict(row._mapping)
        if row.is_collection and "damaged" in collections.outcomes_within(connection, asset_id):
            known["audit_outcome"] = "damaged"
        concerned = assets.c.asset_id == asset_id
        if row.is_collection:
            concerned |= collections.is_within(connection, asset_id)
        _, known["files_beyond_mending"] = damage.beyond_mending(connection, concerned)
        shown = row.version if version is None else version
        _require_version(connection, asset_id, shown)
        of_version = tables.files.c.asset_id == asset_id, tables.files.c.version == shown
        total = (connection.scalar(select(func.count()).where(*of_version)) or 0) if with_files else 0
    read = partial(_files, catalogue, asset_id, shown, withdrawn)
    detail = AssetDetail(
        **known,
        disputed_versions=disputes.disputed_versions((one.type, one.outcome, one.detail) for one in events),
        withdrawn=withdrawn.is_the_whole,
        withdrawn_files=sorted(withdrawn.paths),
        fields=described,
        restrictions=rights.shown(catalogue, asset_id),
        versions=versions,
        contents_version=shown,
        contents=LongTable(read, total) if total > _MAX_FILES_HELD else Table(read() if with_files else ()),
        copies=copies,
        events=events,
    )
    return _without(detail, withdrawn) if withdrawn.requests and not with_withdrawn else detail


def _without(detail: AssetDetail, withdrawn: _Withdrawn) -> AssetDetail:
    described = {name: [one for one in values if one not in withdrawn.paths] for name, values in detail.fields.items()}
    return evolve(
        detail,
        withdrawn_files=[],
        fields={name: values for name, values in described.items() if values},
        restrictions=_only(detail.restrictions, lambda one: one.path not in withdrawn.paths),
        contents=_only(detail.contents, lambda one: not one.withdrawn),
        events=Table(one for one in detail.events if not withdrawn.is_named_in(one.detail)),
    )


def _only(rows: Table[V] | LongTable[V], is_wanted: Callable[[V], bool]) -> Table[V] | LongTable[V]:
    if isinstance(rows, LongTable):
        return LongTable(lambda: filter(is_wanted, rows), sum(map(is_wanted, rows)))
    return Table(filter(is_wanted, rows))


def _require_version(connection: Connection, asset_id: str, version: int) -> None:
    latest = connection.scalar(select(tables.assets.c.version).where(tables.assets.c.asset_id == asset_id))
    of_version = tables.commits.c.asset_id == asset_id, tables.commits.c.version == version
    if not 1 <= version <= (latest or 0) or not connection.scalar(select(func.count()).where(*of_version)):
        raise unknown(f"There is no version {version}. The latest is {latest}.")


def _files(catalogue: Catalogue, asset_id: str, version: int, withdrawn: _Withdrawn) -> Iterator[File]:
    """In the order of their paths."""
    files = tables.files
    query = select(files, damage.IS_BEYOND_MENDING).where(files.c.asset_id == asset_id, files.c.version == version)
    for file in map(as_file, in_pages(catalogue, query, files.c.position)):
        yield evolve(file, withdrawn=True) if withdrawn.covers(file) else file


def as_file(row: Any) -> File:
    modified = from_ns(row.mtime_ns)
    return File(row.path, row.size, modified, row.format, row.puid, row.mime, row.scan, row.sha256, **condition_of(row))


def condition_of(row: Any) -> dict[str, Any]:
    """From a row of the files that has `IS_BEYOND_MENDING` too."""
    is_lost = bool(row.beyond_mending)
    return findings.shown(row) | (damage.AS_SHOWN if is_lost else {}) | {"beyond_mending": is_lost}


def diff(catalogue: Catalogue, either_id: str, old: int, new: int, *, with_withdrawn: bool) -> Table[Change]:
    with catalogue.reading() as connection:
        asset_id = _asset_id(connection, either_id)
        withdrawn = _withdrawn(connection, asset_id, with_withdrawn=with_withdrawn)
        for version in (old, new):
            _require_version(connection, asset_id, version)
    before, after = (holdings.files_of(catalogue, asset_id, version) for version in (old, new))
    marked = (
        evolve(one, withdrawn=withdrawn.is_the_whole or not withdrawn.paths.isdisjoint((one.path, one.was)))
        for one in _changes(before, after)
    )
    return Table(sorted((one for one in marked if with_withdrawn or not one.withdrawn), key=lambda one: one.path))


def _changes(before: Iterable[FileRecord], after: Iterable[FileRecord]) -> Iterator[Change]:
    """Only the files that differ are held."""
    gone: dict[str, list[str]] = {}
    new: list[FileRecord] = []
    for was, now_is in side_by_side(before, after):
        if was and now_is:
            if was.sha256 != now_is.sha256:
                yield Change("changed", was.path)
        elif was:
            gone.setdefault(was.sha256, []).append(was.path)
        elif now_is:
            new.append(now_is)
    for paths in gone.values():
        paths.reverse()
    for file in new:
        yield (
            Change("renamed", file.path, gone[file.sha256].pop())
            if gone.get(file.sha256)
            else Change("added", file.path)
        )
    yield from (Change("removed", path) for paths in gone.values() for path in paths)


def without_locations(asset: AssetDetail) -> AssetDetail:
    copies = (evolve(copy, location=f"Copy {number}") for number, copy in enumerate(asset.copies, 1))
    return evolve(asset, copies=Table(copies))
