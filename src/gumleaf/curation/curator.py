"""Commits that change only a collection, an audience or restrictions, and the rules for what may lie where."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from attrs import evolve, field, frozen

from gumleaf.aip import build, salvage
from gumleaf.aip import curation_file as stored
from gumleaf.aip.history import History, next_version
from gumleaf.aip.loss import Loss, Lost
from gumleaf.aip.reader import Reader
from gumleaf.base import spill
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Problem, SystemFault, UnknownAsset, rejection, unknown
from gumleaf.base.spill import Spool
from gumleaf.catalogue import collections, fields, holdings
from gumleaf.checks.viruses import Scan
from gumleaf.curation import lost_fields
from gumleaf.metadata import writing
from gumleaf.model import ids, records
from gumleaf.model.curation import Audience, Curation
from gumleaf.model.fields import Fields
from gumleaf.model.records import FORMAT_VERSION, Event, Record
from gumleaf.model.results import CurationOutcome
from gumleaf.policy import targets
from gumleaf.preservation import audit, cataloguing, losses, recovery, stored_curation
from gumleaf.repository import Repository, asset_lock
from gumleaf.sip import extract, kinds
from gumleaf.sip.files import Tree
from gumleaf.sip.model import Given
from gumleaf.storage import commits
from gumleaf.storage.attempts import Attempt
from gumleaf.storage.commits import Payload, Written
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import NextVersion

NESTING_LOCK = "the nesting of collections"
"""Held from the search for a cycle until the commit. It is taken after an asset's lock, and never before."""

Done = tuple[CurationOutcome, History]


@frozen
class Change:
    """As the asset's history and the log tell it."""

    type: str
    outcome: str
    detail: str


def external_id_of(repository: Repository, locations: Locations, either_id: str) -> str | None:
    """By storage, or by the catalogue where that is all that is left."""
    for asset_id in ids.candidates(either_id):
        try:
            found = repository.find(locations, asset_id)
        except Lost as lost:
            with repository.catalogue.reading() as connection:
                if known := holdings.external_id(connection, asset_id):
                    return known
            if (found := lost.loss.intact) is None:
                raise
        if found and found.is_deleted:
            raise rejection(Code.DELETED, f"{found.external_id} has been deleted.")
        if found:
            return found.external_id
    if locations.down:
        raise SystemFault(locations.down)
    return None


def collection_named(repository: Repository, locations: Locations, either_id: str) -> str:
    """Its external id."""
    if (external_id := external_id_of(repository, locations, either_id)) is None:
        raise no_such_collection(either_id)
    if not stored_curation.is_a_collection(repository, locations, external_id):
        raise rejection(Code.ID_TAKEN, f"{external_id} is an asset, so nothing can be put into it.")
    return external_id


def no_such_collection(either_id: str) -> UnknownAsset:
    return unknown(f"The archive has no collection {either_id}. An archivist makes one with `gumleaf collection add`.")


def require_no_cycle(repository: Repository, locations: Locations, collection: str, parent: str) -> None:
    if any(name == collection for name, _ in stored_curation.above(repository, locations, parent)):
        raise rejection(Code.COLLECTION_CYCLE, f"{collection} cannot be put into {parent}: it would lie in itself.")


def following_on(external_id: str, loss: Loss) -> Problem:
    return loss.problem(f"{external_id} goes on from what the catalogue knows of it, and the loss goes on record.")


