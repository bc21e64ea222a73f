"""An AIP, known by `METS.<UUID>.xml` at the top of its content."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from attrs import evolve, frozen

from gumleaf.base.problems import Code, ContentError, Problem
from gumleaf.base.spill import DiskDict, batched
from gumleaf.metadata import rights, writing
from gumleaf.metadata.content import is_superseded
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.rights import Statement
from gumleaf.metadata.writing import Section
from gumleaf.metadata.xml import Element, M
from gumleaf.model import aip_layout
from gumleaf.model.claims import Findings
from gumleaf.sip.files import Files, Tree
from gumleaf.sip.kinds import carrying

_FILE_ID = re.compile(rf"({aip_layout.UUID})$")
_UUIDS_A_SECTION = 20  # A spool holds thousands of sections in memory, so each must be small.


@frozen
class Aip:
    uuid: str
    document: Mets
    files: Files
    findings: Findings

    def sections(self, *, with_description: bool) -> Iterator[Section]:
        """The reader of a bag has carried the description already."""
        if with_description:
            yield from carrying.sections_of_mets(self.document, self.files)
        yield from self._name()
        uuids = ((path, found[1]) for path, file in self._listed() if (found := _FILE_ID.search(file.get("ID", ""))))
        for batch in batched(uuids, _UUIDS_A_SECTION):
            yield evolve(writing.fields_section("file UUIDs", batch), tag="sourceMD")
        yield from self._rights()

    def _name(self) -> Iterator[Section]:
        """It comes after the description, and so is the title only where that has none for the whole."""
        for top in islice(self.document.elements("div"), 1):
            name, suffix, _ = top.get("LABEL", "").rpartition(f"-{self.uuid}")
            if name and suffix:
                yield writing.fields_section(self.document.name, [("Title", name)])

    def _listed(self) -> Iterator[tuple[str, Element]]:
        for file in self.document.elements("file"):
            meant = (path for at in file.iterchildren(f"{M}FLocat") for path in carrying.paths_meant(self.document, at))
            for path, _ in islice(filter(None, map(self.files.find, meant)), 1):
                yield path, file

    def _rights(self) -> Iterator[Section]:
        """A statement is about the files that link to it or to its amdSec, or if there are none, the whole."""
        statements: DiskDict[list[Statement]] = DiskDict()
        held_by: DiskDict[list[str]] = DiskDict()
        for number, section in enumerate(self.document.elements("rightsMD")):
            if is_superseded(section):
                continue
            key = section.get("ID", str(number))
            report = partial(self._warn, key)
            statements[key] = [one for at in section.iter("{*}rightsStatement") for one in rights.read(at, report)]
            for holder in (section, *section.iterancestors(f"{M}amdSec")):
                held_by[holder.get("ID", "")] = [*held_by.get(holder.get("ID", ""), ()), key]
        if not statements:
            return
        of_files: DiskDict[None] = DiskDict()
        for file in self.document.elements("file"):
            for key in _linked(file, held_by):
                of_files.add(key, None)
        for path, file in self._listed():
            yield from (rights.section(one, path) for key in _linked(file, held_by) for one in statements[key])
        for key, unlinked in statements.pairs():
            if key not in of_files:
                yield from (rights.section(one, "") for one in unlinked)

    def _warn(self, key: str, name: str, doubt: str) -> None:
        """Nobody can correct an AIP's METS, so there is nothing to ask."""
        message = f"{key}, {name}: {doubt} It is recorded as unknown."
        self.findings.warnings.append(Problem(Code.VALUE_AMBIGUOUS, self.document.name, message))


def _linked(file: Element, held_by: DiskDict[list[str]]) -> list[str]:
    return list(dict.fromkeys(key for link in file.get("ADMID", "").split() for key in held_by.get(link, ())))


def _mets_path(content: Tree) -> str | None:
    paths = content.files.without_litter().describing_the_package()
    found = list(islice(filter(aip_layout.may_be_its_mets, paths), 1000))
    if at_the_top := [path for path in found if "/" not in path]:
        return at_the_top[0] if len(at_the_top) == 1 else None
    return found[0] if len(found) == 1 and content.wrapper() else None


def uuid_of(content: Tree) -> str | None:
    path = _mets_path(content)
    return path.split(".")[-2] if path else None


def find(content: Tree, findings: Findings) -> Aip | None:
    if path := _mets_path(content):
        with suppress(ContentError):  # Then it is content like any other.
            document = Mets(content.files[path].on_its_own(), path).checked()
            return Aip(path.split(".")[-2], document, content.files.without_litter(), findings)
    return None
