"""Checksums in technical metadata: PREMIS 2 and 3, and Rosetta's DNX."""

import re
from collections import Counter
from collections.abc import Iterator

from gumleaf.metadata import xml
from gumleaf.metadata.xml import Element, M

Checksums = tuple[tuple[str, str], ...]

_PREMIS = ("info:lc/xmlns/premis-v2", "http://www.loc.gov/premis/v3", "http://www.loc.gov/standards/premis")
_OBJECTS = tuple(f"{{{namespace}}}object" for namespace in _PREMIS)
_DNX = "{http://www.exlibrisgroup.com/dps/dnx}"
_TYPE = "{http://www.w3.org/2001/XMLSchema-instance}type"
_DIGEST = re.compile(r"(0x)?[0-9a-f]+", re.IGNORECASE)


def by_file(root: Element, files: list[Element]) -> dict[Element, Checksums]:
    """What the technical metadata of a METS records for each of its files."""
    sections: dict[str, Checksums] = {}
    for parent in root.iterchildren(f"{M}amdSec"):
        of_parent: list[tuple[str, str]] = []
        # A sourceMD describes what the file was made from, and a superseded section what it used to be.
        for section in parent.iterchildren(f"{M}techMD", f"{M}digiprovMD"):
            if section.get("STATUS", "").lower() not in ("superseded", "deleted"):
                sections[section.get("ID", "")] = found = _in_section(section)
                of_parent += found
        sections[parent.get("ID", "")] = tuple(of_parent)
    if not any(sections.values()):
        return {}
    keys = {file: dict.fromkeys(file.get("ADMID", "").split()) for file in files}
    # A section that several files share, such as a master's and its derivative's, does not say which it describes.
    uses = Counter(key for of_file in keys.values() for key in of_file)
    return {
        file: tuple(checksum for key in of_file if uses[key] == 1 for checksum in sections.get(key, ()))
        for file, of_file in keys.items()
    }


def premis_objects(root: Element) -> Iterator[tuple[Element, Checksums]]:
    """The objects that are files and have checksums."""
    for described in root.iter(*_OBJECTS):
        kind = described.get(_TYPE) or described.findtext("{*}objectCategory") or "file"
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


def _in_section(section: Element) -> Checksums:
    objects = [checksums for _, checksums in premis_objects(section)]
    pairs: list[tuple[str | None, str | None]] = []
    for part in section.iter(f"{_DNX}section"):
        if part.get("id") == "fileFixity":
            records = ({key.get("id"): xml.text_of(key) for key in record.iter(f"{_DNX}key")} for record in part)
            pairs += [(record.get("fixityType"), record.get("fixityValue")) for record in records]
    return (objects[0] if len(objects) == 1 else ()) + _without_placeholders(pairs)


def _without_placeholders(pairs: list[tuple[str | None, str | None]]) -> Checksums:
    """Templates leave words such as `unknown` where a digest belongs."""
    return tuple(
        ((label or "").strip() or "an unnamed algorithm", value.strip())
        for label, value in pairs
        if value and _DIGEST.fullmatch(value.strip())
    )
