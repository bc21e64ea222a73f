"""Asking for a deletion, and deciding on it."""

from typing import Annotated

from fastapi import APIRouter, Form
from starlette.responses import Response

from gumleaf.api import Archive
from gumleaf.base.problems import UsageError
from gumleaf.operations import ApproveDeletion, CancelDeletion, RequestDeletion
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.pages.jobs import watch
from gumleaf.web.parameters import MaybeTyped, Number, Text, Ticked, Typed, TypedValue
from gumleaf.web.rendering import page

router = APIRouter(include_in_schema=False)


@router.get("/deletions")
def deletions(me: Annotated[Caller, by_session(Archive.deletions)], p: Number = 1) -> Response:
    return page(me.request, "deletions", deletions=me.archive.deletions()[::-1], p=p)


@router.get("/deletions/{request_id}/certificate")
def certificate(me: Annotated[Caller, by_session(Archive.certificate)], request_id: Text) -> Response:
    made = me.archive.certificate(request_id)
    return transfers.text_file(f"certificate-{made.request_id[:8]}.html", made.html())


@router.post("/deletions")
def request_deletion(
    me: Annotated[Caller, by_session(RequestDeletion)],
    id: Text = "",
    path: Text | None = None,
    ids: TypedValue = "",
    field: Annotated[Text | None, Form()] = None,
    reason: Typed = "",
) -> Response:
    if not (named := [one.strip() for one in (id, *ids.splitlines()) if one.strip()]):
        raise UsageError("Name what is to be deleted.")
    if field is None and "field" in me.request.state.form:  # It must not pass for a request about the whole.
        raise UsageError("Name the field.")
    return watch(me.start(RequestDeletion(named[0], reason, path, field, named[1:] or None)))


@router.post("/deletions/{request_id}/approve")
def approve_deletion(
    me: Annotated[Caller, by_session(ApproveDeletion)], request_id: Text, sure: Ticked = False, seen: MaybeTyped = None
) -> Response:
    if not sure:
        raise UsageError("Confirm that this cannot be undone.")
    return watch(me.start(ApproveDeletion(request_id, seen)))


@router.post("/deletions/{request_id}/cancel")
def cancel_deletion(me: Annotated[Caller, by_session(CancelDeletion)], request_id: Text) -> Response:
    return watch(me.start(CancelDeletion(request_id)))
