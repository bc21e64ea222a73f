"""The restrictions that descriptive fields such as `embargo until` make. What is not plainly open is closed."""

import re
from collections.abc import Iterable, Iterator
from datetime import date

from gumleaf.base.clock import now
from gumleaf.metadata import grants, xml
from gumleaf.metadata.crosswalk import Statement
from gumleaf.model import typed_dates
from gumleaf.model.curation import Restriction

WORDS = ("access", "visibility", "embargo", "restrict", "closed", "confidential")
"""Every field that restricts has one of these in its name or its value."""
_ABOUT_ACCESS = re.compile(
    r"(.*[.:])?(visibility|access( ?(rights?|conditions?|level|status|terms|type))?|conditions (governing|of) access)"
)
_ABOUT_CLOSING = re.compile(r"embargo|(?<!use )(?<!un)\brestrict(?!\w* on use)|accessrestrict|\bclosed (until|till)\b")
_RIGHTS_OF_ACCESS = re.compile(r"access ?(rights|restrict)|restriction ?on ?access", re.IGNORECASE)
"""How DC terms, DSpace, EAD and MODS name the element, all of which are shown as `rights`."""
_CLOSING = re.compile(r"embargo|(?<!un)restricted|(?<![a-z])closed|confidential")
_STARTS_BY_CLOSING = re.compile(rf"(.*/|access:? (is )?|under )?({_CLOSING.pattern})")
_NOT_CLOSING = re.compile(r"\b(no|not|without)( known| access)? (embargo|restrict|closed|confidential)\w*")
_OPEN = re.compile(r"\b(open|openaccess|public|unrestricted|free)\b")
_LIMITING = re.compile(r"\b(no|non|not|only|except|after|from|until|to (?!(the )?(public|all|research))|partial\w*)\b")
_YES, _NO = ("yes", "y", "true", "1"), ("no", "n", "false", "0", "none")
_NOTHING = ("-", "n/a", "na")
_BEFORE_THE_END = re.compile(r".*\b(until|till|through|to|ends|expires|opens? (from|after|on|in)):? ")


def among(statements: Iterable[Statement]) -> Iterator[tuple[str, str]]:
    """The name and value of each that is about access. Dublin Core's `rights` is mostly about copyright."""
    for one in statements:
        if one.name != "rights":
            if _ABOUT_ACCESS.fullmatch(_spaced(one.name)) or _ABOUT_CLOSING.search(_spaced(one.name)):
                yield one.name, one.value
        elif _RIGHTS_OF_ACCESS.search(" ".join([xml.local_name(one.element), *one.element.values()])):
            yield "access", one.value
        elif _STARTS_BY_CLOSING.match(one.value.lower()):
            yield one.name, one.value


def speaks_of_closing(prose: str) -> bool:
    return bool(_CLOSING.search(_NOT_CLOSING.sub("", prose.lower())))


def restrictions_of(fields: Iterable[tuple[str, str]]) -> Iterator[Restriction]:
    """Of the names and values of one description. `access: embargoed` ends with the date that stands beside it."""
    closing = [(name, value, _last_day(name, value)) for name, value in fields if not _is_open(name, value)]
    embargo_ends = max((end for name, _, end in closing if end and "embargo" in name), default=None)
    for name, value, end in closing:
        if end is None and embargo_ends and "embargo" in f"{name} {value}".lower():
            continue
        if end is None or end >= now().date():
            yield grants.inferred(f"Its description says {name}: {value}", until=end)


def _is_open(name: str, value: str) -> bool:
    said = value.lower().strip(" .")
    if said in _NOTHING or said in (_NO if _ABOUT_CLOSING.search(_spaced(name)) else _YES):
        return True
    rest = _NOT_CLOSING.sub("open", said)
    return bool(_OPEN.search(rest)) and not _CLOSING.search(rest) and not _LIMITING.search(rest)


def _last_day(name: str, value: str) -> date | None:
    """Of a date that can be read in two ways, the later."""
    if re.search(r"\b(start|begin|since|from)|startdate", _spaced(name)):
        return None
    meant = typed_dates.readings(_BEFORE_THE_END.sub("", value.lower()).strip(" .").upper())
    return max(filter(None, (grants.day(one, is_last=True) for one in meant)), default=None)


def _spaced(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name)
