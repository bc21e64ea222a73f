"""What examinations have taken for personal data, in all versions. It is for staff."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, and_, func, select

from gumleaf.catalogue import collections, lookup, paging, texts
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.tables import assets, files, members, personal_data
from gumleaf.model.actions import Action
from gumleaf.model.members import PersonalData
from gumleaf.model.results import LongTable, Table


class Filters(NamedTuple):
    id: str | None = None
    """An asset, or a collection with all below it."""
    path: str | None = None
    kind: str | None = None


def listed(
    catalogue: Catalogue, scope: Scope, filters: Filters, limit: int | None, offset: int
) -> Table[PersonalData] | LongTable[PersonalData]:
    scope, of_assets = scope.as_staff(), list[ColumnElement[bool]]()
    with catalogue.reading() as connection:
        if filters.id is not None:
            of_assets.append(collections.is_covered_by(lookup.managed(connection, scope, filters.id)))
        of_assets += [] if filters.path is None else [files.c.path == filters.path]
        note = texts.note_on_what_is_unsearched(connection, scope, of_assets, all_versions=True)
    query, order = _query(scope, of_assets)
    query = query if filters.kind is None else query.where(personal_data.c.kind == filters.kind)
    total = paging.count(catalogue, query)
    found = paging.page(catalogue, query, order, _as_finding, total=total, limit=limit, offset=offset)
    found.notes = [note] if note else []
    return found


def _query(scope: Scope, of_assets: Sequence[ColumnElement[bool]]) -> tuple[Select[Any], list[Any]]:
    """A file that several versions have is listed with the last of them."""
    found, later = personal_data.c, files.alias("later_file")
    is_the_same = (later.c[name] == files.c[name] for name in ("asset_id", "sha256", "path"))
    last = select(func.max(later.c.version)).where(*is_the_same).correlate(files).scalar_subquery()
    of_its_file = members.c.asset_id == found.asset_id, members.c.sha256 == found.sha256
    member = select(members.c.member).where(*of_its_file, members.c.position == found.member, found.member > 0)
    source = personal_data.join(files, and_(files.c.asset_id == found.asset_id, files.c.sha256 == found.sha256))
    query = select(
        assets.c.external_id, files.c.path, member.scalar_subquery(), found.kind, found["count"], found.examples
    )
    query = query.add_columns(func.nullif(files.c.version, assets.c.version))
    query = query.select_from(source.join(assets, assets.c.asset_id == found.asset_id))
    query = query.where(files.c.version == last, scope.where(Action.SEARCH_TEXT), *of_assets)
    return query, [found.asset_id, files.c.path, found.sha256, found.member, found.kind]


def _as_finding(row: Any) -> PersonalData:
    return PersonalData(**dict(zip(PersonalData.__annotations__, row, strict=False)))
