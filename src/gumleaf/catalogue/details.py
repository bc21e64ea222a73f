"""Lists assets, and shows one with its versions, files, copies and history."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import sqlalchemy
from attrs import evolve, frozen
from sqlalchemy import Connection, exists, func, or_, select

from gumleaf.base.clock import from_ns
from gumleaf.catalogue import (
    collections,
    conditions,
    damage,
    deletions,
    disputes,
    fields,
    findings,
    keeping,
    lookup,
    paging,
    redaction,
    rights,
    special_files,
    tables,
)
from gumleaf.catalogue.collections import IS_ASSET
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.rights import ShownRestriction
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.search import asset_columns, by_id
from gumleaf.catalogue.special_files import SpecialFile
from gumleaf.catalogue.tables import assets, files
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.model.curation import Audience, AudienceSetting
from gumleaf.model.fields import Fields
from gumleaf.model.keeping import Keep
from gumleaf.model.log import names_collections
from gumleaf.model.results import Asset, LongTable, Table, V, Validity, Value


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
    restricted: bool = False
    """By a restriction on it, its folder, its twin or its original."""
    hidden: bool = False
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
class Published(Value):
    page: str
    manifest: str
    masters: bool


@frozen(kw_only=True)
class AssetDetail(Asset):
    """`version`, `revision` and the rest are the latest. `contents` are those of `contents_version`.

    `versions`, `copies` and `events` are empty for all but staff.
    """

    fields: Fields
    withdrawn: bool
    """Whether the deletion of the whole asset is requested."""
    withdrawn_files: list[str]
    """The names, in any version, of files whose own deletion is requested."""
    is_collection: bool
    collection: str | None
    audience: Audience
    """Whom it is for, by its own choice or otherwise."""
    own_audience: AudienceSetting
    restrictions: Table[ShownRestriction] | LongTable[ShownRestriction]
    kept_by: Table[Keep]
    """The legal holds and retention dates on it and above it, for staff."""
    may_manage: bool
    """Whether the asker is staff of it."""
    may_deposit: bool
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
    special_files: Table[SpecialFile] | LongTable[SpecialFile]
    """That version's links, and what came with it but could not be stored, for staff."""
    copies: Table[Copy]
    events: Table[ShownEvent]
    public: Published | None = None
    """None unless the public site shows it."""


def listed(connection: Connection, scope: Scope, limit: int | None = None, offset: int = 0) -> Table[Asset]:
    paging.require_not_negative(limit, offset)
    found = IS_ASSET, scope.where(Action.FIND)
    query = select(*asset_columns(scope)).where(*found).order_by(by_id(connection)).limit(limit).offset(offset)
    rows = [Asset(**row._mapping) for row in connection.execute(query)]
    return Table(rows, connection.scalar(select(func.count()).where(*found)))


def show(
    catalogue: Catalogue,
    scope: Scope,
    either_id: str,
    version: int | None,
    locations: Collection[str],
    *,
    with_files: bool = True,
) -> AssetDetail:
    """What was once known of a copy counts only while its location is among the archive's."""
    with catalogue.reading() as connection:
        found = lookup.asset(connection, scope, either_id, version)
        known = _about(connection, scope, found)
        is_withdrawn, withdrawn_files = deletions.what_is_withdrawn(connection, found.asset_id)
        versions, copies, events = _history(connection, found.asset_id)
        described = fields.of(connection, found.asset_id, redaction.is_a_seen_field(scope))
        kept_by = keeping.shown(connection, scope, found.asset_id) if found.has_history else []
    disputed = disputes.disputed_versions((one.type, one.outcome, one.detail) for one in events)
    if not scope.is_whole:
        events = Table(evolve(one, detail="") if names_collections(one.type, one.outcome) else one for one in events)
    if not found.has_history:
        versions, copies, events, withdrawn_files = Table(), Table(), Table(), set()
        disputed = [number for number in disputed if number == found.version]
    query = seen_files(scope, found).where(conditions.IS_HOLDING)
    total = paging.count(catalogue, query) if with_files else 0
    return AssetDetail(
        **known,
        disputed_versions=disputed,
        withdrawn=is_withdrawn,
        withdrawn_files=sorted(withdrawn_files),
        fields=described,
        kept_by=Table(kept_by),
        may_manage=found.has_history,
        restrictions=rights.shown(catalogue, scope, found.asset_id),
        versions=versions,
        contents_version=found.version,
        contents=paging.page(catalogue, query, [files.c.position], as_file, total=total, limit=None, offset=0),
        special_files=special_files.shown(catalogue, found),
        copies=Table(copy for copy in copies if copy.location in locations),
        events=events,
    )


