"""The restrictions that a METS makes, in its own sections and in the files that it refers to."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from attrs import evolve

from gumleaf.base.problems import Code, ContentError, Problem
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.text import count
from gumleaf.metadata import access_fields, crosswalk, marks, mets, openness, rights, rights_terms, xml
from gumleaf.metadata.content import Content, PlacedMets, is_superseded, mentions
from gumleaf.metadata.curation_xml import file_of
from gumleaf.metadata.document import Part
from gumleaf.metadata.xml import Element, M
from gumleaf.model import litter
from gumleaf.model.curation import FileRestrictions, Restriction
from gumleaf.model.deletions import GAP
from gumleaf.model.files import NO_BYTES, FileRecord
from gumleaf.model.moves import same_folder
from gumleaf.model.names import is_litter, nfc

_STATEMENTS = ("{*}rightsStatement", rights_terms.POLICY)
_STATING = ("rightsStatement", "RightsDeclarationMD")
_OF_A_LICENCE = re.compile(r"licen[cs]e|creative ?commons", re.IGNORECASE)
_UNREADABLE = Restriction(key="unreadable-statement", reason="A file of rights statements is not well-formed XML")


def stated(own: PlacedMets, known: Iterable[Restriction]) -> Iterator[Restriction]:
    """By an asset's own METS. `known` are the restrictions that the asset has had."""
    return _Reading(own, known).restrictions()


def stated_by_the_package(own: PlacedMets) -> Iterator[Restriction]:
    """By the METS files of another kind of package, from which gumleaf has written this one."""
    for other in own.of_the_package():
        yield from _Reading(other, ()).restrictions()


def passed_over(placed: PlacedMets) -> Iterator[Problem]:
    """A warning if it has rights in a form that gumleaf cannot read."""
    sections = placed.document.elements("rightsMD") if mentions(placed.document, "rightsMD") else ()
    if unread := Spool(one.get("ID", "") for one in sections if _is_unread(placed, one)):
        message = (
            f"gumleaf cannot read {count(len(unread), 'section')} of rights, such as {next(iter(unread))[:100]}. "
            "If it limits access, restrict the asset."
        )
        yield Problem(Code.VALUE_AMBIGUOUS, placed.document.name, message)


def _is_unread(placed: PlacedMets, section: Element) -> bool:
    """Of a `rightsMD`. One that calls itself a licence, as that of a deposit in DSpace does, grants rights."""
    holders = list(section.iterchildren(f"{M}mdWrap", f"{M}mdRef"))
    if is_superseded(section) or all(_OF_A_LICENCE.search(one.get("OTHERMDTYPE", "")) for one in holders):
        return False
    others = filter(None, map(placed.referred_to, section.iterchildren(f"{M}mdRef")))
    if section.find(".//{*}rightsStatement") is not None or any(mentions(other, *_STATING) for other in others):
        return False
    return not any(map(rights_terms.is_a_policy, section.iter(rights_terms.POLICY)))


