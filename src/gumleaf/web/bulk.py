"""The operations on many items, with the files that they need as uploads. The pages and the API share them."""

from dataclasses import replace
from typing import Any, Literal

from gumleaf.base.problems import UsageError
from gumleaf.ingest import uploading
from gumleaf.model import names
from gumleaf.model.curation import Audience
from gumleaf.operations import Batch, EditSheet, ExportSheet
from gumleaf.web.callers import Caller, Started

SheetFormat = Literal["xlsx", "csv"]


def _place_of(me: Caller, upload_id: str) -> str:
    return str(me.archive.upload(upload_id, whole=True).path)


def deliver(
    me: Caller, upload: str, sheet: str | None, dry_run: bool, collection: str | None, audience: Audience | None
) -> Started:
    if not names.CONTAINER_SUFFIX.search(folder := _place_of(me, upload)):
        raise UsageError("A delivery is a folder, or a zip, tar or 7z of one.")
    return me.start(Batch(folder, _place_of(me, sheet) if sheet else None, dry_run, None, collection, audience))


def edit_by_sheet(me: Caller, upload: str, dry_run: bool) -> Started:
    return me.start(EditSheet(_place_of(me, upload), dry_run))


def export_a_sheet(
    me: Caller, ids: list[str], query: str | None, collection: str | None, format: SheetFormat
) -> Started:
    """It is written into the folder of an empty upload, so that it expires with that."""
    place = me.archive.begin_upload(uploading.EXPORT, 0).path.with_name(f"assets.{format}")
    return me.start(ExportSheet(str(place), ids, query, collection))


def carry_out(me: Caller, job_id: str) -> Started:
    """Does what one's own dry run has tried, or runs a delivery again."""
    order: Any = me.archive.job_result(job_id)[0]
    if me.archive.job(job_id).actor != me.actor.name or order.size != "many items" or not hasattr(order, "dry_run"):
        raise UsageError("Only a delivery, a sheet or a conversion of your own can be carried out from here.")
    return me.start(replace(order, dry_run=False))
