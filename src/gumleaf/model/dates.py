"""The periods that a date means, as people write it.

A day is the number year * 10,000 + month * 100 + day, and a month ends on its day 31. As in ISO 8601, the year 0 is
1 BC. The catalogue holds these periods, so a change to them needs a migration that calls `reindexing`.
"""

import calendar
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from gumleaf.model import edtf_dates

_MONTHS = (
    "jan january januar janner janvier", "feb february februar fevrier", "mar march marz maerz mars", "apr april avril",
    "may mai", "jun june juni juin", "jul july juli juillet", "aug august aout", "sep sept september septembre",
    "oct october okt oktober octobre", "nov november novembre", "dec december dez dezember decembre",
)  # fmt: skip
_MONTH_NUMBERS = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}
_MONTH_NAME = "|".join(_MONTH_NUMBERS)
_MONTH = rf"\b(?P<name>{_MONTH_NAME})\b\.?,? ?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_YEAR = r"(?P<year>\d{4})"
_ANY_YEAR = r"(?P<year>\d{1,6})"
_TH = r"(?:st|nd|rd|th|\.)"
_CENTURY = r"[ -]?(?:century|centuries|cent\b|c\b|jahrhundert|jh\b)"
_FORMS = (
    rf"{_YEAR}(?P<joint>[-/.:])(?P<month>\d\d?)(?P=joint)(?P<day>\d\d?)",
    rf"{_YEAR}年(?P<month>\d\d?)月(?:(?P<day>\d\d?)日)?",
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
    rf"(?P<one>\d\d?)(?P<joint>[-/.]) ?(?P<other>\d\d?)[-/.] ?{_YEAR}",
    rf"{_DAY}\.?[ -](?:of )?{_MONTH}-?{_ANY_YEAR}",
    rf"{_MONTH}(?:{_DAY},? )?{_ANY_YEAR}",
    rf"{_YEAR},? {_MONTH}(?:{_DAY}|(?<! ))",
    rf"(?P<month>\d\d?)[/.]{_YEAR}",
    rf"{_YEAR}-(?P<month>0[1-9]|1[0-2]|[1-9])",
    rf"{_YEAR}[-/](?P<until>\d\d)",
    r"(?P<decade>\d{2,3})0(?:'?s\b|er)",
    r"(?P<decade>1\d\d|20\d)[xu?-](?![a-z])",
    r"(?P<hundreds>\d\d)(?:xx|uu|--|\?\?)",
    rf"(?P<century>[1-9]\d?){_TH}(?:{_CENTURY}|(?= ?(?:-|/|to|and|bis) ?\d\d?{_TH}{_CENTURY}))",
    _ANY_YEAR,
)
_START = r"(?<!\d)\d|\b[a-z]"
_TIME = r"[Tt ]\d\d?:\d\d(?!\d)(:\d\d(\.\d+)?)?( ?[AaPp]\.?[Mm]\b)?([Zz]| ?[+-][01]\d:?[034][05])?"
_ABOUT = r"(?:c|ca|circa|about|around|approx|um|vers)\.? ?"
_BC = (
    r"b\.? ?c(?:\.? ?e)?|v\.? ?chr|vor christus|v\.? ?u\.? ?z|av(?:ant)?\.? ?j\.?-? ?c|a\.? ?c|f\.? ?kr|p\.? ?n\.? ?e"
    r"|до н\.? ?э|ق\.? ?م|公元前|紀元前"
)
_AD = r"a\.? ?d|c\.? ?e|n\.? ?chr|apr?(?:es)?\.? ?j\.?-? ?c"
_OTHER_CALENDAR = r"a\.? ?h|a\.? ?m(?! \w)|b\.? ?[pe]|s\.? ?h|h|hijri|هـ?"
_ERA = rf"(?<![a-z])(?:(?P<bc>{_BC})|{_AD}|(?P<foreign>{_OTHER_CALENDAR}))(?![^\W\d])\.?"
_UNTIL = rf"[\s?~\].]*(-+|/|\.\.|to|until|bis)[\s\[]*({_ABOUT})?"
_OPEN_START = (
    r"\b(?:(?P<negated>not |nicht )?(?:(?P<before>before|pre|prior to|vor|avant)|after|post|nach|apres)"
    rf"|(?P<since>since|seit|depuis)|^(?P<until>until|up to|bis))[\s\[-]*(?:{_ABOUT})?$"
)
_STILL_GOING = r"[\s?\]]*(?:(?:-+|to|bis) ?(?:present|date|now|ongoing|heute)|-+|/?\.\.|onwards?|ff)[\s.\]]*"
_QUALIFIER = rf"\b(?:{_ABOUT}|not|before|after|since|until|between|and|from|to|bis|vor|nach|{_MONTH_NAME})\b"
_UNDATED = r"\W*(undated|unknown|no date|n\.? ?d|s\.? ?[da]|o\.? ?[dj]|undatiert|sans date|xxxx|uuuu)?\W*"
_MAX_CHARACTERS = 500
_NOT_UNDERSTOOD = "is not understood as a date, so no search by date finds it"


