"""The descriptive metadata of a METS, as plain values for the catalogue and the index."""

import base64
import codecs
from collections.abc import Iterator
from itertools import chain

from gumleaf.base.spill import DiskDict, Spool, without_recent_repeats
from gumleaf.metadata import marks, mets, xml
from gumleaf.metadata.document import Part
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.xml import LMER_OBJECT, Element, M
from gumleaf.model.records import Description

_MAX_TITLE = 1000
_TITLES = ("title", "unittitle", "dc-title", "dc.title")
_SEARCHED = tuple(f"{M}{tag}" for tag in ("metsHdr", "dmdSec", "rightsMD", "sourceMD"))


def describe(document: Mets) -> Description:
    titles, embedded = _Titles(), _Embedded()

    def read() -> Iterator[str]:
        for part in document.parts():
            titles.read(part)
            yield from filter(None, _values(part, embedded))

    values = Spool(without_recent_repeats(read()))
    title, section = titles.of_the_whole()
    return Description(title[:_MAX_TITLE], values, section)


class _Titles:
    def __init__(self) -> None:
        self._by_section: DiskDict[str] = DiskDict()
        self._carried: DiskDict[None] = DiskDict()
        self._first: list[str] = []
        self._linked: list[str] | None = None
        self._fallback = self._label = ""

    def read(self, part: Part) -> None:
        for element in title_elements(part):
            key = section_id(element)
            self._first = self._first or [key]
            self._by_section.add(key, xml.text_of(element)[:_MAX_TITLE])
            if next(element.iterancestors(f"{{{marks.FIELDS}}}carried"), None) is not None:
                self._carried.add(key, None)
        if self._linked is None and (whole := next(mets.own(part, "div"), None)) is not None:
            self._linked = whole.get("DMDID", "").split()
        self._fallback = self._fallback or next(map(xml.text_of, _fields(part, "external-description")), "")
        self._label = " ".join(part.root.get("LABEL", "").split())

    def of_the_whole(self) -> tuple[str, str | None]:
        """Sections that were carried over from another METS no longer show which of them is about the whole."""
        key = next((key for key in [*(self._linked or ()), *self._first] if key in self._by_section), None)
        if key is None:
            return self._fallback or self._label, None
        return self._by_section[key], None if key in self._carried and len(self._carried) > 1 else key


def section_id(element: Element) -> str:
    return next(element.iterancestors(f"{M}dmdSec")).get("ID", "")


def title_elements(part: Part) -> Iterator[Element]:
    """Dublin Core, MODS and most others say `title`; EAD says `unittitle`; DSpace and bags name a field.

    The title of a series or of a work that is cited is not the asset's.
    """
    for title in _fields(part, *_TITLES):
        holders = list(title.iterancestors("{*}relatedItem", "{*}subject", f"{M}dmdSec"))
        if len(holders) == 1 and holders[0].get("STATUS", "").lower() not in ("superseded", "deleted"):
            yield title


def _fields(part: Part, *wanted: str) -> Iterator[Element]:
    for section in mets.own_sections(part, f"{M}dmdSec"):
        for element in part.iter("{*}title", "{*}unittitle", "{*}field", below=section):
            name = (element.get("element") or element.get("name") or xml.local_name(element)).lower()
            if name in wanted and xml.text_of(element):
                yield element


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
        elif element not in within_a_whole and _has_own_text(element):
            within_a_whole.update(element.iterdescendants())
            yield xml.text_of(element)


def _has_own_text(element: Element) -> bool:
    return bool((element.text or "").strip()) or any((child.tail or "").strip() for child in element)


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
