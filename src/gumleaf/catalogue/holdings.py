"""Records assets, their commits, files, events and copies."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import islice

from sqlalchemy import Connection, delete, insert, select, update

from gumleaf.aip.files import Format
from gumleaf.aip.record import Event
from gumleaf.catalogue import index
from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.entry import CommitEntry
from gumleaf.catalogue.tables import assets, commits, copies, entries, events, files
from gumleaf.results import AuditResult


def known_commits(connection: Connection, asset_id: str, *, for_update: bool = False) -> int:
    query = select(assets.c.number).where(assets.c.asset_id == asset_id)
    return connection.scalar(query.with_for_update() if for_update else query) or 0


def record(connection: Connection, entry: CommitEntry) -> None:
    """Does nothing for a commit that is known, so a writer that wakes late cannot turn the catalogue back."""
    made, title = entry.record, entry.description.title
    if known_commits(connection, made.asset_id, for_update=True) >= entry.number:
        return
    shared = made.model_dump(include={"asset_id", "version", "revision", "files", "bytes", "virus_scan"})
    shared |= {"number": entry.number, "title": title}
    dates = {"created": made.at, "updated": made.at, "checked": made.at}
    upsert(connection, assets, shared | dates | {"external_id": made.external_id}, keep=("created", "checked"))
    about = made.model_dump(include={"change", "ingest_id", "submitted_by", "at"})
    connection.execute(insert(commits), shared | about | {"record_sha256": entry.record_sha256})
    rows = (
        {
            "asset_id": made.asset_id,
            "version": made.version,
            "path": file.path,
            "size": file.size,
            "mtime_ns": file.mtime_ns,
            "position": file.offset,
            "sha256": file.sha256,
            "puid": found.puid,
            "mime": found.mime,
            "format": found.name,
            "scan": file.scan,
        }
        for file in entry.content
        for found in [file.format or Format()]
    )
    while batch := list(islice(rows, 5000)):
        connection.execute(insert(files), batch)
    add_events(connection, made.asset_id, made.events, f"v{entry.number}")
    index.retire(connection, entry)


def add_events(connection: Connection, asset_id: str, happened: Iterable[Event], source: str = "") -> None:
    if rows := [
        event.model_dump(exclude={"agent_type"}) | {"asset_id": asset_id, "source": source} for event in happened
    ]:
        connection.execute(insert(events), rows)


def forget_stored(connection: Connection, asset_id: str) -> None:
    """Drops what a rebuild reads from storage again. The results of audits stay."""
    for table in (commits, files, entries):
        connection.execute(delete(table).where(table.c.asset_id == asset_id))
    connection.execute(delete(events).where(events.c.asset_id == asset_id, events.c.source != ""))
    connection.execute(update(assets).where(assets.c.asset_id == asset_id).values(number=0))


def record_new_copies(connection: Connection, asset_id: str, locations: Iterable[str], at: datetime) -> None:
    """Of an asset's first commit, which was just read back whole. A later one says nothing of those before it."""
    if known_commits(connection, asset_id) == 1:
        _record_copies(connection, asset_id, dict.fromkeys(locations, "good"), at)


def _record_copies(connection: Connection, asset_id: str, outcomes: Mapping[str, str], at: datetime) -> None:
    for location, outcome in outcomes.items():
        upsert(connection, copies, {"asset_id": asset_id, "location": location, "outcome": outcome, "checked": at})


def record_audit(connection: Connection, result: AuditResult, at: datetime) -> None:
    """`checked` moves on whatever the outcome, so that an asset that cannot be read does not starve the others."""
    values: dict[str, object] = {"checked": at}
    last = connection.scalar(select(assets.c.audit_outcome).where(assets.c.asset_id == result.asset_id))
    if result.outcome != "unchecked" or last != "damaged":  # An outage does not make known damage go away.
        values |= {"audited": at, "audit_outcome": result.outcome}
    connection.execute(update(assets).where(assets.c.asset_id == result.asset_id).values(values))
    _record_copies(connection, result.asset_id, result.copies, at)
