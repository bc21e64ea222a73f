"""What each file was made from, as the column `made_from` has it: JSON pairs of a path and a SHA-256."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import Connection, bindparam, select, update
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from gumleaf.base.spill import batched
from gumleaf.catalogue.database import Catalogue, in_pages
from gumleaf.catalogue.tables import files
from gumleaf.model.files import FileRecord, Original

COLUMNS = files.c.path, files.c.size, files.c.sha256, files.c.made_from


def as_column(file: FileRecord) -> str | None:
    return json.dumps(file.made_from) if file.made_from else None


def in_row(row: Any) -> tuple[Original, ...]:
    return tuple(Original(*pair) for pair in json.loads(row.made_from)) if row.made_from else ()


def paths_in_row(row: Any) -> list[str]:
    return list(dict.fromkeys(one.path for one in in_row(row)))


def as_file(row: Any) -> FileRecord:
    """With only what `COLUMNS` have, which is enough to tell whose fate it shares."""
    return FileRecord("content", row.path, "", 0, row.size, digests={"sha256": row.sha256}, made_from=in_row(row))


def copies(catalogue: Catalogue, asset_id: str) -> Iterator[FileRecord]:
    """In all versions."""
    query = select(*COLUMNS).where(files.c.asset_id == asset_id, files.c.made_from.is_not(None))
    return map(as_file, in_pages(catalogue, query, files.c.version, files.c.position))


def record(connection: Connection, asset_id: str, linked: Iterable[tuple[int, FileRecord]]) -> None:
    """For files that were catalogued without their links. Each comes with its version."""
    own = files.c.asset_id == asset_id, files.c.version == bindparam("its_version")
    change = update(files).where(*own, files.c.sha256 == bindparam("digest"), files.c.path == bindparam("its_path"))
    rows = ({"its_version": n, "digest": f.sha256, "its_path": f.path, "made_from": as_column(f)} for n, f in linked)
    for batch in batched(rows, 1000):
        connection.execute(change, batch)


class DigestsIn(FunctionElement[str]):
    """A subquery for the digests in one value of the column."""

    inherit_cache = True


@compiles(DigestsIn, "sqlite")
def _in_sqlite(element: DigestsIn, compiler: SQLCompiler, **options: Any) -> str:
    return f"(SELECT json_extract(value, '$[1]') FROM json_each({compiler.process(element.clauses, **options)}))"


@compiles(DigestsIn, "postgresql")
def _in_postgresql(element: DigestsIn, compiler: SQLCompiler, **options: Any) -> str:
    return (
        f"(SELECT value ->> 1 FROM json_array_elements(CAST({compiler.process(element.clauses, **options)} AS json)))"
    )
