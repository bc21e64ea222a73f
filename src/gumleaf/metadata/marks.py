"""What gumleaf adds to a METS, so that it never counts as supplied metadata.

Each test is true only of an element that is exactly as gumleaf writes it. What a person has added to one is supplied
metadata, like any other.
"""

import hashlib
import json
import re
from typing import Literal, get_args

from attrs import frozen
from lxml import etree

from gumleaf.metadata import xml
from gumleaf.metadata.xml import Element, M

FIELDS = "urn:gumleaf:fields"
OWN_FIELDS = "fields"
"""The source of fields that a person has named."""
ABOUT = f"{{{FIELDS}}}about"
Scope = Literal["whole", "part", "superseded", "context"]
"""What a dmdSec is about, where the structure map that told it is gone. `context` is rights, sources and labels."""
OURS = "GUMLEAF-"
RESTRICTIONS = f"{OURS}RESTRICTIONS"
LINKS = f"{OURS}LINKS"
OF_A_DIP = RESTRICTIONS, LINKS
"""The ID of a section that gumleaf adds to the METS of a DIP starts with one of these."""
AGENT = "gumleaf"
FORMER_OBJID = "OBJID as submitted"
ORIGIN = "gumleaf revision"
OF_A_PART = 0
"""The revision in the origin of a METS that says less than the stored one."""
PACKING_FIELDS = ("bagging-date", "packing-date", "bag-software-agent", "payload-oxum", "bag-size", "package-size")
_ORIGIN = re.compile(r"(urn:uuid:[0-9a-f-]{36})#version=([0-9]{1,9})&revision=([0-9]{1,9})")


@frozen
class Origin:
    """The revision that a METS was retrieved as."""

    asset_id: str
    version: int
    revision: int

    def __str__(self) -> str:
        return f"{self.asset_id}#version={self.version}&revision={self.revision}"


def origin_in(element: Element) -> Origin | None:
    found = _ORIGIN.fullmatch(xml.text_of(element)) if element.get("TYPE") == ORIGIN else None
    return Origin(found[1], int(found[2]), int(found[3])) if found else None


def source_of(section: Element) -> str | None:
    """The file of a package that gumleaf made the section from."""
    wrap = section.find(f"{M}mdWrap")
    is_carried = wrap is not None and wrap.find(f"{M}xmlData/{{{FIELDS}}}*") is not None
    return wrap.get("OTHERMDTYPE") if wrap is not None and is_carried else None


def is_carried_xml(section: Element) -> bool:
    return section.find(f"{M}mdWrap/{M}xmlData/{{{FIELDS}}}carried") is not None


def scope_of(section: Element) -> Scope | None:
    """As far as the section itself says."""
    if section.get("STATUS", "").lower().endswith(("superseded", "deleted")):
        return "superseded"
    return next((scope for scope in get_args(Scope) if scope == section.get(ABOUT)), None)


def about(scope: Scope | None) -> str:
    """The mark as attributes of a dmdSec."""
    return f' xmlns:g="{FIELDS}" g:about="{scope}"' if scope else ""


def is_former_objid(element: Element) -> bool:
    return _shape(element) == [(f"{M}altRecordID", {"TYPE": FORMER_OBJID})]


def is_origin(element: Element) -> bool:
    has_our_shape = _shape(element) == [(f"{M}altRecordID", {"TYPE": ORIGIN})]
    return has_our_shape and bool(_ORIGIN.fullmatch(xml.text_of(element)))


def is_our_agent(element: Element) -> bool:
    if element.tag != f"{M}agent" or element.findtext(f"{M}name") != AGENT:
        return False
    software = {"TYPE": "OTHER", "OTHERTYPE": "SOFTWARE"}
    creator = [(f"{M}agent", {"ROLE": "CREATOR", **software}), (f"{M}name", {}), (f"{M}note", {})]
    archivist = [(f"{M}agent", {"ROLE": "ARCHIVIST", **software}), (f"{M}name", {})]
    is_version = re.fullmatch(r"[0-9][\w.+]*", element.findtext(f"{M}note", "0"))
    return _shape(element) in (creator, archivist) and bool(is_version)


def is_identifier_section(element: Element) -> bool:
    return element.get("ID") == f"{OURS}ID" and _shape(element) == _shape(identifier_section(element))


def id_of_dip_section(section: Element) -> str:
    """It has a digest of the section, which thereby shows whether a person has changed it."""
    said = [_shape(section)[1:], [" ".join(text.split()) for text in section.itertext() if text.strip()]]
    start = RESTRICTIONS if section.find(f"{M}rightsMD") is not None else LINKS
    return f"{start}-{hashlib.sha256(json.dumps(said, sort_keys=True, default=str).encode()).hexdigest()[:16]}"


def is_dip_section(element: Element) -> bool:
    return element.get("ID", "").startswith(OF_A_DIP) and element.get("ID") == id_of_dip_section(element)


def is_packing_section(element: Element) -> bool:
    """The fields of a bag that say only when and how it was made."""
    if element.tag != f"{M}dmdSec" or not element.get("ID", "").startswith(OURS):
        return False
    shape = _shape(element)
    wrapping = [
        (f"{M}dmdSec", {"ID": element.get("ID")}),
        (f"{M}mdWrap", {"MDTYPE": "OTHER", "OTHERMDTYPE": "bag-info.txt"}),
        (f"{M}xmlData", {}),
        (f"{{{FIELDS}}}fields", {}),
    ]
    return shape[:4] == wrapping and all(
        tag == f"{{{FIELDS}}}field" and given.keys() == {"name"} and given["name"].lower() in PACKING_FIELDS
        for tag, given in shape[4:]
    )


def _shape(element: Element) -> list[tuple[object, dict[str, str]]]:
    """Tags and attributes, in order. Text anywhere but within a leaf gives a shape that nothing of ours has."""
    shape: list[tuple[object, dict[str, str]]] = []
    for part in element.iter():
        shape.append((part.tag, dict(part.items())))
        if (len(part) and (part.text or "").strip()) or (part.tail or "").strip():
            shape.append(("text", {}))
    return shape


def identifier_section(within: Element) -> Element:
    administrative = within.makeelement(f"{M}amdSec", {"ID": f"{OURS}ID"})
    technical = etree.SubElement(administrative, f"{M}techMD", ID=f"{OURS}ID-TECH")
    wrap = etree.SubElement(technical, f"{M}mdWrap", MDTYPE="OTHER", OTHERMDTYPE="LMER")
    data = etree.SubElement(wrap, f"{M}xmlData")
    etree.SubElement(data, xml.PERSISTENT_IDENTIFIER, nsmap={"lmerObject": xml.LMER_OBJECT})
    return administrative
