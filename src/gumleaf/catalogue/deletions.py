"""Requests for deletion, what they withdraw, and the digests of what has been deleted."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, delete, exists, insert, or_, select, true, update

from gumleaf.base.spill import batched
from gumleaf.catalogue import index, links, redaction
from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.statements import ASSET
from gumleaf.catalogue.tables import assets, deleted_digests, deletions, files, withdrawn
from gumleaf.model.actions import Action
from gumleaf.model.deletions import Deletion, DeletionOutcome, settled
from gumleaf.model.files import NO_BYTES
from gumleaf.model.ids import asset_id as asset_id_for
from gumleaf.model.log import LogEntry
from gumleaf.model.records import Event

Report = dict[str, list[str]]
_OF_ONE = select(deletions).where(deletions.c.asset_id == ASSET)
_WITHDRAW_FILES = select(withdrawn.c.request_id).where(withdrawn.c.asset_id == ASSET, withdrawn.c.sha256 != "")
_OF_FILES = select(deletions.c.body).where(deletions.c.request_id.in_(_WITHDRAW_FILES))


def record(connection: Connection, deletion: Deletion) -> None:
    """Unless what the catalogue knows of this request outweighs it."""
    body = connection.scalar(select(deletions.c.body).where(deletions.c.request_id == deletion.request_id))
    known = Deletion.model_validate_json(body) if body else None
    if not (known and settled([deletion, known]) == [known]):
        record_afresh(connection, deletion)


def record_afresh(connection: Connection, deletion: Deletion) -> None:
    """As if nothing had been done about it yet. Unless it is cancelled, what it is about is withdrawn."""
    ids = {"request_id": deletion.request_id, "asset_id": deletion.asset_id}
    row = {"state": deletion.state, "body": deletion.model_dump_json(), "forgotten": None, "report": None}
    row["collection_id"] = deletion.collection and asset_id_for(deletion.collection)
    upsert(connection, deletions, ids | row)
    connection.execute(delete(withdrawn).where(withdrawn.c.request_id == deletion.request_id))
    if deletion.state != "cancelled":
        digests = [""] if deletion.is_of_the_whole else deletion.digests or ["/"]  # No file is known by a bare slash.
        connection.execute(insert(withdrawn), [ids | {"sha256": digest} for digest in digests])
    hide_in_index(connection, deletion.asset_id)


def hide_in_index(connection: Connection, asset_id: str) -> None:
    """Nobody finds a withdrawn file by its name or checksum, and only staff by the rest of what is said of it."""
    for body in connection.scalars(_OF_FILES, {"asset": asset_id}).all():
        deletion = Deletion.model_validate_json(body)
        paths, of = paths_of(connection, deletion), {"asset_id": asset_id, "request_id": deletion.request_id}
        index.remove_values(
            connection, asset_id, {*deletion.digests, *paths}, ("checksum", "path", index.EARLIER["path"])
        )
        for path in (one for one in paths if deletion.covers(one, NO_BYTES, 0)):
            upsert(connection, withdrawn, of | {"sha256": f"/{path}"})
    redaction.refresh(connection, asset_id)


def paths_of(connection: Connection, deletion: Deletion) -> list[str]:
    """The names of the one file that it is about, and of its copies."""
    if deletion.is_of_the_whole or deletion.field:
        return []
    query = select(*links.COLUMNS).where(
        files.c.asset_id == deletion.asset_id, or_(files.c.sha256.in_(deletion.digests), files.c.made_from.is_not(None))
    )
    return sorted({file.path for file in map(links.as_file, connection.execute(query)) if deletion.is_about(file)})


def listed(connection: Connection, asset_id: str | None = None) -> list[tuple[Deletion, Report | None]]:
    rows = (
        connection.execute(select(deletions)) if asset_id is None else connection.execute(_OF_ONE, {"asset": asset_id})
    )
    found = [(Deletion.model_validate_json(row.body), json.loads(row.report or "null")) for row in rows]
    return sorted(found, key=lambda pair: pair[0].requested_at)


def managed_ids(scope: Scope) -> Select[Any]:
    """The asset ids that this person is staff of. What is deleted belongs to the collection that it lay in."""
    own = select(assets.c.asset_id).where(scope.where(Action.MANAGE))
    is_gone = ~exists().where(assets.c.asset_id == deletions.c.asset_id)
    return (
        own.union_all(select(deletions.c.asset_id).where(deletions.c.collection_id.in_(own), is_gone))
        .subquery()
        .select()
    )


def is_of_the_managed(scope: Scope, asset_id: ColumnElement[str]) -> ColumnElement[bool]:
    return true() if scope.is_whole else asset_id.in_(managed_ids(scope))


def managed_requests(connection: Connection, scope: Scope) -> set[str]:
    query = select(deletions.c.request_id).where(is_of_the_managed(scope, deletions.c.asset_id))
    return set(connection.scalars(query))


def is_managed(connection: Connection, scope: Scope, deletion: Deletion) -> bool:
    return bool(managed_among(connection, scope, [deletion.asset_id]))


def managed_among(connection: Connection, scope: Scope, asset_ids: Iterable[str]) -> set[str]:
    """Also those that have been deleted."""
    if scope.is_whole:
        return set(asset_ids)
    query = managed_ids(scope)
    found = (query.where(query.selected_columns[0].in_(some)) for some in batched(asset_ids, 2000))
    return {one for some in found for one in connection.scalars(some)}


def spoken_of(connection: Connection, entries: Iterable[LogEntry]) -> list[Deletion]:
    """The requests that these entries of the log are about."""
    about = [(entry.external_id, entry.detail) for entry in entries if entry.type == "deletion" and entry.external_id]
    known = (one for name in dict(about) for one, _ in listed(connection, asset_id_for(name)))
    return [one for one in known if any(one.request_id in detail for _, detail in about)]


def outcome_of(deletion: Deletion, report: Report | None) -> DeletionOutcome:
    if deletion.state != "approved":
        return deletion.state
    return "deleted" if report and not (report["pending"] or report["out_of_reach"]) else "pending"


def pending(connection: Connection, asset_id: str | None = None) -> list[tuple[Deletion, Report | None]]:
    return [(one, report) for one, report in listed(connection, asset_id) if outcome_of(one, report) == "pending"]


def count_outcomes(connection: Connection) -> Counter[str]:
    return Counter(outcome_of(deletion, report) for deletion, report in listed(connection))


def withdrawing(connection: Connection, asset_id: str) -> list[Deletion]:
    """Those that are neither cancelled, nor carried out in the catalogue."""
    own = select(withdrawn.c.request_id).where(withdrawn.c.asset_id == asset_id)
    bodies = connection.scalars(select(deletions.c.body).where(deletions.c.request_id.in_(own)))
    return [Deletion.model_validate_json(body) for body in bodies]


def what_is_withdrawn(connection: Connection, asset_id: str) -> tuple[bool, set[str]]:
    """Whether the whole asset is, and the names in any version of the files that are on their own."""
    requests = withdrawing(connection, asset_id)
    return any(one.is_of_the_whole for one in requests), {
        path for one in requests for path in paths_of(connection, one)
    }


def external_id(connection: Connection, asset_id: str) -> str | None:
    """It is known here after the asset has gone."""
    return next((deletion.external_id for deletion, _ in listed(connection, asset_id)), None)


def approved(connection: Connection, asset_id: str) -> list[tuple[Deletion, bool]]:
    """Oldest first, each with whether the catalogue has let go of what it is about."""
    rows = (row for row in connection.execute(_OF_ONE, {"asset": asset_id}) if row.state == "approved")
    found = [(Deletion.model_validate_json(row.body), bool(row.forgotten)) for row in rows]
    return sorted(found, key=lambda pair: pair[0].requested_at)


def events(connection: Connection, asset_id: str, *, with_reasons: bool = True) -> list[Event]:
    return [deletion.event(with_reason=with_reasons) for deletion, _ in approved(connection, asset_id)]


def note_forgotten(connection: Connection, request_id: str, digests: Iterable[str], at: datetime) -> None:
    connection.execute(update(deletions).where(deletions.c.request_id == request_id).values(forgotten=at))
    connection.execute(delete(withdrawn).where(withdrawn.c.request_id == request_id))
    for batch in batched(digests, 2000):
        upsert(connection, deleted_digests, *({"sha256": digest} for digest in dict.fromkeys(batch)))


def note_report(connection: Connection, request_id: str, report: Report) -> None:
    connection.execute(update(deletions).where(deletions.c.request_id == request_id).values(report=json.dumps(report)))


def has_overlapped(connection: Connection, asset_id: str, since: datetime) -> bool:
    """Whether a deletion has been at work on the asset at any time from then on."""
    at_work = or_(deletions.c.forgotten.is_(None), deletions.c.forgotten >= since)
    query = select(deletions.c.request_id).where(
        deletions.c.asset_id == asset_id, deletions.c.state == "approved", at_work
    )
    return connection.scalar(query.limit(1)) is not None


def deleted_among(connection: Connection, digests: Iterable[str]) -> Iterator[str]:
    """Not those that another asset still has, such as a licence that comes with every package."""
    if connection.scalar(select(deleted_digests.c.sha256).limit(1)) is None:
        return
    is_held_elsewhere = exists().where(files.c.sha256 == deleted_digests.c.sha256)
    for batch in batched(digests, 500):
        yield from connection.scalars(
            select(deleted_digests.c.sha256).where(deleted_digests.c.sha256.in_(batch), ~is_held_elsewhere)
        )


def other_holders(connection: Connection, asset_id: str, digests: Iterable[str]) -> set[str]:
    """The ids of other assets that have any of these bytes."""
    query = select(assets.c.external_id).join(files, files.c.asset_id == assets.c.asset_id).distinct()
    others = query.where(assets.c.asset_id != asset_id, files.c.size > 0)
    return {
        name for batch in batched(digests, 500) for name in connection.scalars(others.where(files.c.sha256.in_(batch)))
    }
