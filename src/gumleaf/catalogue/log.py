"""The log, as the catalogue has it: its entries, and the bytes of each batch. An entry without a batch is waiting."""

import uuid
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import cache
from itertools import groupby, islice
from typing import Any

import attrs
from attrs import frozen
from sqlalchemy import (
    ColumnElement,
    Connection,
    Insert,
    Text,
    and_,
    bindparam,
    cast,
    delete,
    exists,
    func,
    literal,
    or_,
    select,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite

from gumleaf.base.problems import unknown
from gumleaf.base.text import xml_safe
from gumleaf.catalogue import damage, deletions, paging, statements
from gumleaf.catalogue.database import Catalogue, in_pages, upsert
from gumleaf.catalogue.scope import Scope
from gumleaf.catalogue.statements import ASSET
from gumleaf.catalogue.tables import assets, files, log, log_batches
from gumleaf.model import ids
from gumleaf.model.files import checked_digest
from gumleaf.model.log import (
    AUDIENCE,
    AUDIT,
    COLLECTION,
    INGEST,
    LEGAL_HOLD,
    MAX_ENTRIES,
    RESTRICTION,
    RETENTION,
    RETRIEVAL,
    WHOLE_VERSION,
    FeedEntry,
    LogEntry,
    names_collections,
)
from gumleaf.model.records import Record
from gumleaf.model.results import LongTable, Table
from gumleaf.storage.log_batches import Batch, parse

_NAMES = tuple(attrs.fields_dict(LogEntry))
_ENTRIES = select(*(log.c[name] for name in _NAMES))


@frozen
class KnownBatch:
    sha256: str
    previous: str | None
    holders: frozenset[str]
    """The ids of the locations that are known to have had it."""
    is_suspect: bool
    batch: Batch | None
    """None if the catalogue's own copy is damaged."""


def add(connection: Connection, *entries: LogEntry) -> None:
    rows = (
        {name: xml_safe(one) if isinstance(one, str) else one for name, one in _row(entry).items()} for entry in entries
    )
    _insert_new(connection, list(rows))


def add_commit(connection: Connection, made: Record) -> None:
    """The entry follows from the commit alone, so whoever catalogues that, however often, logs it once."""
    name = f"{made.asset_id} {made.ingest_id} {made.version} {made.revision}"
    entry = LogEntry(
        at=made.at,
        type=INGEST,
        outcome=made.change,
        external_id=made.external_id,
        actor=made.submitted_by,
        detail=f"Version {made.version}, revision {made.revision}, by ingest {made.ingest_id}",
        entry_id=uuid.uuid5(uuid.NAMESPACE_URL, name).hex,
        is_of_a_commit=True,
    )
    if not made.sip and made.events:  # A command has made it, and its one event says what was done.
        event = made.events[0]
        type_ = event.type if event.type in (AUDIENCE, RESTRICTION, LEGAL_HOLD, RETENTION) else COLLECTION
        if event.outcome == "lost":  # It only follows on from a loss, and changes neither.
            entry = attrs.evolve(entry, detail=f"{entry.detail}. {event.detail}")
        else:
            entry = attrs.evolve(entry, type=type_, outcome=event.outcome, detail=event.detail)
    add(connection, entry)


def _row(entry: LogEntry) -> dict[str, Any]:
    return attrs.asdict(entry, recurse=False) | {"asset_id": entry.external_id and ids.asset_id(entry.external_id)}


def _insert_new(connection: Connection, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(_inserting_new(connection.dialect.name), rows)


@cache
def _inserting_new(dialect: str) -> Insert:
    statement = (postgresql if dialect == "postgresql" else sqlite).insert(log)
    made: Insert = statement.on_conflict_do_nothing(index_elements=["entry_id"])
    return made


def _as_entry(row: Any) -> LogEntry:
    return LogEntry(**dict(zip(_NAMES, row, strict=False)))


def listed(
    catalogue: Catalogue,
    scope: Scope,
    either_id: str | None,
    since: date | None,
    sha256: str | None,
    limit: int | None,
    offset: int,
) -> Table[LogEntry] | LongTable[LogEntry]:
    """Oldest first. The log also knows assets that the archive no longer has."""
    query = _ENTRIES.where(deletions.is_of_the_managed(scope, log.c.asset_id))
    if either_id is not None:
        query = query.where(log.c.asset_id == _asset_named(catalogue, scope, either_id))
    if sha256 is not None:
        query = query.where(_has_shown(checked_digest(sha256)))
    if since:
        start = since.astimezone(UTC) if isinstance(since, datetime) else datetime.combine(since, time(), UTC)
        query = query.where(log.c.at >= start)
    total = paging.count(catalogue, query)

    def shown(row: Any) -> LogEntry:
        entry = _as_entry(row)
        return (
            entry
            if scope.is_whole or not names_collections(entry.type, entry.outcome)
            else attrs.evolve(entry, detail="")
        )

    return paging.page(catalogue, query, [log.c.at, log.c.entry_id], shown, total=total, limit=limit, offset=offset)


def _has_shown(sha256: str) -> ColumnElement[bool]:
    """An entry names the file, unless it is of all files of a version that has it."""
    before, after = WHOLE_VERSION.split("{}")
    of_its_version = log.c.detail.contains(literal(before) + cast(files.c.version, Text) + after)
    is_of_all_versions = log.c.detail.startswith("Type retrieveall")
    has_it = files.c.sha256 == sha256, files.c.asset_id == log.c.asset_id, or_(of_its_version, is_of_all_versions)
    was_delivered = log.c.type == RETRIEVAL, log.c.outcome.in_(("delivered", "damaged"))
    return or_(log.c.detail.contains(sha256), and_(*was_delivered, exists().where(*has_it)))


def feed(connection: Connection, after: int, limit: int) -> Table[FeedEntry]:
    """In the order of the batches, which never changes."""
    query = _ENTRIES.add_columns(log.c.batch).where(log.c.batch >= after // MAX_ENTRIES).order_by(log.c.batch, log.c.id)
    numbered = (
        FeedEntry(**attrs.asdict(_as_entry(row)), sequence=batch * MAX_ENTRIES + place)
        for batch, rows in groupby(connection.execute(query.limit(limit + MAX_ENTRIES)), lambda row: row.batch)
        for place, row in enumerate(rows)
    )
    return Table(islice((entry for entry in numbered if entry.sequence > after), limit))


def _asset_named(catalogue: Catalogue, scope: Scope, either_id: str) -> str:
    with catalogue.reading() as connection:
        for table in (assets, log):
            for asset_id in ids.candidates(either_id):
                if connection.scalar(
                    select(table.c.asset_id)
                    .where(table.c.asset_id == asset_id, deletions.is_of_the_managed(scope, table.c.asset_id))
                    .limit(1)
                ):
                    return asset_id
    raise unknown(f"Neither the catalogue nor the log knows {either_id}. Try a search.")


def entry(connection: Connection, entry_id: str) -> LogEntry | None:
    return next(map(_as_entry, connection.execute(_ENTRIES.where(log.c.entry_id == entry_id))), None)


def of_type(connection: Connection, type_: str) -> Iterator[LogEntry]:
    return map(_as_entry, connection.execute(_ENTRIES.where(log.c.type == type_)))


def waiting(connection: Connection, most: int) -> list[LogEntry]:
    query = _ENTRIES.where(log.c.batch.is_(None)).order_by(log.c.id).limit(most)
    return [_as_entry(row) for row in connection.execute(query)]


def last_waiting(connection: Connection) -> int:
    """Its place in the queue, or 0."""
    return connection.scalar(select(func.max(log.c.id)).where(log.c.batch.is_(None))) or 0


def has_waiting(connection: Connection, *, but_for_ingests: bool = False, up_to: int | None = None) -> bool:
    query = select(log.c.id).where(log.c.batch.is_(None)).limit(1)
    if up_to is not None:
        query = query.where(log.c.id <= up_to)
    if but_for_ingests:
        query = query.where(or_(log.c.type != INGEST, ~log.c.is_of_a_commit))
    return connection.scalar(query) is not None


def count_waiting(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(log.c.batch.is_(None))) or 0


def is_waiting(connection: Connection, entry: LogEntry) -> bool:
    query = select(log.c.id).where(log.c.entry_id == entry.entry_id, log.c.batch.is_(None))
    return connection.scalar(query) is not None


def head(connection: Connection) -> int:
    """The number of the latest batch, or 0."""
    return connection.scalar(select(func.max(log_batches.c.number))) or 0


def known_batch(connection: Connection, number: int) -> KnownBatch | None:
    row = connection.execute(select(log_batches).where(log_batches.c.number == number)).first()
    if row is None:
        return None
    batch = None
    with suppress(zlib.error):
        batch = parse(number, zlib.decompress(row.data))
    sound = batch if batch and batch.sha256 == row.sha256 else None
    return KnownBatch(row.sha256, row.previous, frozenset(row.holders.split()), row.is_suspect, sound)


def record_batch(connection: Connection, batch: Batch, holders: Collection[str]) -> None:
    """The batch's entries take the place of any that wait under their ids, and of whatever it was thought to hold."""
    row = {"number": batch.number, "sha256": batch.sha256, "previous": batch.previous, "is_suspect": False}
    upsert(connection, log_batches, row | {"data": zlib.compress(batch.data), "holders": " ".join(sorted(holders))})
    connection.execute(delete(log).where(log.c.batch == batch.number))
    connection.execute(delete(log).where(log.c.entry_id.in_([entry.entry_id for entry in batch.entries])))
    _insert_new(connection, [_row(entry) | {"batch": batch.number} for entry in batch.entries])
    for deletion in batch.deletions:
        deletions.record(connection, deletion)


def agrees_with(connection: Connection, batch: Batch) -> bool:
    """Whether the entries that `listed` gives are those of the batch."""
    own = or_(log.c.batch == batch.number, log.c.entry_id.in_([entry.entry_id for entry in batch.entries]))
    return set(map(_as_entry, connection.execute(_ENTRIES.where(own)))) == set(batch.entries)


def record_check(connection: Connection, number: int, holders: Collection[str], *, is_suspect: bool) -> None:
    values = {"holders": " ".join(sorted(holders)), "is_suspect": is_suspect}
    connection.execute(update(log_batches).where(log_batches.c.number == number).values(values))


def count_suspect(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(log_batches.c.is_suspect)) or 0


def numbers(catalogue: Catalogue, after: int) -> Iterator[int]:
    return (row[0] for row in in_pages(catalogue, select().where(log_batches.c.number > after), log_batches.c.number))


def urgent_numbers(catalogue: Catalogue, location_ids: Collection[str]) -> Iterator[int]:
    """The batches that were found damaged, or that one of these locations has never had."""
    lacking = (~log_batches.c.holders.contains(location_id) for location_id in location_ids)
    query = select().where(or_(log_batches.c.is_suspect, *lacking))
    return (row[0] for row in in_pages(catalogue, query, log_batches.c.number))


def last_audit(connection: Connection, asset_id: str) -> datetime | None:
    audited: datetime | None = connection.scalar(select(assets.c.audited).where(assets.c.asset_id == asset_id))
    return audited


_LATER = _ENTRIES.where(log.c.asset_id == ASSET, log.c.at > bindparam("since")).order_by(log.c.at.desc()).limit(1)
_LAST_CHECKS = (
    _LATER.where(log.c.type == AUDIT, log.c.outcome != "unchecked"),
    _LATER.where(log.c.type.in_((AUDIT, RETRIEVAL)), log.c.outcome == "damaged"),
    _LATER.where(log.c.type == AUDIT, log.c.outcome.in_(("good", "repaired"))),
)


def restore_last_audit(connection: Connection, asset_id: str) -> None:
    """Where the log knows of a later audit than the catalogue. Damage that has been found since still stands."""
    if (known := statements.row_of(connection, asset_id, "created", "audited", "audit_outcome")) is None:
        return
    later = {"asset": asset_id, "since": known.audited or known.created}
    audit, found, read = (connection.execute(query, later).first() for query in _LAST_CHECKS)
    is_damaged = known.audit_outcome == "damaged" or (found and not (read and read.at > found.at))
    values: dict[str, object] = {"read_whole": read.at} if read else {}
    if audit:
        outcome = "damaged" if audit.outcome == "waiting" else audit.outcome
        values |= {"audited": audit.at, "checked": audit.at, "audit_outcome": outcome}
    if is_damaged:
        values["audit_outcome"] = "damaged"
    if audit or found:
        statements.change_row(connection, asset_id, **values)
        if is_damaged:
            damage.audit_first(connection, asset_id)
