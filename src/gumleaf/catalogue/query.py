"""Reads a query. Anything that a person types is valid: what is not an operator or a field is words."""

import re
from collections import deque
from collections.abc import Callable, Iterator

from attrs import frozen

from gumleaf.catalogue import words
from gumleaf.catalogue.fields import DATE, key_of
from gumleaf.catalogue.index import DESCRIBED, WEIGHTS
from gumleaf.model import dates
from gumleaf.model.dates import Period
from gumleaf.model.fields import field_name, is_a_date
from gumleaf.pronom import extension_types

_PHRASE = r'["“„](?P<phrase>[^"“”]*)["“”]?(?P<star>\*?)'
_VALUE = re.compile(rf'{_PHRASE}|(?P<word>[^\s"“„]+)')
_NAME = r"[^\W\d_](?:[\w.-]|[^\w\s\0-\x7f“”„])*"  # `\w` lacks the vowel signs of scripts such as Hindi's.
_FIELD = re.compile(rf'(?:(?P<bare>(?i:dc:|dcterms:)?{_NAME})|["“„](?P<quoted>[^"“”]+)["“”]):(?=\s*\S)')
_GAP = re.compile(r"\s*")
_ERA = r"\s+(?i:bce?|ad|ce)(?![^\s)])"
_BOUND = rf'(?:"[^"]*"|[^\s"()\[\]]+(?:{_ERA})?)'
_WITH_ERA = re.compile(rf'\d[^\s"()]*(?:{_ERA}|\s+(?i:bce?)\.\.\S*(?:{_ERA})?)')
_RANGES = (
    re.compile(r"\[(?P<start>[^\[\]]{1,40}) (?:TO|to|\.\.) (?P<end>[^\[\]]{1,40})\]"),
    re.compile(r"(?P<start>-?\d[\d/-]*)(?:\s*\.\.\s+|\s+\.\.|\s+(?:TO|to|-)\s+)\s*(?P<end>-?\d{3}[^\s()]*)"),
    re.compile(r"(?P<start>-?\d[\d/-]*)\s+\.\.(?P<end>)(?![^\s)])"),
    re.compile(r"(?P<start>)\.\.\s+(?P<end>-?\d{3}[^\s()]*)"),
)
_COMPARISON = re.compile(rf"(?P<sign>[<>]=?)\s*(?P<date>{_BOUND})")
_SIGN = re.compile(r'\s+|[()]|(?<![^\s(])-(?=[\w"“„(])|(?:AND|OR|NOT)(?=[\s("“„]|$)')
_MAX_DEPTH = 5


@frozen
class Term:
    """Tokens that must stand next to each other, as in a phrase, a path or `urn:nbn:de:1`.

    Without tokens, it is any value of its field.
    """

    spellings: tuple[words.Tokens, ...]
    """Any one of them is enough."""
    prefix: bool
    field: str | None
    label: str = ""
    """The field's name as it was typed. An id such as `source:12` has it as a part of its text."""

    @property
    def tokens(self) -> words.Tokens:
        return self.spellings[0] if self.spellings else ()

    @property
    def key(self) -> str | None:
        """None unless its field is a descriptive one, which files and folders may have too."""
        return self.field if self.field == "title" else _key_in(self.field)

    @property
    def needles(self) -> list[str]:
        """Every row of the index starts with a bar."""
        return [words.needle(tokens, prefix=self.prefix) for tokens in self.spellings] or ["|"]


@frozen
class Dated:
    """A date in the field with this key that overlaps the period."""

    key: str
    period: Period


@frozen
class Not:
    part: "Node"


@frozen
class AllOf:
    parts: tuple["Node", ...]


@frozen
class AnyOf:
    parts: tuple["Node", ...]


Node = Term | Dated | Not | AllOf | AnyOf


