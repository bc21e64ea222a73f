"""Each version's links, and what came with it but could not be stored."""

from datetime import datetime
from typing import Any

from attrs import frozen
from sqlalchemy import Connection, exists, insert, select

from gumleaf.base.clock import from_ns
from gumleaf.base.spill import batched
from gumleaf.catalogue import lookup, paging
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.entry import CommitEntry
from gumleaf.catalogue.tables import special_files
from gumleaf.model.results import LongTable, Table, Value


@frozen
class SpecialFile(Value):
    path: str
    kind: str
    """`link`, or what it was that could not be stored."""
    target: str | None
    leads_outside: bool
    """Such a link is not made again."""
    modified: datetime


def record(connection: Connection, entry: CommitEntry) -> None:
    rows = (
        {
            "asset_id": entry.record.asset_id,
            "version": entry.record.version,
            "position": position,
            "path": file.path,
            "kind": file.special.kind,
            "target": file.special.target or None,
            "leads_outside": file.role == "link" and file.special.leads_to is None,
            "mtime_ns": file.mtime_ns,
        }
        for position, file in enumerate(entry.files)
        if file.special
    )
    for batch in batched(rows, 5000):
        connection.execute(insert(special_files), batch)


def has_any(connection: Connection, asset_id: str) -> bool:
    return bool(connection.scalar(select(exists().where(special_files.c.asset_id == asset_id))))


def shown(catalogue: Catalogue, found: lookup.Found) -> Table[SpecialFile] | LongTable[SpecialFile]:
    """Like the history, they are for staff: a target may name anything."""
    if not found.has_history:
        return Table()
    own = special_files.c.asset_id == found.asset_id, special_files.c.version == found.version
    total = paging.count(catalogue, query := select(special_files).where(*own))
    return paging.page(catalogue, query, [special_files.c.position], _as_value, total=total, limit=None, offset=0)


def _as_value(row: Any) -> SpecialFile:
    return SpecialFile(row.path, row.kind, row.target, bool(row.leads_outside), from_ns(row.mtime_ns))
