"""The page of fields: the tables that map each schema onto Dublin Core, and dates as the parser reads them."""

import calendar
from collections.abc import Iterator, Mapping

from gumleaf.metadata import access_fields, crosswalk
from gumleaf.model import dates, fields
from tools.reference.markdown import codes, table

_SCHEMAS: dict[str, Mapping[str, str]] = {
    "DCTERMS": fields.ELEMENT_OF,
    "DSpace": {".".join(qualified): name for qualified, name in fields.OF_DSPACE.items()},
    "MODS": crosswalk.OF_MODS,
    "EAD": crosswalk.OF_EAD,
    "MARC": crosswalk.OF_MARC,
    "Kitodo and Goobi": crosswalk.OF_KITODO,
    "Bags": crosswalk.OF_BAGS,
}
_DATES = (
    "1901-05-03", "19010503", "3 May 1901", "May 3rd, 1901", "25/04/1901", "3.5.1901", "1901-05", "Mai 1901",
    "c. 1901", "[1901?]", "03/04/1901", "1901/1903", "1901-1903", "1914-18", "1920-21", "1900s", "190-",
    "19th century", "before 1900", "after 1900", "not before 1900", "1984/..", "1984-", "since 1984", "../1884",
    "until 1884", "850", "AD 79", "1500-1200 BCE", "5th century BC", "-1985", "Y-17000", "2001-21", "19XX",
    "2004-06~", "[1667,1670..1672]", "79", "31.02.1911", "03/04/85", "1320 AH", "1903-1901", "undated", "n.d.",
)  # fmt: skip


def paragraphs() -> Iterator[str]:
    yield "# Fields and dates"
    yield f"Dublin Core's [fields](../archivists/description.md) are {codes(fields.DUBLIN_CORE)}."
    for schema, names in _SCHEMAS.items():
        yield f"## {schema}"
        rows = (
            (f"`{name}`", codes(one for one in names if names[one] == name)) for name in dict.fromkeys(names.values())
        )
        yield table(["Field", "Read from"], rows)
    yield from _that_restrict()
    yield "## Dates"
    yield table(["Written", "Searched as", "Warning"], map(_date, _DATES))


def _that_restrict() -> Iterator[str]:
    yield "## Fields that restrict"
    yield (
        "These names [speak of access](../archivists/restrictions.md#fields), also after `public` or a prefix such as "
        "`local.`, and however their words are joined. `unrestricted` does not, nor does a name that is only about use "
        "or copyright."
    )
    rows = [
        (f"Is one of {codes(access_fields.OPENING_NAMES)}", "`yes`"),
        (f"Is one of {codes(access_fields.CLOSING_NAMES)}", "`no`, `none`"),
        (f"Has any of {codes(access_fields.CLOSING_WORDS)}", "`no`, `none`"),
    ]
    yield table(["The name", "Also open if it says"], rows)
    yield (
        "A value goes by its name in its own schema, even where it is shown as `rights` or `date`. So these count: "
        "`dcterms:accessRights`, EAD's `accessrestrict`, a MODS `accessCondition` of the type `restriction on access`, "
        "MARC's 506, and a DSpace qualifier such as `embargoEnd`."
    )


def _date(written: str) -> tuple[str, str, str]:
    periods, doubt = dates.read(written)
    return f"`{written}`", "; ".join(map(_period, periods)) or "Words only", f"It {doubt}." if doubt else ""


def _period(period: dates.Period) -> str:
    first, last = _day(period.first), _day(period.last)
    if period.first == dates.ALWAYS.first:
        return f"Until {last}"
    if period.last == dates.ALWAYS.last:
        return f"From {first}"
    return first if first == last else f"{first} to {last}"


def _day(number: int) -> str:
    """In a period, every month ends on its day 31, and the year 0 is 1 BC."""
    year, month, day = number // 10_000, number // 100 % 100, number % 100
    day = min(day, calendar.monthrange(year, month)[1])
    return f"{day} {calendar.month_name[month]} {year if year > 0 else f'{1 - year} BC'}"
