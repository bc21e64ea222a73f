"""The jobs, and the page on which a person waits for one and reads its result."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter
from starlette.responses import JSONResponse, RedirectResponse, Response

from gumleaf.api import Archive
from gumleaf.base.clock import now
from gumleaf.base.problems import Cancelled, GumleafError, Problem, UsageError
from gumleaf.jobs.asking import NoResult
from gumleaf.operations import Batch
from gumleaf.web import bulk, errors, transfers
from gumleaf.web.callers import Caller, Started, by_session
from gumleaf.web.parameters import Number, Text
from gumleaf.web.rendering import PAGE_SIZE, page

router = APIRouter(prefix="/jobs", include_in_schema=False)
_PATIENCE_SECONDS = 2
_STILL_NEW = timedelta(seconds=10)


def watch(job: Started) -> Response:
    return RedirectResponse(f"/jobs/{job.id}", 303)


def watch_from_a_script(job: Started) -> Response:
    return JSONResponse({"next": f"/jobs/{job.id}"}, 202)


@router.get("")
def jobs(me: Annotated[Caller, by_session(Archive.jobs)], p: Number = 1) -> Response:
    return page(me.request, "jobs", jobs=me.archive.jobs(limit=PAGE_SIZE, offset=(p - 1) * PAGE_SIZE), p=p)


@router.get("/{job_id}")
def job(me: Annotated[Caller, by_session(Archive.job)], job_id: Text) -> Response:
    found = me.archive.job(job_id)
    if not found.ended and found.created > now() - _STILL_NEW:
        found = Started(me, found.job_id).after(_PATIENCE_SECONDS)
    order, status, failure = None, 200, list[Problem]()
    result: object = []
    try:
        if found.ended:
            order, result = me.archive.job_result(found.job_id)
    except (Cancelled, NoResult):  # Its summary is shown.
        pass
    except (GumleafError, UsageError) as error:
        status, _, failure = errors.explained(error, me)
    results = result if isinstance(result, list) else [result]
    return page(me.request, "job", status, job=found, order=order, result=result, results=results, failure=failure)


@router.post("/{job_id}/cancel")
def cancel(me: Annotated[Caller, by_session(Archive.cancel_job)], job_id: Text) -> Response:
    return watch(Started(me, me.cancel(job_id).job_id))


@router.post("/{job_id}/carry-out")
def carry_out(me: Annotated[Caller, by_session(Batch)], job_id: Text) -> Response:
    return watch(bulk.carry_out(me, job_id))


@router.get("/{job_id}/download")
def download(me: Annotated[Caller, by_session(Archive.job)], job_id: Text) -> Response:
    return transfers.made_by(me, job_id)
