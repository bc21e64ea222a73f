"""Where a version's symbolic links lead. That is worked out from its file list, and never asked of a file system."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gumleaf.base.spill import DiskDict, Spool
from gumleaf.model import names
from gumleaf.model.files import FileRecord, Original

_MAX_CHAIN = 100
"""Linux gives up after 40 links."""
_MAX_STEPS = 64
_LEAVES_ON_WINDOWS = re.compile(r"^\\|\\\.\.([\\/]|$)|(^|/)\.\.\\")


class _Place(NamedTuple):
    path: str
    is_uncertain: bool = False
    """The way there differs on a file system that ignores letter case or Unicode form."""


class Links:
    """Follows links as a file system would that holds all of them. A name that is no link counts as a folder."""

    def __init__(self, listing: Iterable[FileRecord]) -> None:
        self._targets: DiskDict[str] = DiskDict()
        self._alike: DiskDict[int] = DiskDict()
        self._ends: DiskDict[_Place | None] = DiskDict()
        for file in listing:
            if file.special and file.role == "link":
                self._targets[path := file.raw_path] = names.raw(file.special.target)
                self._alike[_folded(path)] = self._alike.get(_folded(path), 0) + 1

    def end_of(self, link: FileRecord) -> str | None:
        """The raw path that it leads to, whether or not anything is there. None if it leaves the content on its way."""
        end = self._follow(link.raw_path, 0)
        return end.path if end else None

    def _follow(self, link: str, depth: int) -> _Place | None:
        if link not in self._ends:
            self._ends[link] = _Place(link)  # A loop ends where it began.
            self._ends[link] = self._walk(link, depth) if depth < _MAX_CHAIN else None
        return self._ends[link]

    def _walk(self, link: str, depth: int) -> _Place | None:
        target, at = self._targets[link], link.rpartition("/")[0]
        if names.is_absolute(target) or _LEAVES_ON_WINDOWS.search(target):
            return None
        is_uncertain = any(_folded(folder) in self._alike for folder in names.with_folders(at))
        for step in filter(None, names.tidy(target).split("/")):
            if step == "..":
                if is_uncertain or not at:
                    return None
                at = at.rpartition("/")[0]
                continue
            at = f"{at}/{step}" if at else step
            if len(at) > 2 * names.MAX_PATH_BYTES:
                return None
            is_uncertain |= self._alike.get(_folded(at), 0) > (is_link := at in self._targets)
            if is_link:
                if (end := self._follow(at, depth + 1)) is None:
                    return None
                at, is_uncertain = end.path, is_uncertain or end.is_uncertain
        return _Place(at, is_uncertain)


def _folded(path: str) -> str:
    return names.nfc(path).casefold()


def with_their_ends(listing: Spool[FileRecord]) -> Spool[FileRecord]:
    """The same list, in which each link says what it leads to."""
    if not (own := Spool(file for file in listing if file.role == "link")):
        return listing
    links = Links(own)
    wanted = DiskDict((end, None) for end in map(links.end_of, own) if end)
    files = DiskDict((f.raw_path, f.identity) for f in listing if f.role == "content" and f.raw_path in wanted)

    def resolved(file: FileRecord) -> FileRecord:
        if file.role != "link" or not file.special:
            return file
        end = links.end_of(file)
        before = file.special.leads_to
        # It still has the name of a file that an edit has moved or removed, and so shares its fate.
        otherwise = before if before and before.sha256 else Original(names.readable(end or ""), "")
        leads_to = None if end is None else files.get(end, otherwise)
        return file._replace(special=file.special._replace(leads_to=leads_to))

    return Spool(map(resolved, listing))


def named_by(file: FileRecord) -> Iterator[Original]:
    """All whose name a link or an omitted entry may give away. It is restricted and deleted with any of them.

    A path comes with and without a slash, since it may be a folder's. Only the file that a link leads to has a digest.
    """
    if not file.special:
        return
    end = file.special.leads_to
    if end and end.sha256:
        yield end
    for path in filter(None, dict.fromkeys((file.path, end.path if end else "", *_paths_in(file)))):
        yield from (Original(path, ""), Original(f"{path}/", ""))


def _paths_in(link: FileRecord) -> Iterator[str]:
    if link.role != "link" or not link.special:
        return
    target, at = link.special.target, link.path.split("/")[:-1]
    steps = names.tidy(target).split("/")
    if link.special.leads_to is None:  # On the donor's machine, it may well have led into what is now the content.
        tails = ["/".join(steps[start:]) for start in range(max(len(steps) - _MAX_STEPS, 0), len(steps))]
        yield from tails
        yield from (f"{top}/{tail}" for top in at[:1] for tail in tails)
    for step in () if names.is_absolute(target) else steps[:_MAX_STEPS]:
        if step != "..":
            at.append(step)
            yield "/".join(at)
        elif not at:
            return
        else:
            at.pop()
