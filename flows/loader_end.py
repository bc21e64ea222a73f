"""How every ingest ends: Cleanup, CallbackUrl, and one of Done, Held, LoaderError and Fatal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from attrs import evolve

from gumleaf.base.problems import Code, ContentError, GumleafError, Problem, classify, fault
from gumleaf.flows import reports
from gumleaf.flows.endings import END, callback_url
from gumleaf.flows.run import Run, ending, state
from gumleaf.ingest import cleanup as placing
from gumleaf.ingest.request import Request
from gumleaf.model.results import IngestOutcome, IngestResult

R = TypeVar("R", bound=IngestResult)
END_STATES = {"held": "Held", "rejected": "LoaderError", "error": "Fatal"}


def finish(run: Run, request: Request, outcome: IngestOutcome, problems: Sequence[Problem]) -> IngestResult:
    would_be = outcome if request.dry_run else None
    outcome = "valid" if request.dry_run and outcome not in ("rejected", "error") else outcome
    result = IngestResult(
        outcome=outcome,
        would_be=would_be,
        sip=request.name,
        ingest_id=request.ingest_id,
        problems=list(problems),
        **run.record(),
    )
    result, callback = cleanup(run, request, result)
    if callback:
        callback_url(run, callback)
    END[END_STATES.get(result.outcome, "Done")](run, summary(result))
    result = evolve(result, **run.record())
    reports.ingest_report(result)
    if not request.dry_run:
        reports.event(
            f"gumleaf.ingest.{result.outcome}",
            result.asset_id or result.ingest_id,
            result.external_id or result.sip,
            result.as_dict(),
        )
    return ended(result)


def failure(run: Run, error: Exception) -> tuple[IngestOutcome, tuple[Problem, ...]]:
    known = run.translated(error)
    # If recovery took this run for dead and cleared its folder, what the run then missed is no fault of the SIP.
    if isinstance(known, ContentError) and run.is_open and not run.work.exists():
        known = fault(Code.INTERRUPTED, f"This run lost its work folder: {known}")
    return "rejected" if isinstance(known, ContentError) else "error", known.problems


def ended(result: R) -> R:
    name = result.outcome.title().replace("_", "")
    return ending(result, name, summary(result), failed=result.outcome in ("rejected", "error"))


def summary(result: IngestResult) -> str:
    if result.problems:
        return str(GumleafError(result.problems))
    return f"Version {result.version}, revision {result.revision}" if result.version else "Nothing was stored"


@state("Cleanup")
def cleanup(run: Run, request: Request, result: IngestResult) -> tuple[IngestResult, str | None]:
    """Returns the result and the id of its callback. Only a SIP that cannot be held changes the outcome."""
    with tolerated(run):
        run.clear()
    if not run.is_open or request.dry_run:
        return result, None
    repository, callback = run.repository, None
    if result.outcome == "held":
        try:
            placing.place_sip(repository, request, result, run.id)
        except (OSError, GumleafError) as error:
            result = evolve(result, outcome="error", problems=list(classify(error).problems))
    calls_back = ["CallbackUrl"] if repository.settings.callback_url else []
    result = evolve(result, states=[*result.states, "Cleanup", *calls_back, END_STATES.get(result.outcome, "Done")])
    with tolerated(run):
        if result.outcome == "error":
            placing.place_sip(repository, request, result, run.id)
    with tolerated(run):
        callback = placing.log(repository, result)
        # A SIP is let go only once its result is logged. Otherwise its retry, which finds the work done, logs it.
        if result.outcome not in ("held", "error"):
            run.warnings += placing.place_sip(repository, request, result, run.id)
    return result, callback


@contextmanager
def tolerated(run: Run) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        run.warnings.append(
            Problem(Code.CLEANUP_FAILED, "", f"A later run will finish the clean-up: {classify(error)}")
        )
