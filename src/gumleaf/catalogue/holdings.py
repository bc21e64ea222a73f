"""Records assets with their commits and files."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, literal, select, tuple_, update

from gumleaf.base.clock import now
from gumleaf.catalogue import (
    by_products,
    damage,
    deletions,
    descriptions,
    fields,
    findings,
    index,
    links,
    log,
    reach,
    rights,
    scans,
    special_files,
    statements,
    tables,
    texts,
)
from gumleaf.catalogue.collections import IS_ASSET
from gumleaf.catalogue.database import Catalogue, in_pages, upsert
from gumleaf.catalogue.entry import CommitEntry
from gumleaf.catalogue.events import add_events
from gumleaf.catalogue.statements import ASSET
from gumleaf.catalogue.tables import assets, commits, entries, events, files
from gumleaf.model.curation import OUT_OF_REACH
from gumleaf.model.files import OWN_TAR, FileRecord

_ADVANCE = update(assets).where(assets.c.asset_id == ASSET, assets.c.number < bindparam("to"))
_FORGET = (
    delete(entries).where(entries.c.asset_id == ASSET, entries.c.field != index.TEXT),
    delete(events).where(events.c.asset_id == ASSET, events.c.source.startswith("v")),
)
_SCANNED = select(commits.c.number).where(commits.c.asset_id == ASSET, commits.c.virus_scan != "not_scanned").limit(1)


def known_commits(connection: Connection, asset_id: str, *, for_update: bool = False) -> int:
    row = statements.row_of(connection, asset_id, "number", for_update=for_update)
    return row.number if row else 0


class KnownCommit(NamedTuple):
    version: int
    revision: int
    at: datetime


def commits_after(connection: Connection, asset_id: str, place: tuple[int, int]) -> list[KnownCommit]:
    """Those with a later version or revision."""
    later = tuple_(commits.c.version, commits.c.revision) > tuple_(*map(literal, place))
    query = select(commits.c.version, commits.c.revision, commits.c.at).where(commits.c.asset_id == asset_id, later)
    return [KnownCommit(*row) for row in connection.execute(query.order_by(commits.c.number))]


def latest_place(connection: Connection, asset_id: str) -> tuple[int, int]:
    row = statements.row_of(connection, asset_id, "version", "revision")
    return (row.version, row.revision) if row else (0, 0)


def ingest_of(connection: Connection, asset_id: str, number: int) -> str | None:
    found: str | None = connection.scalar(
        select(commits.c.ingest_id).where(commits.c.asset_id == asset_id, commits.c.number == number)
    )
    return found


def has_parity(connection: Connection, asset_id: str) -> bool:
    return bool((row := statements.row_of(connection, asset_id, "has_parity")) and row.has_parity)


def record(connection: Connection, entry: CommitEntry) -> None:
    """Does nothing for a commit that is known, so a writer that wakes late cannot turn the catalogue back."""
    made, title = entry.record, entry.description.title
    reach.lock_collection(connection, entry.curation.collection if entry.curation else None)
    if known_commits(connection, made.asset_id, for_update=True) >= entry.number:
        return
    shared = made.model_dump(include={"asset_id", "version", "revision", "files", "bytes", "virus_scan"})
    shared |= {"number": entry.number, "title": title}
    dates = {"created": made.at, "updated": made.at, "checked": made.at}
    own = {"external_id": made.external_id, "has_parity": entry.has_parity}
    own |= {"depositor": entry.depositor, "predates_audiences": entry.predates_audiences}
    upsert(connection, assets, shared | dates | own, keep=("created", "checked"))
    about = made.model_dump(include={"change", "ingest_id", "submitted_by", "at"})
    new_bytes = made.bytes if made.kind == "content" else sum(f.size for f in entry.content if f.tar == OWN_TAR)
    about |= {"record_sha256": entry.record_sha256, "new_bytes": new_bytes}
    statements.add_rows(connection, commits, [shared | about])
    rows = (
        {
            "asset_id": made.asset_id,
            "version": made.version,
            "path": file.path,
            "size": file.size,
            "mtime_ns": file.mtime_ns,
            "position": position,
            "tar": file.tar,
            "start": file.offset,
            "sha256": file.sha256,
            "scan": file.scan,
            "original_path": file.original_path or None,
            "made_from": links.as_column(file),
            **findings.derivation_columns(file),
            **findings.format_columns(file),
            **findings.validity_columns(file),
        }
        for position, file in enumerate(entry.content)
    )
    statements.add_rows(connection, files, rows)
    special_files.record(connection, entry)
    by_products.set_apart(connection, made.asset_id, made.version)
    scans.apply(connection, made.asset_id, made.version, made.at)
    add_events(connection, made.asset_id, made.events, f"v{entry.number}")
    log.add_commit(connection, made)
    fields.replace(connection, made.asset_id, entry.description.fields)
    descriptions.replace(connection, entry)
    if entry.curation:
        rights.record(connection, made.asset_id, entry.record_sha256, entry.curation)
    elif entry.may_be_closed:
        reach.record(connection, made.asset_id, OUT_OF_REACH)
    if made.kind != "metadata":
        texts.note_whether_all_is_read(connection, made.asset_id)
    if entry.number > 1:
        index.retire(connection, entry)
    deletions.hide_in_index(connection, made.asset_id)


def advance(connection: Connection, asset_id: str, number: int, *, has_parity: bool) -> None:
    """To a commit that is neither a version nor a revision."""
    values = {"asset": asset_id, "to": number, "number": number, "has_parity": has_parity, "advanced": now()}
    connection.execute(_ADVANCE, values)


def record_lost_parity(connection: Connection, asset_id: str) -> None:
    connection.execute(update(assets).where(assets.c.asset_id == asset_id).values(has_parity=False))


def forget_commits(connection: Connection, asset_id: str) -> None:
    """Drops what has just been read from storage again. What audits and scans found stays, and so does text."""
    if statements.row_of(connection, asset_id, "number"):
        statements.remove_rows(connection, asset_id, commits, files, tables.special_files, tables.descriptions)
        statements.change_row(connection, asset_id, number=0)
    for statement in _FORGET:  # An ingest writes to the index before the asset has a row.
        connection.execute(statement, {"asset": asset_id})


def rewind(connection: Connection, asset_id: str, number: int, version: int) -> None:
    """Drops the commits after this one, of this version, since storage has others in their place."""
    later = commits.c.asset_id == asset_id, commits.c.number > number
    sources = [f"v{one}" for one in connection.scalars(select(commits.c.number).where(*later))]
    connection.execute(delete(events).where(events.c.asset_id == asset_id, events.c.source.in_(sources)))
    connection.execute(delete(commits).where(*later))
    connection.execute(delete(entries).where(entries.c.asset_id == asset_id, entries.c.number > number))
    for table in (files, tables.special_files):
        connection.execute(delete(table).where(table.c.asset_id == asset_id, table.c.version > version))
    connection.execute(update(assets).where(assets.c.asset_id == asset_id).values(number=number, has_parity=False))


def record_new_copies(connection: Connection, asset_id: str, locations: Iterable[str], at: datetime) -> None:
    """Of an asset's first commit, which was just read back whole. A later one says nothing of those before it."""
    if known_commits(connection, asset_id) == 1:
        damage.record_copies(connection, asset_id, dict.fromkeys(locations, "good"), at)


