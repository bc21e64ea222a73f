"""What is public, what would be, and what harvesters have been told of it."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import islice
from typing import Any

from attrs import frozen
from sqlalchemy import ColumnElement, Connection, Text, case, cast, exists, func, or_, select

from gumleaf.base.clock import now
from gumleaf.base.spill import Spool, batched
from gumleaf.catalogue import collections, conditions, lookup, redaction, texts
from gumleaf.catalogue.database import Catalogue, in_pages, upsert
from gumleaf.catalogue.paging import Query
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.search import by_id, is_among
from gumleaf.catalogue.tables import assets, files, harvested, personal_data
from gumleaf.model.actions import Action
from gumleaf.model.curation import AUDIENCES
from gumleaf.model.results import Table, Value


@frozen
class Foreseen(Value):
    """As the public would find it."""

    external_id: str
    title: str
    is_collection: bool
    version: int
    revision: int
    files: int
    """Whose names would be public."""
    open_files: int
    """Whose content would be."""
    with_personal_data: int
    """Of the open files, those in which an examination has found any, in a member too."""
    unread: int
    """Of the open files, those whose text has not been read in full, so that they may have more."""


@frozen
class Told:
    asset_id: str
    changed: datetime
    is_public: bool
    sets: list[str]


def foreseen(connection: Connection, foreseeing: Scope, asset_id: str, limit: int | None) -> Table[Foreseen]:
    """It, and all below it that takes its audience from it."""
    follows = or_(assets.c.audience.is_(None), assets.c.audience.not_in(AUDIENCES))
    followers = collections.reached_from(connection, asset_id, follows)
    concerned = or_(assets.c.asset_id == asset_id, assets.c.collection_id.in_(followers) & follows)
    its_findings = personal_data.c.asset_id == files.c.asset_id, personal_data.c.sha256 == files.c.sha256
    is_open, has_findings = foreseeing.where(Action.DOWNLOAD), exists().where(*its_findings).correlate(files)
    counted = [foreseeing.where(Action.FIND_FILE)], [is_open], [is_open, has_findings], [is_open, *texts.IS_UNREAD]
    counts = (
        select(func.count())
        .select_from(files)
        .where(*conditions.IS_CURRENT, conditions.IS_HOLDING, *which)
        .correlate(assets)
        .label(None)
        for which in counted
    )
    wanted = concerned, foreseeing.where(Action.FIND)
    query: Query = select(assets.c.external_id, redaction.column(foreseeing, "title"), assets.c.is_collection)
    query = query.add_columns(assets.c.version, assets.c.revision, *counts)
    rows = connection.execute(query.where(*wanted).order_by(by_id(connection)).limit(limit))
    return Table((Foreseen(*row) for row in rows), connection.scalar(select(func.count()).where(*wanted)))


def count(connection: Connection, public: Scope) -> int:
    return connection.scalar(select(func.count()).select_from(assets).where(public.where(Action.FIND))) or 0


def some(connection: Connection, public: Scope, limit: int, offset: int) -> Sequence[Any]:
    """Asset ids, each with the time of its last change. Collections are among them."""
    query = select(assets.c.asset_id, assets.c.updated).where(public.where(Action.FIND))
    return connection.execute(query.order_by(assets.c.asset_id).limit(limit).offset(offset)).all()


def latest(connection: Connection, scope: Scope, limit: int) -> list[str]:
    query = select(assets.c.asset_id).where(collections.IS_ASSET, scope.where(Action.FIND))
    return list(connection.scalars(query.order_by(assets.c.created.desc()).limit(limit)))


def every_asset(catalogue: Catalogue, public: Scope, within: str | None) -> Iterator[str]:
    query = select(assets.c.asset_id).where(collections.IS_ASSET, public.where(Action.FIND))
    query = query.where(or_(assets.c.asset_id == within, collections.is_within(within))) if within else query
    return (row[0] for row in in_pages(catalogue, query, assets.c.asset_id))


def note_what_has_changed(catalogue: Catalogue, public: Scope, only: Sequence[str] | None = None) -> None:
    """A record is dated when it is first seen to differ, since an embargo ends without anything being written."""
    with catalogue.reading() as connection:
        if not list(islice(_changes(connection, public, only), 1)):
            return
    with catalogue.lock("harvests"), catalogue.writing() as connection:
        at = now().replace(microsecond=0)
        for batch in batched(Spool(_changes(connection, public, only)), 2000):
            rows = ({"asset_id": id, "sets": sets, "state": state, "changed": at} for id, sets, state in batch)
            upsert(connection, harvested, *rows)


def _changes(connection: Connection, public: Scope, only: Sequence[str] | None) -> Iterator[tuple[str, str, str]]:
    """The id, sets and state of what is public and not as it was told, and of what was told and is not public."""
    is_public, same = collections.IS_ASSET & public.where(Action.FIND), harvested.c.asset_id == assets.c.asset_id
    gone = select(harvested.c.asset_id, harvested.c.sets).where(
        harvested.c.state != "", ~exists().where(same, is_public)
    )
    for id, sets in connection.execute(gone if only is None else gone.where(harvested.c.asset_id.in_(only))).all():
        yield id, sets, ""
    found = set(connection.scalars(select(assets.c.asset_id).where(assets.c.is_collection, public.where(Action.FIND))))

    @cache
    def sets_of(holder: str | None) -> str:
        return " ".join(one for one in lookup.line_of(connection, holder) if one in found) if holder else ""

    closed = case((conditions.is_restricted(assets), " closed "), else_=" open ")
    state = cast(assets.c.number, Text) + closed + cast(redaction.column(public, "files"), Text)
    query = select(assets.c.asset_id, assets.c.collection_id, state, harvested.c.sets, harvested.c.state)
    query = query.select_from(assets.outerjoin(harvested, same)).where(is_public)
    for id, holder, now_so, *as_told in connection.execute(query if only is None else query.where(is_among(only))):
        if [sets_of(holder), now_so] != as_told:
            yield id, sets_of(holder), now_so


@frozen
class Selection:
    since: datetime | None = None
    until: datetime | None = None
    collection_id: str | None = None
    after: str = ""
    asset_id: str | None = None


def told(connection: Connection, wanted: Selection, limit: int) -> list[Told]:
    """By asset id, so that no change moves a record past a harvest that is under way."""
    row = harvested.c
    chosen: list[ColumnElement[bool]] = [row.asset_id > wanted.after]
    chosen += [row.changed >= wanted.since] if wanted.since else []
    chosen += [row.changed <= wanted.until] if wanted.until else []
    chosen += [row.asset_id == wanted.asset_id] if wanted.asset_id is not None else []
    chosen += (
        [(" " + row.sets + " ").contains(f" {wanted.collection_id} ", autoescape=True)] if wanted.collection_id else []
    )
    query = (
        select(row.asset_id, row.changed, row.state != "", row.sets).where(*chosen).order_by(row.asset_id).limit(limit)
    )
    return [
        Told(id, changed, bool(is_public), sets.split()) for id, changed, is_public, sets in connection.execute(query)
    ]


def closed_among(connection: Connection, asset_ids: Sequence[str]) -> set[str]:
    return set(
        connection.scalars(select(assets.c.asset_id).where(is_among(asset_ids), conditions.is_restricted(assets)))
    )
