"""What can be true of an asset or a file, as SQL. The policy makes its rules from these."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Date,
    FromClause,
    Select,
    and_,
    bindparam,
    case,
    exists,
    func,
    or_,
    select,
)

from gumleaf.base.clock import now
from gumleaf.catalogue.links import DigestsIn
from gumleaf.catalogue.path_starts import MayCover
from gumleaf.catalogue.tables import assets, commits, files, restrictions, withdrawn
from gumleaf.model.actors import Granted

TODAY = bindparam("today", callable_=lambda: now().date(), type_=Date)
IS_CURRENT = files.c.asset_id == assets.c.asset_id, files.c.version == assets.c.version
"""Joins each asset to the files of its latest version."""
IS_HOLDING = ~files.c.is_by_product
"""False of an AIP's logs and thumbnails, which lists, totals and searches leave out."""
_ONE = restrictions.alias("one_restriction")
_FEW = 12
"""Looking a file's folders up in the index costs as much as comparing its path with this many restricted ones.

Either way alone is up to ten times as slow: the index for an asset with one such path, and comparing for one with 200.
"""


def place_of(connection: Connection, needle: str, within: ColumnElement[str]) -> ColumnElement[int]:
    """Counted from 1, and 0 where it is not there."""
    return (func.strpos if connection.dialect.name == "postgresql" else func.instr)(within, needle)


def contains_any(connection: Connection, needles: Iterable[str], within: ColumnElement[str]) -> ColumnElement[bool]:
    return or_(*(place_of(connection, needle, within) > 0 for needle in needles))


def has_not_passed(day: ColumnElement[Any]) -> ColumnElement[bool]:
    return and_(day.is_not(None), day >= TODAY)


def is_not_over(restriction: FromClause) -> ColumnElement[bool]:
    return ~restriction.c.is_lifted & or_(restriction.c.until.is_(None), restriction.c.until >= TODAY)


def is_in_force(restriction: FromClause) -> ColumnElement[bool]:
    has_begun = or_(restriction.c.hides, restriction.c.since.is_(None), restriction.c.since <= TODAY)
    return is_not_over(restriction) & has_begun


def is_unread(asset: FromClause) -> ColumnElement[bool]:
    """The catalogue may lack some of its restrictions, or of the links of its copies."""
    return or_(asset.c.curation_of.is_(None), asset.c.is_outdated)


def has_unknown_restrictions(asset: FromClause) -> ColumnElement[bool]:
    is_latest = commits.c.version == asset.c.version, commits.c.revision == asset.c.revision
    is_recorded = commits.c.asset_id == asset.c.asset_id, commits.c.record_sha256 == asset.c.curation_of
    return or_(asset.c.is_outdated, ~exists().where(*is_recorded, *is_latest).correlate_except(commits))


def _counts(despite: Granted | None) -> ColumnElement[bool]:
    if despite is None:
        return is_in_force(_ONE)
    # Written into the statement, since a few passes could have more ids than a statement may have parameters.
    opened = bindparam(None, list(despite.opens), type_=_ONE.c.asset_id.type, expanding=True, literal_execute=True)
    return and_(is_in_force(_ONE), or_(_ONE.c.at > despite.at, _ONE.c.asset_id.not_in(opened)))


def _restricts_itself(asset: FromClause, despite: Granted | None) -> ColumnElement[bool]:
    whole = _ONE.c.asset_id == asset.c.asset_id, _ONE.c.sha256 == "", _ONE.c.path == ""
    return exists().where(*whole, _counts(despite)).correlate_except(_ONE)


def _with_those_below(tops: Select[Any]) -> Select[Any]:
    tree, child = tops.cte(recursive=True), assets.alias()
    below = select(child.c.asset_id).where(child.c.collection_id == tree.c.asset_id, child.c.is_collection)
    return select(tree.union(below).c.asset_id)