class _Reading:
    """A statement is about the files that link to it, or else those that it names, or else the whole."""

    def __init__(self, placed: PlacedMets, known: Iterable[Restriction]) -> None:
        self._placed, self._document, self._content, self._known = placed, placed.document, placed.content, known
        self._found: DiskDict[Restriction] = DiskDict()
        self._count = 0
        self._named: DiskDict[list[str]] = DiskDict()
        self._held_by: DiskDict[list[str]] = DiskDict()
        self._inherited: DiskDict[None] = DiskDict()
        self._of_parts: DiskDict[None] = DiskDict()

    def restrictions(self) -> Iterator[Restriction]:
        if mentions(self._document, "rights", "mdRef", *access_fields.WORDS):
            for part in self._document.parts():
                self._read_statements(part)
                self._read_prose(part)
                self._read_fields(part)
        if not self._found:
            return
        placed: DiskDict[None] = DiskDict()
        for number, file in self._links():
            placed.add(number, None)
            yield _about(self._found[number], file)
        for number, restriction in self._found.pairs():
            if number in placed or number in self._of_parts or set(self._named[number]) == {GAP}:
                continue
            names = [name for name in self._named[number] if name != GAP and not self._is_gone(restriction, name)]
            files = [self._placed.file_among(name, self._placed.path_of(name)) for name in names]
            if files and all(files):
                yield from (_about(restriction, file) for file in files)
            elif restriction.path or not self._has_lost_its_files(number):
                yield restriction

    def _is_gone(self, restriction: Restriction, name: str) -> bool:
        """Whether the statement was about a file of this name, which the version no longer has."""
        paths = name, self._placed.path_of(name)
        was_about_it = any(f"{restriction.key}/{nfc(path)}" in self._known_files for path in paths)
        return was_about_it and not self._placed.file_among(*paths)

    @cached_property
    def _known_files(self) -> DiskDict[None]:
        return DiskDict((f"{one.key}/{nfc(one.path)}", None) for one in self._known if one.path)

    def _has_lost_its_files(self, number: str) -> bool:
        """A statement stays in the METS when its files go, or their links. That does not make it the whole's."""
        has_a_file = self._known_keys.get(self._found[number].key)
        return has_a_file is not None and (number in self._inherited or not has_a_file)

    @cached_property
    def _known_keys(self) -> DiskDict[bool]:
        """Whether any file that each is about is still there."""
        keys: DiskDict[bool] = DiskDict()
        for one in self._known:
            keys[one.key] = keys.get(one.key, False) or bool(one.path and self._content.find(one.path))
        return keys

    def _read_statements(self, part: Part) -> None:
        for element in part.iter(*_STATEMENTS, f"{M}mdRef"):
            sections = list(element.iterancestors(*(f"{M}{tag}" for tag in xml.ADMINISTRATIVE)))
            if not sections or is_superseded(sections[-1]):
                continue
            try:
                for statement in self._referred_to(element) if element.tag == f"{M}mdRef" else [element]:
                    self._read_statement(statement, sections[-1])
            except ContentError:  # It has a statement, which cannot be read, and so allows nothing.
                self._note([_UNREADABLE], sections[-1])

    def _referred_to(self, reference: Element) -> Iterator[Element]:
        if (other := self._placed.referred_to(reference)) and mentions(other, *_STATING):
            for part in other.parts():
                yield from part.iter(*_STATEMENTS)

    def _read_statement(self, statement: Element, section: Element) -> None:
        if xml.local_name(statement) != "rightsStatement":
            self._note(rights_terms.of_policy(statement), section)
        elif rights.own_key_of(statement):  # It comes from a DIP, which may lack the file but have its copies.
            path, sha256 = file_of(statement)
            self._note((evolve(one, path=path, sha256=sha256) for one in rights_terms.of_premis(statement)), section)
        elif not self._placed.is_archivematicas:  # The statements of an AIP are in gumleaf's METS already.
            named = map(xml.text_of, statement.iter("{*}linkingObjectIdentifierValue"))
            self._note(rights_terms.of_premis(statement), section, list(named))

    def _read_prose(self, part: Part) -> None:
        """Rights in any other form restrict if they speak of closing, until a person has read them."""
        for section in mets.own(part, "rightsMD"):
            prose = " ".join(" ".join(section.itertext()).split())
            is_text = section.find(f".//{M}binData") is None
            if is_text and openness.speaks_of_closing(prose) and _is_unread(self._placed, section):
                self._note([rights_terms.inferred(f"Its rights say: {prose}")], section)

    def _read_fields(self, part: Part) -> None:
        for section in mets.own_sections(part, f"{M}dmdSec"):
            if (scope := marks.scope_of(section)) not in ("superseded", "context"):
                fields = access_fields.among(crosswalk.statements(part, section))
                self._note(access_fields.restrictions_of(fields), section, is_of_a_part=scope == "part")

    def _note(
        self,
        restrictions: Iterable[Restriction],
        section: Element,
        named: Iterable[str] = (),
        *,
        is_of_a_part: bool = False,
    ) -> None:
        for restriction in restrictions:
            self._count += 1
            self._found[number := str(self._count)], self._named[number] = restriction, list(named)
            for holder in filter(None, (one.get("ID") for one in (section, *section.iterancestors(f"{M}amdSec")))):
                self._held_by[holder] = [*self._held_by.get(holder, ()), number]
            if section.get("ID", "").startswith("KEPT-"):
                self._inherited.add(number, None)
            if is_of_a_part:
                self._of_parts.add(number, None)

    def _links(self) -> Iterator[tuple[str, FileRecord | None]]:
        """Each statement that something links to, with the file, or with None for the whole."""
        of_divisions: DiskDict[list[str]] = DiskDict()
        linked: Spool[str] = Spool()
        with_files: DiskDict[None] = DiskDict()
        for element in self._document.elements("div", "fptr", "area", "fileGrp"):
            if _is_the_whole(element):
                yield from ((number, None) for number in self._linked_from([element]))
            elif element.tag == f"{M}div":
                linked.extend(self._linked_from([element]))
            elif key := element.get("FILEID"):
                parts = (one for one in element.iterancestors(f"{M}div") if not _is_the_whole(one))
                if numbers := self._linked_from([element, *parts]):
                    of_divisions[key] = [*of_divisions.get(key, ()), *numbers]
        for element in self._document.elements("file"):
            groups = (one for one in element.iterancestors(f"{M}fileGrp", f"{M}file") if not _is_the_whole(one))
            for number in (*self._linked_from([element, *groups]), *of_divisions.get(element.get("ID", ""), ())):
                with_files.add(number, None)
                files = list(filter(None, map(self._placed.file_at, element.iterchildren(f"{M}FLocat"))))
                yield from ((number, file) for file in files)
                if not files:  # It is embedded in the METS, or cannot be told from the others.
                    yield number, None
        for number in linked:
            if number not in with_files and not self._named[number] and not self._has_lost_its_files(number):
                yield number, None

    def _linked_from(self, elements: Iterable[Element]) -> list[str]:
        """METS 2 has one attribute for all links."""
        links = (link for one in elements for name in ("ADMID", "DMDID", "MDID") for link in one.get(name, "").split())
        return [number for link in links for number in self._held_by.get(link, ())]


