"""Excel's workbooks, through openpyxl."""

import re
import warnings
from collections import defaultdict
from datetime import date
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from gumleaf.sheets.grid import Cell, Grid, of_date, of_number, of_text, repeat_downwards

_NO_RESULT = Cell(fault="This formula has no saved result. Open the file in a spreadsheet, and save it.")
_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|\\.')


def grids(path: Path) -> list[Grid]:
    # As files, since openpyxl goes by a name's extension. It gives either a formula or its result.
    with warnings.catch_warnings(action="ignore"), path.open("rb") as one, path.open("rb") as other:
        results, formulas = openpyxl.load_workbook(one, data_only=True), openpyxl.load_workbook(other)
    visible = (sheet for sheet in results.worksheets if sheet.sheet_state == "visible")
    return [_grid(sheet, formulas[sheet.title]) for sheet in visible]


def _grid(sheet: Any, formulas: Any) -> Grid:
    rows: dict[int, list[Cell]] = defaultdict(list)
    # Its public ways would make a cell for every place up to the farthest one that has a colour.
    for (number, column), found in sorted(sheet._cells.items()):
        has_no_result = (
            found.value is None and found.data_type == "n" and formulas.cell(number, column).data_type == "f"
        )
        if (cell := _NO_RESULT if has_no_result else _cell(found)) != Cell():
            rows[number] += [*[Cell()] * (column - 1 - len(rows[number])), cell]
    for merged in sheet.merged_cells.ranges:
        repeat_downwards(rows, merged.min_row, merged.max_row, merged.min_col - 1)
    return Grid(sheet.title, list(rows.items()))


def _cell(found: Any) -> Cell:
    value = found.value
    if value is None:
        return Cell()
    if isinstance(value, str):
        return of_text(unescape(value))
    if isinstance(value, date):
        letters = _LITERALS.sub("", found.number_format).lower()
        return of_date(value, shows_day="d" in letters, shows_month="m" in letters)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return Cell(str(value), doubt=f"The spreadsheet has made {value} of this.")
    return of_number(value, _shown(value, found.number_format))


def _shown(value: float, form: str) -> str | None:
    if form in ("General", "@"):
        return f"{value:.0f}" if value == int(value) else None
    if (zeros := re.fullmatch(r"(0+)(?:\.(0+))?", form)) and value == round(value, places := len(zeros[2] or "")):
        return f"{value:0{len(form)}.{places}f}"
    return f"{value * 100:.12g}%" if form.endswith("%") else None
