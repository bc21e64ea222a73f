"""Reads a CSV, XLSX or ODS file as people save it: a table near the top, with a column that names each row."""

import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from attrs import frozen

from gumleaf.base.problems import Code, Problem, rejection
from gumleaf.base.text import size
from gumleaf.model import field_limits
from gumleaf.model.fields import DUBLIN_CORE, Fields, field_name
from gumleaf.sheets import delimited
from gumleaf.sheets.columns import Column, headed
from gumleaf.sheets.grid import Cell, Grid, place

__all__ = ["SUFFIXES", "Row", "read"]

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".ods")
_MAX_BYTES = 200 * 10**6
_HEADER_WITHIN = 100
_LIKE_AN_ID = (  # The likeliest first
    re.compile(r"(?<![a-z])id(?![a-z])|identif|(item|object|asset|record)id"),
    re.compile(r"\bref|signatur|shelf|accession|barcode|call.?n"),
    re.compile(r"number|nummer|\b(no|nr|code|key)\b"),
    re.compile(r"folder|directory|item|object|file|path|name"),
)
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


@frozen
class Row:
    number: int
    """As a spreadsheet shows it."""
    values: Fields
    """By the name that each column means, for every column. A repeated column gives several values."""
    problems: list[Problem]
    """If there are any, the values may be wrong."""
    columns: dict[str, int]

    def one(self, name: str) -> str:
        return next(iter(self.values.get(name, ())), "")

    def where(self, name: str) -> str:
        return place(self.number, self.columns.get(name, 0))


def read(
    path: Path,
    keys: Sequence[str],
    exact: Collection[str] = (),
    name: str = "",
    encoding: str = "UTF-8",
    literal: Collection[str] = (),
) -> list[Row]:
    """The header is the row that has one of the `keys`. Those and the `exact` columns hold one name each.

    The `literal` columns are taken as they stand, with no regard to qualifiers, languages or `||`.
    A fault of the whole file is a ContentError, under `name`. A fault of one row is among that row's problems.
    """
    name = name or path.name
    grids = _grids(path, name, encoding)
    found = [(grid, header) for grid in grids if (header := _header_of(grid, keys))]
    if not found:
        wanted = " or ".join(f"“{key}”" for key in keys)
        advice = "Add a header row that has it."
        if "id" in keys and (likeliest := _likeliest_id(grids)):
            advice = f"Rename the column that names each item to “id”, perhaps “{likeliest[:50]}”, or add a header row."
        raise rejection(Code.SHEET_INVALID, f"No column is headed {wanted}. {advice}", name)
    if len(titles := list(dict.fromkeys(grid.title for grid, _ in found))) > 1:
        message = f"The worksheets {', '.join(titles)} each have such a table. Put the rows into one."
        raise rejection(Code.SHEET_INVALID, message, name)
    grid, (_, at) = max(found, key=lambda pair: pair[1][0])
    if grid.fault:
        raise rejection(Code.SHEET_INVALID, grid.fault, name)
    return list(_rows(grid, at, {*keys, *exact}, literal, name))


def _grids(path: Path, name: str, encoding: str) -> list[Grid]:
    """A workbook's worksheets, or a text as each separator would split it."""
    _require_small(path.stat().st_size, name)
    with path.open("rb") as file:
        head = file.read(4)
    if head == _OLD_OFFICE:
        message = "This is an XLS file, or has a password. Save it as XLSX, ODS or CSV, without one."
        raise rejection(Code.SHEET_INVALID, message, name)
    if head != b"PK\x03\x04":
        return delimited.grids(path.read_bytes(), name, encoding)
    from gumleaf.sheets import ods, xlsx  # Their libraries are slow to import.

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked, is_ods = sum(one.file_size for one in archive.infolist()), "content.xml" in archive.namelist()
        if unpacked <= _MAX_BYTES:
            return ods.grids(path) if is_ods else xlsx.grids(path)
    except Exception as error:  # The libraries raise whatever a damaged file runs into.
        message = f"This cannot be read as XLSX or ODS ({error}). Open it, and save it again."
        raise rejection(Code.SHEET_INVALID, message, name) from None
    _require_small(unpacked, name)
    return []


