"""The files of the whole archive: those of each asset's latest version."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from attrs import frozen
from sqlalchemy import ColumnElement, Connection, FromClause, and_, case, exists, false, func, or_, select, true

from gumleaf.catalogue import collections, details, lookup, paging
from gumleaf.catalogue.conditions import IS_HOLDING
from gumleaf.catalogue.damage import IS_BEYOND_MENDING
from gumleaf.catalogue.database import Catalogue, in_pages
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.search import by_id
from gumleaf.catalogue.tables import assets, files
from gumleaf.model.actions import Action
from gumleaf.model.choices import require_one_of
from gumleaf.model.files import checked_digest
from gumleaf.model.results import LongTable, Risk, Table, Validity, Value
from gumleaf.pronom import registry


@frozen(kw_only=True)
class ArchivedFile(Value):
    external_id: str
    path: str
    size: int
    sha256: str
    puid: str
    mime: str
    format: str
    scan: str
    validity: Validity
    reason: str
    validated_with: str
    properties: dict[str, object]
    derived_from: str | None
    lossless: bool | None
    copy_note: str | None
    version: int
    asset_id: str
    beyond_mending: bool
    made_from: list[str]


@frozen
class Filters:
    id: str | None = None
    format: str | None = None
    validity: Validity | None = None
    sha256: str | None = None
    duplicates: bool = False
    risk: Risk | None = None
    formats_at_risk: Sequence[str] = ()
    """The site's patterns."""
    by_products: bool = False
    """In place of the holdings."""


_NAMES = ("external_id", "path", "size", "sha256", "puid", "mime", "format", "scan", "version", "asset_id")
_OTHER_FILE, _ITS_ASSET = files.alias("other_file"), assets.alias("other_asset")
_shown_validity = case((IS_BEYOND_MENDING, "damaged"), else_=files.c.validity)


def _is_listed(scope: Scope, file: FromClause, asset: FromClause) -> list[ColumnElement[bool]]:
    """A file that fails one of these is not listed, and makes no other a duplicate."""
    return [
        file.c.asset_id == asset.c.asset_id,
        file.c.version == asset.c.version,
        ~asset.c.is_collection,
        scope.where(Action.FIND_FILE, asset, file),
    ]


def listed(
    catalogue: Catalogue, scope: Scope, filters: Filters, limit: int | None, offset: int
) -> Table[ArchivedFile] | LongTable[ArchivedFile]:
    columns = (files.c[name] for name in (*_NAMES[1:], "validation", "derivation", "made_from"))
    query = select(assets.c.external_id, *columns)
    query = query.add_columns(IS_BEYOND_MENDING).where(*_is_listed(scope, files, assets), *_conditions(scope, filters))
    with catalogue.reading() as connection:
        external_id = by_id(connection)
        if filters.id is not None:
            query = query.where(collections.is_covered_by(lookup.asset(connection, scope, filters.id)))
    total = paging.count(catalogue, query)
    # A long list follows an index, since every page of it would otherwise sort all of it.
    by_asset = [external_id] if total <= paging.MAX_HELD else [files.c.asset_id, files.c.version]
    by_content = [files.c.sha256] if filters.duplicates else []
    order = [*by_content, *by_asset, files.c.position]
    return paging.page(catalogue, query, order, _as_file, total=total, limit=limit, offset=offset)


def assets_with(catalogue: Catalogue, scope: Scope, filters: Filters, extensions: Sequence[str]) -> Iterator[str]:
    """The asset ids of those that have such a file, or one with one of these extensions that is something else."""
    is_named_so = or_(false(), *(func.lower(files.c.path).endswith(one, autoescape=True) for one in extensions))
    is_something_else = files.c.puid.not_in(sorted(registry.ids_promised_by(extensions)))
    is_one = or_(and_(*_conditions(scope, filters)), and_(_is_meant(filters), is_something_else, is_named_so))
    query = select(assets.c.asset_id).where(exists().where(*_is_listed(scope, files, assets), is_one))
    if filters.id is not None:
        with catalogue.reading() as connection:
            query = query.where(collections.is_covered_by(lookup.asset(connection, scope, filters.id)))
    return (row[0] for row in in_pages(catalogue, query, assets.c.asset_id))


def by_risk(connection: Connection, scope: Scope, formats_at_risk: Sequence[str]) -> dict[Risk, int]:
    """How many files have each."""
    counts = [
        func.count(case((and_(_has_risk(risk, formats_at_risk), _is_meant(Filters(risk=risk))), 1)))
        for risk in get_args(Risk)
    ]
    row = connection.execute(select(*counts).select_from(files).where(*_is_listed(scope, files, assets))).one()
    return dict(zip(get_args(Risk), row, strict=True))


def _has_risk(risk: Risk, formats_at_risk: Sequence[str]) -> ColumnElement[bool]:
    if risk == "at-risk":
        return files.c.puid.in_(sorted({puid for one in formats_at_risk for puid in registry.ids_matching(one)}))
    if risk == "unidentified":
        return and_(files.c.puid == "", files.c.size > 0)
    if risk in ("infected", "unscanned"):
        return files.c.scan == ("infected" if risk == "infected" else "not_scanned")
    return _shown_validity == risk


def _is_meant(filters: Filters) -> ColumnElement[bool]:
    """Whoever looks for a virus, for damage or for given bytes must find them in a log too."""
    if filters.by_products:
        return ~IS_HOLDING
    is_of_all = filters.sha256 is not None or filters.risk in ("infected", "damaged") or filters.validity == "damaged"
    return true() if is_of_all else IS_HOLDING


def _conditions(scope: Scope, filters: Filters) -> list[ColumnElement[bool]]:
    conditions = [_is_meant(filters)]
    if filters.format:
        conditions.append(files.c.puid.in_(sorted(registry.ids_asked_for(filters.format[:1000]))))
    if filters.validity:
        require_one_of(get_args(Validity), filters.validity)
        conditions.append(_shown_validity == filters.validity)
    if filters.risk:
        require_one_of(get_args(Risk), filters.risk)
        conditions.append(_has_risk(filters.risk, filters.formats_at_risk))
    if filters.sha256 is not None:
        conditions.append(files.c.sha256 == checked_digest(filters.sha256))
    if filters.duplicates:
        other, its_asset = _OTHER_FILE, _ITS_ASSET
        is_another = or_(other.c.asset_id != files.c.asset_id, other.c.path != files.c.path)
        conditions.append(
            exists().where(
                other.c.sha256 == files.c.sha256,
                is_another,
                other.c.is_by_product == files.c.is_by_product,
                *_is_listed(scope, other, its_asset),
            )
        )
    return conditions


def _as_file(row: Any) -> ArchivedFile:
    return ArchivedFile(**dict(zip(_NAMES, row, strict=False)), **details.condition_of(row))
