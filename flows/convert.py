"""Preservation copies. Those of each asset are stored by an edit, and so pass the loader's checks."""

from collections.abc import Callable
from functools import partial

from attrs import evolve

from gumleaf import policy
from gumleaf.base import durable
from gumleaf.base.problems import Code, ContentError, GumleafError, first_of
from gumleaf.catalogue import holdings
from gumleaf.flows.edit import edit_request
from gumleaf.flows.runtime import reports
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.sharing import shared_out
from gumleaf.flows.runtime.work import Entry, Plan, Turn, Work
from gumleaf.ingest import converting
from gumleaf.ingest.request import for_an_edit
from gumleaf.model.edits import Edit
from gumleaf.model.results import FAILURES, BatchResult, IngestResult, failure_of
from gumleaf.operations import Convert
from gumleaf.sip.model import Given

_NAME = "conversion"


@flow_of(Convert)
def convert(order: Convert, home: str | None) -> BatchResult:
    converting.target_named(order.to)
    with Run(home) as run:
        run.open_and_recover()
        results = BatchResult(shared_out(Converting(run, order)).results)
        rows = [
            (one.external_id, problem)
            for one in results
            for problem in (*one.problems, *(w for w in one.warnings if w.code == Code.NOT_CONVERTED))
        ]
        summary = results.summary or "No asset has such a file"

        def publish(_: object) -> None:
            reports.summary("convert-summary", summary, ["Asset", "Why"], rows)

        name = "Incomplete" if rows else "Valid" if order.dry_run else "Converted"
        return end(run, results, Ending(name, summary, any(one.outcome in FAILURES for one in results)), publish)


class Converting(Work[Convert, str, IngestResult]):
    label = "Converting assets"
    items_are_assets = has_a_result_for_every_item = True

    @property
    def _pattern(self) -> str:
        return self.order.format.strip().lower()

    def plan(self) -> Plan:
        scope = policy.visible(self.run.principal)
        return Plan(
            Entry(one, one) for one in converting.selected(self.repository, scope, self.order.ids or [], self._pattern)
        )

    def task(self, item: str, turn: Turn) -> Callable[[], IngestResult]:
        return partial(self._converted, item, turn)

    def failed(self, item: str, error: GumleafError) -> IngestResult:
        problems, number = list(error.problems), len(error.all_problems)
        return evolve(self._unchanged(item), outcome=failure_of(error), problems=problems, problem_count=number)

    def _unchanged(self, asset_id: str) -> IngestResult:
        with self.repository.catalogue.reading() as connection:
            external_id = holdings.external_id(connection, asset_id)
        return IngestResult(
            outcome="duplicate",
            sip=_NAME,
            ingest_id="",
            actor=self.run.actor.name,
            external_id=external_id,
            asset_id=asset_id,
        )

    def _converted(self, asset_id: str, turn: Turn) -> IngestResult:
        """An asset for which there is nothing to do is a duplicate, and one with no copy that passed is rejected."""
        target = converting.target_named(self.order.to)
        (folder := self.run.work / "copies").mkdir()
        try:
            copies = converting.copies_for(self.repository, asset_id, self._pattern, target, folder, self.run.work)
            if not copies.places and copies.failures:
                raise ContentError(copies.failures)
            if not copies.places:
                return evolve(self._unchanged(asset_id), version=copies.of.version, revision=copies.of.revision)
            wanted = Edit(add=dict(copies.places), derivations=dict(copies.derivations))
            request = for_an_edit(Given(copies.external_id), wanted)
            request = evolve(request, dry_run=self.order.dry_run, ingest_id=turn.ingest_id)
            result = turn.invoke(edit_request, request, copies.external_id, str(turn.home.path))
        finally:
            durable.remove(folder)
        warnings = first_of([*copies.failures, *result.warnings])
        return evolve(result, sip=_NAME, warnings=warnings, warning_count=result.warning_count + len(copies.failures))