def _is_the_whole(element: Element) -> bool:
    """The top division, or koala's group of all files."""
    if element.tag == f"{M}fileGrp":
        return element.get("ID") == "ASSET"
    return element.tag == f"{M}div" and next(element.iterancestors(f"{M}div"), None) is None


def _about(restriction: Restriction, file: FileRecord | None) -> Restriction:
    """All empty files have one digest, which therefore tells nothing."""
    return evolve(restriction, path=file.path, sha256=file.sha256 if file.size else "") if file else restriction


def added_to(known: Iterable[Restriction], more: Iterable[Restriction]) -> Spool[Restriction]:
    """A statement that is known stays as it is, lifted or not, and also covers new bytes under its file's path."""
    combined = Spool(known)
    seen = DiskDict((f"{one.key}/{one.sha256}/{one.path}", None) for one in combined)
    lifted = DiskDict((f"{one.key}/{one.path}", None) for one in combined if one.is_lifted)
    for one in more:
        if f"{one.key}/{one.path}" not in lifted and seen.add(f"{one.key}/{one.sha256}/{one.path}", None):
            combined.append(one)
    return combined


def following_their_files(known: Iterable[Restriction], content: Content) -> Iterator[Restriction]:
    """The restrictions of files, for the bytes that now lie at those paths, and for those that a copy was made from."""
    of_files = FileRestrictions(one for one in known if not one.is_lifted)
    for file in content if of_files else ():
        yield from (_about(one, file) for one in of_files.at(file.path) if not one.is_of_a_folder)
        for named in (one for one in (file.identity, *file.made_from) if one.sha256 != NO_BYTES):
            yield from (evolve(one, sha256=named.sha256) for one in of_files.at(named.path))
    yield from _on_their_litter(of_files, content) if of_files else ()


def _on_their_litter(of_files: FileRestrictions, content: Content) -> Iterator[Restriction]:
    """Litter that a package lists is content, and tells of a file or a folder where that lies or has arrived."""
    digests: DiskDict[tuple[str, ...]] = DiskDict()
    for file in (file for file in content if file.size and is_litter(file.path)):
        for subject in {litter.subject_of(path) for path in (file.path, file.original_path) if path}:
            digests[subject] = (*digests.get(subject, ()), file.sha256)
    seen: DiskDict[None] = DiskDict()
    for file in (file for file in content if not is_litter(file.path)) if digests else ():
        for one in of_files.at(file.path):
            folders = [one.path, same_folder(one.path, file.path, file.original_path)] * one.is_of_a_folder
            for path in filter(None, (file.path, file.original_path, *folders)):
                found = (digest for subject in litter.subjects_with(path) for digest in digests.get(subject, ()))
                yield from (evolve(one, sha256=digest) for digest in found if seen.add(f"{one.id} {digest}", None))
