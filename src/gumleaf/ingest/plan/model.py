"""The plan: what the loader is to do with a SIP or an edit."""

from typing import Literal

from attrs import field, frozen

from gumleaf.aip.history import Commit, History
from gumleaf.aip.loss import Loss
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Problem
from gumleaf.base.spill import Spool
from gumleaf.model.curation import Audience, Curation
from gumleaf.model.edits import Revision
from gumleaf.model.fields import Fields
from gumleaf.model.files import FileRecord
from gumleaf.model.moves import Moves
from gumleaf.model.records import GivenFields
from gumleaf.model.results import AuditResult, Changes, VirusScan
from gumleaf.sip.model import Sip
from gumleaf.storage.locations import Locations

SipType = Literal["new", "migration", "metadata_update", "duplicate", "committed"]


@frozen(repr=False)
class Edited:
    """What an edit comes to. Its plan's SIP is the whole new version, of which only the new files can be read."""

    of: Revision
    """The one that the edit was asked of, which may no longer be the latest."""
    new: Sip
    """With only the files that are checked and stored."""
    kept: Spool[FileRecord]
    virus_scan: VirusScan
    """Of all files, by the verdicts that they are stored with."""
    moves: Moves = field(factory=Moves)
    moved: Spool[tuple[FileRecord, FileRecord]] = field(factory=Spool)
    """Each file as it was, and as it is now."""
    special_files: Spool[tuple[FileRecord, FileRecord]] = field(factory=Spool)
    """The same for all links and omitted entries, if anything moves."""
    described: dict[str, tuple[Fields, Fields]] = field(factory=dict)
    """For each file or folder, the fields that change, as they were and as they are now."""


@frozen(repr=False)
class Plan:
    type: SipType
    """`committed` is a retry of an ingest that storage has already."""
    sip: Sip
    """With the METS that it is to be stored with."""
    locations: Locations
    stored: History | None = None
    commit: Commit | None = None
    """The commit that this SIP turned out to be. Unless it is a dry run, every copy of it has just been verified."""
    changes: Changes = field(factory=Changes)
    review: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    audit: AuditResult | None = None
    loss: Loss | None = None
    """Of commits after those that are `stored`."""
    given: GivenFields | None = None
    joins: str | None = None
    """The collection that this SIP puts its asset into."""
    audience: Audience | None = None
    """That this SIP gives its asset."""
    edit: Edited | None = None
    deleted: History | None = None
    """What a deletion has left of the asset."""
    is_for_the_whole_archive: bool = False
    """Whether no department may decide on it."""
    brought: Curation = field(factory=Curation)
    """What an exported package adds to its asset's restrictions, legal holds and retention."""

    @property
    def arriving(self) -> Sip:
        """The files that are yet to be checked and stored."""
        return self.edit.new if self.edit else self.sip

    @property
    def before(self) -> History | None:
        """What the next commit builds on."""
        return self.stored or self.deleted

    @property
    def latest_place(self) -> tuple[int, int]:
        """The version and revision that this SIP follows."""
        if self.loss:
            return self.loss.version, self.loss.revision
        return self.before.head.place if self.before else (0, 0)

    @property
    def reader(self) -> Reader:
        assert self.stored
        return Reader(self.locations, self.stored)
