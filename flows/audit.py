"""The audit and the rebuild."""

from collections import Counter
from collections.abc import Iterator

from attrs import evolve

from gumleaf.auditlog import log_check, log_entries
from gumleaf.base.clock import now
from gumleaf.base.problems import GumleafError
from gumleaf.base.text import count
from gumleaf.flows.runtime import reports
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, announce, end, logged_if_possible, name_for
from gumleaf.flows.runtime.run import Run
from gumleaf.model.results import AuditResult, Table
from gumleaf.operations import Audit, Rebuild
from gumleaf.preservation import rebuild as rebuilding
from gumleaf.preservation.audit_selection import audit_round, with_their_members
from gumleaf.preservation.rebuild import RebuildResult
from gumleaf.repository import Repository


@flow_of(Audit)
def audit(order: Audit, home: str | None) -> Table[AuditResult]:
    results: list[AuditResult] = []
    with Run(home) as run:
        started = now()
        for result in _audited(run.open_and_recover(), order.ids or [], order.all, order.max_seconds, order.max_bytes):
            with logged_if_possible(run):
                log_entries.record_audit(run.repository, result, run.actor.name, started)
            announce(run, result)
            results.append(result)
        if order.ids:  # The log has what was found of each object by itself.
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


@flow_of(Rebuild)
def rebuild(_: Rebuild, home: str | None) -> RebuildResult:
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
