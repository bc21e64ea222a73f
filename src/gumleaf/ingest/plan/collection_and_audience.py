"""The collection that a SIP puts its asset into, and the audience that it gives it, as far as its sender may."""

from attrs import evolve

from gumleaf import policy
from gumleaf.aip import salvage
from gumleaf.base.problems import Code, ContentError, Problem, UnknownAsset, first_of, rejection
from gumleaf.curation import collections
from gumleaf.curation.curator import collection_named
from gumleaf.identity.register import Register
from gumleaf.ingest.plan import new_curation, review_reasons, stated_restrictions
from gumleaf.ingest.plan.model import Plan
from gumleaf.ingest.request import Request
from gumleaf.model import ids
from gumleaf.model.actions import Action
from gumleaf.model.curation import AUDIENCES, Audience, Curation, is_wider
from gumleaf.policy import Principal, Target, targets
from gumleaf.preservation import stored_curation
from gumleaf.repository import Repository


def placed(repository: Repository, request: Request, plan: Plan) -> Plan:
    """With the collection that the asset joins. One that is in a collection stays there, since that may restrict it."""
    locations, external_id, place = plan.locations, plan.sip.external_id, new_curation.place_in_dspace(plan.sip)
    known, review, warnings = new_curation.inherited(repository, plan), plan.review, list(plan.warnings)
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
        wanted = _parent_in_dspace(repository, plan, place.parent, warnings)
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
    return evolve(plan, warnings=(*warnings, *first_of(stated_restrictions.warnings(repository, plan, known))))


def _parent_in_dspace(repository: Repository, plan: Plan, parent: str, warnings: list[Problem]) -> str | None:
    """It need not be stored yet. None if its id is that of an asset."""
    try:
        return collection_named(repository, plan.locations, parent)
    except UnknownAsset:
        return ids.checked(parent)
    except ContentError as error:
        if error.problems[0].code != Code.ID_TAKEN:
            raise
        warnings += error.problems
        return None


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
    known = new_curation.as_planned(plan, new_curation.inherited(repository, plan))
    return _audience_in(repository, plan, known, request.sender(repository.settings), known.collection)


def _is_a_stand_in(plan: Plan, known: Curation) -> bool:
    """An empty collection that was made because a member came before its DSpace package."""
    return known.is_collection and plan.type == "migration" and not salvage.record_of_version(plan.reader).files
