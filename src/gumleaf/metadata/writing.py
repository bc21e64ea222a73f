"""Writes the METS of a package that brings no native one."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Protocol
from urllib.parse import quote

from attrs import frozen

from gumleaf.base.clock import now
from gumleaf.base.spill import DiskDict
from gumleaf.base.streams import coalesced
from gumleaf.base.version import VERSION
from gumleaf.metadata.document import Token
from gumleaf.metadata.marks import AGENT, FIELDS, OURS, Scope, about
from gumleaf.metadata.serialising import serialised
from gumleaf.metadata.xml import DC, LMER_OBJECT, METS, XLINK, escape
from gumleaf.model.fields import DUBLIN_CORE, Fields

_MAX_LINKS = 1_000_000  # An attribute with more would be past what a METS may have in one tag.
NAMESPACES: dict[str | None, str] = {None: METS, "xlink": XLINK, "dc": DC, "lmerObject": LMER_OBJECT}


@frozen
class Section:
    """The content of a dmdSec. `body` may be a stream, which must be read before the next section is asked for."""

    body: Iterable[str]
    source: str | None = None
    """The file of the package that it was made from."""
    is_ours: bool = False
    scope: Scope | None = None


class Measured(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def sha256(self) -> str: ...


class Additions:
    """What an earlier METS adds to a new one. This adds nothing."""

    def root_attributes(self) -> str:
        return ""

    def header(self) -> Iterable[str]:
        return ()

    def sections(self, replaced: Mapping[str, None]) -> Iterable[str]:
        """Descriptive and administrative sections, but for those from a source that is `replaced`."""
        return ()

    def links(self, path: str | None) -> dict[str, list[str]]:
        """The values of DMDID and ADMID for a file, or with None for the whole."""
        return {}


def description_sections(fields: Fields) -> Iterator[Section]:
    """Dublin Core's fields as such, and any others by name."""
    pairs = [(name, value) for name, values in fields.items() for value in values]
    if core := "".join(f"<dc:{name}>{escape(value)}</dc:{name}>" for name, value in pairs if name in DUBLIN_CORE):
        yield Section([f'<mdWrap MDTYPE="DC"><xmlData>{core}</xmlData></mdWrap>'])
    if others := [(name, value) for name, value in pairs if name not in DUBLIN_CORE]:
        yield fields_section("fields", others)


def fields_section(source: str, fields: Iterable[tuple[str, str]], *, is_ours: bool = False) -> Section:
    body = (f'<field name="{escape(name)}">{escape(value)}</field>' for name, value in fields)
    return Section(_wrapped(source, chain([f'<fields xmlns="{FIELDS}">'], body, ["</fields>"])), source, is_ours)


def carried_section(source: str, tokens: Iterable[Token]) -> Section:
    """Another document's XML, as it is. The wrapper keeps elements without a namespace out of METS's."""
    body = serialised(tokens, {**NAMESPACES, None: "", "g": FIELDS})
    return Section(
        _wrapped(source, chain([f'<g:carried xmlns:g="{FIELDS}" xmlns="">'], body, ["</g:carried>"])), source
    )


def binary_section(source: str, texts: Iterable[str]) -> Section:
    return Section(chain(['<mdWrap MDTYPE="OTHER"><binData>'], map(escape, texts), ["</binData></mdWrap>"]), source)


def _wrapped(source: str, body: Iterable[str]) -> Iterator[str]:
    yield f'<mdWrap MDTYPE="OTHER" OTHERMDTYPE="{escape(source)}"><xmlData>'
    yield from body
    yield "</xmlData></mdWrap>"


def generate(
    external_id: str,
    files: Iterable[tuple[str, Measured]],
    count: int,
    sections: Iterable[Section] = (),
    additions: Additions | None = None,
) -> Iterator[bytes]:
    """`files` come in the order of their paths, and `count` is their number."""
    return coalesced(line.encode() for line in _lines(external_id, files, count, sections, additions or Additions()))


def _lines(
    external_id: str, files: Iterable[tuple[str, Measured]], count: int, sections: Iterable[Section], added: Additions
) -> Iterator[str]:
    yield f"""<?xml version="1.0" encoding="UTF-8"?>
<mets xmlns="{METS}" xmlns:xlink="{XLINK}"
      xmlns:dc="{DC}" xmlns:lmerObject="{LMER_OBJECT}"{added.root_attributes()}>
  <metsHdr CREATEDATE="{now().isoformat(timespec="seconds")}">
    <agent ROLE="CREATOR" TYPE="OTHER" OTHERTYPE="SOFTWARE"><name>{AGENT}</name><note>{VERSION}</note></agent>
"""
    yield from added.header()
    yield "  </metsHdr>\n"
    supplied: list[str] = []
    sources: DiskDict[None] = DiskDict()
    for number, section in enumerate(sections, 1):
        key = f"{OURS if section.is_ours else ''}DMD-{number}"
        yield from chain([f'  <dmdSec ID="{key}"{about(section.scope)}>'], section.body, ["</dmdSec>\n"])
        sources.add(section.source or "", None)
        if not section.is_ours and section.scope in (None, "whole") and len(supplied) < _MAX_LINKS:
            supplied.append(key)
    yield from added.sections(sources)
    yield f"""  <amdSec>
    <techMD ID="TECH-OBJECT"><mdWrap MDTYPE="OTHER" OTHERMDTYPE="LMER"><xmlData>
      <lmerObject:persistentIdentifier>{escape(external_id)}</lmerObject:persistentIdentifier>
      <lmerObject:numberOfFiles>{count}</lmerObject:numberOfFiles>
    </xmlData></mdWrap></techMD>
  </amdSec>
  <fileSec>
    <fileGrp ID="ASSET" ADMID="TECH-OBJECT">
"""
    for number, (path, file) in enumerate(files, 1):
        yield (
            f'      <file ID="FILE-{number}" SIZE="{file.size}" CHECKSUMTYPE="SHA-256" '
            f'CHECKSUM="{file.sha256}"{_as_attributes(added.links(path))}>'
            f'<FLocat LOCTYPE="URL" xlink:href="file://./content/{quote(path)}"/></file>\n'
        )
    links = added.links(None)
    links["DMDID"] = supplied + links.get("DMDID", [])
    yield f'    </fileGrp>\n  </fileSec>\n  <structMap TYPE="ASSET">\n    <div TYPE="ASSET"{_as_attributes(links)}>\n'
    for number in range(1, count + 1):
        yield f'      <fptr FILEID="FILE-{number}"/>\n'
    yield "    </div>\n  </structMap>\n</mets>\n"


def _as_attributes(links: Mapping[str, list[str]]) -> str:
    return "".join([f' {name}="{" ".join(keys)}"' for name, keys in links.items() if keys])
