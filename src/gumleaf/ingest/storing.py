"""StoreAIP and UpdateMetadataArchivalStorage."""

from contextlib import suppress

from attrs import evolve, frozen

from gumleaf.aip import curation_file, salvage
from gumleaf.aip.build import Aip
from gumleaf.aip.history import History, next_version
from gumleaf.aip.relinking import relinked
from gumleaf.base.problems import SystemFault
from gumleaf.catalogue import holdings
from gumleaf.catalogue.entry import CommitEntry
from gumleaf.ingest.plan.model import Plan
from gumleaf.ingest.plan.new_curation import curated
from gumleaf.metadata.description import describe
from gumleaf.preservation import archivematica, audit, cataloguing, losses
from gumleaf.repository import Repository
from gumleaf.storage import commits
from gumleaf.storage.attempts import Attempt
from gumleaf.storage.locations import Locations


@frozen(repr=False)
class Stored:
    entry: CommitEntry
    locations: Locations
    attempt: Attempt

    def catalogue_late(self, repository: Repository) -> None:
        """After the catalogue has failed for a moment."""
        with repository.catalogue.writing() as connection:
            holdings.add(connection, self.entry)
        self.close()

    def close(self) -> None:
        """Once the catalogue has the commit. Until then its markers tell recovery to finish it."""
        with suppress(SystemFault):  # Recovery removes them later; the SIP is stored all the same.
            commits.close(self.locations, self.attempt)


def store(repository: Repository, plan: Plan, aip: Aip) -> Stored:
    made, with_parity = aip.record, repository.settings.storage.parity
    document = plan.sip.document
    if plan.stored:
        reader, head = plan.reader, plan.stored.head
        document = relinked(document, reader, head)
        if made.kind == "metadata":
            _, document = archivematica.completed(reader, head, salvage.record_of_version(reader), document)
    description = describe(document)
    with curated(repository, plan, aip) as kept:
        before = plan.before
        if plan.loss:
            before = losses.make_room(repository, plan.locations, made.external_id, plan.loss)
        attempt = Attempt.new(made.asset_id, before.head.number + 1 if before else 1, made.ingest_id)
        previous, version = before.inventory if before else None, next_version(before, made)
        payloads = {**aip.payloads, **curation_file.payloads(kept)}
        inventory = commits.commit(plan.locations, previous, attempt, payloads, version, with_parity=with_parity)
    if plan.loss:  # This takes the lost commits out of the catalogue, and tells whether any damage is left.
        audit.audit(repository, plan.locations, made.asset_id)
    after = History.of(inventory)
    entry = evolve(cataloguing.entry_for(after, after.head, made, description, aip.files), curation=kept)
    return Stored(entry, plan.locations, attempt)
