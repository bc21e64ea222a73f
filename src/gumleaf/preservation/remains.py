"""Tells which files in a copy of an object hold what was deleted, though no inventory names them.

They are what a deletion has replaced, what a repair has set aside, and what a backup has brought back.
"""

import re
from collections import defaultdict
from contextlib import suppress
from itertools import chain

from attrs import frozen

from gumleaf.aip import file_list
from gumleaf.aip.history import FINDINGS, History
from gumleaf.base.clock import EPOCH
from gumleaf.base.spill import Spool
from gumleaf.model import records
from gumleaf.model.deletions import Deletion
from gumleaf.model.files import OWN_TAR, FileRecord
from gumleaf.model.names import basename
from gumleaf.preservation import repairs
from gumleaf.storage import ocfl, parity
from gumleaf.storage.backend import Backend, Mismatch, Missing, Unreadable, get
from gumleaf.storage.reading import verified

_OF_A_COMMIT = re.compile(r"(?:logs/set-aside/[^/]+/)?v(?P<number>\d+)/content/(?P<attempt>[^/]+)/(?P<name>.+)")
_SALVAGED = re.compile(r"logs/salvaged/version-(?P<version>\d+)/(?P<sha256>[0-9a-f]{64})/.+")
_SET_ASIDE = re.compile(r"logs/set-aside/(?P<repair>[^/]+)/.+")
_HOLDS_NOTHING = re.compile(r"logs/repair-.*|0=ocfl_object_1\.1|(v\d+/)?inventory\.json(\.sha256)?")
_UNREADABLE = (ValueError, LookupError, TypeError, EOFError, Mismatch, Missing, Unreadable)


def salvaged_digest(path: str) -> str | None:
    """If this is a file that was saved from a lost commit."""
    return found["sha256"] if (found := _SALVAGED.fullmatch(path)) else None


@frozen
class _Folder:
    """What one attempt at a commit has written."""

    number: int
    attempt: str
    paths: dict[str, list[str]]
    """Where each of its files lies, by name. One that was set aside may lie in several places."""


