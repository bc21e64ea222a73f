"""A person's decision on a held SIP."""

from collections.abc import Callable
from functools import partial

from gumleaf.auditlog import log
from gumleaf.base.text import one_line, printable
from gumleaf.flows.loader import load_request
from gumleaf.flows.runtime import held_runs, reports
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end, logged_if_possible, tolerated
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.run import Run
from gumleaf.ingest.inbox import deposits
from gumleaf.ingest.inbox import review as reviews
from gumleaf.ingest.inbox.tickets import Decision, Ticket
from gumleaf.ingest.request import by_ticket
from gumleaf.model.log import REVIEW, LogEntry
from gumleaf.model.results import IngestResult
from gumleaf.operations import Review, TakeBack


@flow_of(Review)
def review(order: Review, home: str | None) -> IngestResult:
    with Run(home) as run:
        remarks = [order.reason, f"(said to be for {order.by.strip()})" if order.by.strip() else ""]
        decided = Decision(
            accepted=order.decision == "accept",
            by=printable(run.actor.name),
            entered_by=run.actor.entered_by,
            reason=one_line(" ".join(remarks)),
        )
        is_theirs = partial(reviews.is_managed_by, run.open(), run.principal)
        result = _carried_out(run, order.ingest, is_theirs, decided, order.seen, home)
        went_wrong = result.outcome in ("error", "cancelled") or (result.outcome == "rejected" and decided.accepted)
        name = "Failed" if went_wrong else "Held" if result.outcome == "held" else f"{order.decision.title()}ed"
        advice = f". {reports.how_to_decide(result.ingest_id)}" if result.outcome == "held" else ""
        return end(run, result, Ending(name, f"{result.sip}: {result.outcome}{advice}", failed=went_wrong))


@flow_of(TakeBack)
def take_back(order: TakeBack, home: str | None) -> IngestResult:
    with Run(home) as run:
        repository = run.open()
        decided = Decision(accepted=False, by=printable(run.actor.name), reason="It was taken back.")
        result = _carried_out(run, order.ingest, partial(reviews.is_sent_by, run.principal), decided, None, home)
        with tolerated(run):
            deposits.dismiss(repository, run.principal, [result.ingest_id])
        went_wrong = result.outcome != "rejected"
        return end(run, result, Ending("Failed" if went_wrong else "TakenBack", result.sip, failed=went_wrong))


def _carried_out(
    run: Run, ingest: str, is_theirs: Callable[[Ticket], bool], decided: Decision, seen: str | None, home: str | None
) -> IngestResult:
    """The decision is written into the SIP's ticket, which is where the loader looks for it."""
    with reviews.decided(repository := run.repository, ingest, is_theirs, decided, seen) as ticket:
        with logged_if_possible(run):
            log.record(repository, _entry(ticket, decided))
        held_runs.mark_decided(repository.home, ticket)
        return engine().subflow(
            load_request, by_ticket(repository.home, ticket.key), ticket.name, ticket.external_id, home
        )


def _entry(ticket: Ticket, decision: Decision) -> LogEntry:
    """Its actor is who has really acted, and never a name that was only typed in."""
    on_behalf = f", for {decision.by}" if decision.entered_by else ""
    reason = f": {decision.reason}" if decision.reason else ""
    return LogEntry(
        type=REVIEW,
        outcome="accepted" if decision.accepted else "rejected",
        external_id=ticket.external_id,
        actor=decision.entered_by or decision.by,
        detail=f"Ingest {ticket.ingest_id}{on_behalf}{reason}",
    )
