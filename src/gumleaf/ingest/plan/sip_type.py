"""DetermineSIPType: what a SIP is to the asset that it names."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Literal

from attrs import evolve, field, frozen

from gumleaf.aip.history import Commit, History
from gumleaf.aip.loss import Loss, Lost
from gumleaf.aip.reader import Reader
from gumleaf.aip.relinking import relinked
from gumleaf.base.problems import Code, Damage, Problem, SystemFault, rejection
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.catalogue import damage, holdings
from gumleaf.ingest import validation
from gumleaf.ingest.plan import edit_command, review_reasons
from gumleaf.ingest.plan.difference import Difference, between
from gumleaf.ingest.plan.given_fields import Described
from gumleaf.ingest.request import Request
from gumleaf.metadata import sealed_history
from gumleaf.metadata.description import has_too_long_a_title, the_whole
from gumleaf.metadata.fingerprint import of_each_section
from gumleaf.metadata.mets import Mets
from gumleaf.model import field_limits, ids
from gumleaf.model.curation import Audience, Curation
from gumleaf.model.edits import Revision
from gumleaf.model.fields import Fields
from gumleaf.model.files import FileRecord
from gumleaf.model.moves import Moves
from gumleaf.model.records import GivenFields, Record
from gumleaf.model.results import AuditResult, Changes, VirusScan
from gumleaf.preservation import archivematica, audit, recovery
from gumleaf.repository import Repository
from gumleaf.sip.kinds.bag import is_standard_tag_file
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


def classify(repository: Repository, request: Request, sip: Sip, asset_id: str, work: Path) -> Plan:
    """Unless it is a dry run, the caller holds the asset's lock."""
    locations = repository.locations(set_up=not request.dry_run)
    try:
        stored = recovery.as_it_stands(repository, locations, asset_id, request.dry_run)
    except Lost as lost:
        if lost.loss.has_cost_files and not sip.files:
            raise
        return _after_a_loss(repository, request, sip, locations, lost.loss, work)
    if stored is None or stored.is_deleted:
        _require_title_within_limit(sip)
        return evolve(_new(request, sip, locations, work), deleted=stored)
    return _Comparison(repository, request, sip, Reader(locations, stored), work).decide()


def _require_title_within_limit(sip: Sip) -> None:
    """Not for a SIP that is stored already, which may be needed to mend its asset."""
    if sip.mets.size > field_limits.MAX_CHARACTERS and has_too_long_a_title(sip.submitted):
        raise rejection(Code.METS_TOO_LARGE, field_limits.too_long("title"), sip.submitted.name)


def _new(request: Request, sip: Sip, locations: Locations, work: Path) -> Plan:
    described = Described(sip, request.given.fields, work)
    review, given = tuple(review_reasons.unknown_order(request)), described.for_the_record(is_new=True)
    return Plan("new", described.on_its_own(), locations, changes=Changes(added=sip.files), review=review, given=given)


def _after_a_loss(
    repository: Repository, request: Request, sip: Sip, locations: Locations, loss: Loss, work: Path
) -> Plan:
    """The SIP is no duplicate of what is left, since that is not the latest."""
    if loss.intact and not loss.intact.is_deleted:
        plan = _Comparison(repository, request, sip, Reader(locations, loss.intact), work).as_a_change(None, None)
    else:
        plan = _new(request, sip, locations, work)
    review = [doubt for doubt in plan.review if doubt.code == Code.OUT_OF_ORDER or not loss.has_cost_files]
    known = holdings.files_of(repository.catalogue, ids.asset_id(sip.external_id), loss.version)
    if loss.has_cost_files and not sip.id_is_confirmed and between(known, sip.content).changes != Changes():
        review.append(review_reasons.ID_IN_USE)
    warnings = (loss.problem("This SIP follows on, and the loss goes on record."), *plan.warnings)
    return evolve(plan, review=tuple(review), warnings=warnings, loss=loss)


