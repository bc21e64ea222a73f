"""The restrictions that PREMIS rights statements make, in a METS and in the files that it refers to."""

import calendar
import json
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import cached_property
from itertools import chain

from attrs import evolve

from gumleaf.base.problems import ContentError
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.metadata import hrefs, marks, rights, xml
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.rights import Grant, Statement, Term
from gumleaf.metadata.xml import HREF, Element, M
from gumleaf.model.curation import Restriction
from gumleaf.model.files import Derivation, FileRecord
from gumleaf.model.names import nfc

_HANDING_OUT = re.compile(r"disseminat|publish|publicat|access|display|^(unknown|all|any)?$", re.IGNORECASE)
_ALLOWING = re.compile(r"allow(ed)?|none|no restrictions?|unrestricted|open( access)?", re.IGNORECASE)
_OF_ARCHIVEMATICA = re.compile(r"(.*/)?METS\.[0-9a-fA-F-]{36}\.xml")
_SECTIONS = ("rightsMD", "digiprovMD", "techMD", "sourceMD")
_MAX_REASON = 500


class Content:
    """A version's files. They are listed only once a METS gives cause. `open` may decline with None."""

    def __init__(self, listing: Callable[[], Iterable[FileRecord]], open: Callable[[FileRecord], Mets | None]) -> None:
        self._listing, self.open = listing, open

    @cached_property
    def _files(self) -> DiskDict[FileRecord]:
        return DiskDict((nfc(file.path), file) for file in self._listing() if file.role == "content")

    def copies(self) -> Iterator[tuple[FileRecord, Derivation]]:
        return ((file, file.derived_from) for _, file in self._files.pairs() if file.derived_from)

    def find(self, *paths: str) -> FileRecord | None:
        return next(filter(None, (self._files.get(nfc(path)) for path in paths)), None)


def stated(document: Mets, content: Content, known: Iterable[Restriction]) -> Iterator[Restriction]:
    """By an asset's own METS. `known` are the restrictions that the asset has had."""
    return _Reading(document, content, known, prefix="content/").restrictions()


def stated_by_originals(document: Mets, content: Content) -> Iterator[Restriction]:
    """By the METS files of another kind of package, from which gumleaf has written this one.

    What an Archivematica AIP states is in gumleaf's METS already.
    """
    if not document.summary.is_written_by_gumleaf:
        return
    sources = (marks.source_of(section) or "" for section in document.leading_sections())
    for source in DiskDict((name, None) for name in sources if name.lower().endswith(".xml")):
        file = None if _OF_ARCHIVEMATICA.fullmatch(source) else content.find(source, source.removeprefix("data/"))
        original = content.open(file) if file else None
        if original and _may_state_rights(original) and original.is_well_formed() and original.summary.is_mets:
            yield from _Reading(original, content, (), prefix="").restrictions()


def _may_state_rights(document: Mets) -> bool:
    """Spares most documents another parse. Without its zero bytes, UTF-16 reads as ASCII."""
    tail = b""
    for chunk in document.chunks():
        text = tail + chunk.replace(b"\0", b"")
        if b"rightsStatement" in text or b"mdRef" in text:
            return True
        tail = text[-20:]
    return False


class _Reading:
    """A statement is about the files that link to it, or else those that it names, or else the whole."""

    def __init__(self, document: Mets, content: Content, known: Iterable[Restriction], prefix: str) -> None:
        self._document, self._content, self._known, self._prefix = document, content, known, prefix
        self._found: DiskDict[Restriction] = DiskDict()
        self._named: DiskDict[list[str]] = DiskDict()
        self._held_by: DiskDict[list[str]] = DiskDict()
        self._inherited: DiskDict[None] = DiskDict()

    def restrictions(self) -> Iterator[Restriction]:
        if _may_state_rights(self._document):
            self._read_sections()
        if not self._found:
            return
        placed: DiskDict[None] = DiskDict()
        for number, file in self._links():
            placed.add(number, None)
            yield _about(self._found[number], file)
        for number, restriction in self._found.pairs():
            if number in placed:
                continue
            names = [name for name in self._named[number] if not self._is_gone(restriction, name)]
            files = [self._content.find(name, name.removeprefix(self._prefix)) for name in names]
            if files and all(files):
                yield from (_about(restriction, file) for file in files)
            elif not self._has_lost_its_files(number):
                yield restriction

    def _is_gone(self, restriction: Restriction, name: str) -> bool:
        """Whether the statement was about a file of this name, which the version no longer has."""
        paths = name, name.removeprefix(self._prefix)
        was_about_it = any(f"{restriction.key}/{nfc(path)}" in self._known_files for path in paths)
        return was_about_it and not self._content.find(*paths)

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

    def _read_sections(self) -> None:
        count = 0
        for part in self._document.parts():
            for element in part.iter("{*}rightsStatement", f"{M}mdRef"):
                sections = list(element.iterancestors(*(f"{M}{tag}" for tag in _SECTIONS)))
                if not sections or sections[-1].get("STATUS", "").lower().endswith(("superseded", "deleted")):
                    continue
                holders = [one.get("ID", "") for one in (sections[-1], *element.iterancestors(f"{M}amdSec"))]
                for statement in self._referred_to(element) if element.tag == f"{M}mdRef" else [element]:
                    for restriction in _restrictions_of(statement):
                        count += 1
                        self._note(str(count), restriction, statement, holders)

    def _note(self, number: str, restriction: Restriction, statement: Element, holders: list[str]) -> None:
        self._found[number] = restriction
        self._named[number] = [xml.text_of(link) for link in statement.iter("{*}linkingObjectIdentifierValue")]
        for holder in filter(None, holders):
            self._held_by[holder] = [*self._held_by.get(holder, ()), number]
        if holders[0].startswith("KEPT-"):
            self._inherited.add(number, None)

    def _referred_to(self, reference: Element) -> Iterator[Element]:
        file = self._file_at(reference)
        if (other := file and self._content.open(file)) and _may_state_rights(other):
            try:
                for part in other.parts():
                    yield from part.iter("{*}rightsStatement")
            except ContentError:  # It has a statement, which cannot be read, and so allows nothing.
                yield reference.makeelement("unreadable")

    def _file_at(self, locator: Element) -> FileRecord | None:
        if hrefs.is_remote(locator):
            return None
        folder = "" if self._prefix else self._document.name.rpartition("/")[0]
        paths = hrefs.spellings(locator.get(HREF, ""), folder)
        meant = chain(paths, *hrefs.from_other_folders(paths, folder))
        return self._content.find(*(path.removeprefix(self._prefix) for path in meant))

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
                files = list(filter(None, map(self._file_at, element.iterchildren(f"{M}FLocat"))))
                yield from ((number, file) for file in files)
                if not files:  # It is embedded in the METS, or cannot be told from the others.
                    yield number, None
        for number in linked:
            if number not in with_files and not self._named[number] and not self._has_lost_its_files(number):
                yield number, None

    def _linked_from(self, elements: Iterable[Element]) -> list[str]:
        links = (link for element in elements for link in element.get("ADMID", "").split())
        return [number for link in links for number in self._held_by.get(link, ())]