class Period(NamedTuple):
    first: int
    last: int


ALWAYS = Period(-200_000 * 10_000 + 101, 9999_12_31)
"""The catalogue's integers hold no more."""


class Reading(NamedTuple):
    periods: list[Period]
    doubt: str = ""
    """Ends a sentence that starts with the date as it was written."""


def periods(written: str) -> list[Period]:
    return read(written).periods


def read(written: str) -> Reading:
    """What is not understood gives no period, so that it is never searched as another date."""
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", written[:_MAX_CHARACTERS]))
    text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), re.sub("[\u2010-\u2015\u2212]", "-", text))
    text = " ".join(re.sub(_TIME, "", text).split())
    if re.fullmatch(_UNDATED, text.lower()):
        return Reading([])
    try:
        reading = _as_edtf(text) or _as_prose(text.lower())
    except ValueError:
        return Reading([], _NOT_UNDERSTOOD)
    if reading.periods and all(ALWAYS.first <= first <= last <= ALWAYS.last for first, last in reading.periods):
        return reading
    return Reading([], _NOT_UNDERSTOOD)


def before(period: Period) -> Period:
    day = period.first
    return Period(ALWAYS.first, day - 1 if day % 100 > 1 else day - 70 if day % 10_000 > 101 else day - 8870)


