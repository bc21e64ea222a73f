"""Depositing, and following what becomes of it."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form
from starlette.responses import JSONResponse, RedirectResponse, Response

from gumleaf.api import Archive
from gumleaf.model.results import IngestOutcome
from gumleaf.operations import TakeBack
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.pages.jobs import watch
from gumleaf.web.parameters import Blank, MaybeText, MaybeTyped, Number, Text, Typed, TypedValue
from gumleaf.web.rendering import PAGE_SIZE, page
from gumleaf.web.rest import uploads

router = APIRouter(include_in_schema=False)
uploads.add_routes(router, by_session)


@router.get("/deposit")
def form(me: Annotated[Caller, by_session(Archive.deposit)], id: MaybeText = None) -> Response:
    asset = me.archive.show(id, with_files=False) if id else None
    return page(me.request, "deposit", asset=asset, collections=me.archive.collections(with_totals=False))


@router.post("/deposits")
def deposit(
    me: Annotated[Caller, by_session(Archive.deposit)],
    upload: Typed,
    package: Typed = "",
    id: MaybeTyped = None,
    collection: MaybeTyped = None,
    audience: MaybeTyped = None,
    title: TypedValue = "",
    creator: TypedValue = "",
    date: TypedValue = "",
    description: TypedValue = "",
) -> Response:
    """What is left empty keeps what the package says."""
    typed = {"title": title, "creator": creator, "date": date, "description": description.replace("\r\n", "\n")}
    fields = {field: value for field, value in typed.items() if value.strip()}
    result = me.archive.deposit(package, (), id, fields=fields, collection=collection, audience=audience, upload=upload)
    return JSONResponse({"next": f"/deposits/{result.ingest_id}"}, 202)


@router.post("/deposits/dismiss")
def dismiss(me: Annotated[Caller, by_session(Archive.dismiss)], key: Annotated[list[Text], Form()]) -> Response:
    me.archive.dismiss(*key)
    return RedirectResponse("/", 303)


@router.post("/deposits/{ingest_id}/take-back")
def take_back(me: Annotated[Caller, by_session(TakeBack)], ingest_id: Text) -> Response:
    return watch(me.start(TakeBack(ingest_id)))


@router.get("/deposits")
def deposits(
    me: Annotated[Caller, by_session(Archive.ingests)],
    outcome: Annotated[IngestOutcome | None, Blank] = None,
    p: Number = 1,
) -> Response:
    found = me.archive.ingests(outcome=outcome, limit=PAGE_SIZE, offset=(p - 1) * PAGE_SIZE)
    return page(me.request, "deposits", ingests=found, outcome=outcome, p=p)


@router.get("/deposits/{ingest_id}")
def result(me: Annotated[Caller, by_session(Archive.ingest_result)], ingest_id: Text) -> Response:
    return page(me.request, "deposited", result=me.archive.ingest_result(ingest_id))


@router.get("/deposits/{ingest_id}/receipt")
def receipt(
    me: Annotated[Caller, by_session(Archive.receipt)], ingest_id: Text, format: Literal["html", "csv"] = "html"
) -> Response:
    return transfers.text_file(
        f"receipt-{ingest_id[:8]}.{format}", me.archive.receipt(ingest_id, as_csv=format == "csv")
    )
