"""Writes a table as CSV or XLSX, so that no value runs as a formula and each is read back as it was."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from gumleaf.base.text import spreadsheet, xml_safe
from gumleaf.sheets.grid import Cell, of_text

SUFFIXES = (".csv", ".xlsx")
_COLUMN_WIDTH = 24
_LIKE_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
"""XLSX writes some characters as `_x000D_`, so text of that form has its first `_` written so."""


def write(path: Path, suffix: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    if suffix == ".xlsx":
        _write_xlsx(path, header, rows)
        return
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Without the mark, Excel takes another encoding.
        writer = csv.writer(file)
        writer.writerow(map(_for_csv, header))
        writer.writerows(map(_for_csv, row) for row in rows)


def _write_xlsx(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    import openpyxl  # It is slow to import.
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Assets")
    sheet.freeze_panes = "B2"
    for number in range(1, len(header) + 1):
        sheet.column_dimensions[get_column_letter(number)].width = _COLUMN_WIDTH

    def as_text(value: str) -> object:
        cell = WriteOnlyCell(sheet, _LIKE_AN_ESCAPE.sub("_x005F_", xml_safe(_readable(value))) or None)
        cell.number_format = "@"  # What is typed into it later stays text, too.
        if value:
            cell.data_type = "s"
        return cell

    sheet.append([as_text(name) for name in header])
    for row in rows:
        sheet.append([as_text(value) for value in row])
    book.save(path)


def _for_csv(value: str) -> str:
    is_changed_as_a_number = value.isdecimal() and len(value) > 1 and (value.startswith("0") or len(value) > 11)
    if is_changed_as_a_number:
        return f"'{value}"
    return spreadsheet(value) if spreadsheet(value) != value else _readable(value)


def _readable(value: str) -> str:
    """For what looks like an escape, an error or a rounded number. A quote within would end the formula's text."""
    if of_text(value) == Cell(value):
        return value
    if of_text(f"'{value}") == Cell(value):
        return f"'{value}"
    return value if '"' in value else f'="{value}"'
