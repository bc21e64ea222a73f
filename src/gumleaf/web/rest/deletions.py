"""Asking for a deletion, and deciding on it."""

from typing import Annotated

from pydantic import Field
from starlette.responses import Response

from gumleaf.api import Archive
from gumleaf.model.deletions import DeletionResult
from gumleaf.model.edits import first_and_others
from gumleaf.operations import ApproveDeletion, CancelDeletion, RequestDeletion
from gumleaf.reporting.certificates import Certificate
from gumleaf.web.callers import Caller, by_token
from gumleaf.web.parameters import Text
from gumleaf.web.rest.answers import Body, answer, awaited, listing, many, of_a_job, one, router_for

router = router_for("curating")


@router.get("/deletions", responses=many(DeletionResult))
def deletions(me: Annotated[Caller, by_token(Archive.deletions)]) -> Response:
    """Every request, the oldest first."""
    return listing(me.archive.deletions())


class DeletionRequest(Body):
    id: Text | Annotated[list[Text], Field(min_length=1)]
    reason: Text
    file: Text | list[Text] | None = None
    field: Text | None = None


@router.post("/deletions", responses=of_a_job(DeletionResult))
def request_deletion(me: Annotated[Caller, by_token(RequestDeletion)], asked: DeletionRequest) -> Response:
    """Withdraws one asset or several, or files, folders or a field's earlier values, until that is decided."""
    first, *more = [asked.id] if isinstance(asked.id, str) else asked.id
    file, more_files = first_and_others(asked.file)
    return awaited(me.start(RequestDeletion(first, asked.reason, file, asked.field, more or None, more_files)))


@router.get("/deletions/{request_id}/certificate", responses=one(Certificate))
def certificate(me: Annotated[Caller, by_token(Archive.certificate)], request_id: Text) -> Response:
    """Of a deletion that is finished."""
    return answer(me.archive.certificate(request_id))


@router.post("/deletions/{request_id}/approve", responses=of_a_job(DeletionResult))
def approve_deletion(
    me: Annotated[Caller, by_token(ApproveDeletion)], request_id: Text, seen: Text | None = None
) -> Response:
    """Erases it for good. It takes another person than the one who asked."""
    return awaited(me.start(ApproveDeletion(request_id, seen)))


@router.post("/deletions/{request_id}/cancel", responses=of_a_job(DeletionResult))
def cancel_deletion(me: Annotated[Caller, by_token(CancelDeletion)], request_id: Text) -> Response:
    """Makes it available again."""
    return awaited(me.start(CancelDeletion(request_id)))
