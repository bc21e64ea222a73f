"""Carries a package's descriptive metadata into the METS that gumleaf generates, where search finds it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from gumleaf.base.spill import Spool
from gumleaf.base.text import NotText
from gumleaf.metadata import hrefs, marks, mets, writing, xml
from gumleaf.metadata.document import Document, Part, Token
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.writing import Section
from gumleaf.metadata.xml import HREF, Element, M
from gumleaf.sip.files import Files, PackageFile
from gumleaf.sip.kinds import text_files

MAX_CARRIED_BYTES = 64 << 20
_NEEDS_OTHER_SCHEMAS = ("{http://www.w3.org/2001/XMLSchema-instance}type", "{http://www.w3.org/XML/1998/namespace}id")


def paths_meant(document: Mets, locator: Element) -> tuple[str, ...]:
    folder = document.name.rpartition("/")[0]
    paths = hrefs.spellings(locator.get(HREF, ""), folder)
    return tuple(chain(paths, *hrefs.from_other_folders(paths, folder)))


def sections_of_mets(document: Mets, files: Files) -> Iterator[Section]:
    """Its descriptive metadata, wrapped or in files of its own."""
    for element, tokens in document.subtrees(_descriptive):
        if element.tag == f"{M}xmlData":
            yield writing.carried_section(document.name, _defused(_children(tokens)))
        elif element.tag == f"{M}binData":
            yield writing.binary_section(document.name, (token[1] for token in tokens if token[0] == "text"))
        elif not hrefs.is_remote(element):
            for path, file in islice(filter(None, map(files.find, paths_meant(document, element))), 1):
                yield from sections_of_file(path, file)
    fields = [("OBJID", next(document.parts()).root.get("OBJID", "")), ("Title", document.summary.label)]
    agents = (("agent", xml.text_of(name)) for name in document.elements("name"))
    if given := Spool((key, value) for key, value in chain(fields, agents) if value.strip()):
        yield writing.fields_section(document.name, given)


def sections_of_file(path: str, file: PackageFile, encoding: str = "UTF-8") -> Iterator[Section]:
    """A metadata file, as XML or else as text. One that is neither stays just a file."""
    if file.size > MAX_CARRIED_BYTES:
        return
    if (document := Document(file.on_its_own(), path)).is_well_formed():
        for _, tokens in document.subtrees(lambda part: [] if part.continued else [part.root]):
            yield writing.carried_section(path, _defused(tokens))
        return
    with suppress(NotText):  # `text_files.unreadable` has warned of it.
        if (text := text_files.text_of(file, encoding)).strip():
            yield writing.fields_section(path, [("text", re.sub(r"\r\n?", "\n", text))])


def _descriptive(part: Part) -> Iterator[Element]:
    found = mets.own(part, "xmlData", "binData", "mdRef")
    return (element for element in found if next(element.iterancestors(f"{M}dmdSec"), None) is not None)


def _children(tokens: Iterable[Token]) -> Iterator[Token]:
    """The tokens of the child elements, without the text and comments between them."""
    depth = 0
    for token in tokens:
        depth += token[0] == "start"
        if depth > 1:
            yield token
        depth -= token[0] == "end"


def _defused(tokens: Iterable[Token]) -> Iterator[Token]:
    """So that it cannot be taken for a part of the METS around it, nor make that METS need other schemas."""
    for token in tokens:
        if token[0] == "start":
            element = token[1]
            for name in _NEEDS_OTHER_SCHEMAS:
                element.attrib.pop(name, "")
            if str(element.tag).startswith((M, f"{{{xml.LMER_OBJECT}}}")):
                element.tag = f"{{{marks.FIELDS}}}{xml.local_name(element)}"
        yield token
