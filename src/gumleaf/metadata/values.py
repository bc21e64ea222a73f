"""Changes, removes or moves one value of a field where it stands, in whatever schema."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from gumleaf.metadata import alignment, crosswalk, xml
from gumleaf.metadata.crosswalk import Statement
from gumleaf.metadata.document import Part
from gumleaf.metadata.xml import Element, M
from gumleaf.model import dates

_ISO_DATE = re.compile(r"[0-9]{4}(-[0-9]{2}){0,2}(/[0-9]{4}(-[0-9]{2}){0,2})?")
_NORMAL_DATES = ("normal", "standarddate")
_IDENTIFIERS = ("valueURI", "authfilenumber", "identifier", "langcode", "href")


class _Text(NamedTuple):
    """A run of text between two tags."""

    element: Element
    place: Literal["text", "tail"]
    depth: int

    @property
    def raw(self) -> str:
        return getattr(self.element, self.place) or ""

    @property
    def words(self) -> str:
        return " ".join(self.raw.split())

    @property
    def holder(self) -> Element:
        return self.element if self.place == "text" else next(self.element.iterancestors())

    def set(self, text: str) -> None:
        setattr(self.element, self.place, text or None)


def change(statement: Statement, new: str) -> None:
    """Its markup, attributes and role stay. Its links to an authority go only if it now names something else."""
    element, old = statement.element, statement.value
    if statement.line:
        return replace_lines(element, {statement.line: line_like(statement.line, new)})
    if element.get(normal := _normal_date_of(element)) == old != xml.text_of(element):  # That is what was listed.
        if _ISO_DATE.fullmatch(new):
            return element.set(normal, new)
        del element.attrib[normal]
    if not alignment.resembles(old, new):
        _unlink(statement)
    pieces = list(statement.pieces or [element])
    if xml.local_name(pieces[0]) == "nonSort":
        old, new = _change_article(pieces.pop(0), old, new)
    displayed = [one for one in element.iterchildren("{*}displayForm") if one not in pieces]
    before = [xml.text_of(piece) for piece in pieces]
    _write(statement, pieces, old, new)
    for form in displayed:
        form.text = _redisplayed(xml.text_of(form), before, [xml.text_of(piece) for piece in pieces]) or new
    return None


def _write(statement: Statement, pieces: list[Element], old: str, new: str) -> None:
    for date in (one for piece in pieces for one in piece.iter("{*}fromdate", "{*}todate") if not xml.text_of(one)):
        date.text = date.get("standarddate")
    texts = [text for piece in pieces for text in _texts(piece, 0) if text.words] or [_Text(pieces[0], "text", 0)]
    before = [text.words for text in texts]
    if len(texts) == 1 and xml.local_name(statement.element) == "subfield":
        new += before[0].removeprefix(old)  # MARC ends a subfield with the punctuation that leads to the next.
    after = alignment.divided(before, [text.depth for text in texts], " ".join(old.split()), new)
    if statement.pieces and not after[0]:
        after = [new, *[""] * (len(texts) - 1)]
    holders = [text.holder for text in texts]
    changed = (holder for holder, was, now_is in zip(holders, before, after, strict=True) if was != now_is)
    if statement.name == "title" and any(xml.local_name(holder) == "unitdate" for holder in changed):
        _move_dates_out(statement.element)
        return _write(statement, pieces, xml.text_of(statement.element), new)
    _fill(texts, after, keeps_wrapping=old.split() != new.split())
    for holder, was, now_is in zip(holders, before, after, strict=True):
        if not now_is:
            _remove_if_empty(holder, statement.element)
        elif now_is != was:
            _renormalise(holder, was, now_is)
    if statement.pieces and len(texts) > 1 and not any(after[1:]):  # It is no longer a surname, or a period's start.
        pieces[0].attrib.pop("point" if statement.name == "date" else "type", "")
    return None


def _texts(element: Element, depth: int) -> Iterator[_Text]:
    yield _Text(element, "text", depth)
    for child in element:
        is_a_heading = xml.local_name(child) in crosswalk.NO_PROSE and not xml.has_own_text(element)
        if isinstance(child.tag, str) and not is_a_heading:
            yield from _texts(child, depth + 1)
        yield _Text(child, "tail", depth)


def _fill(texts: Sequence[_Text], pieces: Sequence[str], *, keeps_wrapping: bool) -> None:
    """White space stays, since it may be all that parts two words.

    A piece with the same words keeps its wrapping too, unless the line breaks are just what the edit changes.
    """
    for at, (text, piece) in enumerate(zip(texts, pieces, strict=True)):
        raw = text.raw
        start, end = raw[: len(raw) - len(raw.lstrip())], raw[len(raw.rstrip()) :]
        if at + 1 < len(texts) and not pieces[at + 1] and any(pieces[at + 1 :]):
            # The next piece goes, so this one takes over the space before the one that then follows.
            following = next(later for later in range(at + 1, len(texts)) if pieces[later])
            end = " " if texts[following - 1].raw[-1:].isspace() else ""
        if not piece:
            text.set("")
        else:
            text.set(f"{start}{raw.strip() if keeps_wrapping and piece == text.words else piece}{end}")


def _change_article(article: Element, old: str, new: str) -> tuple[str, str]:
    """MODS's `nonSort` stays if the title still begins with it, or with its correction. Returns the rest of both."""
    was = xml.text_of(article)
    now_is = new[: len(was)]
    rest, old_rest = new[len(was) :].strip(), old.removeprefix(was).strip()
    if rest and alignment.resembles(was, now_is) and crosswalk.with_article(now_is, rest) == new:
        article.text = (article.text or "").replace(was, now_is)
        return old_rest, rest
    detach(article)
    return old_rest, new


