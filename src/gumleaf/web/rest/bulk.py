"""Uploads, and the deliveries, sheets and conversions that are made of them."""

from typing import Annotated

from pydantic import Field
from starlette.responses import Response

from gumleaf.model.curation import Audience
from gumleaf.model.results import ExportedSheet, IngestResult
from gumleaf.operations import Batch, Convert, EditSheet, ExportSheet, ImportArchivematica
from gumleaf.web import bulk
from gumleaf.web.callers import Caller, by_token
from gumleaf.web.parameters import Text
from gumleaf.web.rest import uploads
from gumleaf.web.rest.answers import Body, awaited, many_of_a_job, of_a_job, router_for

router = router_for("ingests")
uploads.add_routes(router, by_token)
_OF_ITEMS = many_of_a_job(IngestResult)


class SheetEdit(Body):
    upload: Text
    dry_run: bool = False


class Delivery(SheetEdit):
    sheet: Text | None = None
    collection: Text | None = None
    audience: Audience | None = None


@router.post("/deliveries", responses=_OF_ITEMS)
def deliver(me: Annotated[Caller, by_token(Batch)], sent: Delivery) -> Response:
    """`upload` is a zip, tar or 7z of the delivery's folder, and `sheet` another upload."""
    return awaited(bulk.deliver(me, sent.upload, sent.sheet, sent.dry_run, sent.collection, sent.audience))


class Import(Body):
    url: Text | None = None
    user: Text | None = None
    dry_run: bool = False
    collection: Text | None = None
    audience: Audience | None = None


@router.post("/imports", responses=_OF_ITEMS)
def import_archivematica(me: Annotated[Caller, by_token(ImportArchivematica)], sent: Import) -> Response:
    """Takes in every AIP of the Storage Service that the settings name. A `url` must be that one's."""
    return awaited(
        me.start(ImportArchivematica(sent.url, sent.user, sent.dry_run, None, sent.collection, sent.audience))
    )


@router.post("/sheets", responses=_OF_ITEMS)
def edit_by_sheet(me: Annotated[Caller, by_token(EditSheet)], sent: SheetEdit) -> Response:
    """Applies what was changed in the sheet that was uploaded."""
    return awaited(bulk.edit_by_sheet(me, sent.upload, sent.dry_run))


class SheetExport(Body):
    ids: list[Text] = Field(default_factory=list)
    query: Text | None = None
    collection: Text | None = None
    format: bulk.SheetFormat = "xlsx"


@router.post("/sheet-exports", responses=of_a_job(ExportedSheet))
def export_a_sheet(me: Annotated[Caller, by_token(ExportSheet)], wanted: SheetExport) -> Response:
    """The header Content-Location of the answer leads to the sheet."""
    return awaited(bulk.export_a_sheet(me, wanted.ids, wanted.query, wanted.collection, wanted.format))


class Conversion(Body):
    format: Text
    to: Text
    dry_run: bool = False


@router.post("/assets/{asset_id}/conversions", responses=_OF_ITEMS)
def convert(me: Annotated[Caller, by_token(Convert)], asset_id: Text, wanted: Conversion) -> Response:
    """Adds a preservation copy beside each file of a format, in an asset or a collection."""
    return awaited(me.start(Convert(wanted.format, wanted.to, [asset_id], wanted.dry_run)))
