"""DetermineSIPType: what a SIP is to the asset that it names."""

from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from gumleaf.aip.history import Commit
from gumleaf.aip.loss import Loss, Lost
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Code, Damage, Problem, SystemFault, rejection
from gumleaf.catalogue import damage, holdings
from gumleaf.ingest.plan import edit_command, review_reasons
from gumleaf.ingest.plan.comparison import Comparison
from gumleaf.ingest.plan.difference import Difference, between
from gumleaf.ingest.plan.given_fields import Described
from gumleaf.ingest.plan.model import Plan, SipType
from gumleaf.ingest.request import Request
from gumleaf.metadata.description import has_too_long_a_title, the_whole
from gumleaf.metadata.mets import Mets
from gumleaf.model import field_limits, ids
from gumleaf.model.fields import Fields
from gumleaf.model.results import AuditResult, Changes
from gumleaf.preservation import archivematica, audit, recovery
from gumleaf.repository import Repository
from gumleaf.sip.model import Sip
from gumleaf.storage.locations import Locations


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
    return _Planner(repository, request, sip, Reader(locations, stored), work).decide()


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
        plan = _Planner(repository, request, sip, Reader(locations, loss.intact), work).as_a_change(None, None)
    else:
        plan = _new(request, sip, locations, work)
    review = [doubt for doubt in plan.review if doubt.code == Code.OUT_OF_ORDER or not loss.has_cost_files]
    known = holdings.files_of(repository.catalogue, ids.asset_id(sip.external_id), loss.version)
    if loss.has_cost_files and not sip.id_is_confirmed and between(known, sip.content).changes != Changes():
        review.append(review_reasons.ID_IN_USE)
    warnings = (loss.problem("This SIP follows on, and the loss goes on record."), *plan.warnings)
    return evolve(plan, review=tuple(review), warnings=warnings, loss=loss)