class Query:
    """NOT binds most closely, and OR least. `root` is None for a query without words."""

    def __init__(self, text: str, field: str | None, is_known: Callable[[str], bool]) -> None:
        self._is_known = is_known
        self.unknown_fields: dict[str, Term] = {}
        """What looks like a field's name but is none, with the words that were searched for instead."""
        self.unread_dates: list[str] = []
        self.unread_ranges: list[tuple[str, str]] = []
        """Each after the key of its field."""
        self.small_operators: dict[str, None] = {}
        """Words such as `or`, which are operators only in capitals."""
        self._fields = [field]
        self._pieces = deque(self._split(text))
        if all(piece in ("AND", "OR", "NOT") for piece in self._pieces):
            self.root = _joined(AllOf, [self._term(word, False, field) for word in text.split()])
        else:
            self.root = self._alternatives()

    def _split(self, text: str) -> Iterator["Node | str"]:
        at = too_deep = 0
        while at < len(text):
            name, field, at = self._field_at(text, at)
            is_spaced = bool(field) and text[at - 1].isspace()
            if (key := _key_in(field or self._fields[-1])) and (span := self._span_at(key, text, at)):
                found, at = span
                yield from filter(None, [found])
                continue
            if (sign := _SIGN.match(text, at)) and (not field or sign[0] == "("):
                at = sign.end()
                if sign[0] == "(" and len(self._fields) > _MAX_DEPTH:
                    too_deep += 1
                elif sign[0] == "(":
                    self._fields.append(field or self._fields[-1])
                    yield "("
                elif sign[0] == ")" and too_deep:
                    too_deep -= 1
                elif sign[0] == ")" and len(self._fields) > 1:
                    self._fields.pop()
                    yield ")"
                elif sign[0] != ")" and sign[0].strip():
                    yield "NOT" if sign[0] == "-" else sign[0]
                continue
            value = _VALUE.match(text, at)
            assert value, "All but white space is a value"
            word = _without_closing(value["word"] or "")
            at = at + len(word) if word else value.end()
            written, prefix = word or value["phrase"] or "", bool(value["star"]) or word.endswith("*")
            may_be_text = is_spaced or field not in WEIGHTS
            label = name if name and field and word and may_be_text and name.isascii() else ""
            if not field and word.lower() in ("or", "and", "not"):
                self.small_operators[word] = None
            if node := self._leaf(written, prefix, field or self._fields[-1], label.lower()):
                if name and not field and isinstance(node, Term) and not re.search(":.*:|:[/\\\\]", word):
                    self.unknown_fields.setdefault(name, node)
                yield node

    def _field_at(self, text: str, at: int) -> tuple[str | None, str | None, int]:
        """What looks like a field's name, the field if it is one, and where the value starts."""
        if not (named := _FIELD.match(text, at)):
            return None, None, at
        name, gap = named["bare"] or named["quoted"], _GAP.match(text, named.end())
        assert gap
        field, sign = field_called(name, self._is_known), _SIGN.match(text, gap.end())
        if gap[0] and (not field or (sign and sign[0] != "(")):  # A colon as in any sentence
            return None, None, at
        return name, field, gap.end() if field else at

    def _span_at(self, key: str, text: str, at: int) -> tuple[Node | None, int] | None:
        """A comparison of dates, or a date or range that is written in several words, and where it ends."""
        if found := next(filter(None, (form.match(text, at) for form in _RANGES)), None):
            return self._range(key, found["start"], found["end"], found[0]), found.end()
        if is_a_date(key) and (found := _WITH_ERA.match(text, at)):
            return self._leaf(found[0], False, f"{DESCRIBED}{key}", ""), found.end()
        if not (found := _COMPARISON.match(text, at)):
            return None
        sign, meant = found["sign"], dates.periods(found["date"])
        if not meant:
            return self._unread_range(key, found[0]), found.end()
        first, last = meant[0], meant[-1]
        periods = {
            "<": dates.before(first),
            ">": dates.after(last),
            "<=": Period(dates.ALWAYS.first, last.last),
            ">=": Period(first.first, dates.ALWAYS.last),
        }
        return Dated(key, periods[sign]), found.end()

    def _leaf(self, written: str, prefix: bool, field: str | None, label: str) -> Node | None:
        if field and prefix and not written.strip("*"):
            return Term((), True, field)
        term = self._term(written, prefix, field, label)
        if prefix or not (key := _key_in(field)):
            return term
        start, dots, end = written.partition("..")
        if dots and "," not in written and (is_a_date(key) or re.fullmatch(r"[\d./-]+", written)):
            return self._range(key, start.rstrip("/"), end.lstrip("/"), written)
        if not is_a_date(key):  # In a field such as a shelf mark, 1901 is a word.
            return term
        if not (meant := [Dated(key, period) for period in dates.periods(written)]):
            self.unread_dates += [written] if re.search(r"\d", written) else []
            return term
        # The words only rank and give the snippet. On their own, 1900 would find "before 1900".
        return _joined(AnyOf, [*meant, _joined(AllOf, [term, meant[0]])])

    def _range(self, key: str, start: str, end: str, written: str) -> Node | None:
        first, last = (dates.periods(one) if one.strip(" *[]") else [dates.ALWAYS] for one in (start, end))
        if first and last and first[0].first <= last[-1].last:
            return Dated(key, Period(first[0].first, last[-1].last))
        return self._unread_range(key, written)

    def _unread_range(self, key: str, written: str) -> Term | None:
        """The words are searched for instead. Without a digit, as in `creator:<unknown>`, only they were meant."""
        if key == DATE or re.search(r"\d", written):
            self.unread_ranges.append((key, written))
        return self._term(written, False, f"{DESCRIBED}{key}")

    @staticmethod
    def _term(written: str, prefix: bool, field: str | None, label: str = "") -> Term | None:
        spellings = words.spellings(written)
        if field == "format" and not prefix:
            spellings += tuple(map(words.tokens, extension_types.names_of(written)))
        return Term(spellings, prefix, field, label) if spellings[0] else None

    def _alternatives(self) -> Node | None:
        alternatives: list[list[Node | None]] = [[]]
        is_negated = False
        while self._pieces and (piece := self._pieces.popleft()) != ")":
            if piece == "OR":
                alternatives.append([])
            elif piece == "NOT":
                is_negated = not is_negated
            elif piece != "AND":
                node = self._alternatives() if isinstance(piece, str) else piece
                alternatives[-1].append(Not(node) if node and is_negated else node)
                is_negated = False
        return _joined(AnyOf, [_joined(AllOf, parts) for parts in alternatives])


