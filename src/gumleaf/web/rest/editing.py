"""Changing an asset's fields and files."""

from typing import Annotated

from pydantic import Field
from starlette.responses import Response

from gumleaf import operations
from gumleaf.model.results import IngestResult
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, by_token
from gumleaf.web.parameters import MaybeText, Text, Value
from gumleaf.web.rest.answers import UPLOAD, Body, awaited, of_a_job, router_for

router = router_for("curating")


class Edit(Body):
    fields: dict[Text, list[Value]] = Field(default_factory=dict)
    remove: list[Text] = Field(default_factory=list)
    of: Text | None = None


@router.patch("/assets/{asset_id}", responses=of_a_job(IngestResult))
def edit(me: Annotated[Caller, by_token(operations.Edit)], asset_id: Text, edit: Edit) -> Response:
    """Sets fields, and removes files from the next version. It is held if it clashes with a change since `of`."""
    return awaited(me.start(operations.Edit(asset_id, edit.fields, remove=edit.remove, of=edit.of)))


@router.put("/assets/{asset_id}/files/{path:anypath}", responses=of_a_job(IngestResult), openapi_extra=UPLOAD)
def add_file(
    me: Annotated[Caller, by_token(operations.Edit)], asset_id: Text, path: Text, of: MaybeText = None
) -> Response:
    """Adds or replaces one file, as a new version. It is held if that file has changed since `of`, such as v2r3."""
    body, length = transfers.body_of(me.request), transfers.length_of(me.request)
    return awaited(transfers.add_file(me, operations.Edit(asset_id, of=of), path, body, length))
