"""A person's decision on a held SIP."""

from gumleaf.auditlog import log
from gumleaf.base.text import printable
from gumleaf.flows.loader import load_request
from gumleaf.flows.runtime import history, reports
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end, logged_if_possible
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.run import Run
from gumleaf.ingest.inbox import review as reviews
from gumleaf.ingest.inbox.tickets import Decision, Ticket
from gumleaf.ingest.request import by_ticket
from gumleaf.model.log import REVIEW, LogEntry
from gumleaf.model.results import IngestResult
from gumleaf.operations import Review


@flow_of(Review)
def review(order: Review, home: str | None) -> IngestResult:
    with Run(home) as run:
        remarks = [order.reason, f"(said to be for {order.by.strip()})" if order.by.strip() else ""]
        decided = Decision(
            accepted=order.decision == "accept",
            by=printable(run.actor.name),
            entered_by=run.actor.entered_by,
            reason=printable(" ".join(" ".join(remarks).split())),
        )
        # The decision is written into the SIP's ticket, which is where the loader looks for it.
        with reviews.decided(run.open(), order.ingest, decided, order.seen) as ticket:
            with logged_if_possible(run):
                log.record(run.repository, _entry(ticket, decided))
            history.mark_decided(run.repository.home, ticket)
            result = engine().subflow(
                load_request, by_ticket(run.repository.home, ticket.key), ticket.name, ticket.external_id, home
            )
        went_wrong = result.outcome in ("error", "cancelled") or (result.outcome == "rejected" and decided.accepted)
        name = "Failed" if went_wrong else "Held" if result.outcome == "held" else f"{order.decision.title()}ed"
        advice = f". {reports.how_to_decide(result.ingest_id)}" if result.outcome == "held" else ""
        return end(run, result, Ending(name, f"{result.sip}: {result.outcome}{advice}", failed=went_wrong))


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
