"""Matches the rows of a delivery's sheet with what lies in its folder."""

import errno
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from attrs import define, field

from gumleaf.base.problems import Code, ContentError, Problem
from gumleaf.base.text import printable
from gumleaf.metadata.eark import Head
from gumleaf.model import field_doubts, ids, names
from gumleaf.model.fields import Fields
from gumleaf.sheets import Row
from gumleaf.sip.checksums.lists import is_named_like_a_list

_OF_THE_DISK = re.compile(
    r"lost\+found|System Volume Information|\$RECYCLE\.BIN|\.(Trash.*|Spotlight-V100|fseventsd|TemporaryItems)"
    r"|\.~lock\..*#|~\$.*"  # The lock files of an open sheet
    r"|\.gumleaf-[0-9a-f-]{36}"  # What an export is still writing, or was when it was killed
)
NOT_FIELDS = ("id", "path", "collection")
_CONTAINER = re.compile(f"(.+?){names.CONTAINER_SUFFIX.pattern}", re.IGNORECASE)


@define(eq=False)
class Item:
    """It is added to as the delivery is reconciled. One with problems is not loaded."""

    path: str
    """From the delivery's folder."""
    exists: bool = True
    id: str | None = None
    proposed_id: str | None = None
    row: int | None = None
    fields: Fields = field(factory=dict)
    problems: list[Problem] = field(factory=list)
    warnings: list[Problem] = field(factory=list)
    empty_columns: tuple[str, ...] = ()
    collection: str | None = None
    exported: Head | None = None
    """If it is a package of an export."""


class Listing:
    """The delivery's folders, each read once."""

    def __init__(self, root: Path, ignored: Collection[Path]) -> None:
        self.root, self._ignored = root, ignored
        self._entries: dict[str, dict[str, os.DirEntry[str]]] = {}
        self._alike: dict[tuple[str, Callable[[str], str]], dict[str, list[str]]] = {}

    def entries(self, folder: str) -> dict[str, os.DirEntry[str]]:
        """Without what a system has left there, the sheet and the receipt."""
        if folder not in self._entries:
            try:
                found = sorted(os.scandir(self.root / folder), key=lambda entry: entry.name)
            except OSError as error:
                if error.errno not in (errno.ENOTDIR, errno.ENOENT, errno.EACCES, errno.EPERM, errno.ELOOP):
                    raise
                found = []
            self._entries[folder] = {
                entry.name: entry
                for entry in found
                if not (
                    names.is_litter(entry.name) or _OF_THE_DISK.fullmatch(entry.name) or Path(entry) in self._ignored
                )
            }
        return self._entries[folder]

    def alike(self, folder: str, name: str, key: Callable[[str], str]) -> list[str]:
        if (folder, key) not in self._alike:
            index = self._alike[folder, key] = {}
            for other in self.entries(folder):
                index.setdefault(key(other), []).append(other)
        return self._alike[folder, key].get(key(name), [])

    def find(self, path: str) -> str | None:
        """As it is spelt on the disk. Links are not followed."""
        found = ""
        for name in path.split("/"):
            same = [name] if name in self.entries(found) else self.alike(found, name, names.nfc)
            if len(same) != 1 or (found and (self.root / found).is_symlink()):
                return None
            found = f"{found}/{same[0]}".lstrip("/")
        return found

    def holds_only_lists(self, folder: str) -> bool:
        entries = self.entries(folder).values()
        return bool(entries) and all(os.path.isfile(entry) and is_named_like_a_list(entry.name) for entry in entries)

    def outside(self, paths: Collection[str]) -> Iterator[str]:
        """The topmost files and folders that are no part of these paths."""
        above = {path[: slash.start()] for path in paths for slash in re.finditer("/", path)}
        for folder in (waiting := [""]):
            for path in (f"{folder}/{name}".lstrip("/") for name in self.entries(folder)):
                if path not in paths and (path in above or self.holds_only_lists(path)):
                    waiting.append(path)
                elif path not in paths:
                    yield path


def of_folders(listing: Listing) -> list[Item]:
    """Each folder and each container at the top. Its name is its id, unless it names one itself."""
    items = []
    for name, entry in listing.entries("").items():
        packed = _CONTAINER.fullmatch(name) if os.path.isfile(entry) else None
        if packed or (os.path.isdir(entry) and not listing.holds_only_lists(name)):
            items.append(Item(name, proposed_id=packed[1] if packed else name))
    return _checked(listing, items)


def of_rows(listing: Listing, rows: list[Row], sheet: str) -> list[Item]:
    return _checked(listing, [_of_row(listing, row, sheet) for row in rows])


