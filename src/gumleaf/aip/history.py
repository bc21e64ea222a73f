"""An OCFL object as the history of an asset.

The message of each OCFL version says what its commit is, so that the inventory alone tells the whole history.
"""

import re
from collections.abc import Mapping
from datetime import datetime

from attrs import field, frozen

from gumleaf.base.clock import now
from gumleaf.base.problems import Code, fault
from gumleaf.model.actors import person_named
from gumleaf.model.commits import CommitKind, Position, kind_in_format_1
from gumleaf.model.files import OWN_TAR, FileRecord
from gumleaf.model.records import FORMAT_VERSION, Record
from gumleaf.storage import parity
from gumleaf.storage.ocfl import Inventory, NextVersion, StoredFile, Version

ATTACHMENTS = "attachments.zip"
CURATION = "curation.xml"
FINDINGS = "findings.jsonl"
HAS_AUDIENCES = 3
"""The first storage format in which an asset is closed until it is opened."""
_ALL_OF_A_REVISION = ("aip.tar", "files.jsonl", "mets.xml", "record.json", ATTACHMENTS, CURATION)
_KEPT: dict[CommitKind, tuple[str, ...]] = {
    "content": (),
    "edit": (),
    "metadata": ("aip.tar", "files.jsonl"),
    "parity": _ALL_OF_A_REVISION,
    "findings": _ALL_OF_A_REVISION,
    "note": _ALL_OF_A_REVISION,
    "tombstone": _ALL_OF_A_REVISION,
    "erased": (),
}
"""What each kind of commit takes over from the one before."""
_MESSAGE = re.compile(
    r"Version (?P<version>\d+), revision (?P<revision>\d+)(, (?P<kind>\w+),( format (?P<format>\d+),)?)? of (?P<id>.*)",
    re.DOTALL,
)


@frozen
class Commit(Position):
    number: int
    attempt: str
    files: Mapping[str, StoredFile]
    """By logical name."""
    at: datetime
    format_version: int
    _all_tars: Mapping[str, StoredFile] = field(eq=False, repr=False)

    def tar(self, name: str) -> StoredFile:
        """Its own, or an earlier one such as `v2.tar`, which is the own tar of commit 2."""
        return self.files[name] if name == OWN_TAR else self._all_tars[name]

    def within_tar(self, file: FileRecord) -> StoredFile:
        """For reading one file by its span: the tar's path, with the file's digest."""
        return StoredFile(self.tar(file.tar).path, file.sha256)

    def has_the_mets_of(self, other: "Commit") -> bool:
        own, others = self.files.get("mets.xml"), other.files.get("mets.xml")
        return own is not None and others is not None and own.sha256 == others.sha256

    def handed_on(self, file: FileRecord) -> FileRecord:
        """The file as a later version lists it. A tar is named after the commit that wrote it."""
        return file._replace(tar=_name_later(self.tar(file.tar)))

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
        tars = {_name_later(tar): tar for version in inventory.versions if (tar := version.files.get(OWN_TAR))}
        commits = tuple(_commit(inventory.asset_id, version, tars) for version in inventory.versions)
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
        return bool(self.tombstones) and "record.json" not in self.head.files

    @property
    def tombstones(self) -> dict[str, Commit]:
        """By the id of the request."""
        return {commit.ingest_id: commit for commit in self.commits if commit.kind == "tombstone"}

    @property
    def depositor(self) -> str:
        """Who first deposited it. The inventory names them, even for a version that is erased."""
        return person_named(self.inventory.versions[self._latest_life[0].number - 1].user)

    @property
    def predates_audiences(self) -> bool:
        return any(commit.format_version < HAS_AUDIENCES for commit in self._latest_life)

    @property
    def _latest_life(self) -> tuple[Commit, ...]:
        """An asset that was deleted or wholly lost, and has then been stored again, has begun anew."""
        held = {one.number for one in self.commits if one.kind == "erased" or "record.json" in one.files}
        return self.commits[max(set(range(max(held, default=1))) - held) :]

    @property
    def head(self) -> Commit:
        return self.commits[-1]

    def select(self, version: int | None = None, revision: int | None = None) -> Commit | None:
        """The latest version and its latest revision, unless named."""
        wanted = self.head.version if version is None else version
        changes = (commit for commit in reversed(self.commits) if commit.is_a_change)
        return next((c for c in changes if c.version == wanted and revision in (None, c.revision)), None)

    def is_current(self, version: int, revision: int) -> bool:
        """Whether it has the latest files and METS. Moving or restricting an asset changes neither."""
        commit = self.select(version, revision)
        return commit is not None and version == self.head.version and commit.has_the_mets_of(self.head)

    def start_of(self, version: int) -> Commit:
        return next(commit for commit in self.commits if commit.version == version and commit.kind != "note")

    def writer_of(self, commit: Commit, file: FileRecord) -> Commit:
        """The commit whose own tar has the bytes of a file that this one lists."""
        return self.commits[int(commit.tar(file.tar).path.partition("/")[0][1:]) - 1]

    def is_edited(self, commit: Commit) -> bool:
        return self.start_of(commit.version).kind == "edit"

    def last_sip_before(self, commit: Commit) -> Commit:
        """The start of its version, or for an edited one the version that the edits began with, if that is left."""
        versions = [one for one in self.commits[: commit.number] if one.is_a_version]
        return next((one for one in reversed(versions) if one.kind == "content"), versions[0])

    def earlier_tars(self, commit: Commit) -> list[str]:
        """Those that an edited version may point into, oldest first. Only its file list says which it does."""
        edits = self.commits[self.last_sip_before(commit).number - 1 : self.start_of(commit.version).number - 1]
        return [_name_later(one.files[OWN_TAR]) for one in edits if one.is_a_version]


def _name_later(tar: StoredFile) -> str:
    return f"{tar.path.partition('/')[0]}.tar"


def next_version(before: History | None, made: Record) -> NextVersion:
    position = Position(made.kind, made.version, made.revision)
    return next_at(before, position, made.external_id, made.at, made.submitted_by)


def next_in_place(before: History, kind: CommitKind, user: str) -> NextVersion:
    """For a commit that is neither a version nor a revision."""
    return next_at(before, Position(kind, *before.head.place), before.external_id, now(), user)


def next_at(before: History | None, position: Position, external_id: str, at: datetime, user: str) -> NextVersion:
    kept = {name: file for name, file in before.head.files.items() if name in _KEPT[position.kind]} if before else {}
    return NextVersion(at, user, message_for(position, external_id), kept)


def message_for(position: Position, external_id: str) -> str:
    place = f"Version {position.version}, revision {position.revision}"
    return f"{place}, {position.kind}, format {FORMAT_VERSION}, of {external_id}"


def _commit(asset_id: str, version: Version, tars: Mapping[str, StoredFile]) -> Commit:
    """A commit of a kind that this gumleaf does not know is refused, and never taken for another."""
    said = _MESSAGE.match(version.message)
    named = said and (said["kind"] or kind_in_format_1(int(said["revision"])))
    kind = next((kind for kind in _KEPT if kind == named), None)
    if said is None or kind is None or int(said["format"] or 0) > FORMAT_VERSION:
        message = f"Commit {version.number} of {asset_id} is of a kind that a newer gumleaf wrote. Upgrade gumleaf."
        raise fault(Code.FORMAT_TOO_NEW, message)
    place, format_version = (int(said["version"]), int(said["revision"])), int(said["format"] or 1 + bool(said["kind"]))
    return Commit(kind, *place, version.number, version.attempt, version.files, version.at, format_version, tars)
