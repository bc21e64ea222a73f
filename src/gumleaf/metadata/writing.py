"""Writes METS: a new one for a package that brings none, and the edited copy in a DIP."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from lxml import etree

from gumleaf import __version__
from gumleaf.metadata import mets, xml
from gumleaf.metadata.xml import DC, LMER_OBJECT, METS, XLINK, Element, M, escape
from gumleaf.results import now
from gumleaf.sip.model import Measured
from gumleaf.streams import coalesced

FIELDS = "urn:gumleaf:fields"
# What gumleaf adds carries these marks, so that it never counts as supplied metadata.
OURS = "GUMLEAF-"
AGENT = "gumleaf"
FORMER_OBJID = "OBJID as submitted"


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
    <agent ROLE="CREATOR" TYPE="OTHER" OTHERTYPE="SOFTWARE"><name>{AGENT}</name><note>{__version__}</note></agent>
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


def edit_for_dip(file: Path, external_id: str, asset_id: str) -> None:
    """OBJID becomes the asset id, the external id stands in persistentIdentifier, and the archive is an agent."""
    root = mets.parse(file, "mets.xml")
    header = root.find(f"{M}metsHdr")
    if header is None:
        root.insert(0, header := root.makeelement(f"{M}metsHdr"))
    if not any(is_our_agent(agent) and agent.get("ROLE") == "ARCHIVIST" for agent in header.iterchildren(f"{M}agent")):
        agent = header.makeelement(f"{M}agent", {"ROLE": "ARCHIVIST", "TYPE": "OTHER", "OTHERTYPE": "SOFTWARE"})
        etree.SubElement(agent, f"{M}name").text = AGENT
        _insert_after(header, agent, "agent")
    former = root.get("OBJID", "").strip()
    if former not in ("", external_id, asset_id, mets.own_id(root)):
        alternative = header.makeelement(f"{M}altRecordID", {"TYPE": FORMER_OBJID})
        alternative.text = former
        _insert_after(header, alternative, "agent", "altRecordID")
    root.set("OBJID", asset_id)
    identifiers = list(root.iter(mets.PERSISTENT_IDENTIFIER)) or [_add_identifier(root)]
    for identifier in identifiers:
        del identifier[:]
        identifier.text = external_id
    root.getroottree().write(str(file), encoding="UTF-8", xml_declaration=True)


def is_our_agent(element: Element) -> bool:
    return element.tag == f"{M}agent" and element.findtext(f"{M}name") == AGENT


def _add_identifier(root: Element) -> Element:
    administrative = root.makeelement(f"{M}amdSec", {"ID": f"{OURS}ID"})
    technical = etree.SubElement(administrative, f"{M}techMD", ID=f"{OURS}ID-TECH")
    wrap = etree.SubElement(technical, f"{M}mdWrap", MDTYPE="OTHER", OTHERMDTYPE="LMER")
    data = etree.SubElement(wrap, f"{M}xmlData")
    _insert_after(root, administrative, "metsHdr", "dmdSec", "amdSec")
    return etree.SubElement(data, mets.PERSISTENT_IDENTIFIER, nsmap={"lmerObject": xml.LMER_OBJECT})


def _insert_after(parent: Element, element: Element, *tags: str) -> None:
    """The schema fixes the order of children."""
    before = list(parent.iterchildren(*(f"{M}{tag}" for tag in tags)))
    parent.insert(parent.index(before[-1]) + 1 if before else 0, element)
