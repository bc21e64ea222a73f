"""DetermineSIPType: what a SIP is to the asset that it names."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal

from attrs import evolve, field, frozen

from gumleaf.aip.history import Commit, History
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Code, Damage, Problem, SystemFault
from gumleaf.catalogue import damage, holdings
from gumleaf.ingest import doubts, validation
from gumleaf.ingest.describing import Described
from gumleaf.ingest.request import Request
from gumleaf.metadata.xml import Element
from gumleaf.model.records import Record
from gumleaf.model.results import AuditResult, Changes
from gumleaf.preservation import audit, recovery
from gumleaf.preservation.cataloguing import stored_mets
from gumleaf.repository import Repository
from gumleaf.sip.kinds.bag import is_standard_tag_file
from gumleaf.sip.model import Sip
from gumleaf.storage.locations import Locations

SipType = Literal["new", "migration", "metadata_update", "duplicate", "committed"]


@frozen(repr=False)
class Plan:
    type: SipType
    """`committed` is a retry of an ingest that storage has already."""
    locations: Locations
    stored: History | None = None
    commit: Commit | None = None
    """The commit that this SIP turned out to be. Unless it is a dry run, every copy of it has just been verified."""
    changes: Changes = field(factory=Changes)
    review: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    audit: AuditResult | None = None

    @property
    def reader(self) -> Reader:
        assert self.stored
        return Reader(self.locations, self.stored)


def classify(repository: Repository, request: Request, sip: Sip, asset_id: str, work: Path) -> tuple[Sip, Plan]:
    """Returns the SIP with the METS to store. Unless it is a dry run, the caller holds the asset's lock."""
    locations = repository.locations(set_up=not request.dry_run)
    if request.dry_run:
        stored = repository.find(locations, asset_id)
    else:
        stored = recovery.settle(repository, locations, asset_id)
    if stored is None:
        review = tuple(doubts.unknown_order(request))
        return sip, Plan("new", locations, changes=Changes(added=len(sip.content)), review=review)
    return _Comparison(repository, request, sip, locations, stored).decide(work)


