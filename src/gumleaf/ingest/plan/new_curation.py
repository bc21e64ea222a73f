"""The collection, audience and restrictions that a SIP's commit gets: all that the asset has, and what the SIP adds."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain, islice

from attrs import evolve

from gumleaf import policy
from gumleaf.aip import salvage
from gumleaf.aip.build import Aip
from gumleaf.aip.lineage import Lineage
from gumleaf.aip.loss import Lost
from gumleaf.auditlog import log
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, ContentError, Damage, Problem, SystemFault, UnknownAsset, first_of, rejection
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.text import count
from gumleaf.curation import audiences, collections, restricting
from gumleaf.curation.curator import NESTING_LOCK, Change, Curator, collection_named, require_no_cycle
from gumleaf.identity.register import Register
from gumleaf.ingest.edits.clashes import description_of
from gumleaf.ingest.plan import deleted_content, moved_restrictions, review_reasons
from gumleaf.ingest.plan.sip_type import Plan
from gumleaf.ingest.request import Request
from gumleaf.metadata import dspace, restrictions
from gumleaf.metadata.content import Content, PlacedMets
from gumleaf.metadata.mets import Mets
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.model.curation import AUDIENCES, INFERRED, Audience, Curation, FileRestrictions, Restriction, is_wider
from gumleaf.model.files import FileRecord
from gumleaf.model.log import LEGAL_HOLD, RETENTION, LogEntry
from gumleaf.policy import Principal, Target, targets
from gumleaf.preservation import stored_curation
from gumleaf.repository import Repository
from gumleaf.sip.model import Sip
from gumleaf.storage.locations import Locations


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
            review = tuple(doubt for doubt in review if doubt != review_reasons.ID_IN_USE)
    warnings += stored_curation.warnings_of(known)
    wanted, sender = None, request.sender(repository.settings)
    if request.given.collection:
        wanted = collections.to_add_to(repository, locations, sender, request.given.collection)
    elif place.parent and not known.collection and (not plan.stored or _is_a_stand_in(plan, known)):
        try:
            wanted = collection_named(repository, locations, place.parent)
        except UnknownAsset:
            wanted = ids.checked(place.parent)
        except ContentError as error:
            if error.problems[0].code != Code.ID_TAKEN:
                raise
            warnings += error.problems
    if not (request.given.collection or policy.allows(sender, Action.ADD, Target())):
        wanted = _by_a_grant(repository, plan, known, sender, wanted)
    is_staff = _is_staff_of_it(repository, plan, known, sender, wanted)
    if request.given.audience and not is_staff:
        raise rejection(
            Code.NOT_ALLOWED, f"Only an archivist of this asset chooses its audience, and {sender.name} is none."
        )
    if wanted and known.collection and wanted != known.collection:
        where = known.collection if is_staff else "its collection"
        message = f"The asset stays in {where}, and does not go into {wanted}. `gumleaf collection move` moves it."
        warnings.append(Problem(Code.COLLECTION_KEPT, "", message))
    if wanted == external_id:
        raise rejection(Code.COLLECTION_CYCLE, f"{external_id} cannot be put into itself.")
    audience = _audience_given(request, known, warnings)
    is_joining = wanted and not known.collection and (plan.stored or plan.loss)
    if is_joining and not is_staff and _would_gain_a_grant(repository, plan, known, wanted):
        message = f"The asset stays outside {wanted}, whose grants would cover it. One of its archivists can move it."
        warnings.append(Problem(Code.COLLECTION_KEPT, "", message))
        wanted = None
    if plan.stored and request.given.collection and wanted and not (known.collection or audience):
        before, after = (_audience_in(repository, plan, known, sender, one) for one in (None, wanted))
        if is_wider(after, before) and not is_staff:
            message = f"The asset is for {before}, and {wanted} would open it to {after}. An archivist can move it."
            warnings.append(Problem(Code.COLLECTION_KEPT, "", message))
            wanted = None
        elif after != before:
            warnings.append(Problem(Code.AUDIENCE_CHANGED, "", f"It was for {before}, and is now for {after}."))
    plan = evolve(plan, joins=None if known.collection else wanted, audience=audience, review=review)
    return evolve(plan, warnings=(*warnings, *first_of(_warnings_of_rights(repository, plan, known))))


def _audience_given(request: Request, known: Curation, warnings: list[Problem]) -> Audience | None:
    """None where it changes nothing. A sheet's column or a field may close an asset, and never opens one."""
    audience, had = request.given.audience, known.audience
    named = {one.strip().lower() for one in request.given.fields.get("audience", ())}
    if "staff" in named:
        audience = "staff"
    elif named.intersection(AUDIENCES) - {audience}:
        message = "The field audience is only a description, and opens nothing. `gumleaf audience` opens an asset."
        warnings.append(Problem(Code.AUDIENCE_KEPT, "", message))
        audience = audience and min(audience, *(one for one in AUDIENCES if one in named), key=AUDIENCES.index)
    # Someone may have closed it since, also by leaving that to its collection.
    if audience and had and is_wider(audience, "staff" if had == "inherit" else had):
        message = f"Its audience stays {had}, as was chosen earlier. `gumleaf audience` opens it to {audience}."
        warnings.append(Problem(Code.AUDIENCE_KEPT, "", message))
        return None
    return None if audience == had else audience


