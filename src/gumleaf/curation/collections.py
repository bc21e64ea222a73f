"""Adds collections, and moves assets and collections among them."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from attrs import evolve

from gumleaf import policy
from gumleaf.aip.history import History
from gumleaf.aip.reader import Reader
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, Problem, SystemFault, UsageError, rejection, unknown
from gumleaf.catalogue import lookup
from gumleaf.curation.curator import NESTING_LOCK, Change, Curator, collection_named, external_id_of, require_no_cycle
from gumleaf.metadata import editing
from gumleaf.metadata.description import the_whole
from gumleaf.model import ids
from gumleaf.model.curation import Audience
from gumleaf.model.field_limits import within_limit
from gumleaf.model.results import CurationOutcome
from gumleaf.policy import Principal
from gumleaf.preservation import stored_curation
from gumleaf.repository import Repository
from gumleaf.storage.commits import Written
from gumleaf.storage.locations import Locations

Done = tuple[CurationOutcome, History]


def seen_by(repository: Repository, locations: Locations, who: Principal, either_id: str) -> str:
    """The external id of a collection that this person names. For staff it asks storage: the catalogue may be lost."""
    if not policy.is_staff(who):
        with repository.catalogue.reading() as connection:
            lookup.collection(connection, policy.visible(who), either_id)
    return collection_named(repository, locations, either_id)


def add(
    curator: Curator, id: str, title: str, parent: str | None, audience: Audience | None, *, may_retitle: bool
) -> Done:
    repository, locations, external_id = curator.repository, curator.locations, ids.checked(id)
    if not within_limit("title", title).strip():
        raise UsageError("A collection needs a title.")
    if parent and ids.normalised(parent) == external_id:
        raise rejection(Code.COLLECTION_CYCLE, f"{external_id} cannot be put into itself.")
    above = collection_named(repository, locations, parent) if parent else None
    with curator.holding(ids.asset_id(external_id)) as history:
        if history is None:
            return "added", curator.create_collection(external_id, title.strip(), above, audience)
        reader = Reader(locations, history)
        if not (known := stored_curation.inherited(repository, history.asset_id, reader)).is_collection:
            raise rejection(Code.ID_TAKEN, f"{external_id} is the id of an asset. Give the collection another.")
        if above and above != known.collection:
            require_no_cycle(repository, locations, external_id, above)
            raise rejection(Code.ID_TAKEN, f"{external_id} exists elsewhere. Use `gumleaf collection move`.")
        if audience and audience != known.audience:
            raise rejection(
                Code.ID_TAKEN, f"{external_id} exists already. Change its audience with `gumleaf audience`."
            )
        document, fields = reader.mets(history.head), {"title": [title.strip()]}
        if not the_whole(document).changes(fields):
            return "unchanged", history
        if not may_retitle:
            raise rejection(Code.ID_TAKEN, f"{external_id} is the id of another collection. Give this one its own.")
        retitled = Written(editing.with_fields(document, fields))
        return "retitled", curator.revise(history, known, Change("collection", "retitled", ""), retitled)


def asset_id_of(curator: Curator, either_id: str) -> str:
    if (external_id := external_id_of(curator.repository, curator.locations, either_id)) is None:
        raise unknown(f"The archive has no asset or collection {either_id}. Try a search.")
    return ids.asset_id(external_id)


def move(curator: Curator, either_id: str, to: str | None) -> tuple[Done, list[Problem]]:
    """With a warning for each restriction that no longer covers it."""
    repository, locations = curator.repository, curator.locations
    with curator.holding(asset_id_of(curator, either_id)) as history, repository.catalogue.lock(NESTING_LOCK):
        assert history, "It has just been found"
        target = collection_named(repository, locations, to) if to else None
        known = stored_curation.inherited(repository, history.asset_id, Reader(locations, history))
        if target == known.collection:
            return ("unchanged", history), []
        if target and known.is_collection:
            require_no_cycle(repository, locations, history.external_id, target)
        ended, change = list(_ended_restrictions(curator, known.collection, target)), moved(known.collection, target)
        change = evolve(change, detail=". ".join([change.detail, *ended]))
        after = curator.revise(history, evolve(known, collection=target), change)
        return ("moved", after), [Problem(Code.RESTRICTED, "", f"{sentence}.") for sentence in ended]


def _ended_restrictions(curator: Curator, source: str | None, target: str | None) -> Iterator[str]:
    """Without their reasons, which may be a SIP's text and so must stay out of the log."""
    above, staying = partial(stored_curation.above, curator.repository, curator.locations), set[str]()
    with suppress(Damage, SystemFault):
        staying.update(name for name, _ in above(target))
    try:
        for name, collection in above(source):
            if name in staying:
                return
            if any(collection.on_the_whole(now().date())):
                yield f"The restriction on {name} no longer covers it"
    except (Damage, SystemFault):  # A move is also the way out of a collection that is damaged.
        yield f"The restrictions of {source} could not all be read, and this may have ended one"


def moved(source: str | None, target: str | None) -> Change:
    return Change("collection", "moved", f"From {source or 'no collection'} to {target or 'no collection'}")
