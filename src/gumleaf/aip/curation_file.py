"""A commit's `curation.xml`. A commit of format 2 that has none is of an asset in no collection, never restricted."""

from gumleaf.aip.history import CURATION, Commit
from gumleaf.aip.reader import Reader, temporary_mets
from gumleaf.metadata import curation_xml as as_xml
from gumleaf.model.curation import Curation
from gumleaf.storage.commits import Payload, Written


def payloads(curation: Curation) -> dict[str, Payload]:
    return {} if curation.is_empty else {CURATION: Written(as_xml.dump(curation))}


def read(reader: Reader, commit: Commit) -> Curation:
    if CURATION not in commit.files:
        return Curation()
    return as_xml.load(reader.fetch(commit.files[CURATION], lambda chunks: temporary_mets(chunks, CURATION)))
