"""Writes the METS of a package that brings no native one."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Literal, Protocol

from attrs import field, frozen

from gumleaf.base.clock import now
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import coalesced
from gumleaf.base.version import VERSION
from gumleaf.metadata import hrefs
from gumleaf.metadata.document import Token
from gumleaf.metadata.marks import AGENT, FIELDS, OURS, Scope, about
from gumleaf.metadata.serialising import serialised
from gumleaf.metadata.xml import DC, LINKS, LMER_OBJECT, METS, XLINK, escape
from gumleaf.model.fields import DUBLIN_CORE, Fields

_MAX_LINKS = 1_000_000  # An attribute with more would be past what a METS may have in one tag.
Links = dict[str, list[str]]
"""The values of DMDID and ADMID."""
NAMESPACES: dict[str | None, str] = {None: METS, "xlink": XLINK, "dc": DC, "lmerObject": LMER_OBJECT}


@frozen
class Section:
    """The content of a section. `body` may be a stream, which must be read before the next section is asked for."""

    body: Iterable[str]
    tag: Literal["dmdSec", "rightsMD", "sourceMD"] = field(default="dmdSec", kw_only=True)
    path: str = field(default="", kw_only=True)
    """The file or folder of the content that it is about. Empty for the whole."""
    more_paths: tuple[str, ...] = field(default=(), kw_only=True)
    """Of a description that several share."""
    repeats_a_file: bool = field(default=False, kw_only=True)
    """It was read from a file that is stored with the asset, so a version of the same files says as much without it."""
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

    comes_first = False
    """Whether its description of the whole goes before the new one."""

    def root_attributes(self) -> str:
        return ""

    def header(self) -> Iterable[str]:
        return ()

    def sections(self, replaced: Mapping[str, None]) -> Iterable[str]:
        """Descriptive and administrative sections, but for those from a source that is `replaced`."""
        return ()

    def links(self, path: str | None) -> Links:
        """For a file, or with None for the whole."""
        return {}

    def links_of_folders(self) -> Iterable[tuple[str, str]]:
        """Each folder with the ID of a section that describes it."""
        return ()


def description_sections(fields: Fields, source: str | None = None) -> Iterator[Section]:
    """Dublin Core's fields as such, and any others by name."""
    pairs = [(name, value) for name, values in fields.items() for value in values]
    if core := "".join(f"<dc:{name}>{escape(value)}</dc:{name}>" for name, value in pairs if name in DUBLIN_CORE):
        label = f' LABEL="{escape(source)}"' if source else ""
        yield Section([f'<mdWrap MDTYPE="DC"{label}><xmlData>{core}</xmlData></mdWrap>'], source)
    if others := [(name, value) for name, value in pairs if name not in DUBLIN_CORE]:
        yield fields_section(source or "fields", others)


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
    administrative: Spool[str] = Spool()
    parts = _Parts()
    for number, section in enumerate(sections, 1):
        if section.tag != "dmdSec":
            key, tag = f"AMD-{number}", section.tag
            administrative.extend(chain([f'  <amdSec><{tag} ID="{key}">'], section.body, [f"</{tag}></amdSec>\n"]))
            sources.add(section.source or "", None)
            parts.link(section.path, "ADMID", key)
            continue
        key = f"{OURS if section.is_ours else ''}DMD-{number}"
        yield from chain([f'  <dmdSec ID="{key}"{about(section.scope)}>'], section.body, ["</dmdSec>\n"])
        sources.add(section.source or "", None)
        if section.path:
            for path in (section.path, *section.more_paths):
                parts.link(path, "DMDID", key)
        elif not section.is_ours and section.scope in (None, "whole") and len(supplied) < _MAX_LINKS:
            supplied.append(key)
    yield from added.sections(sources)
    for folder, key in added.links_of_folders():
        parts.link(folder, "DMDID", key)
    yield f"""  <amdSec>
    <techMD ID="TECH-OBJECT"><mdWrap MDTYPE="OTHER" OTHERMDTYPE="LMER"><xmlData>
      <lmerObject:persistentIdentifier>{escape(external_id)}</lmerObject:persistentIdentifier>
      <lmerObject:numberOfFiles>{count}</lmerObject:numberOfFiles>
    </xmlData></mdWrap></techMD>
  </amdSec>
"""
    yield from administrative
    yield '  <fileSec>\n    <fileGrp ID="ASSET" ADMID="TECH-OBJECT">\n'
    for number, (path, file) in enumerate(files, 1):
        yield (
            f'      <file ID="FILE-{number}" SIZE="{file.size}" CHECKSUMTYPE="SHA-256" '
            f'CHECKSUM="{file.sha256}"{_as_attributes(_joined(parts.of_file(path, number), added.links(path)))}>'
            f'<FLocat LOCTYPE="URL" xlink:href="{hrefs.of_content(path)}"/></file>\n'
        )
    own, earlier = _joined({"DMDID": supplied}, parts.of_whole()), added.links(None)
    links = _joined(earlier, own) if added.comes_first else _joined(own, earlier)
    yield f'    </fileGrp>\n  </fileSec>\n  <structMap TYPE="ASSET">\n    <div TYPE="ASSET"{_as_attributes(links)}>\n'
    for number in range(1, count + 1):
        yield f'      <fptr FILEID="FILE-{number}"/>\n'
    yield from parts.folder_divisions()
    yield "    </div>\n  </structMap>\n</mets>\n"


class _Parts:
    """Links sections to files and folders. A folder's description gets a division, and its rights go to its files."""

    def __init__(self) -> None:
        self._links: DiskDict[Links] = DiskDict()
        self._folders: DiskDict[range] = DiskDict()
        self._files: DiskDict[None] = DiskDict()
        self._of_whole: list[str] = []

    def link(self, path: str, attribute: str, key: str) -> None:
        if path:
            self._links[path] = _joined(self._links.get(path, {}), {attribute: [key]})
        elif len(self._of_whole) < _MAX_LINKS:
            self._of_whole.append(key)

    def of_whole(self) -> Links:
        return {"ADMID": self._of_whole}

    def of_file(self, path: str, number: int) -> Links:
        """To be asked once for each file, in order. The files of a folder then come in a row."""
        if not self._links:
            return {}
        if links := self._links.get(path, {}):
            self._files.add(path, None)
        while path := path.rpartition("/")[0]:
            if of_folder := self._links.get(path):
                self._folders[path] = range(self._folders.get(path, range(number, 0)).start, number + 1)
                links = _joined(links, {"ADMID": of_folder.get("ADMID", [])})
        return links

    def folder_divisions(self) -> Iterator[str]:
        for path, links in self._links.pairs():
            if path not in self._files:
                yield f'      <div TYPE="FOLDER" LABEL="{escape(path)}"{_as_attributes(links)}>\n'
                yield from (f'        <fptr FILEID="FILE-{number}"/>\n' for number in self._folders.get(path, ()))
                yield "      </div>\n"


def _joined(first: Links, second: Links) -> Links:
    if not first or not second:
        return first or second
    return {name: first.get(name, []) + second.get(name, []) for name in LINKS}


def _as_attributes(links: Mapping[str, list[str]]) -> str:
    return "".join([f' {name}="{" ".join(keys)}"' for name, keys in links.items() if keys])
