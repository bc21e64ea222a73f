"""Writes METS: a new one for a package that brings none, and the edited copy in a DIP."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from lxml import etree

from gumleaf.base.clock import now
from gumleaf.base.streams import coalesced
from gumleaf.base.version import VERSION
from gumleaf.metadata import mets, xml
from gumleaf.metadata.xml import DC, LMER_OBJECT, METS, XLINK, Element, M, escape
from gumleaf.model.claims import Measured

FIELDS = "urn:gumleaf:fields"
# What gumleaf adds carries these marks, so that it never counts as supplied metadata.
OURS = "GUMLEAF-"
AGENT = "gumleaf"
FORMER_OBJID = "OBJID as submitted"
ORIGIN = "gumleaf revision"
PACKING_FIELDS = ("bagging-date", "packing-date", "bag-software-agent", "payload-oxum", "bag-size", "package-size")
_ORIGIN = re.compile(r"(urn:uuid:[0-9a-f-]{36})#version=([0-9]{1,9})&revision=([0-9]{1,9})")


def section(type_: str, body: str, *, ours: bool = False) -> tuple[str, bool]:
    """A descriptive section for `generate`."""
    mdtype = 'MDTYPE="DC"' if type_ == "DC" else f'MDTYPE="OTHER" OTHERMDTYPE="{escape(type_)}"'
    return f"<mdWrap {mdtype}><xmlData>{body}</xmlData></mdWrap>", ours


def title_section(title: str) -> tuple[str, bool]:
    return section("DC", f"<dc:title>{escape(title)}</dc:title>")


def fields_section(source: str, fields: Iterable[tuple[str, str]], *, ours: bool = False) -> tuple[str, bool]:
    body = "".join(f'<field name="{escape(name)}">{escape(value)}</field>' for name, value in fields)
    return section(source, f'<fields xmlns="{FIELDS}">{body}</fields>', ours=ours)


def carried_section(source: str, elements: Iterable[Element]) -> tuple[str, bool]:
    """Another document's XML, as it is. The wrapper keeps elements without a namespace out of METS's."""
    body = "".join(etree.tostring(element, encoding="unicode", with_tail=False) for element in elements)
    return section(source, f'<g:carried xmlns:g="{FIELDS}" xmlns="">{body}</g:carried>')


def generate(external_id: str, files: Mapping[str, Measured], sections: Iterable[tuple[str, bool]]) -> Iterator[bytes]:
    return coalesced(line.encode() for line in _lines(external_id, files, list(sections)))


def _lines(external_id: str, files: Mapping[str, Measured], sections: list[tuple[str, bool]]) -> Iterator[str]:
    ids = [f"{OURS if ours else ''}DMD-{number}" for number, (_, ours) in enumerate(sections, 1)]
    yield f"""<?xml version="1.0" encoding="UTF-8"?>
<mets xmlns="{METS}" xmlns:xlink="{XLINK}"
      xmlns:dc="{DC}" xmlns:lmerObject="{LMER_OBJECT}">
  <metsHdr CREATEDATE="{now().isoformat(timespec="seconds")}">
    <agent ROLE="CREATOR" TYPE="OTHER" OTHERTYPE="SOFTWARE"><name>{AGENT}</name><note>{VERSION}</note></agent>
  </metsHdr>
"""
    for key, (body, _) in zip(ids, sections, strict=True):
        yield f'  <dmdSec ID="{key}">{body}</dmdSec>\n'
    yield f"""  <amdSec>
    <techMD ID="TECH-OBJECT"><mdWrap MDTYPE="OTHER" OTHERMDTYPE="LMER"><xmlData>
      <lmerObject:persistentIdentifier>{escape(external_id)}</lmerObject:persistentIdentifier>
      <lmerObject:numberOfFiles>{len(files)}</lmerObject:numberOfFiles>
    </xmlData></mdWrap></techMD>
  </amdSec>
  <fileSec>
    <fileGrp ID="ASSET" ADMID="TECH-OBJECT">
