"""Carries a package's descriptive metadata into the METS that gumleaf generates, where search finds it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain, islice

from attrs import evolve

from gumleaf.base.spill import DiskDict, Spool, without_recent_repeats
from gumleaf.base.text import NotText
from gumleaf.metadata import hrefs, marks, mets, writing, xml
from gumleaf.metadata.document import Document, Part, Token
from gumleaf.metadata.file_descriptions import Subjects
from gumleaf.metadata.marks import Scope
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.scopes import Scopes
from gumleaf.metadata.writing import Section
from gumleaf.metadata.xml import HREF, Element, M
from gumleaf.sip.files import Files, PackageFile
from gumleaf.sip.kinds import text_files

_NEEDS_OTHER_SCHEMAS = ("{http://www.w3.org/2001/XMLSchema-instance}type", "{http://www.w3.org/XML/1998/namespace}id")


def paths_meant(document: Mets, locator: Element) -> tuple[str, ...]:
    folder = document.name.rpartition("/")[0]
    paths = hrefs.spellings(locator.get(HREF, ""), folder)
    return tuple(chain(paths, *hrefs.from_other_folders(paths, folder)))


def sections_of_mets(document: Mets, files: Files, *, is_top: bool = True, top: str = "") -> Iterator[Section]:
    """Its descriptive metadata, wrapped or in files of its own. A METS below the top describes a part.

    The content lies in the folder `top` of the files.
    """
    scopes = Scopes(document.parts())
    scope_of, subjects = scopes_in(document, is_top=is_top, scopes=scopes), _subjects(document, files, scopes, top)
    for element, tokens in document.subtrees(descriptive):
        first, *more = subjects.get(_section_of(element)) or [""]
        placed = partial(evolve, scope=scope_of(element), path=first, more_paths=tuple(more))
        if element.tag != f"{M}mdRef":
            yield placed(_wrapped(document, element, tokens))
        elif not hrefs.is_remote(element):
            for path, file in islice(filter(None, map(files.find, paths_meant(document, element))), 1):
                yield from map(placed, sections_of_file(path, file))
    fields = [("OBJID", next(document.parts()).root.get("OBJID", "")), ("Title", document.summary.label)]
    agents = (("agent", xml.text_of(name)) for name in document.elements("name"))
    if given := Spool((key, value) for key, value in chain(fields, agents) if value.strip()):
        yield evolve(writing.fields_section(document.name, given), scope="whole" if is_top else "part")
    yield from context_of(document)


def _subjects(document: Mets, files: Files, scopes: Scopes, top: str) -> Mapping[str, list[str]]:
    """By the ID of a section, the files and folders of the content that it describes."""

    def path_at(locator: Element) -> str | None:
        found = (
            None
            if hrefs.is_remote(locator)
            else next(filter(None, map(files.find, paths_meant(document, locator))), None)
        )
        return found[0].removeprefix(top) if found and found[0].startswith(top) else None

    found = Subjects(document, path_at, scopes).by_section().pairs() if scopes.links_to_a_part else ()
    return DiskDict((key, [path.rstrip("/") for path in paths]) for key, paths in found)


def _section_of(element: Element) -> str:
    return next(element.iterancestors(f"{M}dmdSec")).get("ID", "")


def scopes_in(document: Mets, *, is_top: bool, scopes: Scopes | None = None) -> Callable[[Element], Scope]:
    """Tells what an element within a dmdSec is about."""
    known = scopes or Scopes(document.parts())

    def scope_of(element: Element) -> Scope:
        scope = known.of(_section_of(element))
        return "part" if scope == "whole" and not is_top else scope

    return scope_of


def context_of(document: Mets) -> Iterator[Section]:
    """Its rights, its sources and the labels of its divisions."""
    for element, tokens in document.subtrees(lambda part: _held_by(part, ("rightsMD", "sourceMD"))):
        if element.tag != f"{M}mdRef":
            yield evolve(_wrapped(document, element, tokens), scope="context")
    labels = without_recent_repeats(division.get("LABEL", "").strip() for division in document.elements("div"))
    if given := Spool(filter(None, labels)):
        yield evolve(writing.fields_section(document.name, (("label", label) for label in given)), scope="context")


def _wrapped(document: Mets, data: Element, tokens: Iterable[Token]) -> Section:
    if data.tag == f"{M}xmlData":
        return writing.carried_section(document.name, _defused(_children(tokens)))
    return writing.binary_section(document.name, (token[1] for token in tokens if token[0] == "text"))


def sections_of_file(path: str, file: PackageFile, encoding: str = "UTF-8") -> Iterator[Section]:
    """A metadata file, as XML or else as text. Any other stays just a file, and `unreadable` warns of it."""
    if file.size > text_files.MAX_CARRIED_BYTES:
        return
    if (document := Document(file.on_its_own(), path)).is_well_formed():
        for _, tokens in document.subtrees(lambda part: [] if part.continued else [part.root]):
            yield writing.carried_section(path, _defused(tokens))
        return
    with suppress(NotText):  # `text_files.unreadable` has warned of it.
        if (text := text_files.text_of(file, encoding)).strip():
            yield writing.fields_section(path, [("text", re.sub(r"\r\n?", "\n", text))])


def descriptive(part: Part) -> Iterator[Element]:
    return _held_by(part, ("dmdSec",))


def _held_by(part: Part, sections: tuple[str, ...]) -> Iterator[Element]:
    found, tags = mets.own(part, "xmlData", "binData", "mdRef"), [f"{M}{tag}" for tag in sections]
    return (element for element in found if next(element.iterancestors(*tags), None) is not None)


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