def _redisplayed(form: str, before: Sequence[str], after: Sequence[str]) -> str:
    """A name's display form with the same corrections. Empty where it does not repeat the parts that have changed."""
    for was, now_is in zip(before, after, strict=True):
        if was != now_is and not (now_is and was and was in form):
            return ""
        form = form.replace(was, now_is, 1)
    return form


def _normal_date_of(element: Element) -> str:
    """The attribute in which EAD repeats a date for machines."""
    return next((name for name in _NORMAL_DATES if name in element.attrib), _NORMAL_DATES[0])


def _renormalise(element: Element, old: str, new: str) -> None:
    """What repeats a date for machines, or says how it is encoded, must not contradict the new one."""
    if "date" not in xml.local_name(element).lower():
        return
    normal, is_iso = _normal_date_of(element), _ISO_DATE.fullmatch(new)
    if normal in element.attrib and is_iso:
        element.set(normal, new)
    elif dates.periods(old) != dates.periods(new):
        element.attrib.pop(normal, "")
    if not is_iso and element.get("encoding") in ("w3cdtf", "iso8601"):
        del element.attrib["encoding"]


def _unlink(statement: Statement) -> None:
    """Removes what identifies the person or thing that the value used to name."""
    element, unit = statement.element, unit_of(statement.element)
    of_dspace = ("authority", "confidence") if element.get("element") else ()
    for holder in (element, unit):
        for key, _ in holder.items():
            if key.rpartition("}")[2] in (*_IDENTIFIERS, *of_dspace):
                del holder.attrib[key]
    is_a_name = bool(statement.pieces) and xml.local_name(element) in ("name", "agent")
    for child in list(element.iterchildren("{*}*")) if is_a_name else ():
        if child not in statement.pieces and xml.local_name(child) != "role":
            detach(child)
    for subfield in [one for one in unit.iterchildren("{*}subfield") if one.get("code") in ("0", "1")]:
        detach(subfield)


def _move_dates_out(title: Element) -> None:
    """EAD may have the date within the title, and it is a field of its own."""
    for date in reversed(list(title.iterdescendants("{*}unitdate"))):
        detach(date)
        title.addnext(date)


