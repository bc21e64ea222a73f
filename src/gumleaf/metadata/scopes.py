"""What each descriptive section of a METS is about: the whole object, or only a file or a part of it."""

from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from attrs import define

from gumleaf.base.spill import DiskDict
from gumleaf.metadata import marks, mets
from gumleaf.metadata.document import Part
from gumleaf.metadata.marks import Scope
from gumleaf.metadata.xml import Element, M

_MAX_DEPTH = 6
_MAX_LINKS = 10_000


@define
class _Level:
    """The divisions at one depth of a structure map. All but their number is about the first."""

    links: list[str]
    has_files: bool
    points_to_a_mets: bool
    divisions: int = 1


class Scopes:
    """It answers once it has read every part."""

    def __init__(self, parts: Iterable[Part] = ()) -> None:
        self._said: DiskDict[Scope] = DiskDict()
        self._linked: DiskDict[None] = DiskDict()
        self._of_whole: list[str] = []
        self._levels: list[_Level] = []
        for part in parts:
            self.read(part)

    def read(self, part: Part) -> None:
        for element in mets.own(part, "dmdSec", "file", "div"):
            if element.tag == f"{M}dmdSec":
                if scope := marks.scope_of(element):
                    self._said[element.get("ID", "")] = scope
                continue
            links = mets.descriptive_links(element)
            for key in links:
                self._linked.add(key, None)
            if element.tag == f"{M}div":
                self._read_division(element, links[:_MAX_LINKS])

    def of(self, key: str) -> Scope:
        """A section that nothing links to is about the whole."""
        return self._said.get(key) or ("part" if key in self._linked and key not in self.places else "whole")

    @property
    def links_to_a_part(self) -> bool:
        return any(self.of(key) == "part" for key in self._linked)

    @cached_property
    def places(self) -> dict[str, int]:
        """The sections that are linked from the whole, in the order of the links."""
        self._end_map()
        return {key: place for place, key in enumerate(dict.fromkeys(self._of_whole))}

    def _read_division(self, division: Element, links: list[str]) -> None:
        depth = len(list(islice(division.iterancestors(f"{M}div"), _MAX_DEPTH)))
        if depth == 0:
            self._end_map()
        if depth < len(self._levels):
            self._levels[depth].divisions += 1
        elif depth < _MAX_DEPTH:
            has_files, has_pointer = (division.find(f"{M}{tag}") is not None for tag in ("fptr", "mptr"))
            self._levels.append(_Level(links, has_files, has_pointer))
        # E-ARK links the description from a division of its own, and Archivematica from its folder of objects.
        label, is_folder = division.get("LABEL", "").lower(), division.get("TYPE") == "Directory"
        if depth == 1 and label == ("objects" if is_folder else "metadata"):
            self._add(links)

    def _end_map(self) -> None:
        """The top division is the whole. So is its only child, as a volume is below the pointer to its periodical."""
        levels, self._levels = self._levels, []
        for depth, level in enumerate(levels):
            is_one_file = depth and level.has_files and not any(above.points_to_a_mets for above in levels[:depth])
            if level.divisions > 1 or is_one_file:
                return
            if level.links:
                self._add(level.links)
                return

    def _add(self, links: list[str]) -> None:
        self._of_whole += links[: _MAX_LINKS - len(self._of_whole)]
