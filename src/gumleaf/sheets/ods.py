"""OpenDocument's workbooks, through odfdo. Each cell holds the text that it shows, too."""

import io
import re
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from odfdo import Document

from gumleaf.sheets.grid import MAX_COLUMNS, MAX_ROWS, Cell, Grid, of_date, of_number, of_text, repeat_downwards

_MAX_CELLS = 20_000_000  # A few bytes can repeat a cell over the whole sheet.


def grids(path: Path) -> list[Grid]:
    document: Any = Document(io.BytesIO(path.read_bytes()))
    return [_grid(document, table) for table in document.body.tables if document.get_table_displayed(table.name)]


def _grid(document: Any, table: Any) -> Grid:
    rows: dict[int, list[Cell]] = {}
    merged: list[tuple[int, int, int]] = []
    number, total = 1, 0
    for row in table.get_elements("descendant::table:table-row"):
        cells, column, times = list[Cell](), 0, row.repeated or 1
        for found in row.get_elements("table:table-cell|table:covered-table-cell"):
            repeated = min(found.repeated or 1, MAX_COLUMNS)
            if found.tag == "table:table-cell" and (cell := _cell(document, found)) != Cell():
                cells += [*[Cell()] * (min(column, MAX_COLUMNS) - len(cells)), *[cell] * repeated]
                merged.append((number, number + int(found.get_attribute("table:number-rows-spanned") or 1) - 1, column))
            column += repeated
        if (total := total + len(cells) * times) > _MAX_CELLS:
            raise ValueError(f"it has more than {_MAX_CELLS:,} cells")
        if cells:
            rows |= {at: list(cells) for at in range(number, min(number + times, MAX_ROWS + 1))}
        number += times
    for first, last, column in (one for one in merged if one[1] > one[0]):
        repeat_downwards(rows, first, last, column)
    return Grid(table.name, list(rows.items()))


def _cell(document: Any, found: Any) -> Cell:
    shown = "\n".join(paragraph.inner_text.removesuffix("\n") for paragraph in found.get_elements("text:p"))
    value = found.value
    if isinstance(value, date):
        style = document.get_style("table-cell", found.style) if found.style else None
        name = style and style.get_attribute("style:data-style-name")
        form = document.get_style("date", name) if name else None
        has_day = bool(form.get_elements("number:day")) if form else len(re.findall(r"\w+", shown)) != 2
        return of_date(value, shows_day=has_day, shows_month=not form or bool(form.get_elements("number:month")))
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        return of_number(
            value, shown if re.fullmatch(r"\d+|.*%", shown) and (value == int(value) or "%" in shown) else None
        )
    return of_text(shown or str(value or ""))
