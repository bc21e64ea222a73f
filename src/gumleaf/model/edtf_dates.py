"""Dates in the Extended Date/Time Format (ISO 8601-2), as the `edtf` library reads them."""

import io
import math
import re
import threading
from contextlib import redirect_stdout
from functools import lru_cache
from typing import Any

Day = tuple[int, int, int] | None
"""Year, month and day, or None at an open end."""

_CHARACTERS = re.compile(r"(?=Y|.*[\dX]{4})[-\dXYES?~%/.,\[\]{} ]{1,200}", re.ASCII)
_EXTENSION = re.compile(r"[X?~%Y{]|S\d|\.\.|^/|/$|(^|/)-\d|^\[.*,|\d{4}-(2[1-9]|3\d|4[01])(?![\d-])")
_PARSING = threading.Lock()


def is_extended(text: str) -> bool:
    """Whether it seems to use what EDTF adds to plain dates. Loading the library takes a tenth of a second."""
    return bool(_CHARACTERS.fullmatch(text) and _EXTENSION.search(text))


@lru_cache(maxsize=1024)
def bounds(text: str) -> tuple[tuple[Day, Day], ...]:
    """The first and last day of the date, or of each in a set. Empty if it is not EDTF."""
    from edtf import parse_edtf

    text = re.sub("[?~% ]", "", text)  # An uncertain date is searched as the date that it names.
    text = re.sub(r"^(?=/)|(?<=/)$", "..", text)  # The library would put an unknown end ten years from the other.
    text = re.sub(r"(?<=\w)-\dX\b", "-XX", text)  # It fails on a month with one unknown digit.
    if re.search(r"E\d\d", text):  # It would work out a power of ten of any size.
        return ()
    try:
        with _PARSING, redirect_stdout(io.StringIO()):  # It prints some of its failures.
            parsed = parse_edtf(text)
            return tuple(map(_bounds, getattr(parsed, "objects", [parsed])))
    except Exception:  # Besides its own error, it raises AttributeError and others for what it cannot read.
        return ()


def _bounds(date: Any) -> tuple[Day, Day]:
    if getattr(date, "significant_digits", None):
        return _day(date.lower_fuzzy()), _day(date.upper_fuzzy())
    return _day(date.lower_strict()), _day(date.upper_strict())


def _day(bound: Any) -> Day:
    return None if bound in (math.inf, -math.inf) else (bound.tm_year, bound.tm_mon, bound.tm_mday)
