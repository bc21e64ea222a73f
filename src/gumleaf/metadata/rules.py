"""The rules of METS and LMER that a native SIP must keep. An XSD would miss the dangling references."""

from collections.abc import Iterator
from itertools import islice
from typing import cast

from lxml import etree

from gumleaf.base.problems import Code, Problem
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.metadata import mets, xml
from gumleaf.metadata.document import Part
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.xml import NUMBER_OF_FILES, PERSISTENT_IDENTIFIER, Element, M
from gumleaf.model import names

_REFERENCES = ("FILEID", "ADMID", "DMDID")
_IDS_BELOW = etree.XPath("descendant::*/@ID", smart_strings=False)


def broken_by(document: Mets) -> Iterator[Problem]:
    rules = (_IdsAreUniqueAndReferencesLeadToThem(), _HasAStructMap(), _NumberOfFilesIsRight(), _NamesOneAsset())
    for part in document.parts():
        for rule in rules:
            rule.read(part)
    for rule in rules:
        yield from rule.broken(document.name)


class _IdsAreUniqueAndReferencesLeadToThem:
    def __init__(self) -> None:
        self._ids: DiskDict[None] = DiskDict()
        self._carried_ids: DiskDict[None] = DiskDict()
        self._causes: Spool[tuple[int | None, str]] = Spool()
        self._forward: Spool[tuple[int | None, str, str]] = Spool()

    def read(self, part: Part) -> None:
        for element in mets.own(part, "*"):
            has_id = False
            for attribute, value in element.items():
                if attribute == "ID":
                    has_id = True
                    if not self._ids.add(value.strip(), None):
                        self._causes.append((element.sourceline, f"the ID {value[:200]!r} is used twice"))
                elif attribute in _REFERENCES:
                    unseen = (key for key in value.split() if key not in self._ids)
                    self._forward.extend((element.sourceline, attribute, key[:1000]) for key in unseen)
            if not has_id and element.tag == f"{M}file":
                self._causes.append((element.sourceline, "file needs an ID"))
        for data in part.root.iter(f"{M}xmlData"):
            for key in cast(list[str], _IDS_BELOW(data)):
                self._carried_ids.add(key, None)

    def broken(self, name: str) -> Iterator[Problem]:
        yield from (mets.invalid(name, line, cause) for line, cause in self._causes)
        for line, attribute, key in self._forward:
            if key not in self._ids and key not in self._carried_ids:
                yield mets.invalid(name, line, f"{attribute} names {key!r}, but nothing has that ID")


class _HasAStructMap:
    _found = False
    _line: int | None = None

    def read(self, part: Part) -> None:
        self._found = self._found or part.root.find(f"{M}structMap") is not None
        self._line = self._line or part.root.sourceline

    def broken(self, name: str) -> Iterator[Problem]:
        if not self._found:
            yield mets.invalid(name, self._line, "a METS needs a structMap")


class _NumberOfFilesIsRight:
    """Only where the METS gives one number, since several may be those of groups."""

    def __init__(self) -> None:
        self._files = 0
        self._declared: list[str] = []

    def read(self, part: Part) -> None:
        self._files += sum(1 for _ in mets.own(part, "file"))
        found = (element for element in part.iter(NUMBER_OF_FILES) if _is_administrative(element))
        self._declared = [*self._declared, *(xml.text_of(element)[:50] for element in islice(found, 2))][:2]

    def broken(self, name: str) -> Iterator[Problem]:
        if len(self._declared) == 1 and self._declared[0].lstrip("0") != str(self._files).lstrip("0"):
            message = f"numberOfFiles is {self._declared[0]}, but the METS lists {self._files}. Correct it."
            yield Problem(Code.LMER_INVALID, name, message)


class _NamesOneAsset:
    def __init__(self) -> None:
        self._identifiers: DiskDict[None] = DiskDict()

    def read(self, part: Part) -> None:
        for element in part.iter(PERSISTENT_IDENTIFIER):
            if text := names.nfc(xml.text_of(element)):
                self._identifiers.add(text, None)

    def broken(self, name: str) -> Iterator[Problem]:
        if (number := len(self._identifiers)) > 1:
            message = f"There are {number} different persistentIdentifier values. Keep the one that names the asset."
            yield Problem(Code.LMER_INVALID, name, message)


def _is_administrative(element: Element) -> bool:
    return next(element.iterancestors(f"{M}amdSec"), None) is not None
