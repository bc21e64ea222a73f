"""Each version's links and empty folders, and what came with it but could not be stored."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from attrs import frozen
from sqlalchemy import ColumnElement, Connection, exists, func, select

from gumleaf.base.clock import from_ns
from gumleaf.catalogue import lookup, paging, statements
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.entry import CommitEntry
from gumleaf.catalogue.tables import special_files
from gumleaf.model.files import FileRecord
from gumleaf.model.results import LongTable, Table, Value

_FOLDER = "folder"
_IS_SPECIAL = special_files.c.kind != _FOLDER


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
            "kind": file.special.kind if file.special else _FOLDER,
            "target": (file.special and file.special.target) or None,
            "leads_outside": file.role == "link" and not (file.special and file.special.leads_to),
            "mtime_ns": file.mtime_ns,
        }
        for position, file in enumerate(entry.files)
        if not file.has_bytes
    )
    statements.add_rows(connection, special_files, rows)


def has_any(connection: Connection, asset_id: str) -> bool:
    return bool(connection.scalar(select(exists().where(special_files.c.asset_id == asset_id, _IS_SPECIAL))))


def empty_folders(connection: Connection, found: lookup.Found, prefix: str = "") -> Iterator[FileRecord]:
    """This folder, if it is one, and those below it."""
    row = special_files.c
    is_below = func.substr(row.path + "/", 1, len(prefix)) == prefix
    query = select(row.path, row.mtime_ns).where(*_of(found), ~_IS_SPECIAL, is_below).order_by(row.position)
    return (FileRecord("folder", path, "", mtime_ns) for path, mtime_ns in connection.execute(query))


def _of(found: lookup.Found) -> tuple[ColumnElement[bool], ...]:
    return special_files.c.asset_id == found.asset_id, special_files.c.version == found.version


def shown(catalogue: Catalogue, found: lookup.Found) -> Table[SpecialFile] | LongTable[SpecialFile]:
    """Like the history, they are for staff: a target may name anything."""
    if not found.has_history:
        return Table()
    total = paging.count(catalogue, query := select(special_files).where(*_of(found), _IS_SPECIAL))
    return paging.page(catalogue, query, [special_files.c.position], _as_value, total=total, limit=None, offset=0)


def _as_value(row: Any) -> SpecialFile:
    return SpecialFile(row.path, row.kind, row.target, bool(row.leads_outside), from_ns(row.mtime_ns))
