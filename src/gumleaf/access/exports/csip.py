"""Writes the two METS files of a package, by the Common Specification for Information Packages 2.1."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote

from gumleaf.base.clock import now
from gumleaf.base.streams import coalesced
from gumleaf.base.version import VERSION
from gumleaf.metadata import eark
from gumleaf.metadata.eark import Head
from gumleaf.metadata.marks import AGENT
from gumleaf.metadata.xml import METS, XLINK, escape
from gumleaf.model import ids

_CSIP = "https://DILCIS.eu/XML/METS/CSIPExtensionMETS"
_PROFILE = "https://earkdip.dilcis.eu/profile/E-ARK-DIP.xml"
_CONTENT_TYPE = 'csip:CONTENTINFORMATIONTYPE="OTHER" csip:OTHERCONTENTINFORMATIONTYPE="gumleaf export"'
_USE = eark.REPRESENTATION.capitalize()
_SECTIONS = {
    eark.DUBLIN_CORE: ("dmdSec", 'MDTYPE="DC"'),
    eark.OTHER_FIELDS: ("dmdSec", 'MDTYPE="OTHER" OTHERMDTYPE="gumleaf fields"'),
    eark.ENTRIES: ("techMD", 'MDTYPE="OTHER" OTHERMDTYPE="gumleaf files"'),
    eark.OWN_CURATION: ("techMD", 'MDTYPE="OTHER" OTHERMDTYPE="gumleaf curation"'),
    eark.INHERITED_CURATION: ("techMD", 'MDTYPE="OTHER" OTHERMDTYPE="gumleaf curation"'),
    eark.RIGHTS: ("rightsMD", 'MDTYPE="PREMIS:RIGHTS"'),
    eark.HISTORY: ("digiprovMD", 'MDTYPE="PREMIS"'),
    eark.OBJECTS: ("digiprovMD", 'MDTYPE="PREMIS"'),
}
"""In the order that the schema of METS wants."""


class Part(NamedTuple):
    """A file of the package."""

    path: str
    size: int
    sha256: str
    mime: str
    created: datetime


def of_the_package(name: str, head: Head, title: str, parts: Mapping[str, Part]) -> Iterator[bytes]:
    """Its size does not grow with the number of files, which the representation's METS lists."""
    alternatives = {eark.ID: head.external_id, eark.COLLECTION: head.collection}
    alternatives |= {eark.PLACE: "v{}r{}".format(*head.place), eark.STATE: head.state, eark.JOB: head.job_id}
    groups = {"Documentation": [parts[eark.README]], "Schemas": [parts[eark.SCHEMA]]}
    groups[_USE] = [parts[eark.REPRESENTATION_METS]]
    divisions = [
        f'<div ID="DIV-REPRESENTATION" LABEL="{_USE}">'
        f'<mptr {_location(eark.REPRESENTATION_METS, "")} xlink:title="GROUP-3"/></div>'
    ]
    if head.collection:
        parent = f'xlink:href="{ids.asset_id(head.collection)}" xlink:title="{escape(head.collection)}"'
        pointer = f'<mptr LOCTYPE="URN" xlink:type="simple" {parent}/>'
        divisions.append(f'<div ID="DIV-PARENT" LABEL="Parent">{pointer}</div>')
    sections = [parts[path] for path in _SECTIONS if path in parts and path != eark.OBJECTS]
    return _document("", name, head, title, alternatives, sections, groups, divisions)


def of_the_representation(
    head: Head, title: str, objects: Part, data: Iterable[Part], documentation: Iterable[Part] | None
) -> Iterator[bytes]:
    groups = ({"Documentation": documentation} if documentation else {}) | {f"{_USE}/data": data}
    return _document(
        eark.REPRESENTATION, eark.REPRESENTATION.rpartition("/")[2], head, title, {}, [objects], groups, []
    )


