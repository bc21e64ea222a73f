"""The loader. Read it beside the diagram in `docs/states.md`."""

from pathlib import Path

from prefect import flow
from prefect.runtime import flow_run

from gumleaf.base.home import Home
from gumleaf.base.problems import Code, ContentError, Problem
from gumleaf.base.text import printable
from gumleaf.containers.folder import changed
from gumleaf.flows import checking, loader_end
from gumleaf.flows import loader_states as states
from gumleaf.flows.metadata_update import metadata_update
from gumleaf.flows.migration import migration, note_not_stored
from gumleaf.flows.run import Run, Unsuccessful
from gumleaf.ingest.provenance import Target
from gumleaf.ingest.request import Handover, Request, requested
from gumleaf.model.results import IngestOutcome, IngestResult


def _run_name() -> str:
    return printable(Path(flow_run.get_parameters()["path"]).name)[:200] or "SIP"


@flow(name="load-sip", flow_run_name=_run_name, persist_result=False, retries=0)
def load_sip(
    path: str,
    id: str | None = None,
    dry_run: bool = False,
    home: str | None = None,
    handover: Handover | None = None,
    replace: bool = False,
) -> IngestResult:
    """Scans, verifies, stores and indexes one package.

    Args:
        path: The SIP, as the worker sees it: a zip, tar, 7z or folder. It is never changed, moved or deleted.
        id: The external id. Needed only if the package names none, or to confirm the one that it names.
        dry_run: Check the package, and store nothing.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
        handover: Set by the inbox, a review or Enduro. Leave it empty.
        replace: Do not hold a package that removes most of an asset's files, or that undoes a later edit.
    """
    with Run(home) as run:
        request = requested(Home.at(home), path, id, dry_run, replace, handover or Handover(), run.id)
        try:
            outcome, problems = _load(run, request)
        except Exception as error:
            # A package that is written to while it is read looks damaged, and may be sound once it is complete.
            is_blameless = isinstance(error, ContentError) and request.has_changed()
            outcome, problems = loader_end.failure(run, changed(request.name) if is_blameless else error)
        if "HandleMigration" in (step.name for step in run.steps) and (outcome != "migrated" or dry_run):
            note_not_stored(run, "valid" if outcome == "migrated" else outcome)
        return loader_end.finish(run, request, outcome, problems)


def load_within_a_flow(
    path: str, id: str | None, home: str | None, handover: Handover, *, replace: bool = False
) -> IngestResult:
    """The loader as a subflow, with its result whatever the outcome."""
    try:
        return load_sip(path, id, home=home, handover=handover, replace=replace)
    except Unsuccessful as failure:
        assert isinstance(failure.result, IngestResult)
        return failure.result


def _load(run: Run, request: Request) -> tuple[IngestOutcome, tuple[Problem, ...]]:
    container = states.init(run, request)
    scan = checking.scan_unless_skipped(run, container)
    tree = checking.extract(run, container, scan, request.name)
    sip, plan = states.determine_sip_type(run, request, tree, scan)
    name = printable(sip.external_id)[:200]

    if plan.type == "duplicate":
        return "duplicate", ()
    if plan.type == "committed" and plan.commit:  # By an earlier try of this ingest, which is now finished.
        return plan.reader.record(plan.commit).change, ()
    if not sip.content and request.needs_review(plan.review):  # What it is checked against may be the wrong version.
        return _held(request, plan.review)
    if plan.type == "metadata_update":
        if stored := metadata_update(run, request, sip, scan, plan, name):
            states.update_mdqi(run, stored)
        return "metadata_updated", ()

    target = migration(run, plan, name) if plan.type == "migration" else Target()
    checking.validate_metadata(run, sip)
    identified, ruling = checking.validate_file_types(run, sip)
    if request.needs_review(review := plan.review + sip.findings.review + ruling.review):
        return _held(request, review)
    if not request.dry_run:
        aip = states.create_aip(run, request, sip, target, scan, identified)
        stored = states.store_aip(run, plan, sip, aip)
        states.update_mdqi(run, stored)
        states.update_data_management(run, stored)
    return "migrated" if plan.type == "migration" else "stored", ()


def _held(request: Request, review: tuple[Problem, ...]) -> tuple[IngestOutcome, tuple[Problem, ...]]:
    if not request.may_hold:
        raise ContentError(
            Problem(Code.REVIEW_UNANSWERED, p.path, f"{p.message} Nobody can be asked here.") for p in review
        )
    return "held", review
