"""All the text of a METS that a search finds, whether or not it is a field."""

import base64
import codecs
from collections.abc import Iterator
from itertools import chain

from gumleaf.metadata import marks, mets, xml
from gumleaf.metadata.document import Part
from gumleaf.metadata.xml import LMER_OBJECT, Element, M

_SEARCHED = tuple(f"{M}{tag}" for tag in ("metsHdr", "dmdSec", "rightsMD", "sourceMD"))
_MAX_WORD = 1000


def texts_in(part: Part, embedded: "Embedded") -> Iterator[str]:
    if part.root not in part.continued:
        yield from (part.root.get("LABEL", ""), part.root.get("OBJID", ""))
    for section in mets.own_sections(part, *_SEARCHED):
        yield from _texts(part, section, embedded)
    for element in part.iter(f"{{{LMER_OBJECT}}}*"):
        yield "" if xml.local_name(element) == "numberOfFiles" else " ".join((element.text or "").split())
    for division in mets.own(part, "div"):
        yield division.get("LABEL", "")


def _texts(part: Part, section: Element, embedded: "Embedded") -> Iterator[str]:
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


class Embedded:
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
        is_cut_off = goes_on and words and text.endswith(words[-1]) and len(words[-1]) < _MAX_WORD
        self._encoded, self._word = encoded[cut:], words.pop() if is_cut_off else ""
        return " ".join(words)