"""
    for number, path in enumerate(sorted(files), 1):
        file = files[path]
        yield (
            f'      <file ID="FILE-{number}" SIZE="{file.size}" CHECKSUMTYPE="SHA-256" '
            f'CHECKSUM="{file.digests["sha256"]}">'
            f'<FLocat LOCTYPE="URL" xlink:href="file://./content/{quote(path)}"/></file>\n'
        )
    described = " ".join(key for key in ids if not key.startswith(OURS))
    yield '    </fileGrp>\n  </fileSec>\n  <structMap TYPE="ASSET">\n'
    yield f'    <div TYPE="ASSET" DMDID="{described}">\n' if described else '    <div TYPE="ASSET">\n'
    for number in range(1, len(files) + 1):
        yield f'      <fptr FILEID="FILE-{number}"/>\n'
    yield "    </div>\n  </structMap>\n</mets>\n"


def edit_for_dip(file: Path, external_id: str, asset_id: str, version: int, revision: int) -> None:
    """OBJID becomes the asset id, the external id stands in persistentIdentifier, and the archive is an agent.

    The header also says which revision this is, so that an edit of it can be told from one of a later revision.
    """
    root = mets.parse(file, "mets.xml")
    header = root.find(f"{M}metsHdr")
    if header is None:
        root.insert(0, header := root.makeelement(f"{M}metsHdr"))
    if not any(is_our_agent(agent) and agent.get("ROLE") == "ARCHIVIST" for agent in header.iterchildren(f"{M}agent")):
        agent = header.makeelement(f"{M}agent", {"ROLE": "ARCHIVIST", "TYPE": "OTHER", "OTHERTYPE": "SOFTWARE"})
        etree.SubElement(agent, f"{M}name").text = AGENT
        insert_after(header, agent, "agent")
    former = root.get("OBJID", "").strip()
    if former not in ("", external_id, asset_id, mets.own_id(root)):
        alternative = header.makeelement(f"{M}altRecordID", {"TYPE": FORMER_OBJID})
        alternative.text = former
        insert_after(header, alternative, "agent", "altRecordID")
    root.set("OBJID", asset_id)
    for earlier in list(filter(is_origin, header)):
        header.remove(earlier)
    stamp = header.makeelement(f"{M}altRecordID", {"TYPE": ORIGIN})
    stamp.text = f"{asset_id}#version={version}&revision={revision}"
    insert_after(header, stamp, "agent", "altRecordID")
    identifiers = list(root.iter(mets.PERSISTENT_IDENTIFIER)) or [_add_identifier(root)]
    for identifier in identifiers:
        del identifier[:]
        identifier.text = external_id
    root.getroottree().write(str(file), encoding="UTF-8", xml_declaration=True)


def origin(root: Element, asset_id: str) -> tuple[int, int] | None:
    """The version and revision of this asset that the METS was retrieved as."""
    for element in filter(is_origin, root.iterfind(f"{M}metsHdr/*")):
        if (found := _ORIGIN.fullmatch(xml.text_of(element))) and found[1] == asset_id:
            return int(found[2]), int(found[3])
    return None


def is_from_a_dip(root: Element) -> bool:
    return any(is_our_agent(agent) for agent in root.iterfind(f"{M}metsHdr/{M}agent[@ROLE='ARCHIVIST']"))


# Each of the following is true only of an element that is exactly as gumleaf writes it. What a person has added to one
# is supplied metadata, like any other.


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
    return element.get("ID") == f"{OURS}ID" and _shape(element) == _shape(_identifier_section(element))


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


def _identifier_section(within: Element) -> Element:
    administrative = within.makeelement(f"{M}amdSec", {"ID": f"{OURS}ID"})
    technical = etree.SubElement(administrative, f"{M}techMD", ID=f"{OURS}ID-TECH")
    wrap = etree.SubElement(technical, f"{M}mdWrap", MDTYPE="OTHER", OTHERMDTYPE="LMER")
    data = etree.SubElement(wrap, f"{M}xmlData")
    etree.SubElement(data, mets.PERSISTENT_IDENTIFIER, nsmap={"lmerObject": xml.LMER_OBJECT})
    return administrative


def _add_identifier(root: Element) -> Element:
    insert_after(root, administrative := _identifier_section(root), "metsHdr", "dmdSec", "amdSec")
    return next(administrative.iter(mets.PERSISTENT_IDENTIFIER))


def insert_after(parent: Element, element: Element, *tags: str) -> None:
    """The schema fixes the order of children."""
    before = list(parent.iterchildren(*(f"{M}{tag}" for tag in tags)))
    parent.insert(parent.index(before[-1]) + 1 if before else 0, element)
