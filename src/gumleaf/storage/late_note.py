"""What a late location says of itself, for the day on which it is all that is left."""

import re
from datetime import datetime

from gumleaf.storage.backend import Backend, get, put

_KEY = "gumleaf.late.txt"
_DATE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d\+00:00")


def write(backend: Backend, whole_until: datetime) -> None:
    at = whole_until.isoformat(timespec="minutes")
    put(backend, _KEY, f"This location is filled late. It has all that was stored until {at}.\n".encode())


def whole_until(backend: Backend) -> datetime | None:
    """None if it was never late."""
    found = _DATE.search((get(backend, _KEY) or b"").decode(errors="replace"))
    return datetime.fromisoformat(found[0]) if found else None
