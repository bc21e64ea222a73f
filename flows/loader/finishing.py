"""An ingest's result, its Cleanup, and which of Done, Held, LoaderError and Fatal it ends in."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from attrs import evolve, field, frozen

from gumleaf.base import stopping
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, ContentError, GumleafError, Problem, classify, fault, summary_of
from gumleaf.base.spill import Spool
from gumleaf.base.stopping import Stopped
from gumleaf.catalogue import lag
from gumleaf.flows.loader.loading import Loading
from gumleaf.flows.loader.migration import note_outcome
from gumleaf.flows.runtime import endings, reports
from gumleaf.flows.runtime.endings import Ending, tolerated
from gumleaf.flows.runtime.history import name_for
from gumleaf.flows.runtime.states import Visit, state
from gumleaf.ingest.inbox import placing, review
from gumleaf.ingest.plan import effects
from gumleaf.ingest.request import Request
from gumleaf.model import ids
from gumleaf.model.results import FAILURES, IngestOutcome, IngestResult, Lag, failure_of

_LAST_STATES = {"held": "Held", "rejected": "LoaderError", "error": "Fatal", "cancelled": "Fatal"}


@frozen
class Outcome:
    name: IngestOutcome
    problems: Spool[Problem] = field(factory=Spool)


def failure(run: Loading, error: Exception | Stopped) -> Outcome:
    known = run.translated(error)
    if (stored := run.stored) and known.problems[0].code == Code.CATALOGUE_UNAVAILABLE:
        with suppress(GumleafError):  # If the catalogue is back, an error would be the last word, and untrue.
            stored.catalogue_late(run.repository)
            return Outcome(stored.entry.record.change)
    if stored and known.problems[0].code == Code.INTERRUPTED:  # Whoever has taken over its lock catalogues it.
        return Outcome(stored.entry.record.change)
    # If recovery took this run for dead and cleared its folder, what the run then missed is no fault of the SIP.
    if isinstance(known, ContentError) and run.is_open and not run.work.exists():
        known = fault(Code.INTERRUPTED, f"This run lost its work folder: {known}")
    return Outcome(failure_of(known), known.all_problems)


def result_of(run: Loading, outcome: Outcome, name: str, ingest_id: str) -> IngestResult:
    """From the values of the states that the run has reached."""
    result = IngestResult(outcome=outcome.name, sip=name, ingest_id=ingest_id)
    if scan := run.scan:
        result = evolve(result, virus_scan=scan.verdict)
    if sip := run.sip:
        result = evolve(result, external_id=sip.external_id, files=sip.files, bytes=sip.bytes)
        result = evolve(result, asset_id=ids.asset_id(sip.external_id), checksums_verified=sip.findings.checksums)
    if received := run.received:
        result = evolve(result, sip_digests=received.digests)
    if compared := run.compared:
        result = evolve(result, checksums_verified=len(compared.matched))
        if compared.outcome == "duplicate" and len({one.asset_id for one in compared.matched}) == 1:
            package = compared.matched[0]
            result = evolve(result, external_id=package.external_id, asset_id=package.asset_id)
            result = evolve(result, version=package.version, revision=package.revision)
    if plan := run.plan:
        result = evolve(result, changes=plan.changes)
        if plan.edit:
            result = evolve(result, virus_scan=plan.edit.virus_scan)
            result = result if outcome.name in FAILURES else evolve(result, moved=dict(plan.edit.moves.pairs))
    if identified := run.identified:
        result = evolve(result, formats=dict(identified.counts.most_common()), validity=dict(identified.validity))
    stored = run.stored
    if place := stored.entry.record if stored else plan and plan.commit:
        result = evolve(result, version=place.version, revision=place.revision)
        result = evolve(result, lagging=_lagging(run, result))
    if (fields := run.field_changes) and outcome.name not in FAILURES:
        result = evolve(result, changed_fields=fields.names(stored.entry.description.fields if stored else None))
    return endings.with_problems(run, result, outcome.problems)


def _lagging(run: Loading, result: IngestResult) -> list[Lag]:
    if not (result.asset_id and (late := sorted(run.repository.late_names))):
        return []
    dates: Mapping[str, datetime | None] = dict.fromkeys(late, now())
    with suppress(GumleafError), run.repository.catalogue.reading() as connection:
        dates = {name: lag.of_asset(connection, name, result.asset_id) for name in late}
    return [Lag(name, 1, since) for name, since in dates.items() if since]


def ending_for(result: IngestResult, callback: str | None = None) -> Ending:
    if result.problems:
        summary = summary_of(result.problems, result.problem_count)
    else:
        summary = f"Version {result.version}, revision {result.revision}" if result.version else "Nothing was stored"
    failed = result.outcome in FAILURES
    return Ending(name_for(result.outcome), summary, failed, _LAST_STATES.get(result.outcome, "Done"), callback)


def finish(run: Loading, request: Request, outcome: Outcome) -> IngestResult:
    stopping.current().carry_through()
    result = result_of(run, outcome, request.name, request.ingest_id)
    if request.dry_run:
        is_sound = outcome.name not in FAILURES
        result = evolve(result, outcome="valid" if is_sound else outcome.name, would_be=outcome.name)
    if request.edit:
        result = evolve(result, external_id=result.external_id or request.given.id)
        if (plan := run.plan) and plan.edit:  # If it is held, a later change to the asset must show.
            request = evolve(request, edit=request.edit.model_copy(update={"of": plan.edit.of}))
    is_beyond_departments = result.outcome == "held" and run.plan and run.plan.is_for_the_whole_archive
    request = evolve(request, place=None if is_beyond_departments else _place_of(run) or request.place)
    if result.outcome == "held" and (plan := run.plan) and not request.dry_run:
        with tolerated(run):
            request = evolve(request, effects=effects.of(plan, run.field_changes.before if run.field_changes else {}))
    note_outcome(run, result.outcome)
    result, callback = cleanup(run, request, result)
    ending, advice = ending_for(result, callback), ""
    if result.outcome == "held":
        advice = reports.how_to_decide(result.ingest_id)
        ending = evolve(ending, summary=f"{advice} {ending.summary}")  # First, because a long message is cut.

    def publish(final: IngestResult) -> None:
        # A batch's receipt has its items. Hundreds of reports without a remark would bury those that have one.
        if not request.is_of_a_batch or final.problems or final.warnings:
            reports.ingest_report(final, advice)
        if not request.dry_run:
            subject, label = final.asset_id or final.ingest_id, final.external_id or final.sip
            reports.event(f"gumleaf.ingest.{final.outcome}", subject, label, final.as_dict())

    return endings.end(run, result, ending, publish)


def _place_of(run: Loading) -> str | None:
    """Only a sender who may change the asset gets as far as a plan."""
    if plan := run.plan:
        if plan.before or run.stored:
            return ids.asset_id(plan.sip.external_id)
        return plan.joins and ids.asset_id(plan.joins)
    return run.place


@state("Cleanup")
def cleanup(run: Loading, request: Request, result: IngestResult) -> Visit[tuple[IngestResult, str | None]]:
    """Clears up, and puts the SIP where its outcome says.

    Gives the result and the id of its callback. Only a SIP that cannot be held changes the outcome.
    """
    if not (request.source and result.outcome == "held"):  # What was downloaded becomes the held copy.
        with tolerated(run):
            run.clear()
    if not run.is_open or request.dry_run:
        return Visit((result, None))
    repository, callback = run.repository, None
    if result.outcome == "held":
        try:
            if request.ticket:
                review.note_holder(repository.home, request.ticket, run.id)
            placing.place_sip(repository, request, result, run.id)
        except (OSError, GumleafError) as error:
            result = endings.with_problems(run, evolve(result, outcome="error"), classify(error).all_problems)
    calls_back = ["CallbackUrl"] if repository.settings.callback_url else []
    result = evolve(result, states=[*result.states, "Cleanup", *calls_back, _LAST_STATES.get(result.outcome, "Done")])
    with tolerated(run):
        if result.outcome == "error":
            placing.place_sip(repository, request, result, run.id)
    with tolerated(run):
        callback = placing.log(repository, request, result)
        # A SIP is let go only once its result is logged. Otherwise its retry, which finds the work done, logs it.
        if result.outcome not in ("held", "error"):
            run.warnings.extend(placing.place_sip(repository, request, result, run.id))
    return Visit((result, callback))
