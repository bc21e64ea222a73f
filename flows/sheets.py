"""The fields of many assets go out as a sheet, and come back. Each changed row is an edit."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from attrs import evolve

from gumleaf import policy
from gumleaf.base.problems import GumleafError
from gumleaf.base.text import count
from gumleaf.flows.edit import edit_request
from gumleaf.flows.runtime import carrying, reports
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.sharing import shared_out
from gumleaf.flows.runtime.work import Entry, Plan, Turn, Work
from gumleaf.ingest.edits import exporting, rows
from gumleaf.ingest.edits.rows import ChangedRow
from gumleaf.ingest.request import for_an_edit
from gumleaf.model import paths
from gumleaf.model.edits import Edit
from gumleaf.model.fields import tidied
from gumleaf.model.results import FAILURES, BatchResult, ExportedSheet, IngestResult
from gumleaf.operations import EditSheet, ExportSheet
from gumleaf.sip.model import Given


@flow_of(ExportSheet)
def export_sheet(order: ExportSheet, home: str | None) -> ExportedSheet:
    with Run(home) as run:
        exported = exporting.export(
            run.open().catalogue,
            policy.visible(run.principal),
            Path(paths.absolute(order.output)),
            order.ids or [],
            order.query,
            order.collection,
        )
        return end(run, exported, Ending("Exported", count(exported.assets, "asset")))


@flow_of(EditSheet)
def edit_sheet(order: EditSheet, home: str | None) -> BatchResult:
    with Run(home) as run:
        run.open_and_recover()
        result = BatchResult(shared_out(Editing(run, order)).results)
        open_ = [one for one in result if one.problems]

        def publish(_: object) -> None:
            lines = ((one.sip, one.external_id or "", one.outcome, one.problems[0]) for one in open_)
            reports.summary("sheet-summary", result.summary, ["Row", "Id", "Outcome", "Why"], lines)

        failed = any(one.outcome in FAILURES for one in open_)
        name = "Incomplete" if open_ else "Valid" if order.dry_run else "Edited"
        return end(run, result, Ending(name, result.summary, failed), publish)


class Editing(Work[EditSheet, ChangedRow, IngestResult]):
    label = "Editing"
    has_a_result_for_every_item = True

    @property
    def needs_processes(self) -> bool:
        return True

    def plan(self) -> Plan:
        compared = enumerate(
            rows.compared(
                self.repository,
                policy.visible(self.run.principal),
                Path(paths.absolute(self.order.sheet)),
                carrying.current().created,
            )
        )
        return Plan(
            Entry(str(n), row) if isinstance(row, ChangedRow) else Entry(str(n), result=row) for n, row in compared
        )

    def task(self, item: ChangedRow, turn: Turn) -> Callable[[], IngestResult]:
        return partial(_edited, item, self.order.dry_run, turn)

    def failed(self, item: ChangedRow, error: GumleafError) -> IngestResult:
        return rows.failed(item.name, item.external_id, error)


def _edited(row: ChangedRow, dry_run: bool, turn: Turn) -> IngestResult:
    request = for_an_edit(Given(row.external_id, fields=tidied(row.fields)), Edit(of=row.of))
    request = evolve(request, dry_run=dry_run, ingest_id=turn.ingest_id)
    return evolve(turn.invoke(edit_request, request, row.external_id, str(turn.home.path)), sip=row.name)