@lru_cache(maxsize=1024)
def _restricted_collections(despite: Granted | None) -> Select[Any]:
    top = assets.alias()
    return _with_those_below(
        select(top.c.asset_id).where(top.c.is_collection, or_(_restricts_itself(top, despite), is_unread(top)))
    )


@lru_cache(maxsize=1024)
def _collections_within(tops: tuple[str, ...]) -> Select[Any]:
    top = assets.alias()
    return _with_those_below(select(top.c.asset_id).where(top.c.asset_id.in_(tops)))


RESTRICTED_COLLECTIONS = _restricted_collections(None)
WITH_A_RESTRICTION = select(_ONE.c.asset_id).where(_ONE.c.position == 0)
"""The assets that have ever had one of their own."""


def is_restricted(asset: FromClause, despite: Granted | None = None) -> ColumnElement[bool]:
    """As a whole, by itself or by a collection above it. With a pass, only by what that does not open."""
    from_above = and_(asset.c.collection_id.is_not(None), asset.c.collection_id.in_(_restricted_collections(despite)))
    return or_(_restricts_itself(asset, despite), from_above)


def lies_in(asset: FromClause, tops: tuple[str, ...]) -> ColumnElement[bool]:
    """Whether it lies in one of the collections with these asset ids, or below that."""
    return and_(asset.c.collection_id.is_not(None), asset.c.collection_id.in_(_collections_within(tops)))


def is_at_its_path(file: FromClause, restriction: FromClause) -> ColumnElement[bool]:
    path = restriction.c.path
    is_within = and_(path.endswith("/"), func.substr(file.c.path, 1, func.length(path)) == path)
    return or_(path == file.c.path, is_within)


def _is_covered(file: FromClause, which: ColumnElement[bool]) -> ColumnElement[bool]:
    """By a restriction on its bytes, on its path, or on the bytes of what it was made from.

    `is_at_its_path` alone decides about a path. `MayCover` only spares it the restrictions that cannot match.
    """

    def any_that(*is_about_it: ColumnElement[bool]) -> ColumnElement[bool]:
        return exists().where(_ONE.c.asset_id == file.c.asset_id, which, *is_about_it).correlate_except(_ONE)

    of_paths = _ONE.c.sha256 == "", is_at_its_path(file, _ONE)
    all_paths = select(_ONE.c.position).where(_ONE.c.asset_id == file.c.asset_id, _ONE.c.sha256 == "")
    are_many = all_paths.limit(1).offset(_FEW).correlate_except(_ONE).exists()
    by_path = case((are_many, any_that(*of_paths, MayCover(_ONE.c.path, file.c.path))), else_=any_that(*of_paths))
    by_original = _ONE.c.sha256.op("IN", is_comparison=True)(DigestsIn(file.c.made_from))
    return or_(
        any_that(_ONE.c.sha256 == file.c.sha256),
        by_path,
        and_(file.c.made_from.is_not(None), any_that(by_original)),
    )


def file_is_restricted(file: FromClause, despite: Granted | None = None) -> ColumnElement[bool]:
    return _is_covered(file, _counts(despite))


def file_is_hidden(file: FromClause) -> ColumnElement[bool]:
    return _is_covered(file, _ONE.c.hides & is_not_over(_ONE))


def hides_a_part(asset: FromClause) -> ColumnElement[bool]:
    hiding = _ONE.c.asset_id == asset.c.asset_id, _ONE.c.hides, _ONE.c.path != "", is_not_over(_ONE)
    return exists().where(*hiding).correlate_except(_ONE)


def is_withdrawn(asset: FromClause) -> ColumnElement[bool]:
    return asset.c.asset_id.in_(select(withdrawn.c.asset_id).where(withdrawn.c.sha256 == ""))


def file_is_withdrawn(file: FromClause) -> ColumnElement[bool]:
    """On its own, and not with its whole asset."""
    known_by = case((file.c.size > 0, file.c.sha256), else_="/" + file.c.path)
    is_its = withdrawn.c.asset_id == file.c.asset_id, withdrawn.c.sha256 == known_by
    return exists().where(*is_its).correlate_except(withdrawn)
