"""Asking for a deletion, and deciding on it."""

from typing import Annotated

from fastapi import APIRouter, Form
from starlette.responses import Response

from gumleaf.api import Archive
from gumleaf.base.problems import UsageError
from gumleaf.operations import (
    ApproveDeletion,
    CancelDeletion,
    RequestDeletion,
)
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.pages.jobs import watch
from gumleaf.web.parameters import Text, Typed
from gumleaf.web.rendering import page

router = APIRouter(include_in_schema=False)


@router.get("/deletions")
def deletions(me: Annotated[Caller, by_session(Archive.deletions)]) -> Response:
    return page(me.request, "deletions", deletions=me.archive.deletions()[::-1])


@router.post("/deletions")
def request_deletion(
    me: Annotated[Caller, by_session(RequestDeletion)], id: Text, path: Text | None = None, reason: Typed = ""
) -> Response:
    return watch(me.start(RequestDeletion(id, reason, path)))


@router.post("/deletions/{request_id}/approve")
def approve_deletion(
    me: Annotated[Caller, by_session(ApproveDeletion)], request_id: Text, sure: Annotated[bool, Form()] = False
) -> Response:
    if not sure:
        raise UsageError("Confirm that this cannot be undone.")
    return watch(me.start(ApproveDeletion(request_id)))


@router.post("/deletions/{request_id}/cancel")
def cancel_deletion(me: Annotated[Caller, by_session(CancelDeletion)], request_id: Text) -> Response:
    return watch(me.start(CancelDeletion(request_id)))
