"""A person's decision on a held SIP."""

from typing import Literal

from prefect import flow

from gumleaf.base.problems import UsageError
from gumleaf.base.text import printable
from gumleaf.flows.loader import load_within_a_flow
from gumleaf.flows.run import Run, ending
from gumleaf.ingest import review as reviews
from gumleaf.ingest.request import Handover
from gumleaf.ingest.tickets import Decision
from gumleaf.model.results import IngestResult


@flow(name="review", flow_run_name="{decision} {ingest}", persist_result=False, retries=0)
def review(
    ingest: str, decision: Literal["accept", "reject"], by: str, reason: str = "", home: str | None = None
) -> IngestResult:
    """Accepts or rejects a SIP that is held for review.

    Args:
        ingest: The ingest id from the held run's report, or its first few characters.
        decision: An accepted SIP is checked again and stored. A rejected one goes to quarantine.
        by: Who decides. This goes into the AIP's provenance.
        reason: Why. This goes into the AIP's provenance, or into the rejection's report.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    if not by.strip():
        raise UsageError("Say who decides.")
    decided = Decision(
        accepted=decision == "accept", by=printable(by.strip()), reason=printable(" ".join(reason.split()))
    )
    with Run(home) as run, reviews.decided(run.open(), ingest, decided) as ticket:
        result = load_within_a_flow(ticket.name, None, home, Handover(ticket=ticket.key))
    went_wrong = result.outcome == "error" or (result.outcome == "rejected" and decided.accepted)
    name = "Failed" if went_wrong else "Held" if result.outcome == "held" else f"{decision.title()}ed"
    return ending(result, name, f"{result.sip}: {result.outcome}", failed=went_wrong)
