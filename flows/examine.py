"""The examination of stored files."""

from collections import Counter

from gumleaf.auditlog import log_entries
from gumleaf.base.problems import Code
from gumleaf.base.text import markdown
from gumleaf.flows.runtime import reports
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end, enqueue, logged_if_possible, send
from gumleaf.flows.runtime.run import Run
from gumleaf.model.findings import ExamineResult
from gumleaf.model.results import Table
from gumleaf.operations import Examine
from gumleaf.preservation.examining.selection import examine_round


@flow_of(Examine)
def examine(order: Examine, home: str | None) -> Table[ExamineResult]:
    results: Table[ExamineResult] = Table()
    with Run(home) as run:
        repository = run.open_and_recover()
        for result in examine_round(
            repository, order.ids or [], order.all, (order.max_seconds, order.max_bytes), run.work, run.actor.name
        ):
            with logged_if_possible(run):
                log_entries.record_examination(repository, result, run.actor.name)
            _announce(run, result)
            results.append(result)
        results.total, counts = len(results), Counter(result.outcome for result in results)
        summary = ", ".join(f"{number:,} {outcome}" for outcome, number in counts.items()) or "Nothing was due"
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


def _is_infected(result: ExamineResult) -> bool:
    return any(problem.code == Code.VIRUS_FOUND for problem in result.problems)


def _announce(run: Run, result: ExamineResult) -> None:
    if result.change_count:
        event = f"gumleaf.examine.{'infected' if _is_infected(result) else 'changed'}"
        reports.event(event, result.asset_id, result.external_id or "", result.as_dict())
        if callback := enqueue(run, event, f"{run.id}/{result.asset_id}", result):
            run.warnings.extend(send(run, callback))
