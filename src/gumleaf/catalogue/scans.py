"""Virus verdicts that were reached after the bytes were stored. They go by digest, and the latest one holds."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, func, or_, select, update

from gumleaf.base.clock import now
from gumleaf.base.spill import DiskDict, batched
from gumleaf.base.text import count
from gumleaf.catalogue import damage, examinations, statements
from gumleaf.catalogue.database import upsert
from gumleaf.catalogue.events import add_events
from gumleaf.catalogue.statements import ASSET
from gumleaf.catalogue.tables import assets, commits, files, verdicts
from gumleaf.model.files import OWN_TAR
from gumleaf.model.records import Event

_BATCH = 500


def record(
    connection: Connection,
    scanned: Mapping[str, str],
    engine: str,
    detail: str,
    at: datetime | None = None,
    *,
    but_for: str = "",
) -> list[str]:
    """Applies verdicts, by SHA-256, to the stored files of those bytes. Returns the ids of their assets.

    Each asset that this changes gets an event, `but_for` one that has its own.
    """
    at = at or now()
    changed: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], str] = {}
    holders: set[str] = set()
    for digests in batched(scanned, _BATCH):
        known = connection.execute(select(verdicts).where(verdicts.c.sha256.in_(digests)))
        # A scan that could not read a file does not clear it.
        standing = {
            one.sha256 for one in known if one.at > at or (one.scan, scanned[one.sha256]) == ("infected", "not_scanned")
        }
        if not (batch := [digest for digest in digests if digest not in standing]):
            continue
        upsert(connection, verdicts, *({"sha256": digest, "scan": scanned[digest], "at": at} for digest in batch))
        for file in connection.execute(select(files).where(files.c.sha256.in_(batch))):
            holders.add(file.asset_id)
            if file.scan != scanned[file.sha256]:
                changed[key := (file.asset_id, scanned[file.sha256])] += 1
                examples.setdefault(key, file.path)
    for (asset_id, verdict), number in changed.items():
        latest = statements.row_of(connection, asset_id, "version")
        for version in range(1, (latest.version if latest else 0) + 1):
            apply(connection, asset_id, version, at)
        said = f"{detail} The verdict holds for {count(number, 'stored file')}, such as {examples[asset_id, verdict]}."
        if asset_id != but_for:
            event = Event(type="virus check", at=at, outcome=verdict, detail=said, agent=engine)
            add_events(connection, asset_id, [event])
            examinations.put_first(connection, asset_id)  # That writes the verdict into its storage.
        if verdict == "infected":
            damage.audit_first(connection, asset_id)
    return sorted(_external_ids(connection, holders))


_VERDICT = select(verdicts.c.scan).where(verdicts.c.sha256 == files.c.sha256)
_OF_A_VERSION = files.c.asset_id == ASSET, files.c.version == bindparam("version")
_HAS_A_VERDICT = select(files.c.sha256).where(*_OF_A_VERSION, _VERDICT.exists()).limit(1)


def apply(connection: Connection, asset_id: str, version: int, scanned_at: datetime) -> None:
    """Puts what is known of a version's bytes in place of a verdict from `scanned_at` or before, or of none."""
    if not connection.scalar(_HAS_A_VERDICT, {"asset": asset_id, "version": version}):
        return
    of_version = files.c.asset_id == asset_id, files.c.version == version
    # A file that an edit has kept was not scanned again.
    later = _VERDICT.where(or_(verdicts.c.at >= scanned_at, files.c.scan == "not_scanned", files.c.tar != OWN_TAR))
    connection.execute(update(files).where(*of_version, later.exists()).values(scan=later.scalar_subquery()))
    found = set(connection.scalars(select(files.c.scan).where(*of_version).distinct()))
    summary = "infected" if "infected" in found else found.pop() if len(found) == 1 else "partial"
    for table in (assets, commits):
        connection.execute(
            update(table).where(table.c.asset_id == asset_id, table.c.version == version).values(virus_scan=summary)
        )


def infected_digests(connection: Connection) -> DiskDict[None]:
    query = select(verdicts.c.sha256).where(verdicts.c.scan == "infected")
    return DiskDict((digest, None) for digest in connection.scalars(query))


def infected_among(connection: Connection, asset_id: str) -> set[str]:
    """The digests, in any version."""
    return set(connection.scalars(_INFECTED_IN, {"asset": asset_id}))


class Infected(NamedTuple):
    sha256: str
    path: str
    at: datetime


def infected_files(connection: Connection) -> dict[str, list[Infected]]:
    """By asset id, in any version."""
    query = select(files.c.asset_id, files.c.sha256, files.c.path, verdicts.c.at).select_from(_INFECTED).distinct()
    found: dict[str, list[Infected]] = {}
    for row in connection.execute(query.where(*_IS_INFECTED)):
        found.setdefault(row.asset_id, []).append(Infected(row.sha256, row.path, row.at))
    return found


def holders_of(connection: Connection, digests: Iterable[str]) -> set[str]:
    """Their asset ids."""
    query = select(files.c.asset_id).distinct()
    return {
        one for batch in batched(digests, _BATCH) for one in connection.scalars(query.where(files.c.sha256.in_(batch)))
    }


def unscanned_digests(connection: Connection, asset_id: str) -> DiskDict[None]:
    query = select(files.c.sha256).where(files.c.asset_id == asset_id, files.c.scan == "not_scanned")
    return DiskDict((digest, None) for digest in connection.scalars(query))


def infected_paths(connection: Connection, asset_id: str, version: int | None) -> list[str]:
    """In one version, or in all."""
    query = select(files.c.path).select_from(_INFECTED).where(*_IS_INFECTED, files.c.asset_id == asset_id)
    if version is not None:
        query = query.where(files.c.version == version)
    return sorted(set(connection.scalars(query)))


def infected_assets(connection: Connection, *only: ColumnElement[bool]) -> list[tuple[str, str, int]]:
    """The id and title of each, and how many files are infected, in any version."""
    query = (
        select(assets.c.external_id, assets.c.title, func.count(files.c.path.distinct()))
        .select_from(_INFECTED.join(assets, assets.c.asset_id == files.c.asset_id))
        .where(*_IS_INFECTED, *only)
        .group_by(assets.c.asset_id)
    )
    return [(row[0], row[1], row[2]) for row in connection.execute(query.order_by(assets.c.external_id))]


# Infected bytes are never stored knowingly, so the few verdicts lead to all such files without a look at the others.
_INFECTED = verdicts.join(files, files.c.sha256 == verdicts.c.sha256)
_IS_INFECTED = verdicts.c.scan == "infected", files.c.scan == "infected"
_INFECTED_IN = select(files.c.sha256).select_from(_INFECTED).where(*_IS_INFECTED, files.c.asset_id == ASSET)


def _external_ids(connection: Connection, asset_ids: Iterable[str]) -> Iterable[str]:
    for asset_id in asset_ids:
        yield from connection.scalars(select(assets.c.external_id).where(assets.c.asset_id == asset_id))
