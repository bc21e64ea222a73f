"""What Archivematica's transfers and AIPs say of themselves. They may be any kind of package but native."""

from itertools import chain

from attrs import evolve

from gumleaf.base.spill import Spool
from gumleaf.metadata.writing import Section
from gumleaf.model.claims import Findings
from gumleaf.model.records import Event
from gumleaf.sip.files import Tree
from gumleaf.sip.kinds.archivematica import aip, events, metadata_csv, rights_csv, transfer


def sections(
    kind: str, content: Tree, package: Tree, findings: Findings, tag_encoding: str = "UTF-8"
) -> Spool[Section]:
    """For the METS that gumleaf generates. There are none for any other package."""
    found: Spool[Section] = Spool()
    if kind == "native":
        return found
    if stored := aip.find(content, findings):
        read = stored.sections(with_description=kind == "plain")
    elif kind != "mets" and (sent := transfer.find(content, package, findings, tag_encoding)):
        read = chain(metadata_csv.sections(sent), rights_csv.sections(sent))
    else:
        return found
    found.extend(evolve(section, body=["".join(section.body)], repeats_a_file=True) for section in read)
    return found


def earlier_events(kind: str, content: Tree) -> list[Event]:
    stored = aip.find(content, Findings()) if kind != "native" else None
    return events.summed_up(stored.document) if stored else []