def _target(repository: Repository, plan: Plan, own: Curation, collection: str | None) -> Target:
    asset_id = ids.asset_id(plan.sip.external_id)
    return targets.within(repository, plan.locations, asset_id, plan.stored, evolve(own, collection=collection))


def _audience_in(repository: Repository, plan: Plan, own: Curation, who: Principal, collection: str | None) -> Audience:
    return policy.audience_of(who, _target(repository, plan, own, collection))


def _is_staff_of_it(repository: Repository, plan: Plan, own: Curation, who: Principal, wanted: str | None) -> bool:
    """Where it lies, or where a new one is to."""
    if policy.is_staff(who) or not who.grants:
        return policy.is_staff(who)
    place = own.collection if plan.before or plan.loss else wanted
    return policy.allows(who, Action.MANAGE, _target(repository, plan, own, place))


def _would_gain_a_grant(repository: Repository, plan: Plan, own: Curation, collection: str | None) -> bool:
    above = _target(repository, plan, own, collection).line[1:]
    return any(one.is_in_force and one.asset_id in above for one in Register.of(repository).read().grants.values())


def _by_a_grant(repository: Repository, plan: Plan, own: Curation, who: Principal, stated: str | None) -> str | None:
    """The collection that the SIP of someone joins who may deposit only in some, and has named none."""
    if stated and policy.allows(who, Action.ADD, _target(repository, plan, own, stated)):
        return stated
    if plan.before or plan.loss:
        return None
    if usual := policy.usual_collection(who):
        return usual
    raise rejection(Code.NOT_ALLOWED, f"{who.name} may deposit only in some collections. Say which one this is for.")


def audience_after(repository: Repository, request: Request, plan: Plan) -> Audience:
    known = _as_planned(plan, _inherited(repository, plan))
    return _audience_in(repository, plan, known, request.sender(repository.settings), known.collection)


def _is_a_stand_in(plan: Plan, known: Curation) -> bool:
    return known.is_collection and plan.type == "migration" and not salvage.record_of_version(plan.reader).files


def _inherited(repository: Repository, plan: Plan) -> Curation:
    reader = plan.reader if plan.stored else None
    known = stored_curation.inherited(repository, ids.asset_id(plan.sip.external_id), reader, plan.loss)
    if plan.edit and plan.edit.moves:
        known = evolve(
            known, restrictions=moved_restrictions.after(known.restrictions, plan.edit, plan.latest_place[0])
        )
    return _without_those_stated_anew(plan, deleted_content.with_former_rights(repository, plan, known))


