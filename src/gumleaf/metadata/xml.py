"""The one place that parses XML. No entity is expanded and nothing is fetched."""

from pathlib import Path

from lxml import etree

from gumleaf.base.problems import Code, ContentError, rejection
from gumleaf.base.text import xml_safe

METS = "http://www.loc.gov/METS/"
XLINK = "http://www.w3.org/1999/xlink"
DC = "http://purl.org/dc/elements/1.1/"
LMER_OBJECT = "http://www.ddb.de/LMERobject"
LMER_FILE = "http://www.ddb.de/LMERfile"
M = f"{{{METS}}}"
HREF = f"{{{XLINK}}}href"

Element = etree._Element
_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;", "\n": "&#10;", "\t": "&#9;"}
)


def parser() -> etree.XMLParser:
    # huge_tree admits embedded files over 10 MB; libxml2 still refuses entities that amplify.
    return etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, huge_tree=True)


def parse(file: str | Path, name: str) -> Element:
    try:
        with open(file, "rb") as stream:
            root = etree.fromstring(stream.read(), parser())
    except etree.XMLSyntaxError as error:
        if "amplification" in error.msg or "external entity" in error.msg or "entity reference loop" in error.msg:
            raise _entities(name) from None
        line, column = error.position
        cause = error.msg.partition(", line ")[0].strip()
        message = f"Not well-formed XML at line {line}, column {column}: {cause}. Correct it and send it again."
        raise rejection(Code.XML_MALFORMED, message, name) from None
    dtd = root.getroottree().docinfo.internalDTD
    if dtd is not None and (any(True for _ in dtd.iterentities()) or any(True for _ in root.iter(etree.Entity))):
        raise _entities(name)
    return root


def _entities(name: str) -> ContentError:
    return rejection(
        Code.XML_ENTITIES, "XML entities are never expanded. Write the text out and drop the DOCTYPE.", name
    )


def escape(text: str) -> str:
    """For element text and attribute values alike."""
    return xml_safe(text).translate(_ESCAPES)


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def text_of(element: Element) -> str:
    return " ".join("".join(element.itertext()).split())
