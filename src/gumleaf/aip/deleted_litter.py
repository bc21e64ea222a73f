"""Tells which litter goes with the files and folders of a deletion."""

from collections.abc import Iterable
from itertools import takewhile

from gumleaf.aip.history import Commit
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.model import litter
from gumleaf.model.deletions import Deletion
from gumleaf.model.files import FileRecord
from gumleaf.model.moves import same_folder
from gumleaf.model.names import folders_above, is_litter, nfc


class DeletedLitter:
    """Is told of the versions in their order, since litter still tells of what had left its folder before."""

    def __init__(self, deletion: Deletion) -> None:
        self._deletion, self._subjects = deletion, DiskDict[None]()
        self._folders, self._staying = DiskDict[bool](), DiskDict[None]()

    def enter(self, commit: Commit, listing: Iterable[FileRecord]) -> None:
        """`goes` is then about this version."""
        self._folders, self._staying = DiskDict[bool](), DiskDict[None]()
        moved = Spool[FileRecord]()
        for file in (file for file in listing if file.role not in ("mets", "provenance") and not is_litter(file.path)):
            path = nfc(file.path) + "/" * (file.role == "folder")
            for folder in takewhile(lambda one: one not in self._folders, folders_above(path)):
                self._note(folder, self._deletion.covers_folder(folder, commit.version))
            if file.role != "folder":
                self._note(path, self._deletion.is_about(file))
                moved.extend([file] if file.original_path and commit.kind != "edit" else ())
        for file in moved:  # A package that another archive has exported has its litter where the files arrived there.
            path, original = nfc(file.path), nfc(file.original_path)
            self._note(original, self._deletion.is_about(file))
            fates = {same_folder(one, path, original): self._folders[one] for one in folders_above(path)}
            for folder in takewhile(lambda one: one not in self._folders, folders_above(original)):
                self._note(folder, fates.get(folder, False))

    def _note(self, path: str, goes: bool) -> None:
        if path.endswith("/"):
            self._folders[path] = goes
        if not goes:
            self._staying.add(path.rstrip("/"), None)
        for subject in litter.subjects_with(path) if goes else ():
            self._subjects.add(subject, None)

    def goes(self, path: str, package_kind: str | None = None) -> bool:
        """With the kind of the package that brought it, the path is below `provenance/`."""
        if not is_litter(path):
            return False
        place = path if package_kind is None else litter.place_in_content(path, package_kind, self._folders)
        if place is None or (subject := litter.subject_of(place)) in self._staying:
            return False
        innermost = next((one for one in folders_above(subject) if one in self._folders), None)
        return subject in self._subjects or (self._folders[innermost] if innermost else self._deletion.names(subject))
