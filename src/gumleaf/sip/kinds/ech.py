"""The description of a Swiss SIP (eCH-0160). Its checksums are verified with all others that a package encloses."""

from collections.abc import Iterator
from itertools import chain, islice

from gumleaf.base.spill import Spool
from gumleaf.metadata import writing, xml
from gumleaf.metadata.document import Document
from gumleaf.metadata.writing import Section
from gumleaf.metadata.xml import Element
from gumleaf.sip.checksums.documents import ECH
from gumleaf.sip.files import Files

_METADATA = "header/metadata.xml"


def sections(files: Files, top: str) -> Iterator[Section]:
    if (file := files.get(top + _METADATA)) is None:
        return
    document = Document(file.on_its_own(), _METADATA)
    if document.is_well_formed() and str(next(document.parts()).root.tag).startswith(ECH):
        title = [("Title", text) for text in islice(_titles(document), 1)]
        values = ((xml.local_name(element), xml.text_of(element)) for element in _values(document))
        if fields := Spool(chain(title, values)):
            yield writing.fields_section(_METADATA, fields)


def _values(document: Document) -> Iterator[Element]:
    """All that it says of the delivery, without the table of files and the references to that."""
    for part in document.parts():
        for element in part.iter("{*}*"):
            is_value = not len(element) and xml.text_of(element) and xml.local_name(element) != "dateiRef"
            if is_value and any(True for _ in element.iterancestors("{*}ablieferung")):
                yield element


def _titles(document: Document) -> Iterator[str]:
    """The best first. A dossier's title is the package's only if there is no dossier beside it."""
    dossiers = list(islice(_texts(document, "dossier", "titel"), 2))
    if len(dossiers) == 1:
        yield from dossiers
    yield from _texts(document, "ordnungssystem", "name")
    yield from _texts(document, "ablieferung", "ablieferndeStelle")


def _texts(document: Document, parent: str, name: str) -> Iterator[str]:
    """But for those of a dossier within another."""
    for element in _values(document):
        if xml.local_name(element) == name:
            holders = [xml.local_name(holder) for holder in element.iterancestors()]
            if holders[0] == parent and holders.count(parent) == 1:
                yield xml.text_of(element)
