"""The fields of many assets go out as a sheet, and come back. Each changed row is an edit, in a warm worker."""

from collections.abc import Iterator
from pathlib import Path

from attrs import evolve, frozen

from gumleaf import policy
from gumleaf.base.home import Home
from gumleaf.base.problems import GumleafError
from gumleaf.base.progress import Meter
from gumleaf.base.text import count, markdown
from gumleaf.flows.edit import edit
from gumleaf.flows.runtime import reports, workers
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.run import Run
from gumleaf.ingest.edits import exporting, rows
from gumleaf.ingest.edits.exporting import ExportedSheet
from gumleaf.ingest.edits.rows import ChangedRow
from gumleaf.model.actors import Actor, acting_as
from gumleaf.model.results import BatchResult, IngestResult
from gumleaf.operations import EditSheet, ExportSheet


@flow_of(ExportSheet)
def export_sheet(order: ExportSheet, home: str | None) -> ExportedSheet:
    with Run(home) as run:
        exported = exporting.export(
            run.open().catalogue, policy.visible(run.principal), _typed(order.output), order.ids or [], order.query
        )
        return end(run, exported, Ending("Exported", count(exported.assets, "asset")))


@flow_of(EditSheet)
def edit_sheet(order: EditSheet, home: str | None) -> BatchResult:
    with Run(home) as run:
        compared = list(rows.compared(run.open_and_recover(), _typed(order.sheet)))
        edited = iter(list(_edited(run, [row for row in compared if isinstance(row, ChangedRow)], order.dry_run)))
        result = BatchResult(next(edited) if isinstance(row, ChangedRow) else row for row in compared)
        open_ = [one for one in result if one.problems]

        def publish(_: object) -> None:
            lines = ((one.sip, one.external_id or "", one.outcome, one.problems[0]) for one in open_)
            table = reports.table(["Row", "Id", "Outcome", "Why"], lines) if open_ else ""
            reports.artifact("sheet-summary", f"{markdown(result.summary)}\n\n{table}", result.summary)

        failed = any(one.outcome in ("rejected", "error") for one in open_)
        name = "Incomplete" if open_ else "Valid" if order.dry_run else "Edited"
        return end(run, result, Ending(name, result.summary, failed), publish)


def _typed(path: str) -> Path:
    """As typed into a form."""
    return Path(path.strip()).expanduser().absolute()


def _edited(run: Run, changed: list[ChangedRow], dry_run: bool) -> Iterator[IngestResult]:
    home, meter = run.repository.home, Meter("Editing", len(changed))
    jobs = (_Job(home, row, dry_run, run.actor) for row in changed)
    number = min(run.repository.settings.inbox.workers, len(changed))
    for row, answer in zip(changed, workers.shared_out(home, number, jobs), strict=True):
        if isinstance(answer, GumleafError):
            answer = rows.failed(row.name, row.external_id, answer)
        yield evolve(answer, sip=row.name)
        meter.add(1)


@frozen
class _Job:
    home: Home
    row: ChangedRow
    dry_run: bool
    actor: Actor

    def __call__(self) -> IngestResult:
        row, of = self.row, str(self.row.of) if self.row.of else None
        with acting_as(self.actor):
            return engine().invoke(
                edit, self.home, row.external_id, row.fields, dry_run=self.dry_run, of=of, home=str(self.home.path)
            )
