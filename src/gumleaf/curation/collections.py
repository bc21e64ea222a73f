"""Adds collections, and moves assets and collections among them."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from attrs import evolve

from gumleaf import policy
from gumleaf.aip.reader import Reader
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, Damage, Problem, SystemFault, UsageError, refusal, rejection
from gumleaf.curation import keeping
from gumleaf.curation.curator import (
    NESTING_LOCK,
    Change,
    Curator,
    Done,
    collection_named,
    no_such_collection,
    require_no_cycle,
)
from gumleaf.metadata import editing
from gumleaf.metadata.description import the_whole
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.model.curation import Audience, Curation
from gumleaf.model.field_limits import within_limit
from gumleaf.policy import Principal, targets
from gumleaf.preservation import stored_curation
from gumleaf.repository import Repository
from gumleaf.storage.commits import Written
from gumleaf.storage.locations import Locations


def to_add_to(repository: Repository, locations: Locations, who: Principal, either_id: str) -> str:
    """The external id of a collection into which this person wants to put something."""
    if not policy.is_staff(who):
        target = targets.named(repository, locations, either_id)
        if target is None or not policy.allows(who, Action.SEE, target):
            raise no_such_collection(either_id)
        if not policy.allows(who, Action.ADD, target):
            raise rejection(Code.NOT_ALLOWED, f"{who.name} may not deposit in {either_id}. Choose another collection.")
    return collection_named(repository, locations, either_id)


def add(
    curator: Curator,
    who: Principal,
    id: str,
    title: str,
    parent: str | None,
    audience: Audience | None,
    *,
    may_retitle: bool,
) -> Done:
    repository, locations, external_id = curator.repository, curator.locations, ids.checked(id)
    if not within_limit("title", title).strip():
        raise UsageError("A collection needs a title.")
    if parent and ids.normalised(parent) == external_id:
        raise rejection(Code.COLLECTION_CYCLE, f"{external_id} cannot be put into itself.")
    if parent:
        targets.require_staff(repository, who, [parent])
    above = collection_named(repository, locations, parent) if parent else None
    _require_free_or_managed(curator, who, asset_id := ids.asset_id(external_id))
    with curator.holding(asset_id) as history:
        _require_free_or_managed(curator, who, asset_id)
        if history is None:
            targets.require_staff(repository, who, [above])
            return "added", curator.create_collection(external_id, title.strip(), above, audience)
        reader = Reader(locations, history)
        if not (known := stored_curation.inherited(repository, history.asset_id, reader)).is_collection:
            raise rejection(Code.ID_TAKEN, f"{external_id} is the id of an asset. Give the collection another.")
        if above and above != known.collection:
            require_no_cycle(repository, locations, external_id, above)
            raise rejection(
                Code.ID_TAKEN, f"{external_id} exists elsewhere, and can be moved. Use `gumleaf collection move`."
            )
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


def _require_free_or_managed(curator: Curator, who: Principal, asset_id: str) -> None:
    target = None if policy.is_staff(who) else targets.in_storage(curator.repository, curator.locations, asset_id)
    if target and not policy.allows(who, Action.MANAGE, target):
        raise rejection(Code.ID_TAKEN, "This id is taken. Give the collection another.")


def move(curator: Curator, who: Principal, either_id: str, to: str | None) -> tuple[Done, list[Problem]]:
    """With a warning for each restriction that no longer covers it."""
    repository, locations = curator.repository, curator.locations
    with curator.changing(either_id) as (history, known), repository.catalogue.lock(NESTING_LOCK):
        target = collection_named(repository, locations, to) if to else None
        if target == known.collection:
            return ("unchanged", history), []
        if known.collection and not policy.is_staff(who):
            _require_staff_of_what_it_leaves(curator, who, known.collection, target)
        if target and known.is_collection:
            require_no_cycle(repository, locations, history.external_id, target)
        ended, change = list(_ended_restrictions(curator, known.collection, target)), moved(known.collection, target)
        known, kept = keeping.after_a_move(curator, known, target)
        change = evolve(change, detail=". ".join([change.detail, *ended, *kept]))
        after = curator.revise(history, evolve(known, collection=target), change)
        return ("moved", after), [Problem(Code.RESTRICTED, "", f"{sentence}.") for sentence in (*ended, *kept)]


def _left_behind(curator: Curator, source: str | None, target: str | None) -> Iterator[tuple[str, Curation]]:
    """The collections that lie above it before a move, and not after. One that stays above it is not read here."""
    above, staying = partial(stored_curation.above, curator.repository, curator.locations), {target}
    with suppress(Damage, SystemFault):
        staying.update(collection.collection for _, collection in above(target))
    for name, collection in above(None if source in staying else source):
        yield name, collection
        if collection.collection in staying:
            return


def _require_staff_of_what_it_leaves(curator: Curator, who: Principal, source: str, target: str | None) -> None:
    """To move something out from under a restriction, a hold or a retention takes the right to lift that."""
    if not targets.manages(curator.repository, who, ids.asset_id(source)):
        raise refusal(Code.NOT_ALLOWED, "Only an archivist of the collection that it lies in can take it out.")
    try:
        for name, left in _left_behind(curator, source, target):
            binds = any(left.on_the_whole(now().date())) or keeping.in_force_on(name, left)
            if binds and not targets.manages(curator.repository, who, ids.asset_id(name)):
                message = "A collection above it restricts or keeps it, so only an archivist of that can take it out."
                raise refusal(Code.NOT_ALLOWED, message)
    except Damage:
        message = "A collection above it is damaged, so only an archivist of the whole archive can take it out."
        raise refusal(Code.NOT_ALLOWED, message) from None


def _ended_restrictions(curator: Curator, source: str | None, target: str | None) -> Iterator[str]:
    """Without their reasons, which may be a SIP's text and so must stay out of the log."""
    try:
        for name, left in _left_behind(curator, source, target):
            if any(left.on_the_whole(now().date())):
                yield f"The restriction on {name} no longer covers it"
    except (Damage, SystemFault):  # A move is also the way out of a collection that is damaged.
        yield f"The restrictions of {source} could not all be read, and this may have ended one"


def moved(source: str | None, target: str | None) -> Change:
    return Change("collection", "moved", f"From {source or 'no collection'} to {target or 'no collection'}")
