"""The late and cold locations."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial

from gumleaf.auditlog import log_check
from gumleaf.base.problems import GumleafError, isolated
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.history import name_for
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.sharing import shared_out
from gumleaf.flows.runtime.work import Entry, Notes, Plan, Turn, Work
from gumleaf.model.results import ReplicationResult, Table
from gumleaf.operations import Replicate
from gumleaf.preservation import late_notes, replicating
from gumleaf.preservation.audit_selection import opened_for_an_audit
from gumleaf.storage.locations import Locations


@flow_of(Replicate)
def replicate(order: Replicate, home: str | None) -> Table[ReplicationResult]:
    with Run(home) as run:
        if not (repository := run.open_and_recover()).replica_names:
            return end(run, Table[ReplicationResult](), Ending("Idle", "No location is late or cold"))
        replicating.note_begin(repository)
        gathered = shared_out(work := Replicating(run, order))
        counts, results = Counter(one.outcome for one in gathered.results), Table(gathered.results)
        summary = ", ".join(f"{number:,} {outcome}" for outcome, number in counts.items()) or "Nothing was copied"
        if problems := list(gathered.notes.problems):
            results.append(ReplicationResult(external_id=None, asset_id="", outcome="error", problems=problems))
            summary += f". {GumleafError(problems)}"
        outcomes = {one.outcome for one in results}
        has_ended_well = gathered.is_complete and "error" not in outcomes
        with isolated([]):  # A note that is not written again says less than is true.
            late_notes.end(repository, work.locations, has_reconciled=has_ended_well)
        if has_ended_well:
            replicating.note_success(repository)
        worst = next((one for one in ("error", "damaged") if one in outcomes), None)
        return end(run, results, Ending(name_for(worst or "replicated"), summary, failed=bool(worst)))


class Replicating(Work[Replicate, str, ReplicationResult]):
    label = "Replicating assets"

    @cached_property
    def locations(self) -> Locations:
        return opened_for_an_audit(self.repository)

    def plan(self) -> Plan:
        self.locations.require_own()
        problems, reconciles = list(self.locations.down), False
        with isolated(problems):
            if reconciles := not late_notes.begin(self.repository, self.locations):
                log_check.restore(self.repository)  # What is wrong with the log is for the audit to say.
        assets = replicating.due(self.repository, self.locations, problems, reconciles=reconciles)
        with isolated(problems):
            log_check.fill(self.repository, self.locations)
        return Plan((Entry(one, one) for one in assets), Notes(problems=tuple(dict.fromkeys(problems))))

    def task(self, item: str, turn: Turn) -> Callable[[], ReplicationResult]:
        return partial(replicating.replicated, self.repository, self.locations, item)

    def failed(self, item: str, error: GumleafError) -> ReplicationResult:
        return ReplicationResult(external_id=None, asset_id=item, outcome="error", problems=list(error.problems))
