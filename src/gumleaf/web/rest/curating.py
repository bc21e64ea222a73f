"""Editing, collections, restrictions and deletion."""

from datetime import date
from typing import Annotated

from pydantic import Field
from starlette.responses import Response

from gumleaf.catalogue.collections import Collection
from gumleaf.model.deletions import DeletionResult
from gumleaf.model.results import CurationResult, IngestResult
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, by_token
from gumleaf.web.parameters import Text
from gumleaf.web.rest.answers import UPLOAD, Body, awaited, listing, many, of_a_job, router_for

router = router_for("curating")


class Edit(Body):
    fields: dict[Text, list[Text]] = Field(default_factory=dict)
    remove: list[Text] = Field(default_factory=list)
    of: Text | None = None


@router.patch("/assets/{asset_id}", responses=of_a_job(IngestResult))
def edit(me: Annotated[Caller, by_token("edit")], asset_id: Text, edit: Edit) -> Response:
    """Sets fields, and removes files from the next version. It is held if `of`, such as v2r3, is not the latest."""
    return awaited(me.start("edit", asset_id, **edit.model_dump()))


@router.put("/assets/{asset_id}/files/{path:anypath}", responses=of_a_job(IngestResult), openapi_extra=UPLOAD)
def add_file(me: Annotated[Caller, by_token("edit")], asset_id: Text, path: Text) -> Response:
    """Adds or replaces one file, as a new version."""
    return awaited(transfers.add_file(me, asset_id, path))


class Restriction(Body):
    reason: Text
    until: date | None = None


@router.post("/assets/{asset_id}/restrictions", responses=of_a_job(CurationResult))
def restrict(me: Annotated[Caller, by_token("restrict")], asset_id: Text, restriction: Restriction) -> Response:
    """Restricts an asset or a collection, through the day `until`."""
    return awaited(me.start("restrict", asset_id, restriction.reason, until=restriction.until))


@router.delete("/assets/{asset_id}/restrictions", responses=of_a_job(CurationResult))
def lift(me: Annotated[Caller, by_token("restrict")], asset_id: Text, reason: Text = "") -> Response:
    """Ends all of its own restrictions."""
    return awaited(me.start("restrict", asset_id, reason, lift=True))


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


@router.post("/collections", responses=of_a_job(CurationResult))
def add_collection(me: Annotated[Caller, by_token("add_collection")], new: NewCollection) -> Response:
    """Adds a collection, or gives one a new title."""
    return awaited(me.start("add_collection", new.id, new.title, new.parent))


@router.get("/deletions", responses=many(DeletionResult))
def deletions(me: Annotated[Caller, by_token("deletions")]) -> Response:
    """Every request, the oldest first."""
    found = me.archive.deletions()
    return listing(found, found.total)


class DeletionRequest(Body):
    id: Text
    reason: Text
    file: Text | None = None


@router.post("/deletions", responses=of_a_job(DeletionResult))
def request_deletion(me: Annotated[Caller, by_token("request_deletion")], asked: DeletionRequest) -> Response:
    """Withdraws an asset or a file, until the request is approved or cancelled."""
    return awaited(me.start("request_deletion", asked.id, asked.reason, file=asked.file))


@router.post("/deletions/{request_id}/approve", responses=of_a_job(DeletionResult))
def approve_deletion(me: Annotated[Caller, by_token("approve_deletion")], request_id: Text) -> Response:
    """Erases it for good. It takes another person than the one who asked."""
    return awaited(me.start("approve_deletion", request_id))


@router.post("/deletions/{request_id}/cancel", responses=of_a_job(DeletionResult))
def cancel_deletion(me: Annotated[Caller, by_token("cancel_deletion")], request_id: Text) -> Response:
    """Makes it available again."""
    return awaited(me.start("cancel_deletion", request_id))
