"""A field that speaks of access restricts unless it plainly says open, until the date that it gives."""

import re
from collections.abc import Iterable, Iterator
from datetime import date

from gumleaf.base.clock import now
from gumleaf.metadata import openness, rights_terms, xml
from gumleaf.metadata.crosswalk import Statement
from gumleaf.model import typed_dates
from gumleaf.model.curation import Restriction

OPENING_NAMES = (
    "access",
    "access right",
    "access rights",
    "access level",
    "access status",
    "access type",
    "visibility",
)
"""The names to which "yes" means open."""
CLOSING_NAMES = ("closed", "confidential")
CLOSING_WORDS = (
    "embargo", "restrict", "closed until", "closed till", "access condition", "access terms", "conditions of access",
    "conditions governing access",
)  # fmt: skip
"""Anywhere in a name, but after "un" or "non". To such a name, and to the closing names, "no" means open."""
WORDS = ("access", "visibility", "embargo", "restrict", "closed", "confidential", "datafield")
"""A METS with a field that restricts has one of these."""


def _any_of(names: Iterable[str]) -> str:
    return "|".join(names).replace(" ", " ?")


_START = "(^|[.:])(public ?)?"
_OPENING = re.compile(rf"{_START}({_any_of(OPENING_NAMES)})$")
_CLOSING = re.compile(rf"{_START}({_any_of(CLOSING_NAMES)})$|(?<!un)(?<!non)({_any_of(CLOSING_WORDS)})")
_ABOUT_USE = re.compile(r"\b(use|usage|reuse|reproduction|copy\w*|licen[cs]\w*)(\b|restrict)")
_STARTS_BY_CLOSING = re.compile(rf"(.*/|access:? (is )?|under )?({openness.CLOSING.pattern})")
_YES, _NO = ("yes", "y", "true"), ("no", "n", "false", "0", "none", "none known")
_NOTHING = ("-", "n/a", "na", "not applicable")
_BEFORE_THE_END = re.compile(
    r"^.*\b(until|till|ends|expires|opens? (from|after|on|in)):? "
    r"|^((embargoed|restricted|closed) )?((from )?\d\S* )?(to|through) "
)


def among(statements: Iterable[Statement]) -> Iterator[tuple[str, str]]:
    """The name and value of each that is about access. Dublin Core's `rights` is mostly about copyright."""
    for one in statements:
        if name := name_if_about_access(one):
            yield name, one.value
        elif one.name == "rights" and _STARTS_BY_CLOSING.match(one.value.lower()):
            yield one.name, one.value


def name_if_about_access(statement: Statement) -> str | None:
    """A value that is shown as a mere `rights` or `date` may have a more telling name in its own schema."""
    element, names = statement.element, [statement.name]
    if qualifier := element.get("qualifier"):
        names.append(f"{statement.name}.{qualifier.lower()}")
    elif statement.name == "rights" and next(element.iterancestors()).get("tag") == "506":  # In MARC.
        names.append("restrictions on access")
    elif statement.name == "rights":
        written = (one.lower().rpartition("/")[2] for one in (xml.local_name(element), *element.values()))
        names += (one for one in written if one != "accesscondition")  # MODS calls any note of rights that.
    return next(filter(_answers_that_open, names), None)


def _answers_that_open(name: str) -> tuple[str, ...]:
    """Empty for a name that does not speak of access, such as `use restrictions`."""
    if _CLOSING.search(plain := _plain(name)) and ("access" in plain or not _ABOUT_USE.search(plain)):
        return _NO
    return _YES if _OPENING.search(plain) else ()


def restrictions_of(fields: Iterable[tuple[str, str]]) -> Iterator[Restriction]:
    """Of the names and values of one description. `access: embargoed` ends with the date that stands beside it."""
    closing = [(name, value, _last_day(name, value)) for name, value in fields if not _is_open(name, value)]
    embargo_ends = max((end for name, _, end in closing if end and "embargo" in name), default=None)
    for name, value, end in closing:
        if end is None and embargo_ends and "embargo" in f"{name} {value}".lower():
            continue
        if end is None or end >= now().date():
            yield rights_terms.inferred(f"Its description says {name}: {value}", until=end)


def _is_open(name: str, value: str) -> bool:
    said = value.lower().strip(" .")
    return said in _NOTHING or said in _answers_that_open(name) or openness.is_plainly_open(value)


def _last_day(name: str, value: str) -> date | None:
    """Of a date that can be read in two ways, the later. A value that also names a later year has no clear end."""
    if re.search(r"\b(start|begin|since|from)|startdate|embargostart", _plain(name)):
        return None
    if openness.is_plainly_open(re.split(r"(?i)\b(?:until|till)\b", value)[0]):  # Then it closes on that day.
        return None
    meant = typed_dates.readings(_BEFORE_THE_END.sub("", value.lower()).strip(" .").upper())
    end = max(filter(None, (rights_terms.day(one, is_last=True) for one in meant)), default=None)
    return end if end and all(int(year) <= end.year for year in re.findall(r"\b\d{4}\b", value)) else None


def _plain(name: str) -> str:
    """Without what a heading may add, as in `access (y/n)`, `access[en]` or `closed?`."""
    return re.sub(r"[\s_-]+", " ", re.sub(r"[(\[][^(\[]*[)\]]$", "", name)).strip(" ?:")