class _Comparison:
    """Damage in storage must not keep out the one thing that can make up for it. So it only counts as a difference."""

    def __init__(self, repository: Repository, request: Request, sip: Sip, reader: Reader, work: Path) -> None:
        self._repository, self._request, self._sip, self._reader = repository, request, sip, reader
        self._locations, self._stored = reader.locations, reader.history
        self._described = Described(sip, request.given.fields, work)
        self._warnings: list[Problem] = []

    def decide(self) -> Plan:
        commit, head = self._commit_that_says_the_same(), self._stored.head
        if commit is None and not self._warnings:  # Where there is damage, it may be the stored SIP all the same.
            _require_title_within_limit(self._sip)
        plan = self._plan(commit)
        if plan.type == "duplicate" and plan.commit == head and (going_back := self._going_back(is_repeated=True)):
            return self._new_fields(plan.audit, going_back)
        if commit and commit.version != head.version and self._request.only_if_missing and not plan.commit:
            return evolve(plan, review=(*plan.review, review_reasons.earlier_version(commit, head)))
        return plan

    def _plan(self, commit: Commit | None) -> Plan:
        checked, with_fields = None, commit and self._commit_with_its_fields(commit)
        if commit and self._has_the_attachments(commit) and (with_fields or self._sip.files):
            checked = None if self._request.dry_run else self._verify(commit)
            if checked is None or (checked.outcome != "damaged" and set(checked.copies.values()) != {"cold"}):
                if with_fields:
                    return self._already_stored(with_fields, checked)
                return self._new_fields(checked, self._going_back(is_repeated=False))
            code, state = (Code.COPY_COLD, "cold") if checked.outcome == "cold" else (Code.COPY_DAMAGED, "damaged")
            message = f"The stored version {commit.version} is {state}, so this SIP is stored afresh."
            self._warnings.append(Problem(code, "", message))
        if commit and not with_fields and self._sip.files and commit.version == self._stored.head.version:
            return self.as_a_change(commit, checked, has_new_fields=True)
        return self.as_a_change(with_fields, checked)

    def as_a_change(self, commit: Commit | None, checked: AuditResult | None, *, has_new_fields: bool = False) -> Plan:
        """`commit` says the same as the SIP, but cannot stand in for it."""
        latest = self._latest_mets if has_new_fields else None
        sip = self._described.with_fields_in(latest) if latest else self._with_its_mets(commit)
        difference = self._difference_from(self._stored.head) if sip.files else Difference()
        review = self._doubts(sip.document, difference, says_the_same=commit is not None)
        type_: SipType = "migration" if sip.files else "metadata_update"
        warnings = tuple(dict.fromkeys(self._warnings))
        plan = Plan(type_, sip, self._locations, self._stored, None, difference.changes, review, warnings, checked)
        return evolve(plan, given=self._described.for_the_record())

    def _new_fields(self, checked: AuditResult | None, review: list[Problem]) -> Plan:
        """All else of the SIP is stored, so its files are not stored again."""
        if self._latest_mets is None:
            raise Damage(self._warnings)
        request, described = self._request, self._described
        return Plan(
            "metadata_update",
            described.with_fields_in(self._latest_mets),
            self._locations,
            self._stored,
            review=(
                *review_reasons.unknown_order(request),
                *review_reasons.overtaken(request, self._stored, self._latest),
                *review,
            ),
            warnings=tuple(checked.problems) if checked else (),
            audit=checked,
            given=described.for_the_record(),
        )

    def _going_back(self, *, is_repeated: bool) -> list[Problem]:
        """Given fields that would undo a later change. Only a person can tell a correction from an outdated sheet.

        `is_repeated` says that an earlier ingest had just these fields. If none has had others since, it asks nothing.
        """
        if not (given := self._request.given.fields) or self._latest_mets is None:
            return []
        latest = the_whole(self._latest_mets)
        differing, last_given = latest.changes(given), Fields()
        for commit in (one for one in self._stored.commits if differing and "record.json" in one.files):
            with self._noting_damage():
                last_given |= said.fields if (said := self._reader.record(commit).given) else {}
        if not is_repeated:  # Other fields are new, and these only come along.
            differing = {name: values for name, values in differing.items() if last_given.get(name) == values}
        elif all(last_given.get(name, values) == values for name, values in differing.items()):
            return []
        return [
            review_reasons.changed_back(name, latest.shown(name), new, self._stored) for name, new in differing.items()
        ]

    def _commit_with_its_fields(self, same: Commit) -> Commit | None:
        """One that was given just these fields, or else the latest if it has them. `same` has the rest of the SIP."""
        described, head = self._described, self._stored.head
        if not described.fields or same.ingest_id == self._request.ingest_id:
            return same
        if self._latest_mets and described.has_its_fields(self._latest_mets):
            return head if same.version == head.version else same
        if not self._sip.files:
            return None
        since = (
            commit
            for commit in reversed(self._stored.commits)
            if commit.version >= same.version and "record.json" in commit.files
        )
        found = next(filter(self._was_given_its_fields, since), None)
        return same if found and found.version != same.version else found

    def _was_given_its_fields(self, commit: Commit) -> bool:
        described = self._described
        with self._noting_damage():
            made = self._reader.record(commit)
            if made.given:
                return made.given.fields == described.fields
            stored = self._reader.mets(commit)
            return described.is_all_of(stored) or (made.format_version == 1 and described.has_its_fields(stored))
        return False

    def _commit_that_says_the_same(self) -> Commit | None:
        """The SIP of an earlier revision, sent again, must not undo the metadata updates since."""
        commits, head = [one for one in self._stored.commits if "record.json" in one.files], self._stored.head
        own = [commit for commit in commits if commit.ingest_id == self._request.ingest_id][-1:]
        versions = [commit for commit in commits if commit.version == head.version or self._request.only_if_missing]
        others = versions if self._sip.files or self._sip.rights else [head]
        return next(filter(self._says_the_same, [*own, *(c for c in reversed(others) if c not in own)]), None)

    def _says_the_same(self, commit: Commit) -> bool:
        """Whether the commit has the SIP's files, and every statement of its METS but for the fields that it sets."""
        sip = self._sip
        with self._noting_damage():
            if sip.findings.problems or not self._has_the_files_of(self._reader.record(commit)):
                return False
            is_same_mets = commit.files["mets.xml"].sha256 == sip.mets.sha256
            given = self._reader.record(commit).given
            is_known = is_same_mets or (self._described.came_with(given) and bool(sip.files or self._described.fields))
            is_known = is_known or (not self._described.fields and self._came_as_this_package(commit))
            is_known = is_known or self._is_said_by_edited(commit)
            if not is_known and not self._described.says_nothing_new(self._reader.mets(commit)):
                return False
            return bool(sip.files) or commit.version != self._stored.head.version or self._update_fits
        return False

    def _is_said_by_edited(self, commit: Commit) -> bool:
        """An edit leaves a file list that gumleaf would not write afresh, so only the sections can be compared."""
        if not self._sip.files or self._sip.has_own_mets or not self._stored.is_edited(commit):
            return False
        stored = DiskDict((digest, None) for digest in of_each_section(self._reader.mets(commit)))
        return all(digest in stored for digest in of_each_section(self._sip.submitted))

    def _has_the_files_of(self, made: Record | None) -> bool:
        return not self._sip.files or (made is not None and made.content_fingerprint == self._sip.content_fingerprint)

    def _came_as_this_package(self, commit: Commit) -> bool:
        """gumleaf may now read more from a package than when it stored it. That does not make the package new."""
        if commit.kind != "content" or not self._sip.files or self._request.given.fields:
            return False
        kinds = {self._sip.kind, self._reader.record(commit).package_kind}
        if kinds != {"bag"} and kinds & {"bag", "native"}:
            return False
        stored = self._reader.files(commit) if self._sip.attachments else ()
        kept = DiskDict((file.path, file.sha256) for file in stored if file.role == "provenance")
        return all(kept.get(path) == file.sha256 for path, file in self._sip.attachments.pairs())

    def _has_the_attachments(self, commit: Commit) -> bool:
        """All but a bag's manifests and fields, which only repeat the files and the METS, and a DIP's history."""
        supplied = Spool(
            file.sha256
            for path, file in self._sip.attachments.pairs()
            if not is_standard_tag_file(path.removeprefix("submission/"))
            if path != f"submission/{sealed_history.NAME}" or not sealed_history.is_intact(file.chunks(), file.size)
        )
        if not supplied:
            return True
        with self._noting_damage():
            of_version = (
                file.sha256
                for file in self._reader.files(self._stored.last_sip_before(commit))
                if file.role == "provenance"
            )
            kept = DiskDict((digest, None) for digest in chain(self._reader.record(commit).attachments, of_version))
            return all(digest in kept for digest in supplied)
        return False

    def _verify(self, commit: Commit) -> AuditResult:
        """The SIP may be the last good copy, so it is let go only once every stored copy has been read."""
        asset_id, first = self._stored.asset_id, self._stored.last_sip_before(commit).number
        checked = audit.audit(self._repository, self._locations, asset_id, since=first)
        if checked.outcome == "unchecked":
            raise SystemFault(checked.problems)
        if checked.outcome == "damaged":
            with self._repository.catalogue.writing() as connection:
                damage.audit_first(connection, asset_id)
        return checked

    def _already_stored(self, commit: Commit, checked: AuditResult | None) -> Plan:
        head = self._stored.head
        warnings = tuple(checked.problems) if checked else ()
        plan = Plan("duplicate", self._sip, self._locations, self._stored, head, warnings=warnings, audit=checked)
        if commit.ingest_id != self._request.ingest_id and commit.version != head.version:
            message = f"This is stored as version {commit.version}. Version {head.version} has come since, and stays."
            return evolve(plan, commit=commit, warnings=(*warnings, Problem(Code.EARLIER_REVISION, "", message)))
        if commit.ingest_id != self._request.ingest_id:
            return (
                plan
                if commit.place == head.place
                else evolve(plan, warnings=(*warnings, _earlier_revision(commit, head, self._way_back())))
            )
        changes = Changes(added=self._sip.files)
        if (
            commit.kind == "content"
            and commit.number > 1
            and "files.jsonl" in self._stored.commits[commit.number - 2].files
        ):
            changes = self._difference_from(self._stored.commits[commit.number - 2]).changes
        return evolve(plan, type="committed", commit=commit, changes=changes)

    def _with_its_mets(self, same: Commit | None) -> Sip:
        sip, head, described = self._sip, self._stored.head, self._described
        is_superseded = same and sip.files and same.version == head.version and same.revision != head.revision
        if same and is_superseded and self._latest_mets:
            # It is stored for its bytes. That must not undo the metadata updates since.
            self._warnings.append(_earlier_revision(same, head, self._way_back()))
            return described.with_unchanged(self._latest_mets)
        has_given_fields = described.fields or (self._latest and self._latest.given)
        if same and sip.files and same.place == head.place and has_given_fields and self._latest_mets:
            return described.with_unchanged(self._latest_mets)
        if not described.replaces_all and self._latest_mets:
            latest, same_files = self._latest_mets, self._has_the_files_of(self._latest)
            if self._latest and not same_files:  # The new version may lack the sheets that describe this one.
                _, latest = archivematica.completed(self._reader, head, self._latest, latest)
            return described.applied_to(latest, same_files=same_files)
        if not described.replaces_all and not sip.files:
            raise Damage(self._warnings)  # Fields alone must not take the place of a description that may be mended.
        return described.on_its_own()

    def _way_back(self) -> str:
        fields = self._described.fields
        if fields and self._latest_mets and (differing := the_whole(self._latest_mets).changes(fields)):
            return f"To go back: {edit_command.setting(self._sip.external_id, differing)}"
        return "To go back, send the METS alone."

    def _doubts(self, planned: Mets, difference: Difference, *, says_the_same: bool) -> tuple[Problem, ...]:
        request, sip, stored = self._request, self._sip, self._stored
        found = [*review_reasons.unknown_order(request), *review_reasons.overtaken(request, stored, self._latest)]
        if sip.files and not sip.id_is_confirmed and not self._has_the_files_of(self._latest):
            found.append(review_reasons.ID_IN_USE)
        if request.replace or says_the_same or not (sip.files or self._update_fits):
            return tuple(found)  # An update that does not fit the files is rejected, so there is nothing to ask.
        found += review_reasons.stale_edit(sip.submitted, stored)
        if not sip.files and self._described.replaces_all and self._latest_mets:
            found += review_reasons.dropped_checksums(sip.submitted, self._latest_mets)
        if not sip.has_own_mets:
            found += review_reasons.most_files_removed(difference, stored)
        elif not self._described.replaces_all:  # `pack` wrote the METS, from whatever the folder held.
            self._warnings += review_reasons.most_files_removed(difference, stored, advice="They stay in that version.")
        if sip.kind == "bag" and not sip.has_own_mets and self._latest_mets:
            with self._noting_damage():
                earlier = (commit for commit in reversed(stored.commits) if commit.kind == "content")
                bag = next((commit for commit in earlier if self._reader.record(commit).package_kind == "bag"), None)
                if bag and bag != stored.head:
                    found += review_reasons.edited_fields(self._reader.mets(bag), self._latest_mets, stored)
        elif sip.files and not sip.has_own_mets and self._latest_mets:
            found += self._undone_corrections(self._latest_mets, planned)
        return tuple(found)

    def _undone_corrections(self, latest: Mets, planned: Mets) -> Iterator[Problem]:
        last_sip = self._stored.last_sip_before(self._stored.head)
        if next(iter(self._sip.sections()), None) is None or last_sip.has_the_mets_of(self._stored.head):
            return
        with self._noting_damage():
            then, now, after = (the_whole(one).fields for one in (self._reader.mets(last_sip), latest, planned))
            not_given = {name: values for name, values in now.items() if name not in self._described.fields}
            yield from review_reasons.undone_corrections(then, not_given, after, self._stored)

    def _difference_from(self, commit: Commit) -> Difference:
        stored = holdings.files_of(self._repository.catalogue, self._stored.asset_id, commit.version)
        with self._noting_damage():
            stored = (file for file in self._reader.files(commit) if file.role == "content")
        return between(stored, self._sip.content)

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except Damage as error:
            self._warnings += error.problems

    @cached_property
    def _update_fits(self) -> bool:
        return not validation.of_update(self._sip, self._reader).problems

    @cached_property
    def _latest(self) -> Record | None:
        with self._noting_damage():
            return self._reader.record(self._stored.head)
        return None

    @cached_property
    def _latest_mets(self) -> Mets | None:
        with self._noting_damage():
            return relinked(self._reader.mets(self._stored.head), self._reader, self._stored.head)
        return None


def _earlier_revision(commit: Commit, head: Commit, way_back: str) -> Problem:
    message = (
        f"This SIP has the metadata of revision {commit.revision}. That has been updated since, and the metadata of "
        f"revision {head.revision} stays. {way_back}"
    )
    return Problem(Code.EARLIER_REVISION, "", message)
