"""Dates as people type them. None is guessed."""

import re
from contextlib import suppress
from datetime import date

_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
)  # fmt: skip
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T ]\d\d:\d\d[\d:.+Z-]*)?)?)?", re.ASCII)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)", re.ASCII)
_YEAR_LAST = re.compile(r"(\d\d?) ?[-/.] ?(\d\d?) ?[-/.] ?(\d{4}|\d\d)", re.ASCII)
_DAY_FIRST = re.compile(r"(?P<day>\d\d?)[ .-]+(?P<month>[a-z]{3,})[ .,-]+(?P<year>\d{4})", re.ASCII)
_MONTH_FIRST = re.compile(r"(?P<month>[a-z]{3,})[ .]+(?:(?P<day>\d\d?)[ ,]+)?(?P<year>\d{4})", re.ASCII)


def readings(text: str) -> list[str]:
    """Every date that it may mean, as YYYY, YYYY-MM or YYYY-MM-DD. Empty if it is no date."""
    if found := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        year, month, day = (int(number or 0) for number in found.groups())
        return _iso(year, month, day)
    if found := _YEAR_LAST.fullmatch(text):
        one, other, year = map(int, found.groups())
        years = [year] if len(found[3]) == 4 else [1900 + year, 2000 + year]
        return sorted({iso for year in years for iso in (*_iso(year, one, other), *_iso(year, other, one))})
    if found := _DAY_FIRST.fullmatch(text.lower()) or _MONTH_FIRST.fullmatch(text.lower()):
        for month, name in enumerate(_MONTHS, 1):
            if name.startswith(found["month"]):
                return _iso(int(found["year"]), month, int(found["day"] or 0))
    return []


def doubt_about(text: str) -> str:
    """For a text that does not have exactly one reading."""
    meant = readings(text)
    cause = f"may be {' or '.join(meant)}" if meant else "is no date"
    return f"“{text[:50]}” {cause}. Write it as year-month-day."


def _iso(year: int, month: int, day: int) -> list[str]:
    """Databases write 0 for a day or a month that is not known."""
    if month or not day:
        with suppress(ValueError):
            return [date(year, month or 1, day or 1).isoformat()[: 10 if day else 7 if month else 4]]
    return []
