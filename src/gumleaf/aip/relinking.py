"""Gives a METS of storage format 1 what it lacks of the METS that it was generated from.

It does not say which of the carried sections are about the whole, and has no rights, sources or labels. The original is
among the asset's files, so all of that can be read there. Storage is not changed.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain

from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader, temporary_mets
from gumleaf.base import spill
from gumleaf.base.problems import ContentError, Damage
from gumleaf.base.spill import DiskDict
from gumleaf.metadata import marks, mets
from gumleaf.metadata.document import Part, Token
from gumleaf.metadata.marks import Scope
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.serialising import serialised
from gumleaf.metadata.writing import NAMESPACES
from gumleaf.metadata.xml import M, escape
from gumleaf.model import names
from gumleaf.model.files import FileRecord
from gumleaf.sip.kinds import carrying

_DECLARATIONS = " ".join(f'xmlns{f":{key}" if key else ""}="{escape(uri)}"' for key, uri in NAMESPACES.items())


def relinked(document: Mets, reader: Reader, commit: Commit) -> Mets:
    """The document itself if it lacks nothing, or if the commit's files no longer tell."""
    carried: DiskDict[int] = DiskDict()
    for section in document.leading_sections():
        if section.get(marks.ABOUT):
            return document
        if (source := marks.source_of(section)) and names.mentions_mets(source.rpartition("/")[2]):
            carried[source] = carried.get(source, 0) + marks.is_carried_xml(section)
    if not carried or not document.summary.is_written_by_gumleaf:
        return document
    original = _originals(reader, commit)
    scopes: DiskDict[Scope] = DiskDict()
    additions = spill.Spool[str]()
    for source, number in carried.pairs():
        with suppress(ContentError, Damage):
            if found := original(source):
                _read_scopes(found.checked(), number, scopes)
                for added in carrying.context_of(found):
                    start = f'<dmdSec {_DECLARATIONS} ID="CONTEXT-{len(additions)}"{marks.about(added.scope)}>'
                    additions.extend(chain([start], added.body, ["</dmdSec>"]))
    if not scopes and not additions:
        return document
    return temporary_mets((piece.encode() for piece in _rewritten(document, scopes, additions)), document.name)


def _read_scopes(original: Mets, carried: int, scopes: DiskDict[Scope]) -> None:
    """By a section's source and its place there. If an edit has changed their number, the place is no guide."""
    is_top = "/" not in original.name.removeprefix("data/")
    scope_of = carrying.scopes_in(original, is_top=is_top)
    wrapped = spill.Spool[Scope]()
    for part in original.parts():
        for element in carrying.descriptive(part):
            if element.tag == f"{M}xmlData":
                wrapped.append(scope_of(element))
            elif element.tag == f"{M}mdRef":
                for path in carrying.paths_meant(original, element):
                    scopes.add(f"{path}\n0", scope_of(element))
    if len(wrapped) == carried:
        for place, scope in enumerate(wrapped):
            scopes[f"{original.name}\n{place}"] = scope
    scopes[original.name] = "whole" if is_top else "part"


def _rewritten(document: Mets, scopes: DiskDict[Scope], additions: Iterable[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()

    def mark(part: Part) -> None:
        for section in mets.own(part, "dmdSec"):
            key = source = marks.source_of(section) or ""
            if marks.is_carried_xml(section):
                key = f"{source}\n{seen[source]}"
                seen[source] += source in scopes
            if scope := scopes.get(key):
                section.set(marks.ABOUT, scope)

    is_due = False

    def tokens() -> Iterator[Token]:
        nonlocal is_due
        is_added = False
        for token in document.tokens(mark):
            if token[0] == "start" and not is_added and token[1].tag in (f"{M}amdSec", f"{M}fileSec"):
                is_due = is_added = True
            yield token

    for piece in serialised(tokens(), {}):
        if is_due:
            yield from additions
            is_due = False
        yield piece


def _originals(reader: Reader, commit: Commit) -> Callable[[str], Mets | None]:
    @cache
    def places() -> DiskDict[FileRecord]:
        files = (file for file in reader.files(commit) if file.role == "content")
        return DiskDict((f.path, f) for f in files if "mets" in f.path.lower())

    def original(source: str) -> Mets | None:
        """A bag's METS is named by its path in the bag."""
        if (file := places().get(source) or places().get(source.removeprefix("data/"))) is None:
            return None
        return reader.xml_file(commit, file, source)

    return original
