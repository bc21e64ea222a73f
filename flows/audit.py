"""The audit and the rebuild."""

from collections import Counter

from gumleaf.base.problems import GumleafError
from gumleaf.base.text import count
from gumleaf.flows.runtime import reports
from gumleaf.flows.runtime.endings import Ending, announce, end, name_for
from gumleaf.flows.runtime.engine import archive_flow
from gumleaf.flows.runtime.run import Run
from gumleaf.model.results import AuditResult, Table
from gumleaf.preservation import rebuild as rebuilding
from gumleaf.preservation.audit_selection import audit_round
from gumleaf.preservation.rebuild import RebuildResult


@archive_flow("audit", "audit")
def audit(
    ids: list[str] | None = None,
    all: bool = False,
    max_seconds: float | None = None,
    max_bytes: int | None = None,
    home: str | None = None,
) -> Table[AuditResult]:
    """Reads every copy of the longest-unchecked assets, and repairs what is damaged from a good copy or parity.

    Args:
        ids: External ids or asset ids. Empty for the longest-unchecked assets, within the budget.
        all: Check every asset in the catalogue and in storage.
        max_seconds: Start no further asset after this time. Empty for the setting audit.max_seconds.
        max_bytes: Start no further asset after reading this much. Empty for the setting audit.max_bytes.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    results: list[AuditResult] = []
    with Run(home) as run:
        for result in audit_round(run.open_and_recover(), ids or [], all, max_seconds, max_bytes):
            announce(run, result)
            results.append(result)
        counts = Counter(result.outcome for result in results)
        summary = ", ".join(f"{number:,} {outcome}" for outcome, number in counts.items()) or "Nothing to check"
        worst = next((outcome for outcome in ("damaged", "unchecked", "repaired", "cold") if outcome in counts), "good")

        def publish(_: object) -> None:
            reports.artifact("audit-summary", reports.table(["Outcome", "Assets"], counts.items()), summary)
            if worst == "unchecked":  # One event for the outage, not one for each asset behind it.
                reports.event("gumleaf.audit.unchecked", run.id, "audit", {"assets": counts["unchecked"]})

        return end(run, Table(results), Ending(name_for(worst), summary, worst in ("damaged", "unchecked")), publish)


@archive_flow("rebuild", "rebuild")
def rebuild(home: str | None = None) -> RebuildResult:
    """Restores the catalogue and the search index from storage.

    Args:
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    with Run(home) as run:
        result = rebuilding.rebuild(run.open_and_recover())
        summary = count(result.assets, "asset")
        if result.problems:
            return end(run, result, Ending("Incomplete", f"{summary}; {GumleafError(result.problems)}", failed=True))
        return end(run, result, Ending("Rebuilt", summary))
