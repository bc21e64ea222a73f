"""Finds what does not add up in a delivery, before anything of it is loaded."""

import os
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from gumleaf import sheets
from gumleaf.base.problems import Code, ContentError, Problem, rejection
from gumleaf.base.settings import Settings
from gumleaf.containers.member import unreadable
from gumleaf.ingest.batch import columns, exports
from gumleaf.ingest.batch import items as matching
from gumleaf.ingest.batch.checksums import Checksums, is_a_list
from gumleaf.ingest.batch.exports import Fill
from gumleaf.ingest.batch.items import Item, Listing
from gumleaf.model.exports import MANIFEST

RECEIPT_MARK = "gumleaf_ingest_id"
"""Stands near the start of every receipt."""
_ENOUGH_TO_TELL = 4096


@frozen(repr=False)
class Delivery:
    folder: Path
    items: list[Item]
    """Those of the sheet, and then all that it lacks."""
    checksums: Checksums
    columns: tuple[str, ...] = ()
    """How those of the sheet are understood."""


def reconcile(folder: Path, sheet: Path | None, receipt: Path | None, fill: Fill, settings: Settings) -> Delivery:
    """Raises only where the delivery or its sheet cannot be read at all."""
    if not folder.is_dir():
        raise rejection(Code.SIP_NOT_FOUND, "There is no such folder. Check the path.", str(folder))
    if sheet and not sheet.is_file():
        raise rejection(Code.SIP_NOT_FOUND, "There is no such sheet. Check the path.", str(sheet))
    if closed := next((path for path in (folder, sheet) if path and not os.access(path, os.R_OK)), None):
        raise unreadable(str(closed))
    uncorrected = sheet and folder / sheet.name
    listing = Listing(folder, {path for path in (sheet, uncorrected, receipt, folder / MANIFEST) if path})
    rows = sheets.read(sheet, ["id"], ["path", "collection"]) if sheet else []
    if sheet:
        items = matching.of_rows(listing, rows, sheet.name)
    else:
        _require_no_sheet(listing, fill)
        items = matching.of_folders(listing)
    outside = list(listing.outside({item.path for item in items if item.exists}))
    for file in (folder / path for path in outside if (folder / path).is_file()):
        fill(file, _ENOUGH_TO_TELL)
    others = [path for path in outside if not is_a_receipt(folder / path)]
    lists = dict.fromkeys(path for path in others if is_a_list(folder, path))
    for name in lists:
        fill(folder / name, None)
    checksums = Checksums(folder, items, sheet)
    checksums.read_columns(sheet.name if sheet else "")
    checksums.read_lists(list(lists))
    for path in (path for path in others if path not in lists):
        message = _why_left_out(folder, path, has_sheet=bool(sheet))
        items.append(Item(path, problems=[Problem(Code.ROW_MISSING, path, message)]))
    known = {item.path.partition("/")[0] for item in items if item.problems}
    items += (Item(top, False, problems=[problem]) for top, problem in checksums.unplaced.items() if top not in known)
    exports.note_in(folder, items, fill, settings)
    if not items:
        raise rejection(Code.NO_CONTENT, "The delivery has no items. Check the folder and the sheet.", str(folder))
    return Delivery(folder, items, checksums, columns.explained(rows[0].columns) if rows else ())


def _why_left_out(folder: Path, path: str, *, has_sheet: bool) -> str:
    if "/" not in path and (folder / path).is_file():
        keeping = "give it a row in the sheet" if has_sheet else "put it into a folder"
        return (
            "This file belongs to no item, and was not stored. If it is only a note about the delivery, nothing is "
            f"missing: move it out of the folder. To store it, {keeping}."
        )
    message = "The sheet has no row for this. Add one" if has_sheet else "This is no item. Put it into a folder"
    return f"{message}, or remove it."


def _require_no_sheet(listing: Listing, fill: Fill) -> None:
    """Items that were stored without their description could not simply be stored again with it."""
    for path in (Path(entry) for entry in listing.entries("").values() if os.path.isfile(entry)):
        if path.suffix.lower() in sheets.SUFFIXES:
            fill(path, None)
            if not is_a_receipt(path) and _has_items(path):
                message = "This looks like the delivery's sheet. Give it as the sheet, or move it out of the folder."
                raise rejection(Code.SHEET_INVALID, message, path.name)


def _has_items(path: Path) -> bool:
    try:
        return bool(sheets.read(path, ["id"]))
    except ContentError as error:
        return error.problems[0].code == Code.TEXT_NOT_UTF8


def is_a_receipt(path: Path) -> bool:
    """Of an earlier run."""
    if not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        return RECEIPT_MARK.encode() in file.read(512)
    return False
