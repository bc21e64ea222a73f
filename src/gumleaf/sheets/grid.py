"""What all kinds of sheet are read into."""

import re
from datetime import date, datetime, time
from decimal import Decimal
from typing import NamedTuple

from attrs import frozen

_ERRORS = re.compile(r"#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|#+)|Err:\d{3}")
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'('*(?:[-+=@].*|\d+))""", re.DOTALL)
_INVISIBLE = "\ufeff\u200b"
MAX_ROWS, MAX_COLUMNS = 1 << 20, 1 << 14


class Cell(NamedTuple):
    text: str = ""
    fault: str = ""
    """Why its value is not known."""
    doubt: str = ""
    """Why it may not be what was typed, which matters in an id."""


@frozen
class Grid:
    title: str
    rows: list[tuple[int, list[Cell]]]
    """Each with its number. Empty ones may be left out."""
    is_text: bool = False
    fault: str = ""
    """Why it could not be read to its end."""


def place(row: int, column: int) -> str:
    letters, number = "", column + 1
    while number:
        number, rest = divmod(number - 1, 26)
        letters = chr(ord("A") + rest) + letters
    return f"Row {row}, column {letters}"


def of_text(typed: str) -> Cell:
    text = typed.replace("\r\n", "\n").strip().strip(_INVISIBLE).strip()
    if _ERRORS.fullmatch(text):
        return Cell(fault=f"The spreadsheet shows {text} here. Correct the cell.")
    if kept := _KEPT_AS_TEXT.fullmatch(text):  # The ways to keep a spreadsheet from changing `007`.
        return Cell(kept[1] or kept[2] or "")
    return Cell(text, doubt=f"A spreadsheet has rounded a number to {text}." if _ROUNDED.fullmatch(text) else "")


def of_number(value: float | Decimal, shown: str | None) -> Cell:
    """`shown` is None where the cell's format is one that only a spreadsheet can apply."""
    plain = f"{Decimal(f'{value:.15g}'):f}"
    if abs(float(value)) >= 10**15:
        return Cell(
            plain, fault="A spreadsheet keeps only 15 digits of a number. Format the cell as text, and type it again."
        )
    is_as_typed = shown is not None and shown.isdigit() and int(shown) == value
    return Cell(shown or plain, doubt="" if is_as_typed else f"The spreadsheet holds this as the number {plain}.")


def of_date(value: date, *, shows_day: bool, shows_month: bool) -> Cell:
    """A cell that shows `May 1901` holds the first of that month, which nobody typed."""
    has_time = isinstance(value, datetime) and value.time() != time()
    text = value.isoformat()[: 19 if has_time and shows_day else 10 if shows_day else 7 if shows_month else 4]
    return Cell(text, doubt=f"The spreadsheet has made the date {text} of this.")


def repeat_downwards(rows: dict[int, list[Cell]], first: int, last: int, column: int) -> None:
    """Cells that are merged down a column say the same of each row."""
    if column < len(top := rows.get(first, [])):
        for cells in (rows[number] for number in range(first + 1, min(last, max(rows)) + 1) if number in rows):
            cells.extend([Cell()] * (column + 1 - len(cells)))
            cells[column] = top[column]
