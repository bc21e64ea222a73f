"""The export of an asset, a collection or the whole archive as E-ARK packages."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from gumleaf.access import delivery
from gumleaf.access.exports import exporter
from gumleaf.access.exports import folder as folders
from gumleaf.access.exports.exporter import Exporter
from gumleaf.base.problems import GumleafError
from gumleaf.catalogue import collections, recalls
from gumleaf.curation.curator import external_id_of
from gumleaf.flows.runtime import carrying, reports
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.sharing import shared_out
from gumleaf.flows.runtime.work import Entry, Plan, Turn, Work
from gumleaf.model import ids, outcomes
from gumleaf.model.exports import ExportResult
from gumleaf.model.results import Table
from gumleaf.operations import Export
from gumleaf.policy import targets
from gumleaf.preservation import reconciling


@flow_of(Export)
def export(order: Export, home: str | None) -> Table[ExportResult]:
    with Run(home) as run:
        repository, work = run.open_and_recover(), Exporting(run, order)
        with folders.taken(repository, work.folder):
            folders.begin(work.folder, work.top)
            results = Table(folders.finish(work.folder, work.top, shared_out(work).results))
        summary = outcomes.tally(outcomes.word(one.outcome) for one in results) or "Nothing to export"
        open_ = [one for one in results if one.problems]

        def publish(_: object) -> None:
            rows = ((one.external_id, one.outcome, one.problems[0]) for one in open_)
            reports.summary("export-summary", summary, ["Asset", "Outcome", "Why"], rows)

        name = "Incomplete" if open_ else "Waiting" if any(one.outcome == "waiting" for one in results) else "Exported"
        return end(run, results, Ending(name, summary, failed=bool(open_)), publish)


class Exporting(Work[Export, str, ExportResult]):
    label = "Exporting assets"
    has_a_result_for_every_item = True

    @cached_property
    def folder(self) -> Path:
        return folders.place_for(self.repository, self.order.to)

    @cached_property
    def top(self) -> str | None:
        if self.order.id is None:
            return None
        if (external_id := external_id_of(self.repository, self.repository.locations(), self.order.id)) is None:
            raise targets.not_there(self.order.id)
        return ids.asset_id(external_id)

    @cached_property
    def _staging(self) -> Path:
        return delivery.prepare(self.repository, self.run.work, str(self.folder))

    def plan(self) -> Plan:
        with self.repository.catalogue.writing() as connection:  # What is still cold is asked for again in its turn.
            recalls.remove(connection, carrying.current().job_id)
        return Plan(Entry(one, one) for one in self._assets())

    def _assets(self) -> Iterator[str]:
        if self.top is None:
            return reconciling.all_held(self.repository)
        return chain([self.top], collections.members(self.repository.catalogue, self.top))

    def task(self, item: str, turn: Turn) -> Callable[[], ExportResult]:
        who, staging = self.run.principal, lambda: self._staging
        return partial(
            Exporter(self.repository, who, self.order, self.folder, self.top, turn.job_id, staging).export, item
        )

    def failed(self, item: str, error: GumleafError) -> ExportResult:
        return exporter.failure(self.repository, item, error)
