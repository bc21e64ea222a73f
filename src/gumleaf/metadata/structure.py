"""The order, labels and chapters that a METS gives its pages."""

import re
from collections import defaultdict
from itertools import chain

from attrs import define, field

from gumleaf.metadata import hrefs
from gumleaf.metadata.content import PlacedMets, mentions
from gumleaf.metadata.xml import HREF, XLINK, Element, M, local_name
from gumleaf.model.books import Division, Leaf, Structure
from gumleaf.model.findings import extension_of

_MAX_LABEL = 300
_OF_A_FILE_SYSTEM = ("item", "directory", "folder", "asset")
"""Archivematica's divisions, and gumleaf's own, only repeat the folders."""


@define(eq=False)
class _Div:
    id: str
    label: str
    order: int | None
    type: str
    parent: "_Div | None" = field(repr=False)
    children: list["_Div"] = field(factory=list)
    file_ids: list[str] = field(factory=list)
    leaves: list[int] = field(factory=list)

    def in_order(self) -> list[tuple["_Div", int]]:
        """All below it, each with its depth."""
        found, waiting = [], [(self, -1)]
        while waiting:
            div, depth = waiting.pop()
            found.append((div, depth))
            is_ordered = all(one.order is not None for one in div.children)
            children = sorted(div.children, key=lambda one: one.order or 0) if is_ordered else div.children
            waiting += ((one, depth + 1) for one in reversed(children))
        return found[1:]


def stated(own: PlacedMets) -> Structure:
    """By an asset's METS, or else by the first METS of its package that has pages."""
    for mets in chain([own], own.of_the_package()):
        if not mets.document.summary.is_written_by_gumleaf and mentions(mets.document, "fptr"):
            found = _Reader(mets).structure()
            if found.leaves:
                return found
    return Structure()


class _Reader:
    def __init__(self, mets: PlacedMets) -> None:
        self._mets = mets
        self._files: dict[str, tuple[str, object]] = {}
        """By ID, its path and its kind: the file group with the extension."""
        self._maps: list[tuple[str, _Div]] = []
        self._links = defaultdict[str, list[str]](list)
        divs: dict[Element | None, _Div] = {}
        for element in mets.document.elements("FLocat", "div", "fptr", "area", "smLink"):
            above, tag = element.getparent(), local_name(element)
            assert above is not None, "The root is mets"
            if tag == "FLocat":
                if path := self._path_at(element):
                    kind = next(above.iterancestors(f"{M}fileGrp"), None), above.get("USE"), extension_of(path)
                    self._files.setdefault(above.get("ID", ""), (path, kind))
            elif tag == "div" and (page := divs.get(above)) and page.type == "page":
                divs[element] = page
            elif tag == "div":
                divs[element] = div = _div(element, divs.get(above))
                if div.parent:
                    div.parent.children.append(div)
                else:
                    self._maps.append((above.get("TYPE", ""), div))
            elif tag == "smLink":
                self._links[element.get(f"{{{XLINK}}}from", "")].append(element.get(f"{{{XLINK}}}to", ""))
            elif (holder := divs.get(next(element.iterancestors(f"{M}div"), None))) and element.get("FILEID"):
                holder.file_ids.append(element.get("FILEID", ""))

    def _path_at(self, locator: Element) -> str | None:
        """Also of a file that is gone, since its copy may have taken its place."""
        if file := self._mets.file_at(locator):
            return file.path
        spellings = hrefs.spellings(locator.get(HREF, ""), self._mets.folder)
        return None if hrefs.is_remote(locator) else self._mets.path_of(spellings[0])

    def structure(self) -> Structure:
        tops = [top for _, top in sorted(self._maps, key=lambda one: one[0].lower() != "physical")]
        leaves = next(filter(None, map(self._leaves_below, tops)), [])
        by_id = {div.id: div for top in tops for div, _ in top.in_order()}
        by_path = {path: at for at, leaf in enumerate(leaves) for path in leaf.paths}
        of_each = (self._divisions_below(top, by_id, by_path) for top in reversed(tops))
        source = self._mets.document.name if self._mets.is_among_the_files else None
        return Structure(leaves, next(filter(None, of_each), []), [path for path, _ in self._files.values()], source)

    def _leaves_below(self, top: _Div) -> list[Leaf]:
        """Files of one kind are so many pages, and those of different kinds are one, as a master and its OCR are."""
        leaves, seen = list[Leaf](), set[tuple[str, ...]]()
        for div in (one for one in (top, *(div for div, _ in top.in_order())) if one.type not in _OF_A_FILE_SYSTEM):
            kinds = defaultdict[object, list[str]](list)
            for path, kind in dict.fromkeys(self._files[id] for id in self._own_files(div) if id in self._files):
                kinds[kind].append(path)
            if div is top and div.type != "page" and len(kinds) > 1:  # That is only a list of all the files.
                continue
            if div.type == "page" or (div is not top and all(len(some) == 1 for some in kinds.values())):
                own = [Leaf(div.label, list(chain(*kinds.values())))] if kinds else []
                div.label = div.label if div.children and div.type != "page" else ""
            else:
                most = max(map(len, kinds.values()), default=0)
                own = [Leaf("", [some[at] for some in kinds.values() if some[at:]]) for at in range(most)]
            own = [one for one in own if div.type == "page" or tuple(one.paths) not in seen]
            seen.update(tuple(one.paths) for one in own)
            div.leaves = list(range(len(leaves), len(leaves) + len(own)))
            leaves += own
        return leaves

    def _own_files(self, div: _Div) -> list[str]:
        """What the top points to beside its pages is of the whole, such as a PDF of it."""
        if not div.children:
            return div.file_ids
        below = {id for one, _ in div.in_order() for id in one.file_ids} if div.file_ids else set()
        return [id for id in div.file_ids if id not in below] if div.parent or not below else []

    def _divisions_below(self, top: _Div, by_id: dict[str, _Div], by_path: dict[str, int]) -> list[Division]:
        divs, within = top.in_order(), defaultdict[_Div | None, set[int]](set)
        for div, _ in reversed(divs):
            linked = (at for id in self._links.get(div.id, ()) if id in by_id for at in by_id[id].leaves)
            paths = (self._files[id][0] for id in div.file_ids if id in self._files)
            within[div].update(div.leaves, linked, (by_path[path] for path in paths if path in by_path))
            within[div.parent] |= within[div]
        named = ((div, depth) for div, depth in divs if div.type not in (*_OF_A_FILE_SYSTEM, "page"))
        return [
            Division(label, depth, sorted(within[div]))
            for div, depth in named
            if within[div] and (label := div.label or self._name_of(div))
        ]

    def _name_of(self, div: _Div) -> str:
        """Kitodo gives a title page or an index only its type."""
        return div.type.replace("_", " ").capitalize() if div.id in self._links else ""


def _div(element: Element, parent: _Div | None) -> _Div:
    kind, order = element.get("TYPE", "").strip().lower(), element.get("ORDER", "").strip()
    labels = [" ".join(element.get(name, "").split()).strip("- ") for name in ("ORDERLABEL", "LABEL")]
    label = (" ".join if kind != "page" else " · ".join)(dict.fromkeys(filter(None, labels)))
    number = int(order) if re.fullmatch(r"[0-9]{1,18}", order) else None
    return _Div(element.get("ID", ""), (label or order * (kind == "page"))[:_MAX_LABEL], number, kind, parent)
