"""An asset as one reads it: pages in order, each with all the files that are that page."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal

from attrs import field, frozen

from gumleaf.model import names
from gumleaf.model.findings import extension_of

Medium = Literal["picture", "pages", "sound", "video", "text"]
_OF_A_KIND = re.compile(
    r"(^|[ _-])(master|original|archiv|preservation|access|deriv|service|thumb|preview|default|min|max|media|scan"
    r"|image|img|tiff?|jpe?g|jp2|png|wav|mp3|ocr|alto|hocr|page|te?xt|fulltext|xml)(s|es?|al|atives?|nails?)?$",
    re.IGNORECASE,
)
"""The end of a folder's name that tells the kind of its files, and not a part of the work."""
_OF_COPIES = re.compile(r"(access|deriv\w*|service|thumb\w*|previews?|default|min|max)/", re.IGNORECASE)
_OF_TEXT = (".txt", ".hocr", ".xml", ".html")


@frozen
class Leaf:
    """A page as a METS states it."""

    label: str
    paths: list[str]


@frozen
class Division:
    label: str
    depth: int
    leaves: list[int]


@frozen
class Structure:
    leaves: list[Leaf] = field(factory=list)
    divisions: list[Division] = field(factory=list)
    listed: list[str] = field(factory=list)
    """All that the METS lists. A PDF that it lists and makes no page of is one of the whole."""
    source: str | None = None
    """The file that states it. None for the asset's own METS."""


@frozen(kw_only=True)
class Piece:
    """A file, as far as it matters for reading."""

    path: str
    sha256: str
    size: int
    mime: str
    medium: Medium | None
    properties: dict[str, object]
    made_from: list[str]
    is_preservation_copy: bool
    is_open: bool

    @property
    def pages(self) -> int:
        stated = self.properties.get("pages")
        return max(stated, 1) if isinstance(stated, int) and self.medium in ("picture", "pages") else 1


@frozen
class Page:
    label: str
    shown: Piece
    number: int
    """Within that file."""
    files: Sequence[Piece]

    @property
    def picture(self) -> str:
        """Its name in addresses."""
        return f"{self.shown.sha256}-{self.number}"

    def showing(self, path: str | None) -> "Page":
        """From another of its files, if that can be shown."""
        others = (one for one in self.files if one.path == path and one.medium not in (None, "text"))
        return next((Page(self.label, one, min(self.number, one.pages), self.files) for one in others), self)

    @property
    def transcript(self) -> Piece | None:
        """A PDF has its own. Another file of several pages has none, since nothing says where those end."""
        if not self.shown.is_open or self.shown.medium == "pages":
            return self.shown if self.shown.is_open else None
        texts = (one for kind in _OF_TEXT for one in self.files if one.is_open and one.path.lower().endswith(kind))
        return next(texts, None) if self.shown.pages == 1 else None


@frozen
class Chapter:
    label: str
    depth: int
    first: int
    last: int


@frozen
class Book:
    """Its pages count from 1."""

    pages: list[Page] = field(factory=list)
    chapters: list[Chapter] = field(factory=list)
    note: str = ""

    def beside(self, paths: Callable[[str], bool]) -> list[str]:
        """The open files that are one page with a picture among these, and are not among them."""
        pages = (one for one in self.pages if any(paths(file.path) and file.medium != "text" for file in one.files))
        return list(
            dict.fromkeys(file.path for page in pages for file in page.files if file.is_open and not paths(file.path))
        )

    def place_of(self, path: str, number: int) -> int | None:
        """Of the page that has this file, or that page of it."""
        having = [at for at, page in enumerate(self.pages, 1) if any(one.path == path for one in page.files)]
        return having[min(number, len(having)) - 1] if having else None


def as_people_count(path: str) -> tuple[object, ...]:
    """A key by which 2 comes before 10, and a folder's own files before its folders. Case does not count."""
    *folders, name = (
        [
            (len(one.lstrip("0")), one.lstrip("0")) if at % 2 else (0, one)
            for at, one in enumerate(re.split(r"([0-9]+)", part))
        ]
        for part in _without_extension(names.nfc(path)).casefold().split("/")
    )
    return folders, name


