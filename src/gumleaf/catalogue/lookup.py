"""Finds the asset or the collection that a person names. One that they may not know of is as one that never was."""

from collections.abc import Iterable

from attrs import frozen
from sqlalchemy import Connection, select

from gumleaf.base.problems import Code, refusal, unknown
from gumleaf.base.spill import batched
from gumleaf.catalogue import deletions
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.tables import assets, commits
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.model.curation import Audience
from gumleaf.model.deletions import deleted_error, withdrawn_error


@frozen
class Found:
    asset_id: str
    version: int
    """The one that was asked for, or else the latest."""
    is_collection: bool
    has_history: bool


def asset(connection: Connection, scope: Scope, either_id: str, version: int | None = None) -> Found:
    """Raises UnknownAsset, or Gone."""
    allowed = scope.where(Action.SEE).label("is_seen"), scope.where(Action.SEE_HISTORY).label("has_history")
    query = select(assets.c.version, assets.c.is_collection, *allowed).where(assets.c.number > 0)
    for asset_id in ids.candidates(either_id):
        if row := connection.execute(query.where(assets.c.asset_id == asset_id, scope.where(Action.KNOW))).first():
            for whole in (one for one in deletions.withdrawing(connection, asset_id) if one.is_of_the_whole):
                if whole.state == "approved":
                    raise deleted_error(whole)
                if not row.is_seen:
                    raise withdrawn_error(whole, "This asset")
            if version not in (None, row.version) and not (row.has_history and _has(connection, asset_id, version)):
                raise unknown(f"There is no version {version}. The latest is {row.version}.")
            return Found(asset_id, version or row.version, row.is_collection, bool(row.has_history))
    for asset_id in ids.candidates(either_id):
        for deletion, _ in reversed(deletions.approved(connection, asset_id)):
            if deletion.is_of_the_whole and (
                scope.knows_of(deletion) or deletions.is_managed(connection, scope, deletion)
            ):
                raise deleted_error(deletion)
    raise unknown(f"The catalogue has no asset {either_id}. Try a search.")


def managed(connection: Connection, scope: Scope, either_id: str, version: int | None = None) -> Found:
    """As `asset`, for what only its staff may read."""
    if not (found := asset(connection, scope, either_id, version)).has_history:
        raise refusal(Code.NOT_ALLOWED, f"This needs the role archivist on {either_id}.")
    return found


def _has(connection: Connection, asset_id: str, version: int | None) -> bool:
    query = select(commits.c.number).where(commits.c.asset_id == asset_id, commits.c.version == version)
    return 0 < (version or 0) < 2**31 and connection.scalar(query.limit(1)) is not None


def collection(connection: Connection, scope: Scope, either_id: str) -> str:
    """Its asset id."""
    query = select(assets.c.is_collection).where(scope.where(Action.SEE))
    for asset_id in ids.candidates(either_id):
        if connection.scalar(query.where(assets.c.asset_id == asset_id)):
            return asset_id
    raise unknown(f"The catalogue has no collection {either_id}. Try `gumleaf collection list`.")


def allows(connection: Connection, scope: Scope, action: Action, asset_id: str) -> bool:
    query = select(assets.c.asset_id).where(assets.c.asset_id == asset_id, scope.where(action))
    return connection.scalar(query) is not None


def among(connection: Connection, scope: Scope, action: Action, asset_ids: Iterable[str]) -> set[str]:
    """Those for which this is allowed."""
    query = select(assets.c.asset_id).where(scope.where(action))
    return {
        one for some in batched(asset_ids, 2000) for one in connection.scalars(query.where(assets.c.asset_id.in_(some)))
    }


def line_of(connection: Connection, asset_id: str) -> list[str]:
    """Its asset id, and then those of the collections above it."""
    line, query = [asset_id], select(assets.c.collection_id)
    while (above := connection.scalar(query.where(assets.c.asset_id == line[-1]))) and above not in line:
        line.append(above)
    return line


def audience_of(connection: Connection, scope: Scope, asset_id: str) -> Audience:
    found: Audience | None = connection.scalar(select(scope.audience).where(assets.c.asset_id == asset_id))
    return found or "staff"
