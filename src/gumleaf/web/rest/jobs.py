"""Following and cancelling jobs."""

from typing import Annotated

from starlette.responses import Response

from gumleaf.api import Archive
from gumleaf.model.jobs import Job
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, Started, by_token
from gumleaf.web.parameters import Limit, Offset, Text
from gumleaf.web.rest.answers import BYTES, RANGE, Running, answer, awaited, listing, many, one, router_for

router = router_for("jobs")


@router.get("/jobs", responses=many(Job))
def jobs(me: Annotated[Caller, by_token(Archive.jobs)], limit: Limit = 50, offset: Offset = 0) -> Response:
    """Those that are open, and then the latest. Staff see everyone's."""
    return listing(me.archive.jobs(limit=limit, offset=offset))


@router.get("/jobs/{job_id}", responses=one(Running, 202))
def job(me: Annotated[Caller, by_token(Archive.job)], job_id: Text) -> Response:
    """Answers as the request that started it would have."""
    return awaited(Started(me, job_id))


@router.post("/jobs/{job_id}/cancel", responses=one(Job))
def cancel_job(me: Annotated[Caller, by_token(Archive.cancel_job)], job_id: Text) -> Response:
    """It is `cancelling` until it has stopped. What it has stored stays."""
    return answer(me.cancel(job_id))


@router.get(
    "/jobs/{job_id}/download", responses=BYTES | {206: BYTES[200]}, response_class=Response, openapi_extra=RANGE
)
def download_dip(me: Annotated[Caller, by_token(Archive.job)], job_id: Text) -> Response:
    """The DIP of a retrieval, the receipt of a delivery, or an exported sheet."""
    return transfers.made_by(me, job_id)