class Remains:
    def __init__(self, backend: Backend, asset_id: str, history: History | None, approved: list[Deletion]) -> None:
        self._backend, self._root, self._approved = backend, ocfl.object_root(asset_id), approved
        self._commits = history.commits if history else ()
        self._last_tombstone = max((one.number for one in self._commits if one.kind == "tombstone"), default=0)
        self._spared = {(one.number, one.attempt) for one in self._commits}
        self._mixed: list[tuple[_Folder, int, Spool[FileRecord]]] = []
        """Lost commits that have deleted files and others, each with its version and those others."""
        self.doomed: list[str] = []
        self.strays: list[str] = []
        """Files that gumleaf has not made, and that no audit has set aside yet."""
        self.in_doubt: list[str] = []
        """Why something stays that may hold what was deleted."""
        versions = history.inventory.versions if history else ()
        self._named = {file.path for version in versions for file in version.added}
        folders: dict[tuple[int, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for path in sorted(backend.walk(self._root).keys() - self._named):
            if found := _OF_A_COMMIT.fullmatch(path):
                folders[int(found["number"]), found["attempt"]][found["name"]].append(path)
            elif self.is_unwanted(path):
                self.doomed.append(path)
            elif not (path.startswith("logs/") or _HOLDS_NOTHING.fullmatch(path)):
                self.strays.append(path)
        for place, paths in folders.items():
            if self._must_go(_Folder(*place, dict(paths))):
                self.doomed += [path for same_name in paths.values() for path in same_name]
            else:
                self._spared.add(place)
                if OWN_TAR not in paths:
                    self.doomed += filter(self.is_unwanted, chain.from_iterable(paths.values()))

    def __bool__(self) -> bool:
        return bool(self.doomed or self._mixed or self.in_doubt)

    def is_unwanted(self, path: str) -> bool:
        """By its path alone, which is all that tells of an earlier version in a bucket."""
        if found := _OF_A_COMMIT.fullmatch(path):
            number = int(found["number"])
            # These may be about the files of other commits, and can be made again.
            is_derived = path.endswith((parity.SUFFIX, FINDINGS)) and path not in self._named
            return number <= self._last_tombstone and (is_derived or (number, found["attempt"]) not in self._spared)
        if found := _SALVAGED.fullmatch(path):
            seen = (one for one in self._approved if one.has_seen(int(found["version"]), EPOCH))
            return any(one.covers("", found["sha256"], 1) for one in seen)
        found = _SET_ASIDE.fullmatch(path)  # Nobody can tell what it holds, but only whether it was there by then.
        return any(found and found["repair"] < repairs.name_at(one.until) for one in self._approved)

    def _must_go(self, folder: _Folder) -> bool:
        ours = self._commits[folder.number - 1] if 0 < folder.number <= len(self._commits) else None
        is_from_before = folder.number <= self._last_tombstone
        if ours and ours.attempt == folder.attempt:  # Damaged bytes of files that have nothing deleted in them.
            return False
        if ours and ours.ingest_id == folder.attempt.rpartition("-")[0]:  # The same commit, before it was rewritten.
            return is_from_before
        is_erased = ours is not None and ours.kind == "erased"
        version, seen = 0, [one for one in self._approved if self._lies_before_the_tombstone(folder, one)]
        with suppress(*_UNREADABLE):
            made = records.load(get(self._backend, self._key(folder, "record.json")) or b"")
            earlier = (one for one in self._approved if one.has_seen(made.version, made.at) or one in seen)
            version, seen = made.version, [one for one in earlier if made.at <= one.until]
            is_erased = is_erased and ours is not None and ours.at in (made.at, made.at.replace(microsecond=0))
        if is_erased or any(one.is_of_the_whole for one in seen):
            return True
        # The history has lost this commit, or never had it. It may be the only copy of something.
        if seen and OWN_TAR in folder.paths:
            self._sort_out(folder, version, seen)
        return False

    def _lies_before_the_tombstone(self, folder: _Folder, deletion: Deletion) -> bool:
        return any(one.ingest_id == deletion.request_id for one in self._commits[max(folder.number - 1, 0) :])

    def _sort_out(self, folder: _Folder, version: int, seen: list[Deletion]) -> None:
        try:
            listing = Spool(file_list.load(self._backend.read(self._key(folder, "files.jsonl"), fresh=True)))
        except _UNREADABLE:
            return self._doubt(folder)
        own = Spool(file for file in listing if file.role in ("content", "provenance") and file.tar == OWN_TAR)
        if len(kept := Spool(file for file in own if not any(one.is_about(file) for one in seen))) < len(own):
            self._mixed.append((folder, version, kept))

    def _doubt(self, folder: _Folder) -> None:
        self.in_doubt.append(
            f"{self._key(folder, OWN_TAR)} is left of a lost version, and may hold the file. It is too damaged to be "
            "sorted out. Take from it what is to be kept, remove it with its parity file, and audit the asset."
        )

    def _key(self, folder: _Folder, name: str) -> str:
        return f"{self._root}/{folder.paths[name][-1]}"

    def salvage(self) -> None:
        """Saves the other files of lost commits. A tar is doomed only once all of them are saved and verified."""
        for folder, version, kept in self._mixed:
            try:
                for file in kept:
                    key = f"{self._root}/logs/salvaged/version-{version}/{file.sha256}/{basename(file.stored_as)}"
                    chunks = self._backend.read(self._key(folder, OWN_TAR), file.offset, file.size, fresh=True)
                    self._backend.replace(key, verified(chunks if file.size else (), file.sha256), file.size)
            except _UNREADABLE:
                self._doubt(folder)
            else:
                # After an interruption the tar leads back here, and its list must still be there.
                names = [*(name for name in folder.paths if name.endswith(parity.SUFFIX)), OWN_TAR, "files.jsonl"]
                self.doomed += [path for name in names for path in folder.paths[name]]
                self._spared.discard((folder.number, folder.attempt))