def field_called(name: str, is_known: Callable[[str], bool]) -> str | None:
    """The index's name for it. `format` is that of the files, and `dc.format` the described one."""
    if name.lower() in WEIGHTS:
        return name.lower()
    key = key_of(field_name(name))
    if key == "title":
        return key
    return f"{DESCRIBED}{key}" if key and is_known(key) else None


def _key_in(field: str | None) -> str | None:
    """None unless it is a descriptive field."""
    return field.removeprefix(DESCRIBED) if field and field.startswith(DESCRIBED) else None


def leaves(node: Node, *, wanted_only: bool = False) -> Iterator[Term | Dated]:
    if isinstance(node, Term | Dated):
        yield node
    elif not isinstance(node, Not):
        for part in node.parts:
            yield from leaves(part, wanted_only=wanted_only)
    elif not wanted_only:
        yield from leaves(node.part)


def _without_closing(word: str) -> str:
    """Brackets that belong to the word stay, as in `scan(1)`."""
    closing = min(word.count(")") - word.count("("), len(word) - len(word.rstrip(")")))
    return word[:-closing] if closing > 0 else word


def _joined(kind: type[AllOf | AnyOf], given: list[Node | None]) -> Node | None:
    parts: dict[Node, None] = {}
    for node in filter(None, given):
        parts |= dict.fromkeys(node.parts if isinstance(node, kind) else [node])
    return kind(tuple(parts)) if len(parts) > 1 else next(iter(parts), None)
