"""What a depositor gets for a delivery: each item's outcome, and the files that were stored, with their checksums."""

import csv
import os
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from types import SimpleNamespace

from gumleaf.base import full_lists
from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.base.problems import UsageError
from gumleaf.base.text import count, printable, size, spreadsheet
from gumleaf.base.version import SOFTWARE
from gumleaf.catalogue import holdings
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.scope import Scope
from gumleaf.ingest.batch.reconciling import RECEIPT_MARK, is_a_receipt
from gumleaf.model.actions import Action
from gumleaf.model.files import FileRecord
from gumleaf.model.results import BatchResult, IngestResult
from gumleaf.reporting.templates import template

OPEN = {
    "rejected": "Not stored",
    "error": "Not stored yet",
    "cancelled": "Not stored, since the batch was stopped",
    "held": "Waits for review",
}
_DONE = {
    "stored": "Stored",
    "migrated": "Stored as a new version",
    "metadata_updated": "Description updated",
    "duplicate": "Stored already",
    "valid": "In order",
}


def place_for(
    home: Home, run_id: str, wanted: Path | None, delivery: Path | None = None, sheet: Path | None = None
) -> Path:
    """Checked beforehand, so that a long batch does not end without its receipt."""
    if wanted is None:
        return full_lists.folder_for(home, run_id) / "receipt.html"
    if wanted.suffix.lower() not in (".html", ".htm", ".csv"):
        raise UsageError(f"A receipt is an .html or a .csv file, not {wanted.name}.")
    if wanted.is_dir() or not wanted.parent.is_dir() or not os.access(wanted.parent, os.W_OK):
        raise UsageError(f"The receipt cannot be written as {wanted}. Name a file in a folder that is writable.")
    is_in_the_way = wanted == sheet or (delivery and wanted.is_relative_to(delivery))
    if is_in_the_way and not (wanted.parent == delivery and (not wanted.exists() or is_a_receipt(wanted))):
        raise UsageError(f"{wanted} is a part of the delivery. Write the receipt elsewhere.")
    return wanted


def write(
    catalogue: Catalogue, scope: Scope, name: str, results: BatchResult, target: Path, *, is_dry_run: bool
) -> Path:
    is_csv = target.suffix.lower() == ".csv"
    with target.open("w", encoding="utf-8", newline="") as file:
        file.writelines(text(catalogue, scope, name, results, as_csv=is_csv, is_dry_run=is_dry_run))
    return target


def text(
    catalogue: Catalogue, scope: Scope, name: str, results: BatchResult, *, as_csv: bool, is_dry_run: bool = False
) -> Iterator[str]:
    if as_csv:
        # Excel needs the byte-order mark. `writerow` returns what `write` does.
        return chain("\ufeff", map(csv.writer(SimpleNamespace(write=str)).writerow, _rows(catalogue, scope, results)))
    return template("receipt.html").generate(
        name=printable(name),
        is_dry_run=is_dry_run,
        open=[result for result in results if result.outcome in OPEN],
        done=[result for result in results if result.outcome in _DONE],
        unread=[result for result in results if result.outcome == "to_download"],
        skipped=[result for result in results if result.outcome == "skipped"],
        files_of=partial(_files, catalogue, scope),
        words=OPEN | _DONE,
        made=now(),
        mark=RECEIPT_MARK,
        software=SOFTWARE,
        count=count,
        size=size,
        printable=printable,
    )


def _files(catalogue: Catalogue, scope: Scope, result: IngestResult) -> Iterator[FileRecord]:
    if result.asset_id and result.version and result.outcome not in OPEN:
        yield from holdings.files_of(catalogue, result.asset_id, result.version, scope.where(Action.SEE_IN_A_RECEIPT))


def _rows(catalogue: Catalogue, scope: Scope, results: BatchResult) -> Iterator[Sequence[object]]:
    """A row for each file, and one for an item that has stored none. Remarks stand in an item's first row."""
    yield ["item", "outcome", "id", "version", "file", "size", "sha256", "problems", "warnings", RECEIPT_MARK]
    for result in results:
        remarks = [spreadsheet("\n".join(map(str, found))) for found in (result.problems, result.warnings)]
        item = spreadsheet(result.sip), result.outcome, spreadsheet(result.external_id or ""), result.version
        rows = ((spreadsheet(one.path), one.size, one.sha256) for one in _files(catalogue, scope, result))
        yield [*item, *next(rows, ("", "", "")), *remarks, result.ingest_id]
        yield from ([*item, *row, "", "", result.ingest_id] for row in rows)
