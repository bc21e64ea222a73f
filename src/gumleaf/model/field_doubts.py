"""What may be a slip in the fields that a person gives. They are kept as typed all the same."""

import difflib
import re
from collections.abc import Iterator

from gumleaf.base.problems import Code, Problem
from gumleaf.model import dates
from gumleaf.model.fields import DUBLIN_CORE, Fields, is_a_date

_TWO_WAY_DATE = re.compile(r"\b(0?[1-9]|1[0-2])[/-](0?[1-9]|1[0-2])[/-](\d{4}|\d\d)\b")


def warnings(fields: Fields) -> Iterator[Problem]:
    for name, doubt in about_dates(fields):
        yield _about(name, doubt)
    for name, values in fields.items():
        if values and (meant := near_dublin_core(name)):
            message = f"“{name}” is kept as a field of its own. Did you mean Dublin Core's {meant}?"
            yield Problem(Code.FIELD_NAME_UNUSUAL, "", message)


def about_dates(fields: Fields) -> Iterator[tuple[str, str]]:
    """Each doubt, after the name of its field."""
    for name in filter(is_a_date, fields):
        for value in fields[name]:
            if (date := _TWO_WAY_DATE.search(value)) and int(date[1]) != int(date[2]):
                yield name, f"either number of {value} may be the month"
            elif re.fullmatch(r"\d{1,2}|\d{5}", value):
                yield name, f"{value} may be a spreadsheet's count of days, and no search by date finds it"
            elif doubt := _unread(value):
                yield name, doubt


def unread_dates(fields: Fields) -> Iterator[Problem]:
    for name in filter(is_a_date, fields):
        yield from (_about(name, doubt) for doubt in map(_unread, fields[name]) if doubt)


def _unread(value: str) -> str:
    return f"“{value[:100]}” {doubt}" if (doubt := dates.read(value).doubt) else ""


def _about(name: str, doubt: str) -> Problem:
    return Problem(Code.VALUE_AMBIGUOUS, "", f"The field {name}: {doubt}. It is kept as typed.")


def near_dublin_core(name: str) -> str | None:
    """The name that may have been meant. One with a qualifier, such as `subject.lcsh`, is no slip."""
    if name.partition(".")[0] in DUBLIN_CORE:
        return None
    return next(iter(difflib.get_close_matches(name, DUBLIN_CORE, n=1, cutoff=0.8)), None)