def _about(connection: Connection, scope: Scope, found: lookup.Found) -> dict[str, Any]:
    """From the asset's own row, and for a collection from those of its members."""
    concerned = assets.c.asset_id == found.asset_id
    columns = assets.c.audited.label("last_audit"), assets.c.audit_outcome, assets.c.is_collection
    audiences = scope.audience.label("audience"), func.coalesce(assets.c.audience, "inherit").label("own_audience")
    query = select(*asset_columns(scope), *columns, *audiences, assets.c.collection)
    query = query.add_columns(scope.where(Action.DEPOSIT).label("may_deposit"))
    known = dict(connection.execute(query.where(concerned)).one()._mapping)
    known["may_deposit"] = bool(known["may_deposit"])
    if known["collection"] and not scope.is_whole:
        is_seen = lookup.allows(connection, scope, Action.SEE, ids.asset_id(known["collection"]))
        known["collection"] = known["collection"] if is_seen else None
    if found.is_collection:
        concerned |= collections.is_within(found.asset_id)
        if "damaged" in collections.outcomes_within(connection, found.asset_id, scope.where(Action.SEE)):
            known["audit_outcome"] = "damaged"
    _, known["files_beyond_mending"] = damage.beyond_mending(connection, concerned, scope.where(Action.SEE_FILE))
    return known


def _history(connection: Connection, asset_id: str) -> tuple[Table[Revision], Table[Copy], Table[ShownEvent]]:
    def rows(table: sqlalchemy.Table, kind: type[V], *order: str) -> Table[V]:
        query = select(*(table.c[name] for name in kind.__annotations__)).where(table.c.asset_id == asset_id)
        return Table(kind(*values) for values in connection.execute(query.order_by(*(table.c[n] for n in order))))

    erasures = (ShownEvent(**one.model_dump(exclude={"agent_type"})) for one in deletions.events(connection, asset_id))
    events = sorted([*rows(tables.events, ShownEvent, "at", "id"), *erasures], key=lambda one: one.at)
    return rows(tables.commits, Revision, "number"), rows(tables.copies, Copy, "location"), Table(events)


_IS_WITHDRAWN = or_(conditions.is_withdrawn(files), conditions.file_is_withdrawn(files)).label("is_withdrawn")
_IS_RESTRICTED, _IS_HIDDEN = conditions.file_is_restricted(files), conditions.file_is_hidden(files)


def seen_files(scope: Scope, found: lookup.Found) -> paging.Query:
    """Rows for `as_file`."""
    has_any = exists().where(tables.restrictions.c.asset_id == found.asset_id)
    is_restricted = (has_any & _IS_RESTRICTED).label("is_restricted")
    is_hidden = (has_any & _IS_HIDDEN).label("is_hidden")
    query = select(files, damage.IS_BEYOND_MENDING, _IS_WITHDRAWN, is_restricted, is_hidden).join(
        assets, assets.c.asset_id == files.c.asset_id
    )
    return query.where(
        files.c.asset_id == found.asset_id, files.c.version == found.version, scope.where(Action.SEE_FILE)
    )


def as_file(row: Any) -> File:
    modified = from_ns(row.mtime_ns)
    about = row.path, row.size, modified, row.format, row.puid, row.mime, row.scan, row.sha256
    return File(
        *about,
        withdrawn=bool(row.is_withdrawn),
        restricted=bool(row.is_restricted),
        hidden=bool(row.is_hidden),
        **condition_of(row),
    )


def condition_of(row: Any) -> dict[str, Any]:
    """From a row of the files that has `IS_BEYOND_MENDING` too."""
    is_lost = bool(row.beyond_mending)
    return findings.shown(row) | (damage.AS_SHOWN if is_lost else {}) | {"beyond_mending": is_lost}