def after(period: Period) -> Period:
    year, month, day = period.last // 10_000, period.last // 100 % 100, period.last % 100
    following = (year, month, day + 1) if day < _days_in(year, month) else (year + month // 12, month % 12 + 1, 1)
    return Period(_number(*following), ALWAYS.last)


def _as_edtf(text: str) -> Reading | None:
    if re.fullmatch(r"-\d{1,6}", text):
        return Reading([_years(int(text), int(text))])
    if not edtf_dates.is_extended(text):
        return None
    doubt = ""
    if short := re.fullmatch(r"(\d\d)(\d\d)-(\d\d)", text):
        # EDTF numbers the seasons and other parts of a year from 21 to 41, but people write 1920-21 for two years.
        years, span = int(short[3]) - int(short[2]), f"{short[1]}{short[2]}/{short[1]}{short[3]}"
        if 0 < years <= 10:
            return Reading(periods(span), f"is searched as {span}, though in EDTF it is a part of one year")
        if years > 0 and int(short[3]) > 24:
            doubt = f"is searched as in EDTF, as a part of one year, and not as {span}"
    bounds = edtf_dates.bounds(text)
    if "X" not in text and any(day and day[2] > _days_in(*day[:2]) for ends in bounds for day in ends):
        raise ValueError("The library gives every February a day 29.")
    found = [
        Period(_number(*first) if first else ALWAYS.first, _number(*last) if last else ALWAYS.last)
        for first, last in bounds
    ]
    if not found and re.search(r"(^|/)Y?-\d|^Y", text):
        raise ValueError("As prose it would lose its sign.")
    return Reading(found, doubt) if found else None


def _as_prose(text: str) -> Reading:
    """Two dates with a dash, a slash or `to` between them are one period."""
    text = re.sub(r"\b(\d{1,3})[,.](000)\b", r"\1\2", text)
    found: list[Period] = []
    doubt, end = "", 0
    for match, is_bc in _dates(text):
        period, between = _period(match.groupdict(), is_bc=is_bc), re.sub(_ERA, "", text[end : match.start()])
        is_joined = bool(found and re.fullmatch(f"{_UNTIL}| +and +" if "between" in text else _UNTIL, between))
        if re.search(rf"(\d{_TH}?|\b(?:{_MONTH_NAME})){_UNTIL}$", between):  # May to June 1901 starts before June.
            period = _years(period.first // 10_000, period.last // 10_000)
        elif (open_end := re.search(_OPEN_START, between)) and not is_joined:
            period = _open_ended(period, open_end)
            is_joined = bool(found) and found[-1].last == ALWAYS.last and period.first == ALWAYS.first
        if re.search(r"\d", between):
            doubt = "is understood only in part"
        found.append(Period(found.pop().first, period.last) if is_joined else period)
        end = match.end()
    rest = re.sub(_ERA, "", text[end:])
    if found and re.fullmatch(_STILL_GOING, rest):
        found.append(Period(found.pop().first, ALWAYS.last))
    return Reading(found, "is understood only in part" if re.search(r"\d", rest) else doubt)


def _open_ended(period: Period, words: re.Match[str]) -> Period:
    if words["since"] or (words["negated"] and words["before"]):
        return Period(period.first, ALWAYS.last)
    if words["until"] or words["negated"]:
        return Period(ALWAYS.first, period.last)
    return before(period) if words["before"] else after(period)


@cache
def _forms() -> list[re.Pattern[str]]:
    """Compiled on first use, as are the other patterns, since most searches have no date."""
    return [re.compile(rf"{form}(?!\d)", re.ASCII) for form in _FORMS]


def _dates(text: str) -> list[tuple[re.Match[str], bool]]:
    """Each date of our calendar, and whether it is BC."""
    has_only_dates = not re.search(r"[^\W\d]|\d[,.]\d", re.sub(_QUALIFIER, "", text))
    found: list[tuple[re.Match[str], bool]] = []
    era, following = None, len(text)
    for match in reversed(list(_matches(text))):
        # The era at the end of a range holds for its start too, as in 1500-1200 BC.
        shared = era if re.fullmatch(f"{_UNTIL}| and ", text[match.end() : following]) else None
        ahead = re.search(rf"(?:^|[-/(]|\b(?:to|and|{_ABOUT})) ?{_ERA} ?$", text[: match.start()])
        era = re.match(rf" ?{_ERA}(?! ?\d)", text[match.end() :]) or ahead or shared
        following = match.start()
        # A number of another length than four may as well be a day, a year without its century, or a shelf mark.
        digits = len(match.groupdict().get("year") or "0000")
        is_a_year = era or digits == 4 or (digits == 3 and has_only_dates)
        if is_a_year and not (era and era["foreign"]):
            found.append((match, bool(era and era["bc"])))
    return found[::-1]


def _matches(text: str) -> Iterator[re.Match[str]]:
    at, starts = 0, re.compile(_START, re.ASCII)
    while start := starts.search(text, at):
        match = next(filter(None, (form.match(text, start.start()) for form in _forms())), None)
        at = (match or start).end()
        if match:
            yield match


def _period(said: dict[str, str | None], *, is_bc: bool) -> Period:
    number = {key: int(value) for key, value in said.items() if value and value.isdigit()}
    month, day = number.get("month") or _MONTH_NUMBERS.get(said.get("name") or "", 0), number.get("day", 0)
    if "decade" in number:
        first, last = number["decade"] * 10, number["decade"] * 10 + 9
    elif "year" not in number:
        first = number["hundreds"] * 100 if "hundreds" in number else (number["century"] - 1) * 100 + is_bc
        last = first + 99
    elif "until" in number:
        first, last = number["year"], number["year"] + (number["until"] - number["year"]) % 100
        if last // 100 > first // 100 and last - first > 10:  # It is not short for a year, as it is in 1999/00.
            month, last = number["until"], first
    else:
        first = last = number["year"]
    if "one" in number:
        month, day = sorted((number["one"], number["other"]))
        if said["joint"] == "." and number["other"] <= 12:  # Those who write dots put the day first.
            month, day = number["other"], number["one"]
        elif month != day <= 12:  # Either could be the month.
            month = day = 0
    if is_bc:
        first, last = 1 - last, 1 - first
    if not (first or last or is_bc or month) or month > 12 or day > (_days_in(first, month) if month else 0):
        raise ValueError("The calendar has no such day.")
    if not month:  # Databases write 0 for a month or a day that is not known.
        return _years(first, last)
    return Period(_number(first, month, day or 1), _number(first, month, day or 31))


def _days_in(year: int, month: int) -> int:
    return calendar.monthrange(2000 + year % 400, month)[1]  # The calendar repeats after 400 years.


def _number(year: int, month: int, day: int) -> int:
    return year * 10_000 + month * 100 + day


def _years(first: int, last: int) -> Period:
    return Period(_number(first, 1, 1), _number(last, 12, 31))
