"""What a reader is shown of assets: their short descriptions, and their files as pieces of a book."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from attrs import frozen
from sqlalchemy import ColumnElement, Connection, bindparam, exists, or_, select

from gumleaf.catalogue import damage, findings, links, lookup, redaction
from gumleaf.catalogue.conditions import IS_CURRENT, IS_HOLDING
from gumleaf.catalogue.paging import Query
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.search import is_among
from gumleaf.catalogue.tables import assets, fields, files
from gumleaf.model.actions import Action
from gumleaf.model.books import Medium, Piece
from gumleaf.model.curation import AUDIENCES
from gumleaf.model.fields import Fields

_PICTURED = (
    "image/jp",
    "image/png",
    "image/gif",
    "image/tiff",
    "image/bmp",
    "image/webp",
    "video/",
    "application/pdf",
    "application/mp4",
    "application/mxf",
)
MediumOf = Callable[[str, str], Medium | None]
"""By a file's MIME type and path."""


@frozen
class Described:
    asset_id: str
    external_id: str
    title: str
    updated: datetime
    fields: Fields
    has_a_picture: bool


def described(connection: Connection, scope: Scope, asset_ids: Sequence[str]) -> dict[str, Described]:
    """Those that this person finds."""
    is_pictured = or_(*(files.c.mime.startswith(one) for one in _PICTURED))
    pictured = exists().where(*IS_CURRENT, IS_HOLDING, is_pictured, scope.where(Action.DOWNLOAD)).correlate(assets)
    wanted = is_among(asset_ids), scope.where(Action.FIND)
    query = select(assets.c.asset_id, assets.c.external_id, redaction.column(scope, "title"), assets.c.updated)
    rows = connection.execute(query.add_columns(pictured).where(*wanted))
    found = {row[0]: Described(row[0], row[1], row[2], row[3], {}, bool(row[4])) for row in rows}
    values = select(fields.c.asset_id, fields.c.name, fields.c.value).where(fields.c.asset_id == assets.c.asset_id)
    values = values.where(*wanted, redaction.is_a_seen_field(scope)).order_by(fields.c.position)
    for asset_id, name, value in connection.execute(values):
        if asset_id in found:
            found[asset_id].fields.setdefault(name, []).append(value)
    return found


def external_id(connection: Connection, scope: Scope, asset_id: str) -> str | None:
    query = select(assets.c.external_id).where(assets.c.asset_id == asset_id, scope.where(Action.KNOW))
    found: str | None = connection.scalar(query)
    return found


class _Row(NamedTuple):
    """Its columns are read several times as fast as those of SQLAlchemy's rows."""

    path: str
    sha256: str
    size: int
    mime: str
    validation: str | None
    made_from: str | None
    derivation: str | None
    is_open: bool


@lru_cache(maxsize=256)
def _pieces(scope: Scope) -> Query:
    is_open = (scope.where(Action.DOWNLOAD) & ~damage.IS_BEYOND_MENDING).label("is_open")
    own = assets.c.asset_id == bindparam("of")
    return select(*(files.c[name] for name in _Row._fields[:-1]), is_open).where(
        *IS_CURRENT, IS_HOLDING, own, scope.where(Action.FIND_FILE)
    )


@lru_cache(maxsize=256)
def _shown_piece(scope: Scope) -> Query:
    return _pieces(scope).where(files.c.sha256 == bindparam("digest"), scope.where(Action.DOWNLOAD)).limit(1)


def pieces(
    connection: Connection, scope: Scope, asset_id: str, medium_of: MediumOf, limit: int, *only: ColumnElement[bool]
) -> list[Piece]:
    rows = connection.execute(_pieces(scope).where(*only).limit(limit), {"of": asset_id}).all()
    return [_as_piece(row, medium_of) for row in rows]


def paths(connection: Connection, scope: Scope, asset_id: str, limit: int) -> Sequence[str]:
    """Of the same files as `pieces`."""
    return connection.scalars(_pieces(scope).with_only_columns(files.c.path).limit(limit), {"of": asset_id}).all()


def piece(connection: Connection, scope: Scope, asset_id: str, medium_of: MediumOf, sha256: str) -> Piece | None:
    """A file with these bytes that this person may see the content of."""
    row = connection.execute(_shown_piece(scope), {"of": asset_id, "digest": sha256}).first()
    return _as_piece(row, medium_of) if row else None


def pieces_at(
    connection: Connection, scope: Scope, asset_id: str, medium_of: MediumOf, paths: Sequence[str]
) -> list[Piece]:
    return pieces(connection, scope, asset_id, medium_of, len(paths), files.c.path.in_(paths))


def _as_piece(columns: Any, medium_of: MediumOf) -> Piece:
    row = _Row(*columns)
    return Piece(
        path=row.path,
        sha256=row.sha256,
        size=row.size,
        mime=row.mime,
        medium=medium_of(row.mime, row.path) if row.size else None,
        properties=dict(findings.validation_in(row).properties),
        made_from=links.paths_in_row(row),
        is_preservation_copy=row.derivation is not None,
        is_open=bool(row.is_open),
    )


def offers_masters(connection: Connection, asset_id: str) -> bool:
    for one in lookup.line_of(connection, asset_id):
        row = connection.execute(select(assets.c.audience, assets.c.masters).where(assets.c.asset_id == one)).first()
        if row and row.audience in AUDIENCES:
            return bool(row.masters)
    return False
