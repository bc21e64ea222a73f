"""Finds what may be personal data in a text: checked numbers, addresses of mail, and a site's own terms."""

import importlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple, cast

from stdnum import iban, numdb

from gumleaf.catalogue import words

EDITION = 1
"""Raise it when more is found than before."""
_EXAMPLES = 3
_REACH = 60
"""So many characters before a number may name it."""
_MANY_DIGITS = re.compile(r"[0-9](?:(?:[^0-9]{0,2}[0-9]){6,}|(?<=[A-Z]{2}.)[0-9] ?[0-9A-Z]{4})")
"""Or the start of an IBAN, which may have many letters."""
_DASHES = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"))
_ADDRESS = re.compile(r"(?<![\w.+%-])[\w.+%-]{1,64}@(?:[^\W_][\w-]{0,62}\.){1,8}([^\W\d_]{2,24})(?![\w@])")
_FILE_ENDINGS = ("png", "jpg", "jpeg", "gif", "svg", "webp")
"""As in `logo@2x.png`."""


_Shape = re.Pattern[str] | None
_Candidate = tuple[str, re.Match[str], str, Callable[[str], bool]]


class _Number(NamedTuple):
    kind: str
    checker: str
    """The module of python-stdnum."""
    usual: str
    """As it is usually written, if that is telling by itself."""
    bare: str = ""
    """A form that many other numbers have too. It counts only after one of the `names`."""
    names: str = ""


_BRANDS = r"(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d\d"
NUMBERS = (
    _Number("card", "luhn", rf"{_BRANDS}(?P<gap>[ -]?)\d{{4}}(?P=gap)\d{{4}}(?P=gap)\d{{4}}"),
    _Number("card", "luhn", r"3[47]\d\d(?P<gap>[ -]?)\d{6}(?P=gap)\d{5}|3[068]\d\d[ -]\d{6}[ -]\d{4}"),
    _Number("card", "luhn", "", r"[46]\d{3}(?:[ -]?\d{4}){3}[ -]?\d{3}|4\d{12}", "card|kart|carte|visa|maestro"),
    _Number("id-be", "be.nn", r"\d\d\.\d\d\.\d\d-\d{3}\.\d\d", r"\d{11}", "rijksregister|registre national|insz|niss"),
    _Number("id-br", "br.cpf", r"\d{3}\.\d{3}\.\d{3}-\d\d", r"\d{11}", "cpf"),
    _Number("id-ca", "ca.sin", "", r"\d{3}[ -]?\d{3}[ -]?\d{3}", r"sin\b|social insurance|assurance sociale"),
    _Number("id-ch", "ch.ssn", r"756\.?\d{4}\.?\d{4}\.?\d\d"),
    _Number("id-cn", "cn.ric", r"[1-8]\d{5}(?:19|20)\d{9}[\dXx]"),
    _Number("id-de", "de.idnr", r"\d\d \d{3} \d{3} \d{3}", r"\d{11}", "steuer|idnr|identifikations|tax id"),
    _Number("id-dk", "dk.cpr", "", r"\d{6}-?\d{4}", "cpr"),
    _Number("id-es", "es.nif", r"(?:\d\d\.?\d{3}\.?\d{3}|[XYZ]-?\d{7})-?[A-Z]"),
    _Number("id-fi", "fi.hetu", r"\d{6}[-+A-FU-Y]\d{3}[\dA-Y]"),
    _Number("id-fr", "fr.nir", r"[12] ?\d\d ?[01]\d ?\d[\dAB] ?\d{3} ?\d{3} ?\d\d"),
    _Number("id-gb", "gb.nhs", "", r"\d{3}[ -]?\d{3}[ -]?\d{4}", "nhs"),
    _Number("id-in", "in_.aadhaar", "", r"\d{4}[ -]?\d{4}[ -]?\d{4}", "aadha|uid"),
    _Number("id-it", "it.codicefiscale", r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]"),
    _Number("id-nl", "nl.bsn", "", r"\d{4}\.?\d\d\.?\d{3}", "bsn|burgerservice|sofi"),
    _Number("id-no", "no.fodselsnummer", r"\d{6} ?\d{5}"),
    _Number("id-pl", "pl.pesel", "", r"\d{11}", "pesel"),
    _Number("id-se", "se.personnummer", r"(?:19|20)?\d{6}[-+]\d{4}", r"(?:19|20)?\d{10}", "personn"),
    _Number("id-us", "us.ssn", r"\d{3}-\d\d-\d{4}", r"\d{3} ?\d\d ?\d{4}", r"ssn|social security"),
)
# No digit is joined to it, as in a longer number or a fraction. Chinese and Japanese put no space around a number.
_BEFORE, _AFTER = r"(?<![0-9A-Za-z_])(?<![0-9][./-])", r"(?![0-9A-Za-z_])(?![./-][0-9])"
_START_OF_AN_IBAN = re.compile(rf"{_BEFORE}([A-Za-z]{{2}})[0-9]{{2}}")


