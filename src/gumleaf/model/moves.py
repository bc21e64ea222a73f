"""The files and folders that a person names, and where an edit moves them to."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain

from gumleaf.model.files import FileRecord
from gumleaf.model.names import meant_by, nfc, with_folders


def places_among(given: Iterable[str], listing: Iterable[FileRecord]) -> dict[str, str]:
    """By the way each was given, those that the listing has, as it spells them. A folder's ends in a slash."""
    spellings = {one: meant_by(nfc(one)) for one in given}
    wanted, present = set(chain(*spellings.values())), dict[str, str]()
    for file in listing if wanted else ():
        for path in with_folders(file.path) if file.role not in ("mets", "provenance") else ():
            if nfc(path) in wanted:
                present.setdefault(nfc(path), path + "/" * (path != file.path or file.role == "folder"))
    found = {one: next(filter(None, map(present.get, paths)), None) for one, paths in spellings.items()}
    return {one: path for one, path in found.items() if path}


def same_folder(folder: str, path: str, other_path: str) -> str:
    """Where a file's folder lay when the file had the other path. Empty unless it lay in a folder just so."""
    rest = "/".join(["", *path.split("/")[folder.count("/") :]])
    return other_path.removesuffix(rest[1:]) if other_path.endswith(rest) else ""


class Moves:
    """All happen at once. A path goes by the innermost of them that it lies in."""

    def __init__(self, destinations: Mapping[str, str | None] = {}) -> None:
        """A folder's path ends in a slash. One without a destination stays behind when its folder moves."""
        self._destinations = {nfc(old.rstrip("/")): new and new.rstrip("/") for old, new in destinations.items()}
        self.pairs = [(old, new) for old, new in destinations.items() if new]

    def __bool__(self) -> bool:
        return bool(self.pairs)

    @cached_property
    def undone(self) -> "Moves":
        return Moves({new: old for old, new in self.pairs})

    def of(self, path: str) -> str | None:
        """None if it does not move. A slash at its end stays."""
        for old in with_folders(nfc(path.rstrip("/"))) if self else ():
            if old in self._destinations:
                new = self._destinations[old]
                return new and "/".join([new, *path.split("/")[old.count("/") + 1 :]])
        return None

    def applied_to(self, file: FileRecord) -> FileRecord:
        """With its new path, and with the new paths of what it was made from."""
        if file.made_from:
            made_from = (one._replace(path=self.of(one.path) or one.path) for one in file.made_from)
            file = file._replace(made_from=tuple(sorted(made_from)))
        if original := file.derived_from:
            file = file._replace(derived_from=original._replace(path=self.of(original.path) or original.path))
        if (path := self.of(file.path)) is None:
            return file
        return file._replace(path=path, original_path=file.original_path or file.path)