def _without_those_stated_anew(plan: Plan, known: Curation) -> Curation:
    """A lift outlasts a SIP that is sent again. But an editor who sets a field that closes the asset means it."""
    if not (
        plan.edit and plan.stored and any(one.is_lifted and one.key.startswith(INFERRED) for one in known.restrictions)
    ):
        return known
    before, after = (
        DiskDict((one.key, None) for one in restrictions.stated(evolve(_own_mets(plan), document=document), ()))
        for document in (description_of(plan.reader, plan.stored.head), plan.sip.document)
    )
    kept = (one for one in known.restrictions if not one.is_lifted or one.key in before or one.key not in after)
    return evolve(known, restrictions=Spool(kept))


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
    stated = (evolve(one, by=made.submitted_by, at=made.at) for one in _stated(repository, plan, known))
    combined = restrictions.added_to(known.restrictions, stated)
    added = len(combined) - len(known.restrictions)
    combined = restrictions.added_to(combined, moved_restrictions.coming_back(known.restrictions, plan))
    if made.kind == "metadata":
        combined = restrictions.added_to(combined, _restricting_copies(plan, combined))
    content = _own_mets(plan).content if made.kind == "metadata" else Content(lambda: aip.files, plan.sip.xml_file)
    combined = restrictions.added_to(combined, restrictions.following_their_files(combined, content))
    # A new version may be the first to say that a file in an earlier DIP is a copy of a restricted one.
    may_cover_more = added or any(one.path and not one.is_over(made.at.date()) for one in combined)
    is_one_now = plan.brought.is_collection or _place_in_dspace(plan.sip).is_collection
    is_collection = known.is_collection or (not plan.stored and is_one_now)
    with _joining(curator, plan, is_collection=is_collection):
        yield evolve(_as_planned(plan, known), is_collection=is_collection, restrictions=combined)
    if plan.stored and (may_cover_more or plan.joins or plan.audience):
        restricting.take_back_dips(curator, made.asset_id)
    with suppress(SystemFault):  # The SIP is stored, and its record says the same.
        if is_collection and not plan.stored:
            source = "an export" if plan.sip.rights else "a DSpace package"
            _log(curator, made.external_id, Change("collection", "added", f"From {source}"))
        if plan.joins:
            _log(curator, made.external_id, collections.moved(None, plan.joins))
        if plan.audience:
            _log(curator, made.external_id, audiences.changed_to(plan.audience))
        if added:
            _log(curator, made.external_id, _restricted_by_a_sip(added))
        for change in _kept_by_a_sip(plan):
            _log(curator, made.external_id, change)


def _as_planned(plan: Plan, known: Curation) -> Curation:
    holds, retention = (*known.legal_holds, *plan.brought.legal_holds), plan.brought.retention or known.retention
    known = evolve(known, legal_holds=holds, retention=retention, masters=known.masters or plan.brought.masters)
    return evolve(known, collection=known.collection or plan.joins, audience=plan.audience or known.audience)


def _kept_by_a_sip(plan: Plan) -> list[Change]:
    """Without their reasons, which are a SIP's text and so must stay out of the log."""
    kept = [Change(RETENTION, "set", f"Until {one.until}, from a SIP") for one in [plan.brought.retention] if one]
    return [Change(LEGAL_HOLD, "set", f"From a SIP, as {one.id}") for one in plan.brought.legal_holds] + kept


def _log(curator: Curator, external_id: str, change: Change) -> None:
    entry = LogEntry(
        type=change.type, outcome=change.outcome, external_id=external_id, actor=curator.actor, detail=change.detail
    )
    log.record(curator.repository, entry)


def curates(repository: Repository, plan: Plan) -> bool:
    """Whether a duplicate adds a collection or an audience, or is a DIP that brings restrictions with it."""
    if plan.joins or plan.audience or not plan.sip.submitted.summary.is_from_a_dip:
        return bool(plan.joins or plan.audience)
    return bool(_kept_by_a_sip(plan)) or any(_new_restrictions(repository, plan, _inherited(repository, plan)))


def curate(repository: Repository, request: Request, plan: Plan) -> Plan:
    """For such a duplicate."""
    assert plan.stored
    known = _inherited(repository, plan)
    curator = Curator(repository, plan.locations, request.ingest_id, request.submitted_by)
    brought = _new_restrictions(repository, plan, known) if plan.sip.submitted.summary.is_from_a_dip else ()
    added = Spool(evolve(one, by=curator.actor, at=now()) for one in brought)
    combined = restrictions.added_to(known.restrictions, added)
    new = evolve(_as_planned(plan, known), restrictions=combined)
    changes = [collections.moved(None, plan.joins)] if plan.joins else []
    changes += [audiences.changed_to(plan.audience)] if plan.audience else []
    change, *others = changes + ([_restricted_by_a_sip(len(added))] if added else []) + _kept_by_a_sip(plan)
    with _joining(curator, plan, is_collection=known.is_collection):
        after = curator.revise(plan.stored, new, change)
    restricting.take_back_dips(curator, after.asset_id)
    for other in others:
        _log(curator, after.external_id, other)
    return evolve(plan, stored=after, commit=after.head)


def _restricted_by_a_sip(number: int) -> Change:
    return Change("restriction", "set", f"{count(number, 'restriction')} from a SIP")


@contextmanager
def _joining(curator: Curator, plan: Plan, *, is_collection: bool) -> Iterator[None]:
    """A DSpace package may come before its parent's, for which an empty collection then stands in."""
    repository, locations, parent = curator.repository, curator.locations, plan.joins
    if parent and not _is_or_was_stored(repository, locations, parent):
        with curator.holding(ids.asset_id(parent)) as history:
            if history is None:
                curator.create_collection(parent, parent, None)
        collection_named(repository, locations, parent)
    needs_the_lock = (parent and is_collection) or _kept_by_a_sip(plan)
    with repository.catalogue.lock(NESTING_LOCK) if needs_the_lock else nullcontext():
        if parent and is_collection:
            require_no_cycle(repository, locations, plan.sip.external_id, parent)
        yield