def _is_the_whole(element: Element) -> bool:
    """The top division, or koala's group of all files."""
    if element.tag == f"{M}fileGrp":
        return element.get("ID") == "ASSET"
    return element.tag == f"{M}div" and next(element.iterancestors(f"{M}div"), None) is None


def _about(restriction: Restriction, file: FileRecord | None) -> Restriction:
    """All empty files have one digest, which therefore tells nothing."""
    return evolve(restriction, path=file.path, sha256=file.sha256 if file.size else "") if file else restriction


def _restrictions_of(element: Element) -> Iterator[Restriction]:
    if element.tag == "unreadable":
        yield Restriction(key="unreadable-statement", reason="A file of rights statements is not well-formed XML")
        return
    own_key = rights.own_key_of(element)
    for statement in rights.read(element, lambda _name, _doubt: None):
        for grant in filter(_forbids, statement.grants):
            term = _term_of(statement, grant)
            since, until = _day(term.start, is_last=False), _day(term.end, is_last=True)
            if since and until and until < since:
                since = until = None
            notes = [*grant.notes, *statement.notes, statement.terms, statement.citation]
            said = f"{statement.basis or 'Rights'}: {', '.join(grant.restrictions) or 'Restrict'} {grant.act}".strip()
            reason = "; ".join(filter(None, notes if own_key else [said, *notes]))
            key = uuid.uuid5(uuid.NAMESPACE_URL, json.dumps([reason, term.start, term.end]))
            yield Restriction(key=own_key or str(key), reason=reason[:_MAX_REASON], since=since, until=until)


def _forbids(grant: Grant) -> bool:
    is_limited = grant.term_of_restriction != Term() or not all(map(_ALLOWING.fullmatch, grant.restrictions))
    return is_limited and bool(_HANDING_OUT.search(grant.act))


def _term_of(statement: Statement, grant: Grant) -> Term:
    """Before PREMIS 2.2 a refusal had only a term of grant. The end of a conditional grant frees nothing."""
    terms = [grant.term_of_restriction]
    if grant.restrictions == ("Disallow",):
        terms += [grant.term_of_grant, statement.applies]
    return next((term for term in terms if term != Term()), Term())


def _day(text: str, *, is_last: bool) -> date | None:
    """Of a year, a month or a day. None for a date that is open or unknown."""
    with suppress(ValueError):
        year, month, day = (*map(int, text.split("-")), 0, 0)[:3]
        month = month or (12 if is_last else 1)
        return date(year, month, day or (calendar.monthrange(year, month)[1] if is_last else 1))
    return None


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
    """The restrictions of files, for the bytes that now lie at those paths."""
    for one in known:
        if one.path and not one.is_lifted and (file := content.find(one.path)):
            yield _about(one, file)


def following_into_copies(known: Iterable[Restriction], content: Content) -> Iterator[Restriction]:
    """The restrictions of files, for their preservation copies."""
    by_file: DiskDict[tuple[Restriction, ...]] = DiskDict()
    for one in (one for one in known if one.path and not one.is_lifted):
        for key in filter(None, (nfc(one.path), one.sha256)):
            by_file[key] = (*by_file.get(key, ()), one)
    for copy, original in content.copies() if by_file else ():
        for one in (*by_file.get(nfc(original.path), ()), *by_file.get(original.sha256, ())):
            yield _about(one, copy)
