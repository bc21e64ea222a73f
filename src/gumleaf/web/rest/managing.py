"""Collections and restrictions."""

from datetime import date
from typing import Annotated

from starlette.responses import Response

from gumleaf.catalogue.collections import Collection
from gumleaf.model.results import CurationResult
from gumleaf.web.callers import Caller, by_token
from gumleaf.web.parameters import Text
from gumleaf.web.rest.answers import Body, awaited, listing, many, of_a_job, router_for

router = router_for("curating")


class Restriction(Body):
    reason: Text
    until: date | None = None


@router.post("/assets/{asset_id}/restrictions", responses=of_a_job(CurationResult))
def restrict(me: Annotated[Caller, by_token("restrict")], asset_id: Text, restriction: Restriction) -> Response:
    """Restricts an asset or a collection, through the day `until`."""
    return awaited(me.start("restrict", asset_id, restriction.reason, until=restriction.until))


@router.delete("/assets/{asset_id}/restrictions", responses=of_a_job(CurationResult))
def lift(
    me: Annotated[Caller, by_token("restrict")],
    asset_id: Text,
    reason: Text = "",
    which: Text | None = None,
    all: bool = False,
) -> Response:
    """Ends its only restriction, or those whose ids are in `which`, parted by commas, or `all` of its own."""
    return awaited(me.start("restrict", asset_id, reason, lift=True, which=which, all=all))


class Place(Body):
    collection: Text | None


@router.put("/assets/{asset_id}/collection", responses=of_a_job(CurationResult))
def move(me: Annotated[Caller, by_token("move")], asset_id: Text, place: Place) -> Response:
    """Puts it into a collection, or with null into none."""
    return awaited(me.start("move", asset_id, place.collection))


@router.get("/collections", responses=many(Collection))
def collections(me: Annotated[Caller, by_token("collections")]) -> Response:
    """Each is followed by those below it."""
    found = me.archive.collections()
    return listing(found, found.total)


class NewCollection(Body):
    id: Text
    title: Text
    parent: Text | None = None
    retitle: bool = False


@router.post("/collections", responses=of_a_job(CurationResult))
def add_collection(me: Annotated[Caller, by_token("add_collection")], new: NewCollection) -> Response:
    """Adds a collection. An id in use is refused, unless `retitle` asks to give that collection the title."""
    return awaited(me.start("add_collection", new.id, new.title, new.parent, retitle=new.retitle))
