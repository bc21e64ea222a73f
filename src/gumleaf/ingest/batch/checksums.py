"""The checksums that a delivery gives outside its items: in lists that cover many, in sidecars, and in the sheet."""

import os
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from gumleaf.base import digests
from gumleaf.base.problems import Code, Problem
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import read_at
from gumleaf.base.text import count, printable
from gumleaf.ingest.batch.items import Item, loosely
from gumleaf.model import names
from gumleaf.model.claims import Claim
from gumleaf.sip import verify
from gumleaf.sip.checksums import lists
from gumleaf.sip.checksums.statement import Statement
from gumleaf.sip.files import PackageFile, Tree
from gumleaf.sip.sniffing import Sniffer

_AROUND_AN_ALGORITHM = re.compile(r"check ?sum|hash|(?<=\d)[ _-]?sum|[()]")


def is_a_list(root: Path, path: str) -> bool:
    if printable(path) != path or not (root / path).is_file() or (root / path).is_symlink():
        return False
    sniffer = Sniffer()
    with suppress(OSError):
        sniffer.update(read_at(str(root / path), 0, 4096))
        return lists.is_named_like_a_list(path) or sniffer.hint() == "list"
    return False


def label_of_column(column: str) -> str | None:
    """The algorithm that a heading names. Empty for a plain `checksum`, and None for a column of anything else."""
    label = _AROUND_AN_ALGORITHM.sub("", column).strip(" _-")
    return label if not label or digests.algorithm(label) else None


class Checksums:
    """Deals each checksum out to its item, whose loader compares it with the bytes that it stores."""

    def __init__(self, root: Path, items: list[Item], sheet: Path | None) -> None:
        self._sheet = sheet
        self._root, self._items = root, {item.path: item for item in items if item.exists}
        self._claims: DiskDict[Claim] = DiskDict()
        self._counts: Counter[str] = Counter()
        self._general: list[str] = []
        self._alike: dict[str, list[Item]] = {}
        for path, item in self._items.items():
            self._alike.setdefault(_loose_path(path), []).append(item)
        self.unplaced: dict[str, Problem] = {}
        """What a list names that is nowhere in the delivery, by its top folder, and lists that cannot be read."""

    def of(self, item: Item) -> tuple[Claim, ...]:
        """Their paths start from the item's folder. For an item that is a file, it is the file's name."""
        return tuple(self._claims[f"{number} {item.path}"] for number in range(self._counts[item.path]))

    def read_lists(self, paths: list[str]) -> None:
        loose = (path for path in self._items if (self._root / path).is_file() and printable(path) == path)
        files = Tree.of(PackageFile(path, 0, 0, str(self._root / path), {}) for path in (*paths, *loose)).files
        for statement in map(lists.Lists(files).read, paths):
            if len(self._deal_out(statement)) > 1:
                self._general.append(statement.path)
            if statement.unread or not statement.claims:
                message = (
                    f"Checksums in this file were not verified. {statement.unread or 'It has none that can be read.'}"
                )
                self.unplaced[statement.path] = Problem(Code.CHECKSUM_UNVERIFIED, statement.path, message)
        for item in self._items.values() if self._general else ():
            self._note_unlisted(item)

    def read_columns(self, sheet: str) -> None:
        for item in self._items.values():
            for column, values in item.fields.items():
                if (label := label_of_column(column)) is None:
                    continue
                if (self._root / item.path).is_file():
                    checksums = tuple((label, value) for value in values)
                    self._add(item, Claim((names.basename(item.path),), sheet, checksums=checksums))
                else:
                    message = f"The column “{column}” was not verified, since a folder has no one checksum."
                    item.warnings.append(Problem(Code.CHECKSUM_UNVERIFIED, item.path, message))

    def _deal_out(self, statement: Statement) -> set[Item]:
        """Gives the items that the list covers. One that it names as it is called was not renamed from another."""
        named: set[Item] = set()
        strays: Spool[Claim] = Spool()
        for claim in statement.claims:
            if names.is_litter(names.basename(names.tidy(claim.spellings[-1]))):
                continue
            meant, tails = _readings(statement, claim)
            inside = [(item, path) for path in meant if (item := self._item_of(path))]
            if inside := inside or [(item, path) for path in tails if (item := self._item_of(path))]:
                named.add(self._place(statement, claim, inside))
            else:
                strays.append(claim)
        renamed: dict[Item, str] = {}
        for claim in strays:
            meant, tails = _readings(statement, claim)
            found = next(filter(None, map(self._renamed, (*meant, *tails))), None)
            parts = names.tidy(claim.spellings[-1]).split("/")
            if found and found[0] not in named:
                item, former, rest = found
                renamed[self._place(statement, claim, [(item, f"{item.path}{rest}")])] = former
            elif self._sheet and self._sheet in (self._root / path for path in (*meant, *tails)):
                self._compare_the_sheet(self._sheet, claim)
            elif not any(map(self._on_disk, (*meant, parts[-1]))):
                self.unplaced.setdefault(parts[0], _missing(statement, "/".join(parts)))
        for item, former in renamed.items():
            message = f"{statement.path} lists {former}, which is not there. Its checksums were taken for this item's."
            item.warnings.append(Problem(Code.VALUE_AMBIGUOUS, item.path, message))
        return named | renamed.keys()

    def _compare_the_sheet(self, sheet: Path, claim: Claim) -> None:
        """A sheet is corrected after its delivery as a matter of course, so a mismatch stops nothing."""
        if any(comparison.is_wrong for comparison in compared(sheet, [_labelled(claim)])):
            message = f"This has changed since {claim.source} was written. If nobody has corrected it, it is damaged."
            for item in self._items.values():
                item.warnings.append(Problem(Code.CHECKSUM_MISMATCH, sheet.name, message))

    def _renamed(self, path: str) -> tuple[Item, str, str] | None:
        """The one item that is named nearly as a start of the path that is gone; that start; and the rest."""
        former = path
        while former and not any(os.path.lexists(self._root / form) for form in _forms(former)):
            alike = self._alike.get(_loose_path(former), [])
            if len(alike) == 1 and (self._root / alike[0].path).is_dir() == (former != path):
                return alike[0], former, path.removeprefix(former)
            former = former.rpartition("/")[0]
        return None

    def _place(self, statement: Statement, claim: Claim, inside: list[tuple[Item, str]]) -> Item:
        for item, path in inside:
            if found := self._on_disk(path):
                within = found.removeprefix(f"{item.path}/") if found != item.path else names.basename(found)
                self._add(item, claim._replace(spellings=(within,), source=statement.path))
                return item
        item, path = inside[0]
        item.problems.append(_missing(statement, path))
        return item

    def _add(self, item: Item, claim: Claim) -> None:
        claim = _labelled(claim)
        for label in (label for label, _ in claim.checksums if not digests.algorithm(label)):
            message = f"gumleaf cannot compute {label}, so the checksum in {claim.source} was not verified."
            item.warnings.append(Problem(Code.CHECKSUM_UNVERIFIED, claim.spellings[0], message))
        self._claims[f"{self._counts[item.path]} {item.path}"] = claim
        self._counts[item.path] += 1

    def _item_of(self, path: str) -> Item | None:
        for form in _forms(path):
            while form:
                if form in self._items:
                    return self._items[form]
                form = form.rpartition("/")[0]
        return None

    def _on_disk(self, path: str) -> str | None:
        return next((form for form in _forms(path) if os.path.isfile(self._root / form)), None)

    def _note_unlisted(self, item: Item) -> None:
        top, listed = self._root / item.path, {claim.spellings[0] for claim in self.of(item)}
        walked = (os.path.relpath(f"{folder}/{name}", top) for folder, _, found in os.walk(top) for name in found)
        paths = [top.name] if top.is_file() else walked
        unlisted = [
            p for p in paths if p not in listed and not names.is_litter(p) and not lists.is_named_like_a_list(p)
        ]
        if unlisted:
            message = (
                f"{self._general[0]} leaves out {count(len(unlisted), 'file')} of this item, such as {min(unlisted)}."
            )
            item.warnings.append(Problem(Code.CHECKSUM_UNVERIFIED, item.path, message))


