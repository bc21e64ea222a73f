"""The archive as a whole: what needs attention, collections, files, the report and the log."""

from datetime import timedelta
from typing import Annotated, Literal

from fastapi import APIRouter
from starlette.responses import Response

from gumleaf.access import links
from gumleaf.api import Archive
from gumleaf.base.clock import now
from gumleaf.catalogue.file_listing import ArchivedFile
from gumleaf.model import as_csv
from gumleaf.model.jobs import Job
from gumleaf.model.log import LogEntry
from gumleaf.model.results import Risk
from gumleaf.operations import Audit, Replicate
from gumleaf.reporting.figures import RISKS
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.pages.jobs import watch
from gumleaf.web.parameters import MaybeText, Number
from gumleaf.web.rendering import PAGE_SIZE, page

router = APIRouter(include_in_schema=False)
_RECENT, _RECENT_JOBS = 8, 200


@router.get("/")
def home(me: Annotated[Caller, by_session(Archive.search)]) -> Response:
    archive = me.archive
    status = archive.status() if me.may("status") else None
    recent = archive.ingests(limit=_RECENT) if me.may("ingests") else None
    waits = archive.attention() if me.may("attention") else None
    jobs = archive.jobs(limit=_RECENT_JOBS) if me.may("jobs") else ()
    return page(
        me.request,
        "home",
        waits=waits,
        recalled=[one for one in jobs if _is_news(me, one)],
        status=status,
        recent=recent,
        collections=archive.collections(with_totals=False),
    )


def _is_news(me: Caller, job: Job) -> bool:
    """A retrieval of their own that they may have stopped waiting for."""
    is_recent = not job.ended or job.ended > now() - timedelta(days=7)
    return job.has_awaited_recall and job.actor == me.actor.name and job.outcome != "cancelled" and is_recent


@router.post("/replicate")
def replicate(me: Annotated[Caller, by_session(Replicate)]) -> Response:
    return watch(me.start(Replicate()))


@router.post("/audit")
def audit_all(me: Annotated[Caller, by_session(Audit)]) -> Response:
    return watch(me.start(Audit(all=True)))


@router.get("/collections")
def collections(me: Annotated[Caller, by_session(Archive.collections)]) -> Response:
    return page(me.request, "collections", collections=me.archive.collections())


@router.get("/links.csv")
def links_as_csv(
    me: Annotated[Caller, by_session(Archive.links)], system: Literal["atom", "archivesspace"], id: MaybeText = None
) -> Response:
    return transfers.text_file(f"links-for-{system}.csv", links.as_csv(system, me.archive.links(id)))


@router.get("/files")
def files(me: Annotated[Caller, by_session(Archive.files)], risk: Risk, p: Number = 1) -> Response:
    found = me.archive.files(risk=risk, limit=PAGE_SIZE, offset=(p - 1) * PAGE_SIZE)
    return page(me.request, "risk", files=found, heading=RISKS[risk], p=p)


@router.get("/report")
def report(me: Annotated[Caller, by_session(Archive.report)]) -> Response:
    return page(me.request, "report_page", figures=me.archive.report().figures)


@router.get("/report.csv")
def report_as_csv(me: Annotated[Caller, by_session(Archive.report)]) -> Response:
    return transfers.csv_file("report.csv", [me.archive.report().csv()])


@router.get("/files.csv")
def files_as_csv(me: Annotated[Caller, by_session(Archive.report)]) -> Response:
    return transfers.csv_file("files.csv", as_csv.lines(me.archive.files(), ArchivedFile))


@router.get("/log.csv")
def log_as_csv(me: Annotated[Caller, by_session(Archive.log)], id: MaybeText = None) -> Response:
    return transfers.csv_file("log.csv", as_csv.lines(me.archive.log(id), LogEntry))


@router.get("/log")
def log(me: Annotated[Caller, by_session(Archive.log)], id: MaybeText = None, p: Number = 1) -> Response:
    """The latest entries come first."""
    total = me.archive.log(id, limit=0).total
    end = max(total - (p - 1) * PAGE_SIZE, 0)
    entries = me.archive.log(id, limit=min(PAGE_SIZE, end), offset=max(end - PAGE_SIZE, 0))
    return page(me.request, "log", entries=list(entries)[::-1], total=total, id=id, p=p)


@router.get("/log/verification")
def verify_log(me: Annotated[Caller, by_session(Archive.verify_log)]) -> Response:
    return page(me.request, "log_verification", found=me.archive.verify_log())
