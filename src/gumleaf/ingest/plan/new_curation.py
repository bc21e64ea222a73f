"""Gives a SIP's commit its curation, which is all that the asset has and what the SIP adds, and logs the changes."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from attrs import evolve

from gumleaf.aip.build import Aip
from gumleaf.aip.loss import Lost
from gumleaf.auditlog import log
from gumleaf.base.clock import now
from gumleaf.base.problems import ContentError, SystemFault
from gumleaf.base.spill import Spool
from gumleaf.base.text import count
from gumleaf.curation import audiences, collections, restricting
from gumleaf.curation.curator import NESTING_LOCK, Change, Curator, collection_named, require_no_cycle
from gumleaf.ingest.plan import deleted_content, moved_restrictions, stated_restrictions
from gumleaf.ingest.plan.model import Plan
from gumleaf.ingest.request import Request
from gumleaf.metadata import dspace, restrictions
from gumleaf.metadata.mets import Mets
from gumleaf.model import ids
from gumleaf.model.curation import Curation
from gumleaf.model.log import LEGAL_HOLD, RETENTION, LogEntry
from gumleaf.preservation import stored_curation
from gumleaf.repository import Repository
from gumleaf.sip.model import Sip
from gumleaf.storage.locations import Locations


def inherited(repository: Repository, plan: Plan) -> Curation:
    """What the asset has before this SIP adds anything, also where it was lost or deleted."""
    reader = plan.reader if plan.stored else None
    known = stored_curation.inherited(repository, ids.asset_id(plan.sip.external_id), reader, plan.loss)
    if plan.edit and plan.edit.moves:
        moved = moved_restrictions.after(known.restrictions, plan.edit, plan.latest_place[0])
        known = evolve(known, restrictions=moved)
    known = deleted_content.with_former_rights(repository, plan, known)
    return stated_restrictions.without_those_stated_anew(plan, known)


def place_in_dspace(sip: Sip) -> dspace.Place:
    file = sip.content.get("mets.xml") if sip.kind in ("mets", "bag") and sip.has_own_mets else None
    if file and file.place:
        with suppress(ContentError):  # ValidateMetadata reports it.
            return dspace.place_of(Mets(file.on_its_own(), "mets.xml"))
    return dspace.Place()


@contextmanager
def curated(repository: Repository, plan: Plan, aip: Aip) -> Iterator[Curation]:
    """For the commit that the caller makes within this. Every commit of the loader passes here."""
    made, known = aip.record, inherited(repository, plan)
    curator = Curator(repository, plan.locations, made.ingest_id, made.submitted_by)
    combined, added = stated_restrictions.for_a_commit(repository, plan, known, aip)
    # A new version may be the first to say that a file in an earlier DIP is a copy of a restricted one.
    may_cover_more = added or any(one.path and not one.is_over(made.at.date()) for one in combined)
    is_one_now = plan.brought.is_collection or place_in_dspace(plan.sip).is_collection
    is_collection = known.is_collection or (not plan.stored and is_one_now)
    with _joining(curator, plan, is_collection=is_collection):
        yield evolve(as_planned(plan, known), is_collection=is_collection, restrictions=combined)
    if plan.stored and (may_cover_more or plan.joins or plan.audience):
        restricting.take_back_dips(curator, made.asset_id)
    with suppress(SystemFault):  # The SIP is stored, and its record says the same.
        if is_collection and not plan.stored:
            source = "an export" if plan.sip.rights else "a DSpace package"
            _log(curator, made.external_id, Change("collection", "added", f"From {source}"))
        for change in _changes(plan, added):
            _log(curator, made.external_id, change)


def as_planned(plan: Plan, known: Curation) -> Curation:
    holds, retention = (*known.legal_holds, *plan.brought.legal_holds), plan.brought.retention or known.retention
    known = evolve(known, legal_holds=holds, retention=retention, masters=known.masters or plan.brought.masters)
    return evolve(known, collection=known.collection or plan.joins, audience=plan.audience or known.audience)


def _changes(plan: Plan, restricted: int) -> Iterator[Change]:
    """For the log. `restricted` counts the restrictions that the SIP adds."""
    if plan.joins:
        yield collections.moved(None, plan.joins)
    if plan.audience:
        yield audiences.changed_to(plan.audience)
    if restricted:
        yield Change("restriction", "set", f"{count(restricted, 'restriction')} from a SIP")
    yield from _holds_and_retention(plan)


def _holds_and_retention(plan: Plan) -> list[Change]:
    """Without their reasons, which are a SIP's text and so must stay out of the log."""
    kept = [Change(RETENTION, "set", f"Until {one.until}, from a SIP") for one in [plan.brought.retention] if one]
    return [Change(LEGAL_HOLD, "set", f"From a SIP, as {one.id}") for one in plan.brought.legal_holds] + kept


def _log(curator: Curator, external_id: str, change: Change) -> None:
    entry = LogEntry(
        type=change.type, outcome=change.outcome, external_id=external_id, actor=curator.actor, detail=change.detail
    )
    log.record(curator.repository, entry)


def curates(repository: Repository, plan: Plan) -> bool:
    """Whether a duplicate adds a collection, an audience, a hold or a retention, or is a DIP with restrictions."""
    if plan.joins or plan.audience or _holds_and_retention(plan):
        return True
    is_a_dip = plan.sip.submitted.summary.is_from_a_dip
    return is_a_dip and any(stated_restrictions.lacking(repository, plan, inherited(repository, plan)))


def curate(repository: Repository, request: Request, plan: Plan) -> Plan:
    """Stores what a duplicate adds, as a revision."""
    assert plan.stored
    known = inherited(repository, plan)
    curator = Curator(repository, plan.locations, request.ingest_id, request.submitted_by)
    brought = stated_restrictions.lacking(repository, plan, known) if plan.sip.submitted.summary.is_from_a_dip else ()
    added = Spool(evolve(one, by=curator.actor, at=now()) for one in brought)
    combined = restrictions.added_to(known.restrictions, added)
    new = evolve(as_planned(plan, known), restrictions=combined)
    change, *others = _changes(plan, len(added))
    with _joining(curator, plan, is_collection=known.is_collection):
        after = curator.revise(plan.stored, new, change)
    restricting.take_back_dips(curator, after.asset_id)
    for other in others:
        _log(curator, after.external_id, other)
    return evolve(plan, stored=after, commit=after.head)


@contextmanager
def _joining(curator: Curator, plan: Plan, *, is_collection: bool) -> Iterator[None]:
    """A DSpace package may come before its parent's, for which an empty collection then stands in."""
    repository, locations, parent = curator.repository, curator.locations, plan.joins
    if parent and not _is_or_was_stored(repository, locations, parent):
        with curator.holding(ids.asset_id(parent)) as history:
            if history is None:
                curator.create_collection(parent, parent, None)
        collection_named(repository, locations, parent)
    needs_the_lock = (parent and is_collection) or _holds_and_retention(plan)
    with repository.catalogue.lock(NESTING_LOCK) if needs_the_lock else nullcontext():
        if parent and is_collection:
            require_no_cycle(repository, locations, plan.sip.external_id, parent)
        yield


def _is_or_was_stored(repository: Repository, locations: Locations, external_id: str) -> bool:
    with suppress(Lost):
        return repository.find(locations, ids.asset_id(external_id)) is not None
    return True