def _is_or_was_stored(repository: Repository, locations: Locations, external_id: str) -> bool:
    with suppress(Lost):
        return repository.find(locations, ids.asset_id(external_id)) is not None
    return True


def _stated(repository: Repository, plan: Plan, known: Curation) -> Iterator[Restriction]:
    """What an export brings comes first, since its METS may state what had been lifted."""
    if not (brought := plan.brought.restrictions):
        return _stated_in_its_mets(repository, plan, known)
    known = evolve(known, restrictions=restrictions.added_to(known.restrictions, brought))
    combined = restrictions.added_to(known.restrictions, _stated_in_its_mets(repository, plan, known))
    return chain(brought, islice(combined, len(known.restrictions), None))


def _stated_in_its_mets(repository: Repository, plan: Plan, known: Curation) -> Iterator[Restriction]:
    """Fields that were given beside the SIP, in whatever way, are only in the METS that it is stored with."""
    sip, own = plan.sip, _own_mets(plan)
    found = restrictions.stated(own, known.restrictions)
    if sip.files:
        found = chain(restrictions.stated_by_the_package(own), found)
    if sip.document is not sip.submitted:
        found = chain(found, restrictions.stated(evolve(own, document=sip.document), known.restrictions))
    # A DIP repeats the restrictions of its collections. Back in one of those, the asset does not get them as its own.
    of_collections: set[str] = set()
    with suppress(Damage, SystemFault):
        collection = (known.collection or plan.joins) if sip.submitted.summary.is_from_a_dip else None
        for _, above in stored_curation.above(repository, plan.locations, collection):
            of_collections.update(one.key for one in above.restrictions if not one.path)
    return (one for one in found if one.path or one.key not in of_collections)


def _new_restrictions(repository: Repository, plan: Plan, known: Curation) -> Iterator[Restriction]:
    combined = restrictions.added_to(known.restrictions, _stated(repository, plan, known))
    return islice(combined, len(known.restrictions), None)


def _warnings_of_rights(repository: Repository, plan: Plan, known: Curation) -> Iterator[Problem]:
    """Of each restriction that the depositor may not have meant as one, and of rights that could not be read."""
    if plan.type in ("duplicate", "committed"):
        return
    for one in _new_restrictions(repository, plan, known):
        if one.key.startswith(INFERRED) and not one.is_lifted:
            said = f"It is restricted {f'from {one.since} ' if one.since else ''}{one.term} ({one.reason})."
            yield Problem(Code.RESTRICTED, one.path, f"{said} An archivist can lift the restriction {one.id}.")
    for one in moved_restrictions.coming_back(known.restrictions, plan):
        said = f"What arrived under this path has since been moved, and is restricted {one.term}. So is this."
        yield Problem(Code.RESTRICTED, one.path, f"{said} An archivist can lift {one.id}.")
    if not plan.edit:
        own = _own_mets(plan)
        for mets in chain([own], own.of_the_package() if plan.sip.files else ()):
            yield from restrictions.passed_over(mets)


def _restricting_copies(plan: Plan, known: Iterable[Restriction]) -> Iterator[Restriction]:
    """A revision writes no file list. So where it is the first to name a copy, that gets restrictions of its own."""
    if not (of_files := FileRestrictions(one for one in known if not one.is_lifted)):
        return
    mets = evolve(_own_mets(plan), document=plan.sip.document)
    before = Spool(mets.content)
    for was, file in zip(before, Lineage(before).for_a_new_commit(mets, before), strict=True):
        for original in set(file.made_from).difference(was.made_from):
            digest = file.sha256 if file.size else ""
            yield from (evolve(one, path=file.path, sha256=digest) for one in of_files.at(original.path))


def _own_mets(plan: Plan) -> PlacedMets:
    if plan.stored and (plan.type == "metadata_update" or not plan.sip.files):
        return PlacedMets(plan.sip.submitted, stored_curation.content_of(plan.reader, plan.stored.head))

    def listing() -> Iterator[FileRecord]:
        for path, file in plan.sip.content.pairs():
            original_path = plan.sip.original_paths.get(path, "")
            yield FileRecord("content", path, "", 0, file.size, 0, file.digests, original_path=original_path)

    return PlacedMets(plan.sip.submitted, Content(listing, plan.sip.xml_file))
