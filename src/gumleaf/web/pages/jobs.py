"""The page on which a person waits for an operation, and reads its result."""

from typing import Annotated

from fastapi import APIRouter
from starlette.responses import RedirectResponse, Response

from gumleaf.operations import (
    Retrieve,
)
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.jobs import Job
from gumleaf.web.rendering import page

router = APIRouter(prefix="/jobs", include_in_schema=False)
_PATIENCE_SECONDS = 2


def watch(job: Job) -> Response:
    return RedirectResponse(f"/jobs/{job.id}", 303)


@router.get("/{job_id}")
def job(me: Annotated[Caller, by_session(Retrieve)], job_id: str) -> Response:
    found = me.desk.jobs.of(me.actor, job_id)
    result = found.result() if found.has_ended(_PATIENCE_SECONDS) else None
    results = result if isinstance(result, list) else [] if result is None else [result]
    return page(me.request, "job", job=found, is_running=result is None, results=results)


@router.get("/{job_id}/download")
def download(me: Annotated[Caller, by_session(Retrieve)], job_id: str) -> Response:
    return transfers.dip_of(me, job_id)
