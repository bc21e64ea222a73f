"""The collection and the restrictions that a SIP's commit gets: all that the asset has, and what the SIP adds."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from itertools import chain

from attrs import evolve

from gumleaf.administration import collections, curating, log, restricting
from gumleaf.administration.curating import NESTING_LOCK, Change, Curator
from gumleaf.aip import salvage
from gumleaf.aip.build import Aip
from gumleaf.base.problems import Code, ContentError, Problem, SystemFault, UnknownAsset, rejection
from gumleaf.base.text import count
from gumleaf.ingest import doubts
from gumleaf.ingest.classify import Plan
from gumleaf.ingest.request import Request
from gumleaf.metadata import dspace, restrictions
from gumleaf.metadata.mets import Mets
from gumleaf.model import ids
from gumleaf.model.curation import Curation, Restriction
from gumleaf.model.files import FileRecord
from gumleaf.model.log import LogEntry
from gumleaf.preservation import curation
from gumleaf.repository import Repository
from gumleaf.sip.model import Sip


def placed(repository: Repository, request: Request, plan: Plan) -> Plan:
    """With the collection that the asset joins. One that is in a collection stays there, since that may restrict it."""
    locations, external_id, place = plan.locations, plan.sip.external_id, _place_in_dspace(plan.sip)
    known, review, warnings = _inherited(repository, plan), plan.review, list(plan.warnings)
    if known.is_collection and plan.type not in ("duplicate", "committed"):
        if plan.sip.files and plan.edit:
            raise rejection(Code.ID_TAKEN, f"{external_id} is a collection, so only its fields can be edited.")
        if plan.sip.files and not place.is_collection:
            raise rejection(Code.ID_TAKEN, f"{external_id} is the id of a collection. Give the package another.")
        if plan.stored and not salvage.record_of_version(plan.reader).files:  # It has only waited for its package.
            review = tuple(doubt for doubt in review if doubt != doubts.ID_IN_USE)
    if any(one.reason == curation.UNREADABLE and not one.is_lifted for one in known.restrictions):
        warnings.append(Problem(Code.RESTRICTED, "", f"{curation.UNREADABLE}. It is restricted until that is lifted."))
    wanted = None
    if request.given.collection:
        wanted = curating.collection_named(repository, locations, request.given.collection)
    elif place.parent and not known.collection and (not plan.stored or _is_a_stand_in(plan, known)):
        try:
            wanted = curating.collection_named(repository, locations, place.parent)
        except UnknownAsset:
            wanted = ids.checked(place.parent)
        except ContentError as error:
            if error.problems[0].code != Code.ID_TAKEN:
                raise
            warnings += error.problems
    if wanted and known.collection and wanted != known.collection:
        message = f"The asset stays in {known.collection}. `gumleaf collection move` puts it into {wanted}."
        warnings.append(Problem(Code.COLLECTION_KEPT, "", message))
    if wanted == external_id:
        raise rejection(Code.COLLECTION_CYCLE, f"{external_id} cannot be put into itself.")
    return evolve(plan, joins=None if known.collection else wanted, review=review, warnings=tuple(warnings))


def _is_a_stand_in(plan: Plan, known: Curation) -> bool:
    return known.is_collection and plan.type == "migration" and not salvage.record_of_version(plan.reader).files


def _inherited(repository: Repository, plan: Plan) -> Curation:
    reader = plan.reader if plan.stored else None
    return curation.inherited(repository, ids.asset_id(plan.sip.external_id), reader, plan.loss)


def _place_in_dspace(sip: Sip) -> dspace.Place:
    file = sip.content.get("mets.xml") if sip.kind in ("mets", "bag") and sip.has_own_mets else None
    if file and file.place:
        with suppress(ContentError):  # ValidateMetadata reports it.
            return dspace.place_of(Mets(file.on_its_own(), "mets.xml"))
    return dspace.Place()


@contextmanager
def curated(repository: Repository, plan: Plan, aip: Aip) -> Iterator[Curation]:
    """For the commit that the caller makes within this. Every commit of the loader passes here."""
    made, known = aip.record, _inherited(repository, plan)
    curator = Curator(repository, plan.locations, made.ingest_id, made.submitted_by)
    stated = (evolve(one, by=made.submitted_by, at=made.at) for one in _stated(plan, aip, known))
    combined = restrictions.added_to(known.restrictions, stated)
    added = len(combined) - len(known.restrictions)
    if aip.record.kind != "metadata":
        followed = restrictions.following_their_files(known.restrictions, _new_content(plan, aip))
        combined = restrictions.added_to(combined, followed)
    content = _stored_content(plan) if aip.record.kind == "metadata" else _new_content(plan, aip)
    if added or aip.record.kind == "edit":
        combined = restrictions.added_to(combined, restrictions.following_into_copies(combined, content))
    is_collection = known.is_collection or (not plan.stored and _place_in_dspace(plan.sip).is_collection)
    with _joining(curator, plan, is_collection=is_collection):
        yield Curation(is_collection=is_collection, collection=known.collection or plan.joins, restrictions=combined)
    if plan.stored and (added or restricting.restricts(curator, plan.joins)):
        restricting.take_back_dips(curator, made.asset_id)
    with suppress(SystemFault):  # The SIP is stored, and its record says the same.
        if is_collection and not plan.stored:
            _log(curator, made.external_id, Change("collection", "added", "From a DSpace package"))
        if plan.joins:
            _log(curator, made.external_id, collections.moved(None, plan.joins))
        if added:
            _log(curator, made.external_id, Change("restriction", "set", f"{count(added, 'restriction')} from a SIP"))


def _log(curator: Curator, external_id: str, change: Change) -> None:
    entry = LogEntry(
        type=change.type, outcome=change.outcome, external_id=external_id, actor=curator.actor, detail=change.detail
    )
    log.record(curator.repository, entry)


def join(repository: Repository, request: Request, plan: Plan) -> Plan:
    """For a duplicate that has only a collection to add."""
    assert plan.stored
    known, curator = (
        _inherited(repository, plan),
        Curator(repository, plan.locations, request.ingest_id, request.submitted_by),
    )
    with _joining(curator, plan, is_collection=known.is_collection):
        after = curator.revise(plan.stored, evolve(known, collection=plan.joins), collections.moved(None, plan.joins))
    if restricting.restricts(curator, plan.joins):
        restricting.take_back_dips(curator, after.asset_id)
    return evolve(plan, stored=after, commit=after.head)


@contextmanager
def _joining(curator: Curator, plan: Plan, *, is_collection: bool) -> Iterator[None]:
    """A DSpace package may come before its parent's, for which an empty collection then stands in."""
    repository, locations, parent = curator.repository, curator.locations, plan.joins
    if parent and not repository.find(locations, ids.asset_id(parent)):
        with curator.holding(ids.asset_id(parent)) as history:
            if history is None:
                curator.create_collection(parent, parent, None)
        curating.collection_named(repository, locations, parent)
    with repository.catalogue.lock(NESTING_LOCK) if parent and is_collection else nullcontext():
        if parent and is_collection:
            curating.require_no_cycle(repository, locations, plan.sip.external_id, parent)
        yield


def _stated(plan: Plan, aip: Aip, known: Curation) -> Iterator[Restriction]:
    document = plan.sip.submitted
    if aip.record.kind == "metadata":
        return restrictions.stated(document, _stored_content(plan), known.restrictions)
    content = _new_content(plan, aip)
    originals = restrictions.stated_by_originals(document, content)
    return chain(originals, restrictions.stated(document, content, known.restrictions))


def _new_content(plan: Plan, aip: Aip) -> restrictions.Content:
    def opened(file: FileRecord) -> Mets | None:
        """A file that the SIP does not bring was read when it came."""
        brought = plan.sip.content.get(file.path)
        return Mets(brought.on_its_own(), file.path) if brought and brought.place else None

    return restrictions.Content(lambda: aip.files, opened)


def _stored_content(plan: Plan) -> restrictions.Content:
    reader, head = plan.reader, plan.reader.history.head
    return restrictions.Content(partial(salvage.files, reader, head), partial(reader.xml_file, head))