class Finding(NamedTuple):
    kind: str
    number: int
    """Of different values."""
    examples: str


def findings(text: str, terms: Mapping[str, Sequence[str]]) -> list[Finding]:
    values: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for found in (_numbers(text), _addresses(text), _terms(text, terms)):
        for kind, value in found:
            values[kind][value] = None
    return [
        Finding(kind, len(some), ", ".join(dict.fromkeys(_masked(kind, one) for one in list(some)[:_EXAMPLES])))
        for kind, some in values.items()
    ]


def _masked(kind: str, value: str) -> str:
    """The last digits of a card are what a receipt prints. Those of an id may be all that is secret about it."""
    if kind in ("card", "iban"):
        return f"{value[: 2 * (kind == 'iban')]}•••{value[-4:]}"
    return f"{value[0]}•••@•••.{value.rpartition('.')[2]}" if kind == "email" else f"{value[0]}•••"


def _numbers(text: str) -> Iterator[tuple[str, str]]:
    """Digits that are one number are no other."""
    for stretch in _around_digits(text):
        taken = bytearray(len(stretch))
        for kind, found, value, is_valid in chain(_possible_ibans(stretch), _possible_numbers(stretch)):
            if not taken[found.start()] and is_valid(value):
                taken[found.start() : found.end()] = b"\1" * len(found[0])
                yield kind, value.replace("-", "")


def _possible_ibans(stretch: str) -> Iterator[_Candidate]:
    for start in _START_OF_AN_IBAN.finditer(stretch):
        if (shape := _iban_of(start[1].upper())) and (found := shape.match(stretch, start.start())):
            yield "iban", found, re.sub("[ -]", "", found[0]).upper(), _is_an_iban


def _possible_numbers(stretch: str) -> Iterator[_Candidate]:
    for kind, usual, bare, names, is_valid in _compiled():
        for found in usual.finditer(stretch) if usual else ():
            yield kind, found, re.sub("[ .-]" if kind == "card" else "[ .]", "", found[0]), is_valid
        for found in bare.finditer(stretch) if bare and names.search(stretch) else ():
            if names.search(stretch, max(found.start() - _REACH, 0), found.start()):
                yield kind, found, re.sub("[ .]", "", found[0]), is_valid


def _addresses(text: str) -> Iterator[tuple[str, str]]:
    for word in (word for word in text.split() if "@" in word) if "@" in text else ():
        yield from (("email", one[0].lower()) for one in _ADDRESS.finditer(word) if one[1] not in _FILE_ENDINGS)


def _terms(text: str, terms: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, str]]:
    """They are found as a search would find them."""
    spelled = " |".join(map(words.needle, words.spellings(text))) if terms else ""
    for kind, term in ((kind, term) for kind, some in terms.items() for term in some):
        if any(one and words.needle(one, prefix=term.endswith("*")) in spelled for one in words.spellings(term)):
            yield kind, term


def _around_digits(text: str) -> Iterator[str]:
    """Most text has no long number, and then no pattern needs to go through it."""
    start = end = 0
    for found in _MANY_DIGITS.finditer(text):
        if found.start() - 2 * _REACH > end:
            yield from _stretch(text, start, end)
            start = found.start() - 2 * _REACH
        end = found.end() + _REACH
    yield from _stretch(text, start, end)


def _stretch(text: str, start: int, end: int) -> Iterator[str]:
    if end:
        yield text[start:end].translate(_DASHES)


@cache
def _iban_of(country: str) -> re.Pattern[str] | None:
    length = sum(map(int, re.findall("[0-9]+", numdb.get("iban").info(country)[0][1].get("bban", ""))))
    return re.compile(rf"....(?:[ -]?[0-9A-Za-z]){{{length}}}(?![0-9A-Za-z])") if length else None


def _is_an_iban(value: str) -> bool:
    """A country's own check would refuse the number of a bank that has closed since."""
    return iban.is_valid(value, check_country=False)


@cache
def _compiled() -> list[tuple[str, _Shape, _Shape, re.Pattern[str], Callable[[str], bool]]]:
    def shape(pattern: str) -> _Shape:
        return re.compile(f"(?=[0-9A-Z]){_BEFORE}(?:{pattern}){_AFTER}", re.ASCII) if pattern else None

    def checker(one: _Number) -> Callable[[str], bool]:
        return cast(Callable[[str], bool], importlib.import_module(f"stdnum.{one.checker}").is_valid)

    return [(one.kind, shape(one.usual), shape(one.bare), re.compile(one.names, re.I), checker(one)) for one in NUMBERS]
