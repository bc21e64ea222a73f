"""Depositing, and following what becomes of it."""

from typing import Annotated, Literal

from fastapi import APIRouter, Header
from starlette.responses import JSONResponse, Response

from gumleaf.api import Archive
from gumleaf.model.results import IngestOutcome
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.parameters import Blank, MaybeText, Number, Text
from gumleaf.web.rendering import PAGE_SIZE, page

router = APIRouter(include_in_schema=False)


@router.get("/deposit")
def form(me: Annotated[Caller, by_session(Archive.deposit)]) -> Response:
    return page(me.request, "deposit", collections=me.archive.collections(with_totals=False))


@router.post("/deposits")
def deposit(
    me: Annotated[Caller, by_session(Archive.deposit)],
    name: Text,
    id: MaybeText = None,
    collection: MaybeText = None,
    audience: MaybeText = None,
    title: MaybeText = None,
    creator: MaybeText = None,
    date: MaybeText = None,
    description: MaybeText = None,
    idempotency_key: Annotated[MaybeText, Header()] = None,
) -> Response:
    """The page's script sends the package as the body. What is left empty keeps what the package says."""
    typed = {"title": title, "creator": creator, "date": date, "description": description}
    fields, length = {field: value for field, value in typed.items() if value}, transfers.length_of(me.request)
    result = me.archive.deposit(
        name,
        transfers.body_of(me.request),
        id,
        length=length,
        fields=fields,
        collection=collection,
        audience=audience,
        key=idempotency_key,
    )
    return JSONResponse({"next": f"/deposits/{result.ingest_id}"}, 202)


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
