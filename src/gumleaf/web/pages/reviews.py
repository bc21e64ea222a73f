"""Deciding on SIPs that are held."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form
from starlette.responses import Response

from gumleaf.api import Archive
from gumleaf.operations import Review
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.pages.jobs import watch
from gumleaf.web.parameters import Text, Typed
from gumleaf.web.rendering import page

router = APIRouter(include_in_schema=False)


@router.get("/reviews")
def reviews(me: Annotated[Caller, by_session(Archive.held)]) -> Response:
    return page(me.request, "reviews", held=me.archive.held())


@router.post("/reviews/{ingest_id}")
def decide(
    me: Annotated[Caller, by_session(Review)],
    ingest_id: Text,
    decision: Annotated[Literal["accept", "reject"], Form()],
    reason: Typed = "",
    seen: Typed = "",
) -> Response:
    return watch(me.start(Review(ingest_id, decision, reason=reason, seen=seen)))
