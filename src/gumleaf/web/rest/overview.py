"""The archive as a whole, checks of one asset, and this API's description."""

from typing import Annotated

from fastapi import Depends, Request
from pydantic import Field
from starlette.responses import JSONResponse, Response

from gumleaf.api import Archive
from gumleaf.model.findings import ExamineResult
from gumleaf.model.log import FeedEntry, LogVerification
from gumleaf.model.results import AuditResult, ReplicationResult, Table
from gumleaf.operations import Audit, Examine, Replicate
from gumleaf.reporting.status import Status
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, by_token, open_to_all
from gumleaf.web.parameters import Limit, Text
from gumleaf.web.rest.answers import BYTES, answer, awaited, listing, many, many_of_a_job, one, router_for

router = router_for("archive")


@router.get("/status", responses=one(Status))
def status(me: Annotated[Caller, by_token(Archive.status)]) -> Response:
    """What is waiting, held and damaged."""
    return answer(me.archive.status())


@router.get("/report", responses=BYTES, response_class=Response)
def report(me: Annotated[Caller, by_token(Archive.report)]) -> Response:
    """The report's figures, as CSV."""
    return transfers.text_file("report.csv", [me.archive.report().csv()])


@router.get("/log", responses=many(FeedEntry))
def log(
    me: Annotated[Caller, by_token(Archive.log_feed)],
    after: Annotated[int, Field(ge=0, le=10**15)] = 0,
    limit: Limit = 100,
) -> Response:
    """A feed of changes. Ask again with `next` as `after`, and no entry is missed or repeated."""
    entries = me.archive.log_feed(after, limit)
    return listing(Table(entries), next=entries[-1].sequence if entries else after)


@router.get("/log/verification", responses=one(LogVerification))
def verify_log(me: Annotated[Caller, by_token(Archive.verify_log)]) -> Response:
    """Looks for a changed or missing entry, in every location and in the catalogue."""
    return answer(me.archive.verify_log())


@router.post("/audits", responses=many_of_a_job(AuditResult))
def audit_all(me: Annotated[Caller, by_token(Audit)]) -> Response:
    """Verifies and repairs every copy of every asset."""
    return awaited(me.start(Audit(all=True)))


@router.post("/assets/{asset_id}/audit", responses=many_of_a_job(AuditResult))
def audit(me: Annotated[Caller, by_token(Audit)], asset_id: Text) -> Response:
    """Verifies and repairs every copy."""
    return awaited(me.start(Audit([asset_id])))


@router.post("/replications", responses=many_of_a_job(ReplicationResult))
def replicate(me: Annotated[Caller, by_token(Replicate)]) -> Response:
    """Fills and verifies the late locations now."""
    return awaited(me.start(Replicate()))


@router.post("/assets/{asset_id}/examine", responses=many_of_a_job(ExamineResult))
def examine(me: Annotated[Caller, by_token(Examine)], asset_id: Text) -> Response:
    """Scans, identifies and validates its files again, and indexes their text."""
    return awaited(me.start(Examine([asset_id])))


@router.get("/openapi.json", dependencies=[Depends(open_to_all)], include_in_schema=False)
def description(request: Request) -> Response:
    return JSONResponse(request.app.openapi())
