"""Preservation copies. Those of each asset are stored by an edit, and so pass the loader's checks."""

from attrs import evolve

from gumleaf import policy
from gumleaf.base import durable
from gumleaf.base.problems import Code, ContentError, first_of
from gumleaf.base.text import markdown
from gumleaf.catalogue import holdings
from gumleaf.flows.edit import add_copies
from gumleaf.flows.runtime import reports
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.run import Run
from gumleaf.ingest import converting
from gumleaf.ingest.converting import Target
from gumleaf.ingest.request import for_an_edit
from gumleaf.model.edits import Edit
from gumleaf.model.results import BatchResult, IngestOutcome, IngestResult
from gumleaf.operations import Convert
from gumleaf.sip.model import Given

_NAME = "conversion"


@flow_of(Convert)
def convert(order: Convert, home: str | None) -> BatchResult:
    target, pattern = converting.target_named(order.to), order.format.strip().lower()
    with Run(home) as run:
        assets = converting.selected(run.open_and_recover(), policy.visible(run.principal), order.ids or [], pattern)
        results = BatchResult(_converted(run, asset_id, pattern, target, order.dry_run) for asset_id in assets)
        rows = [
            (one.external_id, problem)
            for one in results
            for problem in (*one.problems, *(w for w in one.warnings if w.code == Code.NOT_CONVERTED))
        ]
        summary = results.summary or "No asset has such a file"

        def publish(_: object) -> None:
            table = reports.table(["Asset", "Why"], rows) if rows else ""
            reports.artifact("convert-summary", f"{markdown(summary)}\n\n{table}", summary)

        name = "Incomplete" if rows else "Valid" if order.dry_run else "Converted"
        return end(
            run, results, Ending(name, summary, any(one.outcome in ("rejected", "error") for one in results)), publish
        )


def _converted(run: Run, asset_id: str, pattern: str, target: Target, dry_run: bool) -> IngestResult:
    """An asset for which there is nothing to do is a duplicate, and one with no copy that passed is rejected."""
    with run.repository.catalogue.reading() as connection:
        external_id = holdings.external_id(connection, asset_id)
    result = IngestResult(outcome="duplicate", sip=_NAME, ingest_id="", external_id=external_id, asset_id=asset_id)
    (folder := run.work / "copies").mkdir()
    try:
        copies = converting.copies_for(run.repository, asset_id, pattern, target, folder)
        if not copies.places and copies.failures:
            raise ContentError(copies.failures)
        if not copies.places:
            return evolve(result, version=copies.of.version, revision=copies.of.revision, actor=run.actor.name)
        wanted = Edit(add=dict(copies.places), derivations=dict(copies.derivations))
        request = evolve(for_an_edit(Given(copies.external_id), wanted), dry_run=dry_run)
        result = engine().subflow(add_copies, request, copies.external_id, str(run.repository.home.path))
        warnings = first_of([*copies.failures, *result.warnings])
        return evolve(result, sip=_NAME, warnings=warnings, warning_count=result.warning_count + len(copies.failures))
    except Exception as error:
        known = run.translated(error)
        problems, number = list(known.problems), len(known.all_problems)
        outcome: IngestOutcome = "rejected" if isinstance(known, ContentError) else "error"
        return evolve(result, outcome=outcome, problems=problems, problem_count=number, actor=run.actor.name)
    finally:
        durable.remove(folder)
