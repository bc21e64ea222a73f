"""An OCFL object as the history of an asset.

The message of each OCFL version says what its commit is, so that the inventory alone tells the whole history.
"""

import re
from collections.abc import Mapping
from datetime import datetime

from attrs import frozen

from gumleaf.base.clock import now
from gumleaf.base.problems import Code, fault
from gumleaf.model.commits import CommitKind, Position, kind_in_format_1
from gumleaf.model.files import FileRecord
from gumleaf.model.records import Record
from gumleaf.storage import parity
from gumleaf.storage.ocfl import Inventory, NextVersion, StoredFile, Version

ATTACHMENTS = "attachments.zip"
_KEPT: dict[CommitKind, tuple[str, ...]] = {
    "content": (),
    "metadata": ("aip.tar", "files.jsonl"),
    "parity": ("aip.tar", "files.jsonl", "mets.xml", "record.json", ATTACHMENTS),
    "tombstone": (),
    "erased": (),
}
"""What each kind of commit takes over from the one before."""
_MESSAGE = re.compile(
    r"Version (?P<version>\d+), revision (?P<revision>\d+)(, (?P<kind>\w+),)? of (?P<id>.*)", re.DOTALL
)


@frozen
class Commit(Position):
    number: int
    attempt: str
    files: Mapping[str, StoredFile]
    """By logical name."""

    def within_tar(self, file: FileRecord) -> StoredFile:
        """For reading one file by its span: the tar's path, with the file's digest."""
        return StoredFile(self.files[file.tar].path, file.sha256)

    @property
    def ingest_id(self) -> str:
        return self.attempt.rpartition("-")[0]


@frozen
class History:
    inventory: Inventory
    commits: tuple[Commit, ...]
    has_parity: bool
    """Whether every commit has."""

    @classmethod
    def of(cls, inventory: Inventory) -> "History":
        commits = tuple(_commit(inventory.asset_id, version) for version in inventory.versions)
        return cls(inventory, commits, not any(parity.lacking(inventory)))

    @property
    def asset_id(self) -> str:
        return self.inventory.asset_id

    @property
    def external_id(self) -> str:
        said = _MESSAGE.match(self.inventory.head.message)
        assert said, "Each commit's message has been read"
        return said["id"]

    @property
    def is_deleted(self) -> bool:
        return self.head.kind == "tombstone" and "record.json" not in self.head.files

    @property
    def tombstones(self) -> dict[str, Commit]:
        """By the id of the request."""
        return {commit.ingest_id: commit for commit in self.commits if commit.kind == "tombstone"}

    @property
    def head(self) -> Commit:
        return self.commits[-1]

    def select(self, version: int | None = None, revision: int | None = None) -> Commit | None:
        """The latest version and its latest revision, unless named."""
        wanted = self.head.version if version is None else version
        changes = (commit for commit in reversed(self.commits) if commit.is_a_change)
        return next((c for c in changes if c.version == wanted and revision in (None, c.revision)), None)

    def start_of(self, version: int) -> Commit:
        return next(commit for commit in self.commits if commit.version == version)


def next_version(before: History | None, made: Record) -> NextVersion:
    position = Position(made.kind, made.version, made.revision)
    return _next(before, position, made.external_id, made.at, made.submitted_by)


def next_for_parity(before: History, user: str) -> NextVersion:
    return _next(before, Position("parity", before.head.version, before.head.revision), before.external_id, now(), user)


def _next(before: History | None, position: Position, external_id: str, at: datetime, user: str) -> NextVersion:
    kept = {name: file for name, file in before.head.files.items() if name in _KEPT[position.kind]} if before else {}
    return NextVersion(at, user, message_for(position, external_id), kept)


def message_for(position: Position, external_id: str) -> str:
    return f"Version {position.version}, revision {position.revision}, {position.kind}, of {external_id}"


def _commit(asset_id: str, version: Version) -> Commit:
    """A commit of a kind that this gumleaf does not know is refused, and never taken for another."""
    said = _MESSAGE.match(version.message)
    named = said and (said["kind"] or kind_in_format_1(int(said["revision"])))
    kind = next((kind for kind in _KEPT if kind == named), None)
    if said is None or kind is None:
        message = f"Commit {version.number} of {asset_id} is of a kind that a newer gumleaf wrote. Upgrade gumleaf."
        raise fault(Code.FORMAT_TOO_NEW, message)
    return Commit(kind, int(said["version"]), int(said["revision"]), version.number, version.attempt, version.files)
