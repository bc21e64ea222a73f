"""Asking for a deletion, and deciding on it."""

from typing import Annotated

from starlette.responses import Response

from gumleaf.model.deletions import DeletionResult
from gumleaf.web.callers import Caller, by_token
from gumleaf.web.parameters import Text
from gumleaf.web.rest.answers import Body, awaited, listing, many, of_a_job, router_for

router = router_for("curating")


@router.get("/deletions", responses=many(DeletionResult))
def deletions(me: Annotated[Caller, by_token("deletions")]) -> Response:
    """Every request, the oldest first."""
    found = me.archive.deletions()
    return listing(found, found.total)


class DeletionRequest(Body):
    id: Text
    reason: Text
    file: Text | None = None


@router.post("/deletions", responses=of_a_job(DeletionResult))
def request_deletion(me: Annotated[Caller, by_token("request_deletion")], asked: DeletionRequest) -> Response:
    """Withdraws an asset or a file, until the request is approved or cancelled."""
    return awaited(me.start("request_deletion", asked.id, asked.reason, file=asked.file))


@router.post("/deletions/{request_id}/approve", responses=of_a_job(DeletionResult))
def approve_deletion(me: Annotated[Caller, by_token("approve_deletion")], request_id: Text) -> Response:
    """Erases it for good. It takes another person than the one who asked."""
    return awaited(me.start("approve_deletion", request_id))


@router.post("/deletions/{request_id}/cancel", responses=of_a_job(DeletionResult))
def cancel_deletion(me: Annotated[Caller, by_token("cancel_deletion")], request_id: Text) -> Response:
    """Makes it available again."""
    return awaited(me.start("cancel_deletion", request_id))