def _document(
    folder: str,
    name: str,
    head: Head,
    title: str,
    alternatives: Mapping[str, str | None],
    sections: list[Part],
    groups: Mapping[str, Iterable[Part]],
    divisions: list[str],
) -> Iterator[bytes]:
    def lines() -> Iterator[str]:
        yield '<?xml version="1.0" encoding="UTF-8"?>'
        yield f'<mets xmlns="{METS}" xmlns:xlink="{XLINK}" xmlns:csip="{_CSIP}"'
        yield f'      OBJID="{name}" LABEL="{escape(title or head.external_id)}" PROFILE="{_PROFILE}"'
        yield f'      TYPE="{eark.OF_A_COLLECTION if head.is_collection else "Mixed"}" {_CONTENT_TYPE}>'
        yield from _header(alternatives)
        yield from _metadata(sections, folder)
        yield from _files(groups, folder)
        yield from _structure(name, sections, groups, divisions)
        yield "</mets>"

    return coalesced(f"{line}\n".encode() for line in lines())


def _header(alternatives: Mapping[str, str | None]) -> Iterator[str]:
    at = now().isoformat(timespec="seconds")
    yield f'  <metsHdr CREATEDATE="{at}" LASTMODDATE="{at}" csip:OAISPACKAGETYPE="DIP">'
    yield (
        f'    <agent ROLE="CREATOR" TYPE="OTHER" OTHERTYPE="SOFTWARE"><name>{AGENT}</name>'
        f'<note csip:NOTETYPE="SOFTWARE VERSION">{VERSION}</note></agent>'
    )
    yield from (
        f'    <altRecordID TYPE="{key}">{escape(one)}</altRecordID>' for key, one in alternatives.items() if one
    )
    yield "  </metsHdr>"


def _metadata(sections: list[Part], folder: str) -> Iterator[str]:
    written = []
    for number, part in enumerate(sections, 1):
        tag, type_ = _SECTIONS[part.path]
        written.append(
            f'  <{tag} ID="MD-{number}" CREATED="{part.created.isoformat()}" STATUS="CURRENT">'
            f"<mdRef {_location(part.path, folder)} {type_} {_facts(part)}/></{tag}>"
        )
    described = sum(map(_is_descriptive, sections))
    yield from (*written[:described], '  <amdSec ID="AMD">', *written[described:], "  </amdSec>")


def _files(groups: Mapping[str, Iterable[Part]], folder: str) -> Iterator[str]:
    yield '  <fileSec ID="FILES">'
    for group, (use, parts) in enumerate(groups.items(), 1):
        yield f'    <fileGrp ID="GROUP-{group}" USE="{use}" {_CONTENT_TYPE}>'
        for number, part in enumerate(parts, 1):
            locator = f"<FLocat {_location(part.path, folder)}/>"
            yield f'      <file ID="FILE-{group}-{number}" {_facts(part)}>{locator}</file>'
        yield "    </fileGrp>"
    yield "  </fileSec>"


def _structure(name: str, sections: list[Part], uses: Iterable[str], divisions: list[str]) -> Iterator[str]:
    links = dict[str, list[str]]()
    for number, part in enumerate(sections, 1):
        links.setdefault("DMDID" if _is_descriptive(part) else "ADMID", []).append(f"MD-{number}")
    linked = " ".join(f'{attribute}="{" ".join(keys)}"' for attribute, keys in links.items())
    yield f'  <structMap ID="MAP" TYPE="PHYSICAL" LABEL="CSIP">\n    <div ID="DIV" LABEL="{name}">'
    yield f'      <div ID="DIV-METADATA" LABEL="Metadata" {linked}/>'
    for group, use in enumerate(uses, 1):
        yield f'      <div ID="DIV-{group}" LABEL="{use.partition("/")[0]}"><fptr FILEID="GROUP-{group}"/></div>'
    yield from (f"      {division}" for division in divisions)
    yield "    </div>\n  </structMap>"


def _is_descriptive(part: Part) -> bool:
    return _SECTIONS[part.path][0] == "dmdSec"


def _location(path: str, folder: str) -> str:
    href = quote(path.removeprefix(f"{folder}/"), errors="surrogateescape")
    return f'LOCTYPE="URL" xlink:type="simple" xlink:href="{href}"'


def _facts(part: Part) -> str:
    return (
        f'MIMETYPE="{escape(part.mime)}" SIZE="{part.size}" CREATED="{part.created.isoformat()}" '
        f'CHECKSUMTYPE="SHA-256" CHECKSUM="{part.sha256}"'
    )
