"""Checksums in technical metadata: PREMIS 2 and 3, and Rosetta's DNX."""

import re
from collections.abc import Callable, Iterable, Iterator

from gumleaf.base.spill import DiskDict
from gumleaf.metadata import xml
from gumleaf.metadata.document import Part
from gumleaf.metadata.xml import Element, M

Checksums = tuple[tuple[str, str], ...]

_PREMIS = ("info:lc/xmlns/premis-v2", "http://www.loc.gov/premis/v3", "http://www.loc.gov/standards/premis")
OBJECTS = tuple(f"{{{namespace}}}object" for namespace in _PREMIS)
MAX_CHARACTERS = 200
_MAX_PER_FILE = 32
_DNX = "{http://www.exlibrisgroup.com/dps/dnx}"
_DIGEST = re.compile(r"(0x)?[0-9a-f]+", re.IGNORECASE)


class Recorded:
    """What the technical metadata of a METS records for each of its files.

    A sourceMD describes what a file was made from, and a superseded section what it used to be, so neither counts.
    """

    def __init__(self, sections: Iterable[tuple[Part, Element]], files: Callable[[], Iterable[Element]]) -> None:
        """A large section comes once for each part that it runs through."""
        self._by_id: DiskDict[Checksums] = DiskDict()
        for section, found in _by_section(sections):
            if found and section.get("STATUS", "").lower() not in ("superseded", "deleted"):
                for holder in (section, *section.iterancestors(f"{M}amdSec")):
                    key = holder.get("ID", "")
                    self._by_id[key] = (self._by_id.get(key, ()) + found)[:_MAX_PER_FILE]
        if not self._by_id:
            return
        # A section that several files share, such as a master's and its derivative's, does not say which it describes.
        used: DiskDict[None] = DiskDict()
        for file in files():
            for key in _sections_of(file):
                if not used.add(key, None):
                    self._by_id[key] = ()

    def of(self, file: Element) -> Checksums:
        if not self._by_id:
            return ()
        return tuple(checksum for key in _sections_of(file) for checksum in self._by_id.get(key, ()))[:_MAX_PER_FILE]


def _sections_of(file: Element) -> Iterable[str]:
    return dict.fromkeys(file.get("ADMID", "").split())


def premis_objects(objects: Iterable[Element]) -> Iterator[tuple[Element, Checksums]]:
    """Those that are files and have checksums."""
    for described in objects:
        kind = described.get(xml.XSI_TYPE) or described.findtext("{*}objectCategory") or "file"
        # Of a compressed or encrypted file, the outermost layer is the one that lies in the package.
        layer = max(described.iterfind("{*}objectCharacteristics"), key=_composition_level, default=None)
        if layer is None or kind.strip().lower().endswith(("bitstream", "representation", "entity")):
            continue
        pairs = [
            (fixity.findtext("{*}messageDigestAlgorithm"), fixity.findtext("{*}messageDigest"))
            for fixity in layer.iterfind("{*}fixity")
        ]
        if checksums := _without_placeholders(pairs):
            yield described, checksums


def _composition_level(layer: Element) -> int:
    level = layer.findtext("{*}compositionLevel", "").strip()[:9]
    return int(level) if level.isdecimal() else 0


def _by_section(sections: Iterable[tuple[Part, Element]]) -> Iterator[tuple[Element, Checksums]]:
    """With several PREMIS objects, a section does not say which of them is the file."""
    objects: list[Checksums] = []
    in_dnx: Checksums = ()
    for part, section in sections:
        objects += (checksums for _, checksums in premis_objects(part.iter(*OBJECTS, below=section)))
        for holder in part.iter(f"{_DNX}section", below=section):
            if holder.get("id") == "fileFixity":
                records = ({key.get("id"): xml.text_of(key) for key in record.iter(f"{_DNX}key")} for record in holder)
                in_dnx += _without_placeholders([(one.get("fixityType"), one.get("fixityValue")) for one in records])
        objects, in_dnx = objects[:2], in_dnx[:_MAX_PER_FILE]
        if section not in part.unfinished:
            yield section, (objects[0] if len(objects) == 1 else ()) + in_dnx
            objects, in_dnx = [], ()


def _without_placeholders(pairs: list[tuple[str | None, str | None]]) -> Checksums:
    """Templates leave words such as `unknown` where a digest belongs."""
    return tuple(
        ((label or "").strip()[:MAX_CHARACTERS] or "an unnamed algorithm", value.strip()[:MAX_CHARACTERS])
        for label, value in pairs
        if value and _DIGEST.fullmatch(value.strip())
    )