class _Comparison:
    """Damage in storage must not keep out the one thing that can make up for it. So it only counts as a difference."""

    def __init__(
        self, repository: Repository, request: Request, sip: Sip, locations: Locations, stored: History
    ) -> None:
        self._repository, self._request, self._sip = repository, request, sip
        self._locations, self._stored, self._reader = locations, stored, Reader(locations, stored)
        self._described = Described(sip)
        self._warnings: list[Problem] = []

    def decide(self, work: Path) -> tuple[Sip, Plan]:
        checked, sip, head = None, self._sip, self._stored.head
        commit = self._commit_that_says_the_same()
        if commit and self._has_the_attachments(commit):
            checked = None if self._request.dry_run else self._verify(commit)
            if checked is None or checked.outcome != "damaged":
                return sip, self._already_stored(commit, checked)
            message = f"The stored version {commit.version} is damaged, so this SIP is stored afresh."
            self._warnings.append(Problem(Code.COPY_DAMAGED, "", message))
        is_superseded = commit and sip.content and commit.version == head.version and commit != head
        if commit and is_superseded and self._latest_mets is not None:
            # It is stored for its bytes. That must not undo the metadata updates since.
            sip = self._described.sip_with(self._latest_mets, work)
            self._warnings.append(_earlier_revision(commit, head))
        elif not self._described.replaces_all and self._latest_mets is not None:
            sip = self._described.sip_for(self._latest_mets, work, same_files=self._has_the_files_of(self._latest))
        elif not self._described.replaces_all and not sip.content:
            raise Damage(self._warnings)  # A title alone must not take the place of a description that may be mended.
        before = self._digests(self._stored.head) if sip.content else {}
        changes, review = _changes(before, sip), self._doubts(before)
        type_: SipType = "migration" if sip.content else "metadata_update"
        warnings = tuple(dict.fromkeys(self._warnings))
        return sip, Plan(type_, self._locations, self._stored, None, changes, review, warnings, checked)

    def _commit_that_says_the_same(self) -> Commit | None:
        """The SIP of an earlier revision, sent again, must not undo the metadata updates since."""
        commits, head = self._stored.commits, self._stored.head
        own = [commit for commit in commits if commit.ingest_id == self._request.ingest_id][-1:]
        others = [commit for commit in commits if commit.version == head.version] if self._sip.content else [head]
        return next(filter(self._says_the_same, [*own, *(c for c in reversed(others) if c not in own)]), None)

    def _says_the_same(self, commit: Commit) -> bool:
        """Whether the commit has the SIP's files, and every statement of its METS."""
        sip = self._sip
        try:
            made = self._reader.record(commit)
            if sip.findings.problems or not self._has_the_files_of(made):
                return False
            is_same_mets = commit.files["mets.xml"].sha256 == sip.mets.sha256
            if not is_same_mets and not self._described.says_nothing_new(stored_mets(self._reader, commit)):
                return False
            is_current = commit.version == self._stored.head.version
            return not (not sip.content and is_current and validation.of_update(sip, self._reader).problems)
        except Damage as error:
            self._warnings += error.problems
            return False

    def _has_the_files_of(self, made: Record | None) -> bool:
        return not self._sip.content or (made is not None and made.content_fingerprint == self._content_fingerprint)

    def _has_the_attachments(self, commit: Commit) -> bool:
        """All but a bag's manifests and fields, which only repeat the files and the METS."""
        supplied = {
            entry.sha256
            for path, entry in self._sip.attachments.items()
            if not is_standard_tag_file(path.removeprefix("submission/"))
        }
        try:
            supplied.difference_update(self._reader.record(commit).attachments if supplied else ())
            return not supplied or supplied <= {f.sha256 for f in self._reader.files(commit) if f.role == "provenance"}
        except Damage as error:
            self._warnings += error.problems
            return False

    def _verify(self, commit: Commit) -> AuditResult:
        """The SIP may be the last good copy, so it is let go only once every stored copy has been read."""
        asset_id, first = self._stored.asset_id, self._stored.start_of(commit.version).number
        checked = audit.audit(self._repository, self._locations, asset_id, since=first)
        if checked.outcome == "unchecked":
            raise SystemFault(checked.problems)
        if checked.outcome == "damaged":
            with self._repository.catalogue.writing() as connection:
                damage.audit_first(connection, asset_id)
        return checked

    def _already_stored(self, commit: Commit, checked: AuditResult | None) -> Plan:
        head = self._stored.head
        plan = Plan("duplicate", self._locations, self._stored, head, audit=checked)
        warnings = tuple(checked.problems) if checked else ()
        if commit.ingest_id == self._request.ingest_id:
            is_version_on_top = commit.kind == "content" and commit.number > 1
            before = self._digests(self._stored.commits[commit.number - 2]) if is_version_on_top else {}
            return evolve(plan, type="committed", commit=commit, changes=_changes(before, self._sip), warnings=warnings)
        if commit != head:
            warnings += (_earlier_revision(commit, head),)
        return evolve(plan, warnings=warnings)

    def _doubts(self, before: Mapping[str, str]) -> tuple[Problem, ...]:
        request, sip, stored = self._request, self._sip, self._stored
        found = [*doubts.unknown_order(request), *doubts.overtaken(request, stored, self._latest)]
        if sip.content and not sip.id_is_confirmed and not self._has_the_files_of(self._latest):
            message = (
                "The package's own id names an asset with other content. Accept it as a new version, or give --id."
            )
            found.append(Problem(Code.ID_IN_USE, "", message))
        if request.replace or (not sip.content and validation.of_update(sip, self._reader).problems):
            return tuple(found)  # An update that does not fit the files is rejected, so there is nothing to ask.
        found += doubts.stale_edit(self._described.root, stored)
        if not sip.content and self._described.replaces_all and self._latest_mets is not None:
            found += doubts.dropped_checksums(self._described.root, self._latest_mets)
        if not sip.has_own_mets:
            found += doubts.most_files_removed(before, sip, stored)
        return tuple(found)

    def _digests(self, commit: Commit) -> dict[str, str]:
        try:
            return {file.path: file.sha256 for file in self._reader.files(commit) if file.role == "content"}
        except Damage as error:
            self._warnings += error.problems
            known = holdings.files_of(self._repository.catalogue, self._stored.asset_id, commit.version)
            return {file.path: file.sha256 for file in known}

    @cached_property
    def _content_fingerprint(self) -> str:
        return self._sip.content_fingerprint()

    @cached_property
    def _latest(self) -> Record | None:
        try:
            return self._reader.record(self._stored.head)
        except Damage as error:
            self._warnings += error.problems
            return None

    @cached_property
    def _latest_mets(self) -> Element | None:
        try:
            return stored_mets(self._reader, self._stored.head)
        except Damage as error:
            self._warnings += error.problems
            return None


def _earlier_revision(commit: Commit, head: Commit) -> Problem:
    message = (
        f"This SIP has the metadata of revision {commit.revision}. That has been updated since, and the metadata of "
        f"revision {head.revision} stays. To go back, send the METS alone."
    )
    return Problem(Code.EARLIER_REVISION, "", message)


def _changes(before: Mapping[str, str], sip: Sip) -> Changes:
    kept = before.keys() & sip.content.keys()
    changed = sum(before[path] != sip.content[path].sha256 for path in kept)
    return Changes(added=len(sip.content) - len(kept), changed=changed, removed=len(before) - len(kept))
