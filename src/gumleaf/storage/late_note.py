"""What a late location says of itself, for the day on which the others are lost or restored from a backup."""

import re
from datetime import datetime
from typing import NamedTuple

from gumleaf.base.clock import EPOCH
from gumleaf.storage.backend import Backend, get, put

_KEY = "gumleaf.late.txt"
_DATE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d\+00:00")
_NUMBER = re.compile(r"This is note (\d+)\.")


class Note(NamedTuple):
    whole_until: datetime = EPOCH
    number: int = 0
    """Counts the notes. The catalogue counts them too, so one with a lower number has missed something."""


def write(backend: Backend, note: Note) -> None:
    at = note.whole_until.isoformat(timespec="minutes")
    text = f"This location is filled late. It has all that was stored until {at}. This is note {note.number}.\n"
    put(backend, _KEY, text.encode())


def read(backend: Backend) -> Note:
    text = (get(backend, _KEY) or b"").decode(errors="replace")
    date, number = _DATE.search(text), _NUMBER.search(text)
    return Note(datetime.fromisoformat(date[0]) if date else EPOCH, int(number[1]) if number else 0)


def whole_until(backend: Backend) -> datetime | None:
    """None if it was never late."""
    return None if (note := read(backend)) == Note() else note.whole_until