def _require_small(length: int, name: str) -> None:
    if length > _MAX_BYTES:
        raise rejection(Code.SHEET_INVALID, f"A sheet may have {size(_MAX_BYTES)}, unpacked. Split it.", name)


def _header_of(grid: Grid, keys: Sequence[str]) -> tuple[tuple[int, int], int] | None:
    """How like a header the likeliest row is, and its place. A line such as `ID, 4711` may stand above it."""
    known, candidates = {*keys, *DUBLIN_CORE, "path", "collection"}, []
    for at, (_, cells) in enumerate(grid.rows[:_HEADER_WITHIN]):
        names = [headed(cell.text).name for cell in cells if cell.text]
        if not set(keys).isdisjoint(names):
            candidates.append(((len(known.intersection(names)), len(names)), at))
    return max(candidates, key=lambda candidate: candidate[0], default=None)


def _likeliest_id(grids: list[Grid]) -> str:
    """Of the row that is most like a header: by its name, or else the first column that is none of Dublin Core."""
    rows = ([cell.text for cell in cells if cell.text] for grid in grids for _, cells in grid.rows[:_HEADER_WITHIN])
    header = max(rows, key=lambda row: (sum(headed(one).name in DUBLIN_CORE for one in row), len(row)), default=[])
    by_name = (one for form in _LIKE_AN_ID for one in header if form.search(field_name(one)))
    return next(by_name, "") or next((one for one in header if headed(one).name not in DUBLIN_CORE), "")


def _rows(grid: Grid, header_at: int, exact: set[str], literal: Collection[str], name: str) -> Iterator[Row]:
    headings = [cell.text for cell in grid.rows[header_at][1]]
    meant = [Column(one.name) if one.name in exact else one for one in (headed(text, literal) for text in headings)]
    header, written = [one.name for one in meant], list(map(field_name, headings))
    columns = {column: header.index(column) for column in header if column}
    body = [(number, cells) for number, cells in grid.rows[header_at + 1 :] if _is_data(cells, written)]
    usual = max([len(header), *(length for length, _ in Counter(len(cells) for _, cells in body).most_common(1))])
    for number, cells in body:
        values: Fields = {column: [] for column in columns}
        problems = []
        for at, cell in enumerate(cells):
            column = header[at] if at < len(header) else ""
            if said := _fault_of(cell, column, column in exact, values.get(column, []), grid.is_text):
                code = Code.VALUE_AMBIGUOUS if column in exact and not cell.fault else Code.SHEET_INVALID
                problems.append(Problem(code, name, f"{place(number, at)}: {said}"))
            if column:
                values[column] = list(dict.fromkeys([*values[column], *meant[at].values_in(cell.text)]))
        if grid.is_text and len(cells) > usual and not problems:
            said = f"Row {number} has {len(cells)} cells, not {usual}. Put a value with the separator in quotes."
            problems.append(Problem(Code.SHEET_INVALID, name, said))
        yield Row(number, values, problems, columns)


def _is_data(cells: list[Cell], header: list[str]) -> bool:
    """Not empty, and not the header again, as where two tables were joined."""
    names = [field_name(cell.text) for cell in cells]
    return any(cell.text or cell.fault for cell in cells) and list(filter(None, names)) != list(filter(None, header))


def _fault_of(cell: Cell, column: str, is_exact: bool, before: list[str], is_text: bool) -> str:
    if len(cell.text) > field_limits.MAX_CHARACTERS:
        return field_limits.too_long(column or "cell")
    if cell.text and not column:
        advice = " Or, if a value has the separator in it, put it in quotes." if is_text else ""
        return f"“{cell.text[:50]}” stands in a column without a heading. Give it one.{advice}"
    if is_exact and cell.text and before and cell.text not in before:
        return f"The columns headed “{column}” differ: “{before[0]}” and “{cell.text}”. Keep one."
    if is_exact and cell.doubt:
        return f"{cell.doubt} Format the column as text, and type the {column} again."
    return cell.fault