def add(connection: Connection, entry: CommitEntry) -> None:
    """Indexes and records a commit at once."""
    index.add(connection, entry)
    record(connection, entry)


def asset_count(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(IS_ASSET)) or 0


def asset_ids(catalogue: Catalogue) -> Iterator[str]:
    return (row[0] for row in in_pages(catalogue, select(), assets.c.asset_id))


def longest_unchecked(catalogue: Catalogue) -> Iterator[tuple[datetime, str]]:
    """When each asset was last checked, and its id. One that is checked meanwhile does not come again."""
    query = select().where(assets.c.checked <= now())
    return ((row[0], row[1]) for row in in_pages(catalogue, query, assets.c.checked, assets.c.asset_id))


def external_id(connection: Connection, asset_id: str) -> str | None:
    row = statements.row_of(connection, asset_id, "external_id")
    return row.external_id if row else None


def depositor(connection: Connection, asset_id: str) -> str:
    return connection.scalar(select(assets.c.depositor).where(assets.c.asset_id == asset_id)) or ""


def record_depositor(connection: Connection, asset_id: str, person: str) -> None:
    connection.execute(update(assets).where(assets.c.asset_id == asset_id).values(depositor=person))


def was_ever_scanned(connection: Connection, asset_id: str) -> bool:
    return connection.scalar(_SCANNED, {"asset": asset_id}) is not None


def record_digest(connection: Connection, asset_id: str, number: int) -> str | None:
    query = select(commits.c.record_sha256).where(commits.c.asset_id == asset_id, commits.c.number == number)
    found: str | None = connection.scalar(query)
    return found


def version_made_by(connection: Connection, asset_id: str, ingest_id: str) -> int | None:
    own = commits.c.asset_id == asset_id, commits.c.ingest_id == ingest_id
    found: int | None = connection.scalar(select(func.max(commits.c.version)).where(*own))
    return found


def file_named(connection: Connection, asset_id: str, version: int, path: str) -> FileRecord | None:
    query = select(files).where(files.c.asset_id == asset_id, files.c.version == version, files.c.path == path)
    row = connection.execute(query).first()
    return _as_record(row) if row else None


def files_of(catalogue: Catalogue, asset_id: str, version: int, *only: ColumnElement[bool]) -> Iterator[FileRecord]:
    """In the order of their paths."""
    query = select(files).join(assets, assets.c.asset_id == files.c.asset_id)
    query = query.where(files.c.asset_id == asset_id, files.c.version == version, *only)
    return map(_as_record, in_pages(catalogue, query, files.c.position))


def _as_record(row: Any) -> FileRecord:
    place = row.path, "", row.mtime_ns, row.size, row.start, {"sha256": row.sha256}
    derivation = findings.derivation_in(row)
    return FileRecord("content", *place, tar=row.tar, derived_from=derivation, made_from=links.in_row(row))


def least_tar_sizes(connection: Connection, asset_id: str) -> dict[int, int]:
    """By version: where the last file of its own tar ends."""
    own = files.c.asset_id == asset_id, files.c.tar == OWN_TAR
    query = select(files.c.version, func.max(files.c.start + files.c.size)).where(*own)
    return {version: int(end) for version, end in connection.execute(query.group_by(files.c.version))}
