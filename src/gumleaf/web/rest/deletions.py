"""Asking for a deletion, and deciding on it."""

from typing import Annotated

from starlette.responses import Response

from gumleaf.api import Archive
from gumleaf.model.deletions import DeletionResult
from gumleaf.operations import (
    ApproveDeletion,
    CancelDeletion,
    RequestDeletion,
)
from gumleaf.web.callers import Caller, by_token
from gumleaf.web.parameters import Text
from gumleaf.web.rest.answers import Body, awaited, listing, many, of_a_job, router_for

router = router_for("curating")


@router.get("/deletions", responses=many(DeletionResult))
def deletions(me: Annotated[Caller, by_token(Archive.deletions)]) -> Response:
    """Every request, the oldest first."""
    found = me.archive.deletions()
    return listing(found, found.total)


class DeletionRequest(Body):
    id: Text
    reason: Text
    file: Text | None = None


@router.post("/deletions", responses=of_a_job(DeletionResult))
def request_deletion(me: Annotated[Caller, by_token(RequestDeletion)], asked: DeletionRequest) -> Response:
    """Withdraws an asset or a file, until the request is approved or cancelled."""
    return awaited(me.start(RequestDeletion(asked.id, asked.reason, asked.file)))


@router.post("/deletions/{request_id}/approve", responses=of_a_job(DeletionResult))
def approve_deletion(me: Annotated[Caller, by_token(ApproveDeletion)], request_id: Text) -> Response:
    """Erases it for good. It takes another person than the one who asked."""
    return awaited(me.start(ApproveDeletion(request_id)))


@router.post("/deletions/{request_id}/cancel", responses=of_a_job(DeletionResult))
def cancel_deletion(me: Annotated[Caller, by_token(CancelDeletion)], request_id: Text) -> Response:
    """Makes it available again."""
    return awaited(me.start(CancelDeletion(request_id)))
