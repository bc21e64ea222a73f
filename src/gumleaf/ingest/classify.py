"""DetermineSIPType: what a SIP is to the asset that it names."""

from typing import Literal

from attrs import frozen

from gumleaf.ingest import validation
from gumleaf.preservation import audit, recovery
from gumleaf.problems import Code, Damage, Problem, SystemFault
from gumleaf.repository import Repository
from gumleaf.results import AuditResult
from gumleaf.sip import names
from gumleaf.sip.kinds.bag import is_standard_tag_file
from gumleaf.sip.model import Sip
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import Commit, Inventory
from gumleaf.storage.reading import Reader

SipType = Literal["new", "migration", "metadata_update", "duplicate", "committed"]


@frozen(repr=False)
class Plan:
    type: SipType
    """`committed` is a retry of an ingest that storage has already."""
    locations: Locations
    stored: Inventory | None = None
    commit: Commit | None = None
    """The commit that this SIP turned out to be."""
    review: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    audit: AuditResult | None = None

    @property
    def reader(self) -> Reader:
        assert self.stored
        return Reader(self.locations, self.stored)


def classify(repository: Repository, sip: Sip, asset_id: str, ingest_id: str, *, dry_run: bool) -> Plan:
    """Unless it is a dry run, the caller holds the asset's lock."""
    locations = repository.locations(set_up=not dry_run)
    stored = repository.find(locations, asset_id) if dry_run else recovery.settle(repository, locations, asset_id)
    if stored is None:
        return Plan("new", locations)
    if own := next((commit for commit in stored.commits if commit.ingest_id == ingest_id), None):
        return Plan("committed", locations, stored, own)
    try:
        return _compared(repository, Reader(locations, stored), locations, sip, dry_run=dry_run)
    except Damage as error:
        if not sip.content:
            raise
        # Damage in storage must not keep out the one thing that can make up for it.
        review = (
            () if sip.id_is_confirmed else (Problem(Code.ID_IN_USE, "", "The package's own id names a damaged asset."),)
        )
        return Plan("migration", locations, stored, review=review, warnings=error.problems)


def _compared(repository: Repository, reader: Reader, locations: Locations, sip: Sip, *, dry_run: bool) -> Plan:
    stored, head = reader.inventory, reader.inventory.head
    latest = reader.record(head)
    if not sip.content:
        if latest.metadata_fingerprint != sip.metadata_fingerprint or validation.of_update(sip, reader).problems:
            return Plan("metadata_update", locations, stored)
        return (
            Plan("duplicate", locations, stored, head)
            if dry_run
            else _verified(repository, locations, stored, "metadata_update")
        )
    if latest.content_fingerprint != sip.content_fingerprint():
        message = "The package's own id names an asset with other content. Accept it as a new version, or give --id."
        return Plan(
            "migration",
            locations,
            stored,
            review=() if sip.id_is_confirmed else (Problem(Code.ID_IN_USE, "", message),),
        )
    # The SIP of an earlier revision, sent again, must not undo the metadata updates since.
    revisions = (reader.record(commit) for commit in reversed(stored.commits) if commit.version == head.version)
    is_same = any(made.metadata_fingerprint == sip.metadata_fingerprint for made in revisions)
    if sip.findings.problems or not is_same or not _attachments_are_stored(reader, head, sip):
        return Plan("migration", locations, stored)
    return (
        Plan("duplicate", locations, stored, head) if dry_run else _verified(repository, locations, stored, "migration")
    )


def _verified(repository: Repository, locations: Locations, stored: Inventory, otherwise: SipType) -> Plan:
    """A resent SIP may be the last good copy, so it is let go only once the stored one has been verified."""
    head = stored.head
    checked = audit.audit(repository, locations, stored.asset_id, since=head.number - head.revision + 1)
    if checked.outcome == "unchecked":
        raise SystemFault(checked.problems)
    if checked.outcome == "damaged":
        warning = Problem(
            Code.COPY_DAMAGED, "", f"The stored version {head.version} is damaged, so this SIP is stored afresh."
        )
        return Plan(otherwise, locations, stored, warnings=(warning,), audit=checked)
    return Plan("duplicate", locations, stored, head, warnings=tuple(checked.problems), audit=checked)


def _attachments_are_stored(reader: Reader, head: Commit, sip: Sip) -> bool:
    """A bag's own tag files are supplied metadata too."""
    supplied = {
        (path, entry.sha256)
        for path, entry in sip.attachments.items()
        if not names.is_litter(path) and not is_standard_tag_file(path.removeprefix("submission/"))
    }
    return not supplied or supplied <= {(f.path, f.sha256) for f in reader.files(head) if f.role == "provenance"}
