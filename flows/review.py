"""A person's decision on a held SIP."""

from typing import Literal

from gumleaf.auditlog import log
from gumleaf.base.text import printable
from gumleaf.flows.loader import load_sip
from gumleaf.flows.runtime import history, reports
from gumleaf.flows.runtime.endings import Ending, end, logged_if_possible
from gumleaf.flows.runtime.engine import archive_flow, engine
from gumleaf.flows.runtime.run import Run
from gumleaf.ingest.inbox import review as reviews
from gumleaf.ingest.inbox.tickets import Decision, Ticket
from gumleaf.ingest.request import Handover, handing_over
from gumleaf.model.log import REVIEW, LogEntry
from gumleaf.model.results import IngestResult


@archive_flow("review", "{decision} {ingest}")
def review(
    ingest: str,
    decision: Literal["accept", "reject"],
    by: str = "",
    reason: str = "",
    home: str | None = None,
    seen: str | None = None,
) -> IngestResult:
    """Accepts or rejects a SIP that is held for review.

    Args:
        ingest: The ingest id from the held run's report, or its first few characters.
        decision: An accepted SIP is checked again and stored. A rejected one goes to quarantine.
        by: For whom you decide. Prefect cannot tell who starts a run, so this is recorded only as a remark.
        reason: Why. This goes into the AIP's provenance, or into the rejection's report.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
        seen: The mark that the list of held SIPs gave. With it, you decide only on the reasons that you saw there.
    """
    with Run(home) as run:
        remarks = [reason, f"(said to be for {by.strip()})" if by.strip() else ""]
        decided = Decision(
            accepted=decision == "accept",
            by=printable(run.actor.name),
            entered_by=run.actor.entered_by,
            reason=printable(" ".join(" ".join(remarks).split())),
        )
        # The decision is written into the SIP's ticket, which is where the loader looks for it.
        with reviews.decided(run.open(), ingest, decided, seen) as ticket, handing_over(Handover(ticket=ticket.key)):
            with logged_if_possible(run):
                log.record(run.repository, _entry(ticket, decided))
            history.mark_decided(run.repository.home, ticket)
            result = engine().subflow(load_sip, ticket.name, home=home)
        went_wrong = result.outcome == "error" or (result.outcome == "rejected" and decided.accepted)
        name = "Failed" if went_wrong else "Held" if result.outcome == "held" else f"{decision.title()}ed"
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