def line_like(line: str, value: str) -> str:
    """A line of a tag file with the same label."""
    return f"{line.partition(':')[0]}: {' '.join(value.split())}\n"


def replace_lines(tag_file: Element, lines: Mapping[str, str]) -> None:
    by_text = {old.rstrip(): new for old, new in lines.items()}  # The last line may lack its end.
    tag_file.text = crosswalk.TAG_LINE.sub(lambda line: by_text.get(line[0].rstrip(), line[0]), tag_file.text or "")


def remove(part: Part, statement: Statement) -> None:
    element = statement.element
    if statement.line:
        return replace_lines(element, {statement.line: ""})
    _move_dates_out(element)
    remove_other_pieces(statement)
    return _remove_with_its_holders(part, element)


def remove_other_pieces(statement: Statement) -> None:
    """Those beside its element, such as the article of a title."""
    for piece in statement.pieces:
        if piece is not statement.element and piece.getparent() is statement.element.getparent():
            detach(piece)


def _remove_with_its_holders(part: Part, element: Element) -> None:
    """Most schemas allow no empty group."""
    holder = element.getparent()
    detach(element)
    if holder is not None and holder.tag != f"{M}dmdSec" and part.is_whole(holder) and _is_empty(holder):
        _remove_with_its_holders(part, holder)


def _remove_if_empty(element: Element, within: Element) -> None:
    holder = element.getparent()
    if holder is not None and element is not within and _is_empty(element):
        detach(element)
        _remove_if_empty(holder, within)


def _is_empty(element: Element) -> bool:
    return not len(element) and not xml.has_own_text(element)


def detach(element: Element) -> None:
    """The text after it stays, unless that only indents."""
    holder, before = element.getparent(), element.getprevious()
    if holder is None:
        return
    if element.tail and xml.has_own_text(holder):
        if before is None:
            holder.text = f"{holder.text or ''}{element.tail}"
        else:
            before.tail = f"{before.tail or ''}{element.tail}"
    element.tail = None
    holder.remove(element)


def unit_of(element: Element) -> Element:
    """What a record repeats for each value: a child of MODS's root, a field of MARC, or else the element itself."""
    if xml.local_name(element) == "subfield":
        return next(element.iterancestors())
    return next((one for one in (element, *element.iterancestors()) if crosswalk.is_top_of_mods(one)), element)


def reorder(part: Part, statements: Sequence[Statement], ranks: Mapping[str, int]) -> None:
    """Values of one field change places with their siblings, each with all that belongs to it."""
    ordered = sorted(statements, key=lambda one: ranks[one.value])
    if ordered == list(statements):
        return
    for tag_file in {one.element for one in statements if one.line}:
        old, new = ([one.line for one in some if one.element is tag_file] for some in (statements, ordered))
        replace_lines(tag_file, {was: f"{now_is.rstrip()}\n" for was, now_is in zip(old, new, strict=True)})
    values_in: dict[Element, set[str]] = {}
    for one in statements:
        values_in.setdefault(unit_of(one.element), set()).add(one.value)
    siblings: dict[Element | None, dict[Element, int]] = {}
    for one in (one for one in statements if not one.line):
        moved = unit if len(values_in[unit := unit_of(one.element)]) == 1 else one.element
        if part.is_whole(moved):
            siblings.setdefault(moved.getparent(), {})[moved] = ranks[one.value]
    for parent, rank_of in siblings.items():
        assert parent is not None
        children, movers = list(parent), iter(sorted(rank_of, key=rank_of.__getitem__))
        for at, child in enumerate(children):
            if child in rank_of and (mover := next(movers)) is not parent[at]:
                _swap(parent[at], mover)


def _swap(first: Element, later: Element) -> None:
    """The text after each stays in its place."""
    tails, first.tail, later.tail = (first.tail, later.tail), None, None
    before_later = later.getprevious()
    first.addprevious(later)
    if before_later is not None and before_later is not first:
        tail, before_later.tail = before_later.tail, None
        before_later.addnext(first)
        before_later.tail = tail
    later.tail, first.tail = tails
