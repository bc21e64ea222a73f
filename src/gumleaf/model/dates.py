"""The periods that a date means, as people write it. A day is the number YYYYMMDD."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

_MONTHS = (
    "jan january januar janvier", "feb february februar fevrier", "mar march marz mars", "apr april avril", "may mai",
    "jun june juni juin", "jul july juli juillet", "aug august aout", "sep sept september septembre",
    "oct october okt oktober octobre", "nov november novembre", "dec december dez dezember decembre",
)  # fmt: skip
_MONTH_NUMBERS = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}
_MONTH = rf"\b(?P<name>{'|'.join(_MONTH_NUMBERS)})\b\.?,? ?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_YEAR = r"(?P<year>\d{4})"
_FORMS = [
    re.compile(rf"{form}(?!\d)", re.ASCII)
    for form in (
        rf"{_YEAR}(?P<joint>[-/.])(?P<month>\d\d?)(?P=joint)(?P<day>\d\d?)",
        rf"{_YEAR}(?P<month>0[1-9]|1[0-2])(?P<day>[0-3]\d)",
        rf"(?P<one>\d\d?)[-/.] ?(?P<other>\d\d?)[-/.] ?{_YEAR}",
        rf"{_DAY}\.?[ -](?:of )?{_MONTH}-?{_YEAR}",
        rf"{_MONTH}(?:{_DAY},? )?{_YEAR}",
        rf"{_YEAR},? {_MONTH}(?:{_DAY}|(?<! ))",
        rf"(?P<month>\d\d?)[/.]{_YEAR}",
        rf"{_YEAR}-(?P<month>0[1-9]|1[0-2])",
        rf"{_YEAR}[-/](?P<until>\d\d)",
        r"(?P<decade>\d{3})(?:0'?s\b|0er|[xu?-](?![a-z]))",
        r"(?P<hundreds>\d\d)(?:xx|uu|--|\?\?)",
        r"(?P<century>[1-9]\d?)(?:st|nd|rd|th|\.)[ -]?(?:century|cent\b|c\b|jahrhundert|jh\b)",
        _YEAR,
    )
]
_START = re.compile(r"(?<!\d)\d|\b[a-z]", re.ASCII)
_TIME = re.compile(r"[t ]\d\d:\d\d(:\d\d(\.\d+)?)?(z|[+-]\d\d:?\d\d)?")
_UNTIL = re.compile(r"[\s?~\]]*(-+|/|\.\.|to|until|bis)[\s\[]*((c|ca|circa)\.? ?)?")
_OPEN_END = re.compile(
    r"\b(?P<negated>not |nicht )?(?:(?P<before>before|pre|prior to|vor|avant)|after|post|nach|apres)"
    r"[\s\[-]*(?:(?:c|ca|circa)\.? ?)?$"
)
_MAX_CHARACTERS = 500


class Period(NamedTuple):
    first: int
    last: int


ALWAYS = Period(0, 9999_12_31)


def periods(written: str) -> list[Period]:
    """Empty for text without a year. Two dates with a dash, a slash or `to` between them are one period."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", written[:_MAX_CHARACTERS].lower()))
    text = _TIME.sub("", re.sub("[\u2010-\u2015]", "-", plain))
    found: list[Period] = []
    end = 0
    for match in _dates(text):
        period, between = _period(match.groupdict()), text[end : match.start()]
        is_joined = _UNTIL.fullmatch(between) or (between.strip() == "and" and "between" in text)
        if open_end := _OPEN_END.search(between):
            period = _open_ended(period, is_before=bool(open_end["before"]), is_negated=bool(open_end["negated"]))
            is_joined = bool(found) and found[-1].last == ALWAYS.last and period.first == ALWAYS.first
        if found and is_joined and found[-1].first <= period.last:
            period = Period(found.pop().first, period.last)
        found.append(period)
        end = match.end()
    return found


def before(period: Period) -> Period:
    """As everywhere here, each month has 31 days."""
    day = period.first
    return Period(ALWAYS.first, day - 1 if day % 100 > 1 else day - 70 if day % 10_000 > 101 else day - 8870)


def after(period: Period) -> Period:
    day = period.last
    return Period(day + 1 if day % 100 < 31 else day + 70 if day % 10_000 < 1231 else day + 8870, ALWAYS.last)


def _open_ended(period: Period, *, is_before: bool, is_negated: bool) -> Period:
    if is_negated:
        return Period(period.first, ALWAYS.last) if is_before else Period(ALWAYS.first, period.last)
    return before(period) if is_before else after(period)


def _dates(text: str) -> Iterator[re.Match[str]]:
    at = 0
    while start := _START.search(text, at):
        match = next(filter(None, (form.match(text, start.start()) for form in _FORMS)), None)
        at = (match or start).end()
        if match:
            yield match


def _period(said: dict[str, str | None]) -> Period:
    number = {key: int(value) for key, value in said.items() if value and value.isdigit()}
    if "decade" in number:
        return _years(number["decade"] * 10, number["decade"] * 10 + 9)
    if "year" not in number:
        hundreds = number["hundreds"] if "hundreds" in number else number["century"] - 1
        return _years(hundreds * 100, hundreds * 100 + 99)
    year = number["year"]
    if "until" in number:
        return _years(year, max(year, year - year % 100 + number["until"]))
    month, day = number.get("month") or _MONTH_NUMBERS.get(said.get("name") or "", 0), number.get("day", 0)
    if "one" in number:
        month, day = sorted((number["one"], number["other"]))
        if month != day <= 12:  # Either could be the month.
            return _years(year, year)
    if not 1 <= month <= 12:
        return _years(year, year)
    start = year * 10_000 + month * 100
    return Period(start + day, start + day) if 1 <= day <= 31 else Period(start + 1, start + 31)


def _years(first: int, last: int) -> Period:
    return Period(first * 10_000 + 101, last * 10_000 + 1231)
