"""The audit and the rebuild."""

from collections import Counter
from contextlib import suppress

from prefect import flow

from gumleaf.administration import callbacks
from gumleaf.base.problems import GumleafError
from gumleaf.base.text import count
from gumleaf.flows import reports
from gumleaf.flows.endings import send
from gumleaf.flows.run import Run, ending
from gumleaf.model.results import AuditResult, Table
from gumleaf.preservation import rebuild as rebuilding
from gumleaf.preservation.audit_selection import audit_round
from gumleaf.preservation.rebuild import RebuildResult


@flow(name="audit", flow_run_name="audit", persist_result=False, retries=0)
def audit(
    ids: list[str] | None = None,
    all: bool = False,
    max_seconds: float | None = None,
    max_bytes: int | None = None,
    home: str | None = None,
) -> Table[AuditResult]:
    """Reads every copy of the longest-unchecked assets, and repairs what is damaged from a good copy.

    Args:
        ids: External ids or asset ids. Empty for the longest-unchecked assets, within the budget.
        all: Check every asset in the catalogue and in storage.
        max_seconds: Start no further asset after this time. Empty for the setting audit.max_seconds.
        max_bytes: Start no further asset after reading this much. Empty for the setting audit.max_bytes.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    results: list[AuditResult] = []
    with Run(home) as run:
        for result in audit_round(run.open(), ids or [], all, max_seconds, max_bytes):
            announce(run, result)
            results.append(result)
    counts = Counter(result.outcome for result in results)
    summary = ", ".join(f"{number:,} {outcome}" for outcome, number in counts.items()) or "Nothing to check"
    reports.artifact("audit-summary", reports.table(["Outcome", "Assets"], counts.items()), summary)
    worst = next((outcome for outcome in ("damaged", "unchecked", "repaired") if outcome in counts), "good")
    if worst == "unchecked":  # One event for the outage, not one for each asset behind it.
        reports.event("gumleaf.audit.unchecked", run.id, "audit", {"assets": counts["unchecked"]})
    return ending(Table(results), worst.title(), summary, failed=worst in ("damaged", "unchecked"))


def announce(run: Run, result: AuditResult) -> None:
    """Each repair and each loss is an artifact, an event and a callback."""
    outcome = next(
        (outcome for outcome in ("damaged", "repaired") if outcome in (result.outcome, *result.copies.values())), None
    )
    if outcome is None:
        return
    event = f"gumleaf.audit.{outcome}"
    reports.audit_report(result)
    reports.event(event, result.asset_id or run.id, result.external_id or "storage", result.as_dict())
    if run.repository.settings.callback_url:
        with suppress(GumleafError):
            with run.repository.catalogue.writing() as connection:
                callback = callbacks.enqueue(connection, event, f"{run.id}/{result.asset_id}", result.as_dict())
            send(run, callback)


@flow(name="rebuild", flow_run_name="rebuild", persist_result=False, retries=0)
def rebuild(home: str | None = None) -> RebuildResult:
    """Restores the catalogue and the search index from storage.

    Args:
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    with Run(home) as run:
        result = rebuilding.rebuild(run.open())
    summary = count(result.assets, "asset") + (f"; {GumleafError(result.problems)}" if result.problems else "")
    return ending(result, "Incomplete" if result.problems else "Rebuilt", summary, failed=bool(result.problems))
