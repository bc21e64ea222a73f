"""Adds collections, and moves assets and collections among them."""

from attrs import evolve

from gumleaf.administration import curating
from gumleaf.administration.curating import NESTING_LOCK, Change, Curator
from gumleaf.aip.curation import Written
from gumleaf.aip.history import History
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Code, UsageError, rejection, unknown
from gumleaf.metadata import editing
from gumleaf.metadata.description import the_whole
from gumleaf.model import ids
from gumleaf.model.results import CurationOutcome
from gumleaf.preservation import curation

Done = tuple[CurationOutcome, History]


def add(curator: Curator, id: str, title: str, parent: str | None) -> Done:
    """One that exists gets the new title."""
    repository, locations, external_id = curator.repository, curator.locations, ids.checked(id)
    if not title.strip():
        raise UsageError("A collection needs a title.")
    if parent and ids.normalised(parent) == external_id:
        raise rejection(Code.COLLECTION_CYCLE, f"{external_id} cannot be put into itself.")
    above = curating.collection_named(repository, locations, parent) if parent else None
    with curator.holding(ids.asset_id(external_id)) as history:
        if history is None:
            return "added", curator.create_collection(external_id, title.strip(), above)
        reader = Reader(locations, history)
        if not (known := curation.inherited(repository, history.asset_id, reader)).is_collection:
            raise rejection(Code.ID_TAKEN, f"{external_id} is the id of an asset. Give the collection another.")
        if above and above != known.collection:
            curating.require_no_cycle(repository, locations, external_id, above)
            raise rejection(Code.ID_TAKEN, f"{external_id} exists elsewhere. Use `gumleaf collection move`.")
        document, fields = reader.mets(history.head), {"title": [title.strip()]}
        if not the_whole(document).changes(fields):
            return "unchanged", history
        retitled = Written(editing.with_fields(document, fields))
        return "retitled", curator.revise(history, known, Change("collection", "retitled", ""), retitled)


def asset_id_of(curator: Curator, either_id: str) -> str:
    if (history := curating.find(curator.repository, curator.locations, either_id)) is None:
        raise unknown(f"The archive has no asset or collection {either_id}. Try `gumleaf search`.")
    return history.asset_id


def move(curator: Curator, either_id: str, to: str | None) -> Done:
    repository, locations = curator.repository, curator.locations
    with curator.holding(asset_id_of(curator, either_id)) as history, repository.catalogue.lock(NESTING_LOCK):
        assert history, "It has just been found"
        target = curating.collection_named(repository, locations, to) if to else None
        known = curation.inherited(repository, history.asset_id, Reader(locations, history))
        if target == known.collection:
            return "unchanged", history
        if target and known.is_collection:
            curating.require_no_cycle(repository, locations, history.external_id, target)
        return "moved", curator.revise(history, evolve(known, collection=target), moved(known.collection, target))


def moved(source: str | None, target: str | None) -> Change:
    return Change("collection", "moved", f"From {source or 'no collection'} to {target or 'no collection'}")
