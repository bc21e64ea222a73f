"""The audit."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cached_property, partial
from itertools import chain

from gumleaf.auditlog import log_check, log_entries
from gumleaf.base.clock import now
from gumleaf.base.problems import GumleafError
from gumleaf.catalogue import recalls, totals
from gumleaf.flows.runtime import carrying, reports
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, announce, end, logged_if_possible, tell_what_it_found
from gumleaf.flows.runtime.history import name_for
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.sharing import shared_out
from gumleaf.flows.runtime.work import Entry, Plan, Turn, Work
from gumleaf.jobs import waking
from gumleaf.model import outcomes
from gumleaf.model.results import AuditResult, Table, cold_summary
from gumleaf.operations import Audit
from gumleaf.preservation import audit_selection
from gumleaf.preservation.quick_audit import QuickAudit
from gumleaf.storage.locations import Locations

_WORST_FIRST = "damaged", "unchecked", "waiting", "repaired", "cold"


@flow_of(Audit)
def audit(order: Audit, home: str | None) -> Table[AuditResult]:
    with Run(home) as run:
        repository = run.open_and_recover()
        gathered = shared_out(work := Auditing(run, order))
        results = gathered.results
        checked = [one for one in results if one.asset_id and one.outcome != "unchecked"]
        if checked and order in (Audit(), Audit([])):
            pace = len(checked), sum(one.bytes for one in results)
            totals.record_audit_pace(repository.catalogue, "all" if gathered.is_complete else pace)
        if order.all or not (order.ids or order.recalled):
            started = now()
            results += (work.told(one, started) for one in [log_check.audit(repository, work.max_seconds)] if one)
        if order.ids:  # The log has what was found of each object by itself.
            results = list(audit_selection.with_their_members(repository, results))
        if not order.ids:
            tell_what_it_found(run)
        counts = Counter(result.outcome for result in results)
        summary = outcomes.tally(map(outcomes.of_an_audit, results)) or "Nothing to check"
        summary += cold_summary(results)
        worst = next((outcome for outcome in _WORST_FIRST if outcome in counts), "good")

        def publish(_: object) -> None:
            reports.artifact("audit-summary", reports.table(["Outcome", "Assets"], counts.items()), summary)
            if worst == "unchecked":  # One event for the outage, not one for each asset behind it.
                reports.event("gumleaf.audit.unchecked", run.id, "audit", {"assets": counts["unchecked"]})

        return end(run, Table(results), Ending(name_for(worst), summary, worst in ("damaged", "unchecked")), publish)


class Auditing(Work[Audit, str, AuditResult]):
    label = "Auditing assets"
    items_are_assets = may_repeat_items = True

    @property
    def max_seconds(self) -> float | None:
        return self.order.budget(self.repository.settings.audit)[0]

    @cached_property
    def _locations(self) -> Locations:
        return audit_selection.opened_for_an_audit(self.repository)

    def plan(self) -> Plan:
        order, started = self.order, now()
        if order.recalled:
            with self.repository.catalogue.reading() as connection:
                return Plan([Entry(one, one) for one in recalls.ready_assets(connection, carrying.current().job_id)])
        max_seconds, max_bytes = order.budget(self.repository.settings.audit)
        found, assets = audit_selection.selected(
            self.repository, self._locations, order.ids or [], order.all, max_seconds
        )
        waking.audit_of_the_recalled(self.repository)
        of_storage = [Entry(f"storage {one.outcome}", result=self.told(one, started)) for one in found]
        return Plan(
            chain(of_storage, (Entry(one, one) for one in assets)), max_seconds=max_seconds, max_bytes=max_bytes
        )

    @cached_property
    def _quick(self) -> QuickAudit:
        return QuickAudit(self.repository, self._locations)

    def shortcut(self, items: Sequence[str]) -> Mapping[str, AuditResult]:
        if self.order.recalled:
            return {}
        return self._quick.good_among(items, partial(log_entries.of_an_audit, self.run.actor.name))

    def task(self, item: str, turn: Turn) -> Callable[[], AuditResult]:
        started = now()

        def audited() -> AuditResult:
            if self.order.recalled and (not_yet := waking.take_the_recalled(self.repository, turn.job_id, item)):
                return not_yet
            result = audit_selection.audited(self.repository, self._locations, item, is_named=bool(self.order.ids))
            return self.told(waking.with_a_recall(self.repository, result), started)

        return audited

    def failed(self, item: str, error: GumleafError) -> AuditResult:
        return AuditResult(external_id=None, asset_id=item, outcome="unchecked", problems=list(error.problems))

    def told(self, result: AuditResult, started: datetime) -> AuditResult:
        with logged_if_possible(self.run):
            log_entries.record_audit(self.repository, result, self.run.actor.name, started)
        announce(self.run, result)
        return result
