"""Tells which files in a copy of an object hold what was deleted, though no inventory names them.

They are what a deletion has replaced, what a repair has set aside, and what a backup has brought back.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from attrs import frozen

from gumleaf.aip import file_list
from gumleaf.aip.history import History
from gumleaf.base.clock import EPOCH
from gumleaf.base.spill import Spool
from gumleaf.model import records
from gumleaf.model.deletions import Deletion
from gumleaf.model.files import OWN_TAR, FileRecord
from gumleaf.model.names import basename
from gumleaf.storage import ocfl
from gumleaf.storage.backend import Backend, Mismatch, Missing, Unreadable, get
from gumleaf.storage.reading import verified

_OF_A_COMMIT = re.compile(r"(?:logs/set-aside/[^/]+/)?v(?P<number>\d+)/content/(?P<attempt>[^/]+)/(?P<name>.+)")
_SALVAGED = re.compile(r"logs/salvaged/version-(?P<version>\d+)/(?P<sha256>[0-9a-f]{64})/.+")
_HOLDS_NOTHING = re.compile(r"logs/repair-.*|0=ocfl_object_1\.1|(v\d+/)?inventory\.json(\.sha256)?")
_UNREADABLE = (ValueError, LookupError, TypeError, Missing, Unreadable)


@frozen
class _Folder:
    """What one attempt at a commit has written."""

    number: int
    attempt: str
    paths: dict[str, list[str]]
    """Where each of its files lies, by name. One that was set aside may lie in several places."""


class Remains:
    def __init__(
        self, backend: Backend, asset_id: str, history: History | None, approved: list[Deletion], *, with_unknown: bool
    ) -> None:
        """Of other files than gumleaf's nobody can tell. They go `with_unknown`, while a deletion is carried out."""
        self._backend, self._root, self._approved = backend, ocfl.object_root(asset_id), approved
        self._commits = history.commits if history else ()
        self._last_tombstone = max((one.number for one in self._commits if one.kind == "tombstone"), default=0)
        self._to_salvage: Spool[tuple[str, int, FileRecord]] = Spool()
        self.doomed: list[str] = []
        named = {file.path for version in history.inventory.versions for file in version.added} if history else set()
        folders: dict[tuple[int, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for path in sorted(backend.walk(self._root).keys() - named):
            if found := _OF_A_COMMIT.fullmatch(path):
                folders[int(found["number"]), found["attempt"]][found["name"]].append(path)
            elif found := _SALVAGED.fullmatch(path):
                seen = (one for one in approved if one.has_seen(int(found["version"]), EPOCH))
                self.doomed += [path] if any(one.covers("", found["sha256"], 1) for one in seen) else []
            elif with_unknown and self._last_tombstone and not _HOLDS_NOTHING.fullmatch(path):
                self.doomed.append(path)
        for place, paths in folders.items():
            if self._must_go(_Folder(*place, dict(paths))):
                self.doomed += [path for same_name in paths.values() for path in same_name]

    def _must_go(self, folder: _Folder) -> bool:
        ours = self._commits[folder.number - 1] if 0 < folder.number <= len(self._commits) else None
        is_from_before = folder.number <= self._last_tombstone
        if ours and ours.attempt == folder.attempt:  # Damaged bytes of files that have nothing deleted in them.
            return is_from_before and not folder.paths.keys() <= ours.files.keys()
        if ours and ours.ingest_id == folder.attempt.rpartition("-")[0]:  # The same commit, before it was rewritten.
            return is_from_before
        with suppress(*_UNREADABLE):
            return self._has_deleted_files(folder)
        return is_from_before

    def _has_deleted_files(self, folder: _Folder) -> bool:
        """For a commit that the history has lost. It may have the only copy of its other files."""
        made = records.load(get(self._backend, self._key(folder, "record.json")) or b"")
        seen = [one for one in self._approved if one.has_seen(made.version, made.at)]
        if not seen or OWN_TAR not in folder.paths or any(one.is_of_the_whole for one in seen):
            return bool(seen)
        listing = Spool(file_list.load(self._backend.read(self._key(folder, "files.jsonl"), fresh=True)))
        kept = Spool(file for file in listing if not any(one.is_about(file) for one in seen))
        if len(kept) < len(listing):
            own = (file for file in kept if file.role == "content" and file.tar == OWN_TAR)
            self._to_salvage.extend((self._key(folder, OWN_TAR), made.version, file) for file in own)
        return len(kept) < len(listing)

    def _key(self, folder: _Folder, name: str) -> str:
        return f"{self._root}/{folder.paths[name][-1]}"

    def salvage(self) -> None:
        """Before the doomed files are erased. What is damaged in them is lost already."""
        for tar, version, file in self._to_salvage:
            key = f"{self._root}/logs/salvaged/version-{version}/{file.sha256}/{basename(file.stored_as)}"
            with suppress(Mismatch, EOFError, Unreadable):
                self._backend.replace(key, self._bytes_of(tar, file), file.size)

    def _bytes_of(self, tar: str, file: FileRecord) -> Iterator[bytes]:
        return verified(self._backend.read(tar, file.offset, file.size, fresh=True) if file.size else (), file.sha256)
