"""Names and small operations that all readers and writers of XML share."""

import re
from typing import Any

from lxml import etree

from gumleaf.base.text import xml_safe

METS = "http://www.loc.gov/METS/"
XLINK = "http://www.w3.org/1999/xlink"
DC = "http://purl.org/dc/elements/1.1/"
LMER_OBJECT = "http://www.ddb.de/LMERobject"
LMER_FILE = "http://www.ddb.de/LMERfile"
M = f"{{{METS}}}"
HREF = f"{{{XLINK}}}href"
PERSISTENT_IDENTIFIER = f"{{{LMER_OBJECT}}}persistentIdentifier"
NUMBER_OF_FILES = f"{{{LMER_OBJECT}}}numberOfFiles"
XSI_TYPE = "{http://www.w3.org/2001/XMLSchema-instance}type"
ADMINISTRATIVE = ("techMD", "rightsMD", "sourceMD", "digiprovMD")
SECTIONS = ("dmdSec", *ADMINISTRATIVE)
LINKS = ("DMDID", "ADMID")
"""The attributes by which an element of a METS links to sections."""

Element = etree._Element
_NEEDS_ESCAPING = re.compile('[\x00-\x1f&<>"\ud800-\udfff\ufffe\uffff]')
_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;", "\n": "&#10;", "\t": "&#9;"}
)


def parser_options() -> dict[str, Any]:
    """No entity is expanded and nothing is fetched.

    `huge_tree` admits embedded files over 10 MB. libxml2 still refuses entities that amplify.
    """
    return {"resolve_entities": False, "no_network": True, "load_dtd": False, "huge_tree": True, "collect_ids": False}


def escape(text: str) -> str:
    """For element text and attribute values alike."""
    return xml_safe(text).translate(_ESCAPES) if _NEEDS_ESCAPING.search(text) else text


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def has_own_text(element: Element) -> bool:
    return bool((element.text or "").strip()) or any((child.tail or "").strip() for child in element)


def text_of(element: Element) -> str:
    return " ".join("".join(element.itertext()).split())