def arranged(files: Iterable[Piece], stated: Structure) -> Book:
    """`files` are those that the reader may know of. Nothing is told of a page or a chapter that has others."""
    known = {file.path: file for file in files if not names.is_litter(file.path)}
    is_told = not stated.source or (stated.source in known and known[stated.source].is_open)
    pages, spans, copies = list[Page](), dict[int, range](), _copies_by_original(known)
    taken = set[str]()
    for at, leaf in enumerate(stated.leaves):
        own = [known[path] for path in leaf.paths if path in known]
        own += [copy for path in leaf.paths for copy in copies[path] if copy not in own]
        taken.update(file.path for file in own)
        start = len(pages)
        pages += _pages_of(own, leaf.label if is_told else "")
        if pages[start:]:
            spans[at] = range(start + 1, len(pages) + 1)
    chapters = [
        Chapter(one.label, one.depth, min(numbers), max(numbers))
        for one in stated.divisions
        if is_told
        and all(at in spans for at in one.leaves)
        and (numbers := [n for at in one.leaves for n in spans[at]])
    ]
    start, listed, placed = len(pages), set(stated.listed), {_page_name(path) for path in taken}
    left = (one for one in known.values() if one.path not in taken)
    rest = [
        one for one in left if one.path not in listed or not (one.medium == "pages" or _page_name(one.path) in placed)
    ]
    for group in _grouped(rest):
        pages += _pages_of(group, "")
    return Book(pages, chapters if start else list(_by_folder_and_file(pages)))


def _copies_by_original(known: dict[str, Piece]) -> defaultdict[str, list[Piece]]:
    found = defaultdict[str, list[Piece]](list)
    for file in known.values():
        if len(file.made_from) == 1:
            found[file.made_from[0]].append(file)
    return found


def _grouped(files: Sequence[Piece]) -> list[list[Piece]]:
    """One page is what was made from one file, and what differs only by extension and by folders such as `ocr/`."""
    groups = defaultdict[str, list[list[Piece]]](list)
    for file in sorted(
        files, key=lambda one: (one.medium in (None, "text"), bool(one.made_from), as_people_count(one.path))
    ):
        alike = groups[_page_name(file.made_from[0] if len(file.made_from) == 1 else file.path)]
        if group := next((group for group in alike if all(_go_together(one, file) for one in group)), None):
            group.append(file)
        else:
            alike.append([file])
    return [
        group for name in sorted(groups, key=lambda name: as_people_count(f"{name}.page")) for group in groups[name]
    ]


def _go_together(one: Piece, other: Piece) -> bool:
    """Two files of one format are two pages, and so are a picture and a film, unless one stands for the other."""
    if other.medium in (None, "text") or one.path in other.made_from or one.sha256 == other.sha256:
        return True
    if one.medium == other.medium == "picture" and _OF_COPIES.search(f"{one.path} {other.path}"):
        return True
    is_akin = one.medium == other.medium or bool(one.made_from and other.made_from)
    return is_akin and extension_of(one.path) != extension_of(other.path)


def _page_name(path: str) -> str:
    *folders, name = _without_extension(path).split("/")
    name = re.sub(r"\.(alto|hocr|ocr|page|tiff?|jpe?g|jp2|png|pdf)$", "", name, flags=re.IGNORECASE)
    return "/".join([*filter(None, (_OF_A_KIND.sub("", one) for one in folders)), name])


def _without_extension(path: str) -> str:
    return re.sub(r"(?<=[^/])\.[^./]*$", "", path)


def _pages_of(files: Sequence[Piece], label: str) -> Iterator[Page]:
    """A picture is shown from its master, and sound or film from the copy that was made to be played."""

    def fitness(file: Piece) -> tuple[object, ...]:
        is_played = file.medium in ("sound", "video")
        own = (not file.is_preservation_copy, -file.size) if is_played else (not file.made_from, file.size)
        return file.is_open, file.medium == "video", is_played, file.pages, file.medium == "picture", own

    if shown := max((one for one in files if one.medium not in (None, "text")), key=fitness, default=None):
        name = label or names.basename(_without_extension(shown.path))
        for number in range(1, shown.pages + 1):
            yield Page(name if shown.pages == 1 else f"{name}, page {number}", shown, number, files)


def _by_folder_and_file(pages: Sequence[Page]) -> Iterator[Chapter]:
    """Each folder, and each file of several pages, if there are several."""

    def part(item: tuple[int, Page]) -> str:
        name = _page_name(item[1].shown.path)
        return name if item[1].shown.pages > 1 else name.rpartition("/")[0]

    parts = [(name, [at for at, _ in some]) for name, some in groupby(enumerate(pages, 1), part)]
    return (Chapter(name, 0, numbers[0], numbers[-1]) for name, numbers in parts if name and len(parts) > 1)
