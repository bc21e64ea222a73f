"""The catalogue from storage."""

from collections.abc import Callable
from functools import cached_property, partial

from gumleaf.auditlog import log_check
from gumleaf.base.problems import GumleafError, isolated
from gumleaf.base.text import count
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.sharing import shared_out
from gumleaf.flows.runtime.work import Entry, Notes, Plan, Turn, Work
from gumleaf.identity import restored
from gumleaf.model.results import RebuildResult
from gumleaf.operations import Rebuild
from gumleaf.preservation import late_notes
from gumleaf.preservation import rebuild as rebuilding
from gumleaf.storage.locations import Locations


@flow_of(Rebuild)
def rebuild(order: Rebuild, home: str | None) -> RebuildResult:
    with Run(home) as run:
        repository = run.open_and_recover()
        gathered = shared_out(work := Rebuilding(run, order))
        log_check.restore_last_audits(repository)
        if gathered.is_complete and not (gathered.notes.problems or any(map(work.is_a_fault, gathered.results))):
            late_notes.note_rebuild(repository, work.locations)
        repository.wake_replication()
        problems = [*gathered.notes.problems, *(problem for one in gathered.results for problem in one.problems)]
        warnings = []
        with isolated(problems):
            if gathered.is_complete:
                problems += rebuilding.close_what_has_lost_a_change(repository, work.locations)
            warnings = restored.take_away_again(repository)
        result = RebuildResult(sum(one.assets for one in gathered.results), list(dict.fromkeys(problems)), warnings)
        summary = count(result.assets, "asset")
        if result.problems:
            return end(run, result, Ending("Incomplete", f"{summary}; {GumleafError(result.problems)}", failed=True))
        return end(run, result, Ending("Rebuilt", summary))


class Rebuilding(Work[Rebuild, str, RebuildResult]):
    label = "Rebuilding"
    may_repeat_items = True

    @cached_property
    def locations(self) -> Locations:
        return self.repository.locations(set_up=True, may_begin=False).with_late.require_any()

    def plan(self) -> Plan:
        of_the_log = log_check.restore(self.repository)
        assets = rebuilding.every_asset(
            self.repository, self.locations, problems := [*self.locations.down, *self.locations.away]
        )
        return Plan((Entry(one, one) for one in assets), Notes(problems=(*problems, *of_the_log)))

    def task(self, item: str, turn: Turn) -> Callable[[], RebuildResult]:
        return partial(rebuilding.rebuild, self.repository, self.locations, item)

    def failed(self, item: str, error: GumleafError) -> RebuildResult:
        return RebuildResult(0, list(error.problems))

    def is_a_fault(self, result: RebuildResult) -> bool:
        return any(not problem.code.startswith("copy-") for problem in result.problems)