def _of_row(listing: Listing, row: Row, sheet: str) -> Item:
    written = row.one("path") or row.one("id")
    fields = {name: values for name, values in row.values.items() if values and name not in NOT_FIELDS}
    item = Item(
        written or f"Row {row.number}", False, row.one("id") or None, None, row.number, fields, list(row.problems)
    )

    def refuse(code: Code, column: str, message: str) -> None:
        item.problems.append(Problem(code, sheet, f"{row.where(column)}: {message}"))

    item.collection = row.one("collection") or None
    if len(set(row.values.get("collection", ()))) > 1:
        refuse(Code.SHEET_INVALID, "collection", "An item can be in only one collection.")
    try:
        item.id = ids.checked(row.one("id"))
    except ContentError as error:
        if not row.problems:
            refuse(Code.ID_INVALID if item.id else Code.ID_MISSING, "id", str(error) if item.id else "The id is empty.")
    column = "path" if row.one("path") else "id"
    if found := _located(listing, written):
        item.path, item.exists = found, True
    elif written and not row.problems:
        refuse(Code.SIP_NOT_FOUND, column, _why_not_found(listing, written, has_paths="path" in row.columns))
    for name, doubt in field_doubts.about_dates(fields):
        item.warnings.append(Problem(Code.VALUE_AMBIGUOUS, sheet, f"{row.where(name)}: {doubt}. It is kept as typed."))
    item.empty_columns = tuple(name for name, values in row.values.items() if not values and name not in NOT_FIELDS)
    return item


def _located(listing: Listing, written: str) -> str | None:
    """`a` also finds the one `a.zip` or `a.tif`."""
    for path in map(names.tidy, dict.fromkeys((written, written.replace("\\", "/")))):
        if not path or names.escapes(written):
            return None
        if found := listing.find(path):
            return found
    parent, _, name = path.rpartition("/")
    folder = listing.find(parent) if parent else ""
    if folder is None or (listing.root / folder).is_symlink():
        return None
    files = _with_extension(listing, folder, name)
    return f"{folder}/{files[0]}".lstrip("/") if len(files) == 1 else None


def _with_extension(listing: Listing, folder: str, name: str) -> list[str]:
    found = listing.alike(folder, f"{name}.any", _stem)
    return [
        other for other in found if os.path.isfile(listing.entries(folder)[other]) and not is_named_like_a_list(other)
    ]


def _stem(name: str) -> str:
    packed = _CONTAINER.fullmatch(name)
    return names.nfc(packed[1] if packed else name.rpartition(".")[0])


def _why_not_found(listing: Listing, written: str, *, has_paths: bool) -> str:
    if names.escapes(written.replace("\\", "/")) or not names.tidy(written):
        return f"{written} is no path within the delivery. Write it from the delivery's folder on."
    folder, _, name = names.tidy(written.replace("\\", "/")).rpartition("/")
    if len(several := _with_extension(listing, folder, name)) > 1:
        return f"{written} could be {' or '.join(several[:5])}. Name one under `path`, or put them into a folder."
    naming = "name it under `path`" if has_paths else "name it under `path`, in a new column"
    if alike := listing.alike(folder, name, loosely):
        return f"The delivery has no {written}. Is it {f'{folder}/{alike[0]}'.lstrip('/')}? Then {naming}."
    return f"The delivery has no {written}. Send it, or remove the row. If it is there by another name, {naming}."


def loosely(name: str) -> str:
    """Letter case, separators and leading zeros are what typing and spreadsheets change."""
    return re.sub(r"(?<!\d)0+(?=\d)|[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def _checked(listing: Listing, items: list[Item]) -> list[Item]:
    by_id, by_path = defaultdict[str, list[Item]](list), defaultdict[str, list[Item]](list)
    for item in items:
        by_id[ids.normalised(item.id or item.proposed_id or "")].append(item)
        by_path[item.path if item.exists else ""].append(item)
    for id, same in by_id.items():
        _refuse_together(same if id else [], f"have the same id, {id}")
    for path, same in ((path, same) for path, same in by_path.items() if path):
        around = [item for slash in re.finditer("/", path) for item in by_path.get(path[: slash.start()], ())]
        _refuse_together([*around, *same], f"share the files of {path}")
        if (listing.root / path).is_symlink():
            same[0].problems.append(Problem(Code.LINK_OR_DEVICE, path, "This is a link. Put the item itself here."))
        if printable(path) != path:
            same[0].problems.append(Problem(Code.NAME_NOT_UTF8, path, "This name is no plain text. Rename it."))
    return items


def _refuse_together(items: list[Item], what: str) -> None:
    named = [f"row {item.row}" if item.row else item.path for item in items[:5]] + ["more"] * (len(items) > 5)
    for item in items if len(items) > 1 else ():
        if all(problem.code != Code.ID_REPEATED for problem in item.problems):
            item.problems.append(
                Problem(Code.ID_REPEATED, item.path, f"These {what}: {', '.join(named)}. Correct one.")
            )
