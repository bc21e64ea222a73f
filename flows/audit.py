"""The audit and the rebuild."""

from collections import Counter
from collections.abc import Iterator

from attrs import evolve

from gumleaf.auditlog import log_check, log_entries
from gumleaf.base.clock import now
from gumleaf.base.problems import GumleafError
from gumleaf.base.text import count
from gumleaf.flows.runtime import reports
from gumleaf.flows.runtime.endings import Ending, announce, end, logged_if_possible, name_for
from gumleaf.flows.runtime.engine import archive_flow
from gumleaf.flows.runtime.run import Run
from gumleaf.model.results import AuditResult, Table
from gumleaf.preservation import rebuild as rebuilding
from gumleaf.preservation.audit_selection import audit_round, with_their_members
from gumleaf.preservation.rebuild import RebuildResult
from gumleaf.repository import Repository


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
        ids: Assets, or collections with all below them. Empty for the longest-unchecked assets, within the budget.
        all: Check every asset in the catalogue and in storage.
        max_seconds: Start no further asset after this time. Empty for the setting audit.max_seconds.
        max_bytes: Start no further asset after reading this much. Empty for the setting audit.max_bytes.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    results: list[AuditResult] = []
    with Run(home) as run:
        started = now()
        for result in _audited(run.open_and_recover(), ids or [], all, max_seconds, max_bytes):
            with logged_if_possible(run):
                log_entries.record_audit(run.repository, result, run.actor.name, started)
            announce(run, result)
            results.append(result)
        if ids:  # The log has what was found of each object by itself.
            results = list(with_their_members(run.repository, results))
        counts = Counter(result.outcome for result in results)
        summary = ", ".join(f"{number:,} {outcome}" for outcome, number in counts.items()) or "Nothing to check"
        worst = next((outcome for outcome in ("damaged", "unchecked", "repaired", "cold") if outcome in counts), "good")

        def publish(_: object) -> None:
            reports.artifact("audit-summary", reports.table(["Outcome", "Assets"], counts.items()), summary)
            if worst == "unchecked":  # One event for the outage, not one for each asset behind it.
                reports.event("gumleaf.audit.unchecked", run.id, "audit", {"assets": counts["unchecked"]})

        return end(run, Table(results), Ending(name_for(worst), summary, worst in ("damaged", "unchecked")), publish)


def _audited(
    repository: Repository, ids: list[str], everything: bool, max_seconds: float | None, max_bytes: int | None
) -> Iterator[AuditResult]:
    """The assets, and then the log, unless only some assets are asked for."""
    yield from audit_round(repository, ids, everything, max_seconds, max_bytes)
    if ids and not everything:
        return
    if max_seconds is None and not everything:
        max_seconds = repository.settings.audit.max_seconds
    if result := log_check.audit(repository, max_seconds):
        yield result


@archive_flow("rebuild", "rebuild")
def rebuild(home: str | None = None) -> RebuildResult:
    """Restores the catalogue, the search index and the log from storage.

    Args:
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    with Run(home) as run:
        repository = run.open_and_recover()
        of_the_log = log_check.restore(repository)
        result = rebuilding.rebuild(repository)
        log_check.restore_last_audits(repository)
        result = evolve(result, problems=list(dict.fromkeys(result.problems + of_the_log)))
        summary = count(result.assets, "asset")
        if result.problems:
            return end(run, result, Ending("Incomplete", f"{summary}; {GumleafError(result.problems)}", failed=True))
        return end(run, result, Ending("Rebuilt", summary))
