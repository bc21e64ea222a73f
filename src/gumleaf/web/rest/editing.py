"""Changing an asset's fields and files."""

from typing import Annotated

from pydantic import Field
from starlette.responses import Response

from gumleaf import operations
from gumleaf.api import Archive
from gumleaf.catalogue.levels import Branch, Only, Order
from gumleaf.catalogue.seen_descriptions import FileDescription
from gumleaf.model.results import IngestResult
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, by_token
from gumleaf.web.parameters import Limit, MaybeText, Offset, Text, Value
from gumleaf.web.rest.answers import UPLOAD, Body, answer, awaited, listing, many, of_a_job, one, router_for

router = router_for("curating")


class Edit(Body):
    fields: dict[Text, list[Value]] = Field(default_factory=dict)
    remove: list[Text] = Field(default_factory=list)
    of: Text | None = None
    move: dict[Text, Text] = Field(default_factory=dict, description="For each file or folder, its new path.")
    paths: list[Text] | None = Field(None, min_length=1, description="The files and folders that get the fields.")


@router.patch("/assets/{asset_id}", responses=of_a_job(IngestResult))
def edit(me: Annotated[Caller, by_token(operations.Edit)], asset_id: Text, edit: Edit) -> Response:
    """Sets fields, and moves or removes files. It is held if it clashes with a change since `of`."""
    order = operations.Edit(asset_id, edit.fields, remove=edit.remove, of=edit.of, move=edit.move, paths=edit.paths)
    return awaited(me.start(order))


@router.get("/assets/{asset_id}/descriptions/{path:anypath}", responses=one(FileDescription))
def description(me: Annotated[Caller, by_token(Archive.description)], asset_id: Text, path: Text) -> Response:
    """The fields of one file or folder."""
    return answer(me.archive.description(asset_id, path))


@router.get("/assets/{asset_id}/tree", responses=many(Branch))
def tree(
    me: Annotated[Caller, by_token(Archive.tree)],
    asset_id: Text,
    path: Text = "",
    order: Order = "name",
    only: Only | None = None,
    limit: Limit = 200,
    offset: Offset = 0,
) -> Response:
    """What lies directly in a folder, each with the totals and findings of all below it."""
    level = me.archive.tree(asset_id, path, order=order, only=only, limit=limit, offset=offset)
    return listing(level.branches, of=level.of, files=level.files, bytes=level.bytes)


@router.put("/assets/{asset_id}/files/{path:anypath}", responses=of_a_job(IngestResult), openapi_extra=UPLOAD)
def add_file(
    me: Annotated[Caller, by_token(operations.Edit)], asset_id: Text, path: Text, of: MaybeText = None
) -> Response:
    """Adds or replaces one file, as a new version. It is held if that file has changed since `of`, such as v2r3."""
    body, length = transfers.body_of(me.request), transfers.length_of(me.request)
    return awaited(me.started(me.archive.submit_file(operations.Edit(asset_id, of=of), path, body, length)))
