"""A digest of the metadata that a depositor supplied, for telling duplicates.

It ignores how the XML was saved, when and with which checksums the package was made, and what gumleaf added. So a
package packed again, and a DIP sent back, have the fingerprint of the original.
"""

import hashlib
from collections.abc import Callable, Iterator

from gumleaf.base.streams import sha256
from gumleaf.metadata import hrefs, marks, mets
from gumleaf.metadata.document import Part, Token
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.xml import HREF, PERSISTENT_IDENTIFIER, Element, M
from gumleaf.model import ids
from gumleaf.model.names import nfc

_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_IGNORED = {f"{M}mets": {"OBJID"}, f"{M}metsHdr": {"CREATEDATE", "LASTMODDATE"}, f"{M}file": {"CHECKSUMTYPE"}}
_IS_OURS: dict[object, Callable[[Element], bool]] = {
    f"{M}dmdSec": marks.is_packing_section,
    f"{M}amdSec": lambda element: marks.is_identifier_section(element) or marks.is_dip_section(element),
    f"{M}altRecordID": lambda element: marks.is_former_objid(element) or marks.is_origin(element),
    f"{M}agent": marks.is_our_agent,
}


def fingerprint(document: Mets, external_id: str, *, with_file_dates: bool = False) -> str:
    """Of a file's size, checksum and date it counts only that they are stated. The bytes vouch for the rest."""
    stated_only = {"SIZE", "CHECKSUM"} if with_file_dates else {"SIZE", "CHECKSUM", "CREATED"}
    summary = document.summary
    usual_ids = ("", external_id, ids.asset_id(external_id), summary.own_id)
    # A DIP has the depositor's OBJID as an altRecordID. A sum does not depend on where each stands.
    other_ids = 0 if summary.objid in usual_ids else _as_number(summary.objid)
    ours: set[Element] = set()

    def find_ours(part: Part) -> None:
        nonlocal other_ids
        ours.clear()
        for element in part.iter(*map(str, _IS_OURS)):
            if part.is_whole(element) and _IS_OURS[element.tag](element):
                ours.update(element.iter())
                other_ids += _as_number(element.text or "") if marks.is_former_objid(element) else 0

    digest = hashlib.sha256()
    for piece in _canonical(document.tokens(find_ours), ours, stated_only):
        digest.update(nfc(piece).encode())
    return f"{digest.hexdigest()} {other_ids:x}"


def of_carried_sections(document: Mets) -> str:
    """Of the sections that gumleaf made from a package's files, wherever they stand."""
    digests = 0
    for section, tokens in document.subtrees(lambda part: mets.own(part, "dmdSec")):
        is_carried = marks.source_of(section) not in (None, marks.OWN_FIELDS) and marks.scope_of(section) != "context"
        if is_carried and not marks.is_packing_section(section):
            for name in ("ID", marks.ABOUT):
                section.attrib.pop(name, "")
            digests += int(sha256(nfc(piece).encode() for piece in _canonical(tokens, set(), set())), 16)
    return f"{digests:x}"


def of_each_section(document: Mets) -> Iterator[str]:
    """Of each section that describes, or states rights or a source, whatever its ID."""
    for section, tokens in document.subtrees(lambda part: mets.own(part, "dmdSec", "rightsMD", "sourceMD")):
        if not marks.is_packing_section(section):
            section.attrib.pop("ID", "")
            yield sha256(nfc(piece).encode() for piece in _canonical(tokens, set(), set()))


def _canonical(tokens: Iterator[Token], ours: set[Element], stated_only: set[str]) -> Iterator[str]:
    spacing, is_text_ignored = _Spacing(), False
    for token in tokens:
        if token[0] == "text":
            yield "" if is_text_ignored else spacing.of_text(token[1])
            continue
        element = token[1]
        is_text_ignored = token[0] == "start" and (element.tag == PERSISTENT_IDENTIFIER or element in ours)
        if element in ours:
            continue
        yield spacing.before(token[0], element)
        if token[0] == "aside":  # A comment is supplied text, too.
            yield f"\1!{getattr(element, 'target', '')}\0{' '.join((element.text or '').split())}\2"
        elif token[0] == "end":
            yield "" if element.tag == f"{M}metsHdr" else "\3"
        elif (attributes := _attributes(element, stated_only)) or element.tag != f"{M}metsHdr":
            yield f"\1{element.tag!s}\0{attributes}\2"


class _Spacing:
    """White space counts as one space where it may part words, and in full under `xml:space="preserve"`.

    Indentation does not count, nor does white space at either end of an element.
    """

    def __init__(self) -> None:
        self._last, self._gap, self._preserving = "start", "", 0

    def of_text(self, text: str) -> str:
        if self._preserving:
            return text
        if not (words := " ".join(text.split())):
            self._gap = "\n" if "\n" in self._gap + text else " "
            return ""
        is_parted = self._last != "start" and (self._gap or text[0].isspace())
        self._last, self._gap = "words", " " if text[-1].isspace() else ""
        return f" {words}" if is_parted else words

    def before(self, event: str, element: Element) -> str:
        last, gap = self._last, self._gap
        self._last, self._gap = event, ""
        if event == "end":
            self._preserving -= bool(self._preserving)
            return ""
        if event == "start" and (self._preserving or element.get(_SPACE) == "preserve"):
            self._preserving += 1
        is_inline = gap == " " and last == "end" and not str(element.tag).startswith(M)
        return " " if is_inline or (gap and last == "words") else ""


def _attributes(element: Element, stated_only: set[str]) -> str:
    tag, pairs = element.tag, element.items()
    if ignored := _IGNORED.get(str(tag)):
        pairs = [(name, value) for name, value in pairs if name not in ignored]
    if tag == f"{M}file":
        pairs = [(name, "" if name in stated_only else value) for name, value in pairs]
    elif tag == f"{M}FLocat":
        pairs = [(name, hrefs.spellings(value)[0] if name == HREF else value) for name, value in pairs]
    return "\0".join([f"{name}={value}" for name, value in sorted(pairs)])


def _as_number(text: str) -> int:
    return int.from_bytes(hashlib.sha256(nfc(text).encode()).digest())
