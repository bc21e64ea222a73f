"""CSV, with any of the usual separators."""

import csv
import io
import sys

from gumleaf.base.problems import Code, rejection
from gumleaf.base.text import NotText, decoded
from gumleaf.sheets.grid import Grid, of_text


def grids(data: bytes, name: str, encoding: str) -> list[Grid]:
    """One for each separator. The header shows which is right."""
    try:
        text = decoded(data, encoding).removesuffix("\x1a")
    except NotText as error:
        raise rejection(Code.TEXT_NOT_UTF8, str(error), name) from None
    if "\0" in text:
        raise rejection(Code.TEXT_NOT_UTF8, "This is no CSV in UTF-8, XLSX or ODS. Save it as one of those.", name)
    # The text is in memory already, and a cell that is too long should cost only its own row.
    csv.field_size_limit(sys.maxsize)
    return [_grid(text, separator) for separator in ",;\t|" if separator in text or separator == ","]


def _grid(text: str, separator: str) -> Grid:
    rows, fault = [], ""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for number, cells in enumerate(reader, 1):
            rows.append((number, [of_text(cell) for cell in cells]))
    except csv.Error as error:
        fault = (
            f"Row {len(rows) + 1} cannot be read ({error}). Put the whole value in quotes, and double each quote in it."
        )
    return Grid("", rows, is_text=True, fault=fault)
