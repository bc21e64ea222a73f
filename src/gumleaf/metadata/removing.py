"""Takes a deleted file out of a METS: its entry, links to it, what is only about it, and what was read from it."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from gumleaf.base.streams import coalesced
from gumleaf.metadata import hrefs, marks, xml
from gumleaf.metadata.document import Token
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.serialising import serialised
from gumleaf.metadata.xml import HREF, LMER_OBJECT, Element, M
from gumleaf.model import names

GAP = "[deleted]"
_LINKS = ("DMDID", "ADMID")


class Removal:
    def __init__(
        self, document: Mets, paths: Collection[str], former_paths: Collection[str], texts: Collection[str]
    ) -> None:
        """`paths` are the file's in this version, and `former_paths` those in any that no other file has here.

        All are below `content/`. A value or a label that is one of the `texts` can only mean this file.
        """
        self._document, self._paths, self._former = document, set(map(names.nfc, paths)), set(former_paths)
        self._names = texts
        self._ids: set[str] = set()
        linked: set[str] = set()
        for file in filter(self._is_entry, document.elements("file")):
            self._ids.add(file.get("ID", ""))
            linked.update(key for name in _LINKS for key in file.get(name, "").split())
        self._entries = len(self._ids)
        for other in document.elements("file", "fileGrp", "div") if linked else ():
            if other.get("ID", "") not in self._ids and not self._is_only_about_it(other):
                linked.difference_update(key for name in _LINKS for key in other.get(name, "").split())
        sections = document.elements("dmdSec", "techMD", "rightsMD", "sourceMD", "digiprovMD")
        self._ids |= linked | {section.get("ID", "") for section in sections if self._is_made_of_it(section)}
        self._ids.discard("")

    def __bool__(self) -> bool:
        return bool(self._ids or self._entries)

    def chunks(self) -> Iterator[bytes]:
        pieces = chain(
            ['<?xml version="1.0" encoding="UTF-8"?>\n'], serialised(self._kept(self._document.tokens()), {})
        )
        return coalesced(piece.encode() for piece in pieces)

    def _points_at_it(self, locator: Element) -> bool:
        spellings = hrefs.spellings(locator.get(HREF, ""))
        return any(names.nfc(path.removeprefix("content/")) in self._paths for path in spellings)

    def _is_entry(self, file: Element) -> bool:
        return any(map(self._points_at_it, file.iterchildren(f"{M}FLocat")))

    def _is_only_about_it(self, division: Element) -> bool:
        """An inner division that has this file and nothing else."""
        parent, children = division.getparent(), list(division.iterchildren("{*}*"))
        is_inner = division.tag == f"{M}div" and parent is not None and parent.tag == f"{M}div"
        return is_inner and bool(children) and all(child.get("FILEID") in self._ids for child in children)

    def _is_made_of_it(self, section: Element) -> bool:
        source = marks.source_of(section) or ""
        is_carried = source in self._former or source.removeprefix("data/") in self._former
        return is_carried or any(map(self._points_at_it, section.iterchildren(f"{M}mdRef")))

    def _kept(self, tokens: Iterable[Token]) -> Iterator[Token]:
        skipped, is_count = 0, False
        for token in tokens:
            if skipped or (token[0] == "start" and self._goes(token[1])):
                skipped += {"start": 1, "end": -1}.get(token[0], 0)
            elif token[0] == "text" and is_count and token[1].strip().isdecimal():
                yield "text", str(int(token[1]) - self._entries)
            elif token[0] == "text" and token[1].strip().removeprefix("content/") in self._names:
                yield "text", GAP
            else:
                is_count = token[0] == "start" and token[1].tag == f"{{{LMER_OBJECT}}}numberOfFiles"
                if token[0] == "start":
                    self._unlink(token[1])
                yield token

    def _goes(self, element: Element) -> bool:
        is_own = str(element.tag).startswith(M)
        is_named = element.get("ID") in self._ids or element.get("FILEID") in self._ids
        return is_own and (is_named or (xml.local_name(element) == "file" and self._is_entry(element)))

    def _unlink(self, element: Element) -> None:
        for name in (name for name in _LINKS if name in element.attrib):
            if keys := [key for key in element.get(name, "").split() if key not in self._ids]:
                element.set(name, " ".join(keys))
            else:
                del element.attrib[name]
        for name in (name for name in ("LABEL", "ORDERLABEL") if element.get(name) in self._names):
            element.set(name, GAP)
