"""Collections, audiences and restrictions."""

from datetime import date
from typing import Annotated

from starlette.responses import Response

from gumleaf.api import Archive
from gumleaf.catalogue.collections import Collection
from gumleaf.catalogue.publishing import Foreseen
from gumleaf.model.curation import Audience, AudienceSetting
from gumleaf.model.edits import first_and_others
from gumleaf.model.keeping import Due
from gumleaf.model.results import CurationResult, Explanation
from gumleaf.operations import AddCollection, Move, Restrict, Retain, SetAudience, SetLegalHold
from gumleaf.web.callers import Caller, by_token
from gumleaf.web.parameters import Limit, Text
from gumleaf.web.rest.answers import Body, awaited, listing, many, of_a_job, router_for

router = router_for("curating")


class Restriction(Body):
    reason: Text
    until: date | None = None
    path: Text | list[Text] | None = None
    hide: bool = False


@router.post("/assets/{asset_id}/restrictions", responses=of_a_job(CurationResult))
def restrict(me: Annotated[Caller, by_token(Restrict)], asset_id: Text, restriction: Restriction) -> Response:
    """Restricts an asset, a collection, or each file or folder in `path`, through the day `until`."""
    path, more = first_and_others(restriction.path)
    order = Restrict(asset_id, restriction.reason, restriction.until, path=path, hide=restriction.hide, more_paths=more)
    return awaited(me.start(order))


@router.delete("/assets/{asset_id}/restrictions", responses=of_a_job(CurationResult))
def lift(
    me: Annotated[Caller, by_token(Restrict)],
    asset_id: Text,
    reason: Text = "",
    which: Text | None = None,
    all: bool = False,
    path: Text | None = None,
) -> Response:
    """Ends its only restriction, or those whose ids are in `which`, parted by commas, or `all` of its own."""
    return awaited(me.start(Restrict(asset_id, reason, lift=True, which=which, all=all, path=path)))


class Reason(Body):
    reason: Text


@router.post("/assets/{asset_id}/legal-holds", responses=of_a_job(CurationResult))
def place_a_legal_hold(me: Annotated[Caller, by_token(SetLegalHold)], asset_id: Text, hold: Reason) -> Response:
    """Refuses every deletion in and below it."""
    return awaited(me.start(SetLegalHold(asset_id, hold.reason)))


@router.delete("/assets/{asset_id}/legal-holds", responses=of_a_job(CurationResult))
def end_a_legal_hold(
    me: Annotated[Caller, by_token(SetLegalHold)], asset_id: Text, reason: Text = "", which: Text | None = None
) -> Response:
    """It takes another archivist than the one who has set it, or has asked for a deletion that it stops."""
    return awaited(me.start(SetLegalHold(asset_id, reason, lift=True, which=which)))


class NewRetention(Reason):
    until: date


@router.put("/assets/{asset_id}/retention", responses=of_a_job(CurationResult))
def retain(me: Annotated[Caller, by_token(Retain)], asset_id: Text, new: NewRetention) -> Response:
    """Refuses every deletion in and below it through that day."""
    return awaited(me.start(Retain(asset_id, new.until, new.reason)))


@router.delete("/assets/{asset_id}/retention", responses=of_a_job(CurationResult))
def end_a_retention(me: Annotated[Caller, by_token(Retain)], asset_id: Text, reason: Text = "") -> Response:
    return awaited(me.start(Retain(asset_id, reason=reason, lift=True)))


@router.get("/due", responses=many(Due))
def due(me: Annotated[Caller, by_token(Archive.due)], days: int = 30) -> Response:
    """The retention dates, restrictions and grants that end within so many days."""
    return listing(me.archive.due(days))


class NewAudience(Body):
    audience: AudienceSetting
    masters: bool = False


@router.put("/assets/{asset_id}/audience", responses=of_a_job(CurationResult))
def set_audience(me: Annotated[Caller, by_token(SetAudience)], asset_id: Text, new: NewAudience) -> Response:
    """Says whom an asset or a collection is for."""
    return awaited(me.start(SetAudience(asset_id, new.audience, new.masters)))


@router.get("/assets/{asset_id}/if-public", responses=many(Foreseen))
def if_public(me: Annotated[Caller, by_token(Archive.if_public)], asset_id: Text, limit: Limit = 1000) -> Response:
    """What the public would find if it were for the public."""
    return listing(me.archive.if_public(asset_id, limit=limit))


@router.get("/assets/{asset_id}/access", responses=many(Explanation))
def explain(
    me: Annotated[Caller, by_token(Archive.explain)], asset_id: Text, name: Text | None = None, path: Text | None = None
) -> Response:
    """What the account `name`, or else the public, may do with it, and why."""
    return listing(me.archive.explain(asset_id, name, path))


class Place(Body):
    collection: Text | None


@router.put("/assets/{asset_id}/collection", responses=of_a_job(CurationResult))
def move(me: Annotated[Caller, by_token(Move)], asset_id: Text, place: Place) -> Response:
    """Puts it into a collection, or with null into none."""
    return awaited(me.start(Move(asset_id, place.collection)))


@router.get("/collections", responses=many(Collection))
def collections(me: Annotated[Caller, by_token(Archive.collections)]) -> Response:
    """Each is followed by those below it."""
    return listing(me.archive.collections())


class NewCollection(Body):
    id: Text
    title: Text
    parent: Text | None = None
    retitle: bool = False
    audience: Audience | None = None


@router.post("/collections", responses=of_a_job(CurationResult))
def add_collection(me: Annotated[Caller, by_token(AddCollection)], new: NewCollection) -> Response:
    """Adds a collection. An id in use is refused, unless `retitle` asks to give that collection the title."""
    return awaited(me.start(AddCollection(new.id, new.title, new.parent, new.retitle, new.audience)))