class _Planner:
    """For a SIP whose asset exists."""

    def __init__(self, repository: Repository, request: Request, sip: Sip, reader: Reader, work: Path) -> None:
        self._repository, self._request, self._sip, self._reader = repository, request, sip, reader
        self._locations, self._stored = reader.locations, reader.history
        self._compared = Comparison(repository, request, sip, reader, work)
        self._described, self._warnings = self._compared.described, self._compared.warnings

    def decide(self) -> Plan:
        commit, head = self._compared.commit_that_says_the_same(), self._stored.head
        if commit is None and not self._warnings:  # Where there is damage, it may be the stored SIP all the same.
            _require_title_within_limit(self._sip)
        plan = self._plan(commit)
        if plan.type == "duplicate" and plan.commit == head and not self._compared.is_as_last_given():
            return self._new_fields(plan.audit, self._compared.differing_fields)  # Just those of an older ingest.
        if commit and commit.version != head.version and self._request.only_if_missing and not plan.commit:
            return evolve(plan, review=(*plan.review, review_reasons.earlier_version(commit, head)))
        return plan

    def _plan(self, commit: Commit | None) -> Plan:
        checked, with_fields = None, commit and self._compared.commit_with_its_fields(commit)
        if commit and self._compared.has_the_attachments(commit) and (with_fields or self._sip.files):
            checked = None if self._request.dry_run else self._verify(commit)
            if checked is None or (checked.outcome != "damaged" and set(checked.copies.values()) != {"cold"}):
                if with_fields:
                    return self._already_stored(with_fields, checked)
                return self._new_fields(checked, self._compared.fields_given_before())
            code, state = (Code.COPY_COLD, "cold") if checked.outcome == "cold" else (Code.COPY_DAMAGED, "damaged")
            message = f"The stored version {commit.version} is {state}, so this SIP is stored afresh."
            self._warnings.append(Problem(code, "", message))
        if commit and not with_fields and self._sip.files and commit.version == self._stored.head.version:
            plan = self.as_a_change(commit, checked, has_new_fields=True)
            return evolve(plan, review=(*plan.review, *self._going_back(self._compared.fields_given_before())))
        return self.as_a_change(with_fields, checked)

    def as_a_change(self, commit: Commit | None, checked: AuditResult | None, *, has_new_fields: bool = False) -> Plan:
        """`commit` says the same as the SIP, but cannot stand in for it."""
        latest = self._compared.latest_mets if has_new_fields else None
        sip = self._described.with_fields_in(latest) if latest else self._with_its_mets(commit)
        difference = self._compared.difference_from(self._stored.head) if sip.files else Difference()
        review = self._doubts(sip.document, difference, says_the_same=commit is not None)
        type_: SipType = "migration" if sip.files else "metadata_update"
        warnings = tuple(dict.fromkeys(self._warnings))
        plan = Plan(type_, sip, self._locations, self._stored, None, difference.changes, review, warnings, checked)
        return evolve(plan, given=self._described.for_the_record())

    def _new_fields(self, checked: AuditResult | None, given_before: Fields) -> Plan:
        """All else of the SIP is stored, so its files are not stored again."""
        if self._compared.latest_mets is None:
            raise Damage(self._warnings)
        request, described = self._request, self._described
        return Plan(
            "metadata_update",
            described.with_fields_in(self._compared.latest_mets),
            self._locations,
            self._stored,
            review=(
                *review_reasons.unknown_order(request),
                *review_reasons.overtaken(request, self._stored, self._compared.latest),
                *self._going_back(given_before),
            ),
            warnings=tuple(checked.problems) if checked else (),
            audit=checked,
            given=described.for_the_record(),
        )

    def _going_back(self, given_before: Fields) -> Iterator[Problem]:
        """Only a person can tell a correction from an outdated sheet."""
        if given_before and self._compared.latest_mets:
            latest = the_whole(self._compared.latest_mets)
            for name, values in given_before.items():
                yield review_reasons.changed_back(name, latest.shown(name), values, self._stored)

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
        if commit.ingest_id == self._request.ingest_id:
            return evolve(plan, type="committed", commit=commit, changes=self._changes_made_by(commit))
        if commit.version != head.version:
            message = f"This is stored as version {commit.version}. Version {head.version} has come since, and stays."
            return evolve(plan, commit=commit, warnings=(*warnings, Problem(Code.EARLIER_REVISION, "", message)))
        return plan if commit.place == head.place else evolve(plan, warnings=(*warnings, self._updated_since(commit)))

    def _changes_made_by(self, commit: Commit) -> Changes:
        before = self._stored.commits[commit.number - 2] if commit.number > 1 else None
        if commit.kind == "content" and before and "files.jsonl" in before.files:
            return self._compared.difference_from(before).changes
        return Changes(added=self._sip.files)

    def _with_its_mets(self, same: Commit | None) -> Sip:
        sip, head, described, compared = self._sip, self._stored.head, self._described, self._compared
        is_superseded = same and sip.files and same.version == head.version and same.revision != head.revision
        if same and is_superseded and compared.latest_mets:
            # It is stored for its bytes. That must not undo the metadata updates since.
            self._warnings.append(self._updated_since(same))
            return described.with_unchanged(compared.latest_mets)
        record = compared.latest
        has_given_fields = described.fields or (record and record.given)
        if same and sip.files and same.place == head.place and has_given_fields and compared.latest_mets:
            return described.with_unchanged(compared.latest_mets)
        if not described.replaces_all and (latest := compared.latest_mets):
            same_files = compared.has_the_files_of(record)
            if record and not same_files:  # The new version may lack the sheets that describe this one.
                _, latest = archivematica.completed(self._reader, head, record, latest)
            return described.applied_to(latest, same_files=same_files)
        if not described.replaces_all and not sip.files:
            raise Damage(self._warnings)  # Fields alone must not take the place of a description that may be mended.
        return described.on_its_own()

    def _updated_since(self, commit: Commit) -> Problem:
        fields, way_back = self._described.fields, "To go back, send the METS alone."
        if fields and (latest := self._compared.latest_mets) and (differing := the_whole(latest).changes(fields)):
            way_back = f"To go back: {edit_command.setting(self._sip.external_id, differing)}"
        message = (
            f"This SIP has the metadata of revision {commit.revision}. That has been updated since, and the metadata "
            f"of revision {self._stored.head.revision} stays. {way_back}"
        )
        return Problem(Code.EARLIER_REVISION, "", message)

    def _doubts(self, planned: Mets, difference: Difference, *, says_the_same: bool) -> tuple[Problem, ...]:
        request, sip, stored, compared = self._request, self._sip, self._stored, self._compared
        found = [*review_reasons.unknown_order(request), *review_reasons.overtaken(request, stored, compared.latest)]
        if sip.files and not sip.id_is_confirmed and not compared.has_the_files_of(compared.latest):
            found.append(review_reasons.ID_IN_USE)
        if request.replace or says_the_same or not (sip.files or compared.update_fits):
            return tuple(found)  # An update that does not fit the files is rejected, so there is nothing to ask.
        found += review_reasons.stale_edit(sip.submitted, stored)
        if not sip.files and self._described.replaces_all and compared.latest_mets:
            found += review_reasons.dropped_checksums(sip.submitted, compared.latest_mets)
        if not sip.has_own_mets:
            found += review_reasons.most_files_removed(difference, stored)
        elif not self._described.replaces_all:  # `pack` wrote the METS, from whatever the folder held.
            self._warnings += review_reasons.most_files_removed(difference, stored, "They stay in that version.")
        if sip.kind == "bag" and not sip.has_own_mets and compared.latest_mets:
            with compared.noting_damage():
                earlier = (commit for commit in reversed(stored.commits) if commit.kind == "content")
                bag = next((commit for commit in earlier if self._reader.record(commit).package_kind == "bag"), None)
                if bag and bag != stored.head:
                    found += review_reasons.edited_fields(self._reader.mets(bag), compared.latest_mets, stored)
        elif sip.files and not sip.has_own_mets and compared.latest_mets:
            found += self._undone_corrections(compared.latest_mets, planned)
        return tuple(found)

    def _undone_corrections(self, latest: Mets, planned: Mets) -> Iterator[Problem]:
        last_sip = self._stored.last_sip_before(self._stored.head)
        if next(iter(self._sip.sections()), None) is None or last_sip.has_the_mets_of(self._stored.head):
            return
        with self._compared.noting_damage():
            then, now, after = (the_whole(one).fields for one in (self._reader.mets(last_sip), latest, planned))
            not_given = {name: values for name, values in now.items() if name not in self._described.fields}
            yield from review_reasons.undone_corrections(then, not_given, after, self._stored)