@frozen(repr=False)
class Curator:
    """Writes for one run. Its caller holds the lock of the object that it writes to."""

    repository: Repository
    locations: Locations
    run_id: str
    actor: str
    warnings: Spool[Problem] = field(factory=Spool)

    @contextmanager
    def holding(self, asset_id: str) -> Iterator[History | None]:
        with self.repository.catalogue.lock(asset_lock(asset_id)):
            try:
                history, has_followed_on = recovery.settle(self.repository, self.locations, asset_id), False
            except Lost as lost:
                history, has_followed_on = self.follow_on(asset_id, lost), True
            if history and history.is_deleted:
                raise rejection(Code.DELETED, f"{history.external_id} has been deleted.")
            yield history
            if has_followed_on:  # It tells whether any damage is left. A restriction must not wait for that.
                audit.audit(self.repository, self.locations, asset_id)

    @contextmanager
    def changing(self, either_id: str) -> Iterator[tuple[History, Curation]]:
        """Holds an asset or a collection that exists, and gives what a change to it starts from."""
        with self.holding(asset_id_of(self, either_id)) as history:
            assert history, "It has just been found"
            yield history, stored_curation.inherited(self.repository, history.asset_id, Reader(self.locations, history))

    def follow_on(self, asset_id: str, lost: Lost) -> History:
        """Stores what the catalogue knows of the lost commits, and the loss, so that a change can build on that.

        Raises `lost` for an asset that has lost files, since only a SIP can make up for those.
        """
        repository, locations, loss = self.repository, self.locations, lost.loss
        reader = Reader(locations, loss.intact) if loss.intact else None
        with repository.catalogue.reading() as connection:
            last, is_collection = fields.of_asset(connection, asset_id), collections.is_collection(connection, asset_id)
        is_deleted = loss.intact and loss.intact.is_deleted
        if last is None or is_deleted or (loss.has_cost_files and not is_collection):
            raise lost
        known = stored_curation.inherited(repository, asset_id, reader, loss)
        # With an id of its own, so that a run that is tried again does not take this commit for its change.
        writer, event = evolve(self, run_id=str(uuid.uuid4())), losses.event_for(loss)
        if reader and not loss.has_cost_files:
            mets = (
                lost_fields.mets_with(repository, reader, last.fields, self.warnings)
                if last.revision > reader.history.head.place
                else None
            )
            before = losses.make_room(repository, locations, last.external_id, loss)
            assert before, "Its files are intact"
            after = writer._revise(before, loss.revision + 1, known, event, mets)
        else:
            self.warnings.extend(lost_fields.cut_short(last.fields))
            before = losses.make_room(repository, locations, last.external_id, loss)
            after = writer._store_collection(before, last.external_id, loss.version + 1, last.fields, known, event)
        self.warnings.append(following_on(last.external_id, loss))
        self.warnings.extend(stored_curation.warnings_of(known))
        return after

    def create_collection(
        self, external_id: str, title: str, parent: str | None, audience: Audience | None = None
    ) -> History:
        change = Change("collection", "added", f"In {parent}" if parent else "At the top")
        known = evolve(stored_curation.inherited(self.repository, ids.asset_id(external_id), None), collection=parent)
        known = evolve(known, audience=known.audience or audience)
        change = evolve(change, detail=f"{change.detail}, for {audience}") if audience else change
        self.warnings.extend(stored_curation.warnings_of(known))
        return self._store_collection(None, external_id, 1, {"title": [title]}, known, self._event("creation", change))

    def _store_collection(
        self, before: History | None, external_id: str, version: int, described: Fields, known: Curation, event: Event
    ) -> History:
        """As a version that is a bag with a METS and no files."""
        with spill.temporary_folder() as folder:
            work = Path(folder)
            generated = writing.generate(external_id, (), 0, writing.description_sections(described))
            sip = kinds.read(Tree.of([extract.keep(work, "mets.xml", generated, time.time_ns())]), work, Given())
            made = Record(
                kind="content",
                asset_id=ids.asset_id(external_id),
                external_id=external_id,
                version=version,
                revision=1,
                change="stored",
                ingest_id=self.run_id,
                sip="",
                package_kind=sip.kind,
                submitted_by=self.actor,
                at=now(),
                files=0,
                bytes=0,
                virus_scan="not_scanned",
                content_fingerprint=sip.content_fingerprint,
                events=(event,),
                checksums_verified=0,
                arrived=records.BEFORE_ANY_SIP,
            )
            aip = build.version(sip, Scan(skipped="A collection has no files"), made, work / "aip")
            payloads = {**aip.payloads, **stored.payloads(evolve(known, is_collection=True))}
            return self._commit(before, made, payloads, next_version(before, made))

    def revise(self, history: History, new: Curation, change: Change, mets: Payload | None = None) -> History:
        """A revision, so that its loss would be noticed. Unless it is given a METS, it keeps the one before."""
        return self._revise(history, history.head.revision + 1, new, self._event(change.type, change), mets)

    def _revise(self, history: History, revision: int, new: Curation, event: Event, mets: Payload | None) -> History:
        previous = salvage.record_of_version(Reader(self.locations, history))
        made = previous.model_copy(
            update={
                "format_version": FORMAT_VERSION,
                "kind": "metadata",
                "revision": revision,
                "change": "metadata_updated",
                "derived_from": "",
                "ingest_id": self.run_id,
                "sip": "",
                "submitted_by": self.actor,
                "at": now(),
                "events": (event,),
                "checksums_verified": 0,
                "arrived": previous.arrival or records.BEFORE_ANY_SIP,  # It overtakes no SIP that waits.
                "attachments": (),
            }
        )
        payloads = {"record.json": Written([records.dump(made)]), **stored.payloads(new)}
        version = next_version(history, made)
        if mets:
            payloads["mets.xml"] = mets
        else:
            latest = history.select() or history.head
            version = evolve(version, kept={**version.kept, "mets.xml": latest.files["mets.xml"]})
        return self._commit(history, made, payloads, version)

    def _event(self, type_: str, change: Change) -> Event:
        return Event(
            type=type_, at=now(), outcome=change.outcome, detail=change.detail, agent=self.actor, agent_type="person"
        )

    def _commit(
        self, before: History | None, made: Record, payloads: dict[str, Payload], version: NextVersion
    ) -> History:
        attempt = Attempt.new(made.asset_id, before.head.number + 1 if before else 1, self.run_id)
        with_parity = self.repository.settings.storage.parity
        previous = before.inventory if before else None
        after = History.of(
            commits.commit(self.locations, previous, attempt, payloads, version, with_parity=with_parity)
        )
        cataloguing.catch_up(self.repository, self.locations, after)  # This logs it, too.
        commits.close(self.locations, attempt)
        return after


def asset_id_of(curator: Curator, either_id: str) -> str:
    if (external_id := external_id_of(curator.repository, curator.locations, either_id)) is None:
        raise targets.not_there(either_id)
    return ids.asset_id(external_id)
