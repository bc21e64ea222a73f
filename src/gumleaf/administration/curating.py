"""Commits that change only a collection or restrictions, and the rules for what may lie in which collection."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from attrs import evolve, frozen

from gumleaf.aip import build, salvage
from gumleaf.aip import curation as stored
from gumleaf.aip.history import History, next_version
from gumleaf.aip.reader import Reader
from gumleaf.base import spill
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, SystemFault, rejection, unknown
from gumleaf.checks.viruses import Scan
from gumleaf.metadata import writing
from gumleaf.model import ids, records
from gumleaf.model.curation import Curation
from gumleaf.model.records import FORMAT_VERSION, Event, Record
from gumleaf.preservation import cataloguing, curation, recovery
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


@frozen
class Change:
    """As the asset's history and the log tell it."""

    type: str
    outcome: str
    detail: str


def find(repository: Repository, locations: Locations, either_id: str) -> History | None:
    found = next(filter(None, (repository.find(locations, one) for one in ids.candidates(either_id))), None)
    if found and found.is_deleted:
        raise rejection(Code.DELETED, f"{found.external_id} has been deleted.")
    if found is None and locations.down:
        raise SystemFault(locations.down)
    return found


def collection_named(repository: Repository, locations: Locations, either_id: str) -> str:
    """Its external id, by storage."""
    if (history := find(repository, locations, either_id)) is None:
        raise unknown(f"The archive has no collection {either_id}. Make it with `gumleaf collection add`.")
    if not curation.current(repository, Reader(locations, history)).is_collection:
        raise rejection(Code.ID_TAKEN, f"{history.external_id} is an asset, so nothing can be put into it.")
    return history.external_id


def require_no_cycle(repository: Repository, locations: Locations, collection: str, parent: str) -> None:
    if any(name == collection for name, _ in curation.above(repository, locations, parent)):
        raise rejection(Code.COLLECTION_CYCLE, f"{collection} cannot be put into {parent}: it would lie in itself.")


@frozen(repr=False)
class Curator:
    """Writes for one run. Its caller holds the lock of the object that it writes to."""

    repository: Repository
    locations: Locations
    run_id: str
    actor: str

    @contextmanager
    def holding(self, asset_id: str) -> Iterator[History | None]:
        with self.repository.catalogue.lock(asset_lock(asset_id)):
            history = recovery.settle(self.repository, self.locations, asset_id)
            if history and history.is_deleted:
                raise rejection(Code.DELETED, f"{history.external_id} has been deleted.")
            yield history

    def create_collection(self, external_id: str, title: str, parent: str | None) -> History:
        """Its first version is a bag with a METS and no files."""
        change = Change("collection", "added", f"In {parent}" if parent else "At the top")
        with spill.temporary_folder() as folder:
            work = Path(folder)
            generated = writing.generate(external_id, (), 0, writing.description_sections({"title": [title]}))
            sip = kinds.read(Tree.of([extract.keep(work, "mets.xml", generated, time.time_ns())]), work, Given())
            made = Record(
                kind="content",
                asset_id=ids.asset_id(external_id),
                external_id=external_id,
                version=1,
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
                events=(self._event("creation", change),),
                checksums_verified=0,
                arrived=records.BEFORE_ANY_SIP,
            )
            aip = build.version(sip, Scan(skipped="A collection has no files"), made, work / "aip")
            payloads = {**aip.payloads, **stored.payloads(Curation(is_collection=True, collection=parent))}
            return self._commit(None, made, payloads, next_version(None, made))

    def revise(self, history: History, new: Curation, change: Change, mets: Payload | None = None) -> History:
        """A revision, so that its loss would be noticed. Unless it is given a METS, it keeps the one before."""
        previous = salvage.record_of_version(Reader(self.locations, history))
        made = previous.model_copy(
            update={
                "format_version": FORMAT_VERSION,
                "kind": "metadata",
                "revision": history.head.revision + 1,
                "change": "metadata_updated",
                "derived_from": "",
                "ingest_id": self.run_id,
                "sip": "",
                "submitted_by": self.actor,
                "at": now(),
                "events": (self._event(change.type, change),),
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
