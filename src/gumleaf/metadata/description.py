"""The descriptive metadata of a METS, as plain values for the catalogue and the index."""

import base64
import binascii
from collections.abc import Iterator

from attrs import frozen

from gumleaf.metadata import writing, xml
from gumleaf.metadata.xml import LMER_OBJECT, Element, M

_MAX_TITLE = 1000


@frozen
class Description:
    title: str
    values: tuple[str, ...]


def describe(root: Element) -> Description:
    return Description(_title(root)[:_MAX_TITLE], tuple(dict.fromkeys(filter(None, _values(root)))))


def title_element(root: Element) -> Element | None:
    """Dublin Core, MODS and most others say `title`; EAD says `unittitle`; DSpace and bags name a field.

    The title of a series or of a work that is cited is not the asset's.
    """
    titles = _fields(root, "title", "unittitle", "dc-title", "dc.title")
    own = (title for title in titles if next(title.iterancestors("{*}relatedItem", "{*}subject"), None) is None)
    return next(own, None)


def _title(root: Element) -> str:
    element = title_element(root)
    if element is None:
        element = next(_fields(root, "external-description"), None)
    return " ".join(root.get("LABEL", "").split()) if element is None else xml.text_of(element)


def _fields(root: Element, *wanted: str) -> Iterator[Element]:
    for section in root.iterchildren(f"{M}dmdSec"):
        for element in section.iter("{*}title", "{*}unittitle", "{*}field"):
            name = (element.get("element") or element.get("name") or xml.local_name(element)).lower()
            if name in wanted and xml.text_of(element):
                yield element


def _values(root: Element) -> Iterator[str]:
    yield root.get("LABEL", "")
    yield root.get("OBJID", "")
    sections = [
        *root.iterchildren(f"{M}dmdSec"),
        *root.iterfind(f"{M}amdSec/{M}rightsMD"),
        *root.iterfind(f"{M}amdSec/{M}sourceMD"),
    ]
    header = root.iterfind(f"{M}metsHdr/*")
    sections += [child for child in header if not (writing.is_our_agent(child) or writing.is_origin(child))]
    for section in sections:
        for element in section.iter("{*}*"):
            if element.tag == f"{M}binData":
                yield _decoded(element.text or "")
            elif (element.text or "").strip() or any((child.tail or "").strip() for child in element):
                yield xml.text_of(element)  # With its children, so that a phrase may run through inline markup.
    for element in root.iter(f"{{{LMER_OBJECT}}}*"):
        yield "" if xml.local_name(element) == "numberOfFiles" else " ".join((element.text or "").split())
    for division in root.iterfind(f"{M}structMap//{M}div[@LABEL]"):
        yield division.get("LABEL", "")


def _decoded(text: str) -> str:
    """Embedded metadata that is text, such as MARC or a note."""
    try:
        return " ".join(base64.b64decode(text).decode().replace("\0", " ").split())
    except (binascii.Error, ValueError):
        return ""
