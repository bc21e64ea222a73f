"""The examination of stored files."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial

from gumleaf.auditlog import log_entries
from gumleaf.base.problems import Code, GumleafError
from gumleaf.base.text import markdown
from gumleaf.flows.runtime import reports
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end, enqueue, logged_if_possible, send, tell_what_it_found
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.sharing import shared_out
from gumleaf.flows.runtime.work import Entry, Plan, Turn, Work
from gumleaf.model import outcomes
from gumleaf.model.findings import ExamineResult
from gumleaf.model.results import Table
from gumleaf.operations import Examine
from gumleaf.preservation.examining import selection
from gumleaf.preservation.examining.examiner import Tools


@flow_of(Examine)
def examine(order: Examine, home: str | None) -> Table[ExamineResult]:
    with Run(home) as run:
        run.open_and_recover()
        results = Table(shared_out(Examining(run, order)).results)
        if not order.ids:
            tell_what_it_found(run)
        counts = Counter(result.outcome for result in results)
        summary = outcomes.tally(outcomes.word(one.outcome, "examine") for one in results) or "Nothing was due"
        if any(map(_is_infected, results)):
            ending = Ending("Infected", summary, failed=True)
        elif counts["unchecked"]:
            ending = Ending("Unchecked", summary, failed=True)
        else:
            ending = Ending("Changed" if counts["changed"] else "Unchanged", summary)

        def publish(_: object) -> None:
            problems = ((one.external_id, problem.code, problem) for one in results for problem in one.problems[:10])
            changes = ((one.external_id, c.path, c.was, c.now) for one in results for c in one.changes[:10])
            text = f"{markdown(summary)}\n\n{reports.table(['Asset', 'Code', 'Problem'], problems)}\n"
            reports.artifact("examine-summary", text + reports.table(["Asset", "File", "Was", "Is"], changes), summary)

        return end(run, results, ending, publish)


class Examining(Work[Examine, str, ExamineResult]):
    label = "Examining assets"
    items_are_assets = may_repeat_items = True

    @cached_property
    def _tools(self) -> Tools:
        return Tools.of(self.repository)

    def plan(self) -> Plan:
        assets = selection.selected(self.repository, self.order.ids or [], self.order.all, self._tools)
        max_seconds, max_bytes = self.order.budget(self.repository.settings.examine)
        return Plan((Entry(one, one) for one in assets), max_seconds=max_seconds, max_bytes=max_bytes)

    def task(self, item: str, turn: Turn) -> Callable[[], ExamineResult]:
        return partial(self._examined, item)

    def failed(self, item: str, error: GumleafError) -> ExamineResult:
        return ExamineResult(external_id=None, asset_id=item, outcome="unchecked", problems=list(error.problems))

    def _examined(self, asset_id: str) -> ExamineResult:
        run = self.run
        result = selection.examined(self.repository, asset_id, self._tools, run.work, run.actor.name)
        with logged_if_possible(run):
            log_entries.record_examination(self.repository, result, run.actor.name)
        _announce(run, result)
        return result


def _is_infected(result: ExamineResult) -> bool:
    return any(problem.code == Code.VIRUS_FOUND for problem in result.problems)


def _announce(run: Run, result: ExamineResult) -> None:
    if result.change_count:
        event = f"gumleaf.examine.{'infected' if _is_infected(result) else 'changed'}"
        reports.event(event, result.asset_id, result.external_id or "", result.as_dict())
        if callback := enqueue(run, event, f"{run.id}/{result.asset_id}", result):
            run.warnings.extend(send(run, callback))