def _labelled(claim: Claim) -> Claim:
    labelled = tuple(
        (label or next(iter(lists.algorithms_of_length(digest)), "an unnamed algorithm"), digest)
        for label, digest in claim.checksums
    )
    return claim._replace(checksums=labelled)


def _readings(statement: Statement, claim: Claim) -> tuple[list[str], list[str]]:
    """The paths in the delivery that a line may mean, and the ends of its path.

    A list that was made from another folder has paths such as `/mnt/out/item-1/a.tif`.
    """
    folder = posixpath.dirname(statement.path)
    bases = dict.fromkeys((*(posixpath.join(folder, base) for base in statement.bases), folder, ""))
    meant = [names.tidy(f"{base}/{one}") for base in bases for one in reversed(claim.spellings)]
    parts = names.tidy(claim.spellings[-1]).split("/")
    tails = ["/".join(parts[start:]) for start in range(1, len(parts)) if ".." not in parts[start:]]
    return [path for path in meant if not names.escapes(path)], tails


def _missing(statement: Statement, path: str) -> Problem:
    message = f"{statement.path} lists this file, but it is not there. Send it, or correct the list."
    return Problem(Code.FILE_MISSING, path, message)


def _loose_path(path: str) -> str:
    return "/".join(map(loosely, path.split("/")))


def _forms(path: str) -> Iterable[str]:
    return dict.fromkeys((path, names.nfc(path), unicodedata.normalize("NFD", path)))


def compared(path: Path, claims: Iterable[Claim]) -> Iterator[verify.Comparison]:
    """With the files as they lie in the delivery."""
    for claim in claims:
        place = path / claim.spellings[0] if path.is_dir() else path
        file = PackageFile(claim.spellings[0], place.stat().st_size, 0, str(place), {})
        file.digests.update(
            digests.of({name for label, _ in claim.checksums if (name := digests.algorithm(label))}, file.chunks())
        )
        yield verify.compare(file.path, claim, file)
