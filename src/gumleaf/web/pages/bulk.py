"""Deliveries, sheets and conversions. Each can be checked first."""

from typing import Annotated

from fastapi import APIRouter, Form
from starlette.responses import Response

from gumleaf.api import Archive
from gumleaf.operations import Batch, Convert, EditSheet, ExportSheet, ImportArchivematica
from gumleaf.web import bulk
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.pages.jobs import watch, watch_from_a_script
from gumleaf.web.parameters import ChosenAudience, MaybeTyped, Text, Ticked, Typed
from gumleaf.web.rendering import page

router = APIRouter(include_in_schema=False)


@router.get("/delivery")
def delivery_form(me: Annotated[Caller, by_session(Batch)]) -> Response:
    return page(me.request, "delivery", collections=me.archive.collections(with_totals=False))


@router.post("/deliveries")
def deliver(
    me: Annotated[Caller, by_session(Batch)],
    upload: Typed,
    sheet: MaybeTyped = None,
    dry_run: Ticked = True,
    collection: MaybeTyped = None,
    audience: ChosenAudience = None,
) -> Response:
    return watch_from_a_script(bulk.deliver(me, upload, sheet, dry_run, collection, audience))


@router.get("/import")
def import_form(me: Annotated[Caller, by_session(Archive.import_source)]) -> Response:
    url, user = me.archive.import_source()
    return page(me.request, "import", url=url, user=user, collections=me.archive.collections(with_totals=False))


@router.post("/imports")
def import_archivematica(
    me: Annotated[Caller, by_session(ImportArchivematica)],
    user: MaybeTyped = None,
    dry_run: Ticked = True,
    collection: MaybeTyped = None,
    audience: ChosenAudience = None,
) -> Response:
    return watch(me.start(ImportArchivematica(None, user, dry_run, None, collection, audience)))


@router.get("/sheet")
def sheet_form(me: Annotated[Caller, by_session(EditSheet)]) -> Response:
    return page(me.request, "sheet", collections=me.archive.collections(with_totals=False))


@router.post("/sheet/export")
def export(
    me: Annotated[Caller, by_session(ExportSheet)],
    query: Typed = "",
    collection: MaybeTyped = None,
    format: Annotated[bulk.SheetFormat, Form()] = "xlsx",
) -> Response:
    return watch(bulk.export_a_sheet(me, [], query, collection, format))


@router.post("/sheet")
def edit_by_sheet(me: Annotated[Caller, by_session(EditSheet)], sheet: Typed, dry_run: Ticked = True) -> Response:
    return watch_from_a_script(bulk.edit_by_sheet(me, sheet, dry_run))


@router.post("/asset/convert")
def convert(
    me: Annotated[Caller, by_session(Convert)], id: Text, format: Typed, to: Typed, dry_run: Ticked = True
) -> Response:
    return watch(me.start(Convert(format, to, [id], dry_run)))
