"""A commit's `curation.xml`. A commit of format 2 that has none is of an asset in no collection, never restricted."""

from attrs import evolve

from gumleaf.aip.history import CURATION, Commit
from gumleaf.aip.reader import Reader, temporary_mets
from gumleaf.base.spill import Spool
from gumleaf.metadata import curation_xml as as_xml
from gumleaf.model.curation import Curation, Restriction
from gumleaf.storage.commits import Payload, Written

_WORTH_REMEMBERING, _MAX_REMEMBERED = range(50, 16_000), 4
_parsed: dict[str, tuple[Curation, tuple[Restriction, ...]]] = {}
"""By the digest of the bytes that say so. A page of thumbnails asks for the same again and again."""


def payloads(curation: Curation) -> dict[str, Payload]:
    return {} if curation.is_empty else {CURATION: Written(as_xml.dump(curation))}


def read(reader: Reader, commit: Commit) -> Curation:
    """Its bytes are read and verified every time. Only parsing the same ones again is spared."""
    if CURATION not in commit.files:
        return Curation()
    document = reader.fetch(file := commit.files[CURATION], lambda chunks: temporary_mets(chunks, CURATION))
    if known := _parsed.get(file.sha256):
        return evolve(known[0], restrictions=Spool(known[1]))
    if len((found := as_xml.load(document)).restrictions) in _WORTH_REMEMBERING:
        if len(_parsed) >= _MAX_REMEMBERED:
            _parsed.clear()
        _parsed[file.sha256] = evolve(found, restrictions=Spool()), tuple(found.restrictions)
    return found
