"""Preservation copies. Those of each asset are stored by an edit, and so pass the loader's checks."""

from attrs import evolve

from gumleaf.base import durable
from gumleaf.base.problems import Code, ContentError, first_of
from gumleaf.base.text import markdown, printable
from gumleaf.catalogue import holdings
from gumleaf.flows.edit import edit
from gumleaf.flows.runtime import reports
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.engine import archive_flow, engine
from gumleaf.flows.runtime.run import Run
from gumleaf.ingest import converting
from gumleaf.ingest.converting import Target
from gumleaf.ingest.request import Handover, handing_over
from gumleaf.model.results import BatchResult, IngestOutcome, IngestResult

_NAME = "conversion"


@archive_flow("convert", lambda parameters: f"convert {printable(str(parameters['format']))[:100]}")
def convert(
    format: str, to: str, ids: list[str] | None = None, dry_run: bool = False, home: str | None = None
) -> BatchResult:
    """Adds a preservation copy beside each file of a format, as a new version. The originals stay.

    Args:
        format: An extension such as png, a PRONOM id such as fmt/11, or a MIME pattern such as image/*.
        to: tiff, flac, wav, ffv1 or pdf.
        ids: Assets or collections. Empty for all that have such a file.
        dry_run: Convert and check, and store nothing.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    target, pattern = converting.target_named(to), format.strip().lower()
    with Run(home) as run:
        assets = converting.selected(run.open_and_recover(), ids or [], pattern)
        results = BatchResult(_converted(run, asset_id, pattern, target, dry_run) for asset_id in assets)
        rows = [
            (one.external_id, problem)
            for one in results
            for problem in (*one.problems, *(w for w in one.warnings if w.code == Code.NOT_CONVERTED))
        ]
        summary = results.summary or "No asset has such a file"

        def publish(_: object) -> None:
            table = reports.table(["Asset", "Why"], rows) if rows else ""
            reports.artifact("convert-summary", f"{markdown(summary)}\n\n{table}", summary)

        name = "Incomplete" if rows else "Valid" if dry_run else "Converted"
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
        with handing_over(Handover(derivations=copies.derivations)):
            home = str(run.repository.home.path)
            result = engine().subflow(edit, copies.external_id, add=copies.places, dry_run=dry_run, home=home)
        warnings = first_of([*copies.failures, *result.warnings])
        return evolve(result, sip=_NAME, warnings=warnings, warning_count=result.warning_count + len(copies.failures))
    except Exception as error:
        known = run.translated(error)
        problems, number = list(known.problems), len(known.all_problems)
        outcome: IngestOutcome = "rejected" if isinstance(known, ContentError) else "error"
        return evolve(result, outcome=outcome, problems=problems, problem_count=number, actor=run.actor.name)
    finally:
        durable.remove(folder)
