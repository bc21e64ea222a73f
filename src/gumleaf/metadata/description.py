"""The descriptive metadata of a METS, as plain values for the catalogue and the index."""

import base64
import codecs
from collections.abc import Iterator
from itertools import chain

from attrs import frozen

from gumleaf.base.spill import DiskDict, Spool, without_recent_repeats
from gumleaf.base.streams import sha256
from gumleaf.base.text import xml_safe
from gumleaf.metadata import crosswalk, marks, mets, xml
from gumleaf.metadata.document import Part
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.scopes import Scopes
from gumleaf.metadata.xml import LMER_OBJECT, Element, M
from gumleaf.model.fields import DUBLIN_CORE, Fields, as_read
from gumleaf.model.records import Description

_MAX_TITLE = 1000
MAX_VALUE = 20_000
_MAX_VALUES = 5000
_SEARCHED = tuple(f"{M}{tag}" for tag in ("metsHdr", "dmdSec", "rightsMD", "sourceMD"))


def describe(document: Mets) -> Description:
    reader, embedded = _WholeReader(), _Embedded()

    def read() -> Iterator[str]:
        for part in document.parts():
            reader.read(part)
            yield from filter(None, _values(part, embedded))

    values = Spool(without_recent_repeats(read()))
    whole = reader.whole()
    return Description(whole.title, values, whole.fields)


@frozen
class Whole:
    """What a METS says of the whole object."""

    fields: Fields
    stand_in: str
    """For a title that it lacks."""
    sections: DiskDict[str]
    """By ID, the sections that say it, each with its own title."""
    is_linked: bool
    """Whether a division of the structure map links to any of them."""
    long_values: DiskDict[None]
    """The digests of the values of which only the start is listed."""

    @property
    def title(self) -> str:
        return self.fields.get("title", [self.stand_in])[0][:_MAX_TITLE]

    def changes(self, fields: Fields) -> Fields:
        """Those of the fields that it does not have just so."""
        read = {name: [as_read(name, xml_safe(value)) for value in values] for name, values in fields.items()}
        listed = {name: list(dict.fromkeys(value[:MAX_VALUE] for value in values)) for name, values in read.items()}
        own = ({"title": [self.stand_in]} if self.stand_in and fields.get("title") else {}) | self.fields
        return {
            name: values
            for name, values in fields.items()
            if listed[name] != own.get(name, []) or any(map(self._may_end_otherwise, read[name]))
        }

    def _may_end_otherwise(self, value: str) -> bool:
        return len(value) >= MAX_VALUE and sha256([value.encode()]) not in self.long_values


def the_whole(document: Mets) -> Whole:
    reader = _WholeReader()
    for part in document.parts():
        reader.read(part)
    return reader.whole()


class _WholeReader:
    """The structure map comes last, so every section's statements wait until it has been read."""

    def __init__(self) -> None:
        self._scopes = Scopes()
        self._statements: Spool[tuple[str, str, bool]] = Spool()
        self._values: Spool[str] = Spool()
        self._titles: DiskDict[str] = DiskDict()
        self._long_values: DiskDict[None] = DiskDict()
        self._label = ""

    def read(self, part: Part) -> None:
        self._scopes.read(part)
        self._label = " ".join(part.root.get("LABEL", "").split())
        for section in mets.own_sections(part, f"{M}dmdSec"):
            key = section.get("ID", "")
            for one in crosswalk.statements(part, section):
                self._statements.append((key, one.name, one.may_be_title))
                self._values.append(one.value[:MAX_VALUE])
                if len(one.value) >= MAX_VALUE:
                    self._long_values.add(sha256([one.value.encode()]), None)
                if one.name == "title":
                    self._titles.add(key, one.value[:_MAX_TITLE])

    def whole(self) -> Whole:
        scopes, titles, places = self._scopes, self._titles, self._scopes.places
        titled = next((key for key in places if key in titles and scopes.of(key) == "whole"), None)
        sections: DiskDict[str] = DiskDict()
        linked: list[tuple[str, str, str, bool]] = []
        others: list[tuple[str, str, str, bool]] = []
        for (key, name, may_be_title), value in zip(self._statements, self._values, strict=True):
            # A section that nothing links to, and that has another title than the whole, is about something else.
            is_apart = titled is not None and key not in places and titles.get(key, titles[titled]) != titles[titled]
            if scopes.of(key) == "whole" and not is_apart:
                sections.add(key, titles.get(key, ""))
                if len(kept := linked if key in places else others) < _MAX_VALUES:
                    kept.append((key, name, value, may_be_title))
        found: dict[str, dict[str, None]] = {name: {} for name in DUBLIN_CORE}
        stand_in = ""
        for key, name, value, may_be_title in sorted(linked, key=lambda one: places[one[0]]) + others:
            titled = key if titled is None and name == "title" else titled
            stand_in = stand_in or (value if may_be_title else "")
            if name != "title" or key == titled:
                found.setdefault(name, {})[value] = None
        fields = {name: list(values) for name, values in found.items() if values}
        return Whole(fields, stand_in or self._label, sections, bool(linked), self._long_values)


def _values(part: Part, embedded: "_Embedded") -> Iterator[str]:
    if part.root not in part.continued:
        yield from (part.root.get("LABEL", ""), part.root.get("OBJID", ""))
    for section in mets.own_sections(part, *_SEARCHED):
        yield from _texts(part, section, embedded)
    for element in part.iter(f"{{{LMER_OBJECT}}}*"):
        yield "" if xml.local_name(element) == "numberOfFiles" else " ".join((element.text or "").split())
    for division in mets.own(part, "div"):
        yield division.get("LABEL", "")


def _texts(part: Part, section: Element, embedded: "_Embedded") -> Iterator[str]:
    """Text with inline markup is taken as a whole too, so that a phrase may run through it."""
    ours = [child for child in section if marks.is_our_agent(child) or marks.is_origin(child)]
    skipped = {element for child in ours for element in child.iter()}
    within_a_whole: set[Element] = set()
    going_on = (element for element in part.continued if section in element.iterancestors())
    for element in chain(going_on, part.iter("{*}*", below=section)):
        if element.tag == f"{M}binData":
            yield embedded.text_of(part, element)
        elif element in skipped:
            continue
        elif not len(element):
            yield " ".join((element.text or "").split())
        elif element not in within_a_whole and xml.has_own_text(element):
            within_a_whole.update(element.iterdescendants())
            yield xml.text_of(element)


class _Embedded:
    """Metadata in base64 that is text, such as MARC or a note. A part may end in the middle of anything."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._encoded = self._word = ""
        self._is_text = True

    def text_of(self, part: Part, element: Element) -> str:
        if element not in part.continued:
            self._decoder.reset()
            self._encoded, self._word, self._is_text = "", "", True
        if not self._is_text:
            return ""
        encoded, goes_on = self._encoded + "".join((element.text or "").split()), element in part.unfinished
        cut = len(encoded) - len(encoded) % 4 * goes_on
        try:
            text = self._word + self._decoder.decode(base64.b64decode(encoded[:cut]), not goes_on).replace("\0", " ")
        except ValueError:
            self._is_text = False
            return ""
        words = text.split()
        is_cut_off = goes_on and words and text.endswith(words[-1]) and len(words[-1]) < _MAX_TITLE
        self._encoded, self._word = encoded[cut:], words.pop() if is_cut_off else ""
        return " ".join(words)
