"""The loader. Read it beside the diagram in `docs/states.md`."""

from itertools import chain
from pathlib import Path

from gumleaf.base.home import Home
from gumleaf.base.problems import Code, ContentError, Problem
from gumleaf.base.spill import Spool
from gumleaf.base.text import printable
from gumleaf.containers.folder import changed
from gumleaf.flows.loader import checking, finishing, states
from gumleaf.flows.loader.finishing import Outcome
from gumleaf.flows.loader.metadata_update import metadata_update
from gumleaf.flows.loader.migration import migration
from gumleaf.flows.loader.retrying import taking_up_what_it_held
from gumleaf.flows.runtime.engine import archive_flow, engine
from gumleaf.flows.runtime.run import Run
from gumleaf.ingest.inbox import late_checksums
from gumleaf.ingest.plan import new_curation
from gumleaf.ingest.provenance import NOTHING_TO_SCAN, target_of
from gumleaf.ingest.request import Request, requested
from gumleaf.model.fields import tidied
from gumleaf.model.results import IngestResult
from gumleaf.sip.files import require_unchanged
from gumleaf.sip.model import Given


@archive_flow("load-sip", lambda parameters: printable(Path(parameters["path"]).name)[:200] or "SIP")
def load_sip(
    path: str,
    id: str | None = None,
    dry_run: bool = False,
    home: str | None = None,
    replace: bool = False,
    fields: dict[str, list[str]] | None = None,
    collection: str | None = None,
) -> IngestResult:
    """Scans, verifies, stores and indexes one package.

    Args:
        path: The SIP, as the worker sees it: a zip, tar, 7z or folder. It is never changed, moved or deleted.
        id: The external id. Needed only if the package names none, or to confirm the one that it names.
        dry_run: Check the package, and store nothing.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
        replace: Do not hold a package that removes most of an asset's files, or that undoes a later edit.
        fields: Descriptive fields, such as {"title": ["Letters"], "creator": ["Broham, Ada"]}. Each replaces
            that field of the asset, and one without values is removed.
        collection: The collection to put the asset into, unless it is in one already.
    """
    given = Given(id, fields=tidied(fields or {}), collection=(collection or "").strip() or None)
    with Run(home) as run, taking_up_what_it_held(run, Home.at(home)):
        request = requested(Home.at(home), path, given, dry_run, replace, run.actor, run.id)
        return carry_out(run, request)


def carry_out(run: Run, request: Request) -> IngestResult:
    """Takes a SIP or an edit through the states."""
    try:
        outcome = _load(run, request)
    except Exception as error:
        # A package that is written to while it is read looks damaged, and may be sound once it is complete.
        is_blameless = isinstance(error, ContentError) and request.has_changed()
        outcome = finishing.failure(run, changed(request.name) if is_blameless else error)
    return finishing.finish(run, request, outcome)


def _load(run: Run, request: Request) -> Outcome:
    container = states.init(run, request)
    if late_checksums.is_due(request):
        run.keep(compared := late_checksums.compare(run.repository, request))
        return Outcome(compared.outcome, Spool(compared.problems))
    adds_nothing = request.edit is not None and not request.edit.add
    scan = NOTHING_TO_SCAN if adds_nothing else checking.scan_unless_skipped(run, container)
    tree = checking.extract(run, container)
    plan = states.determine_sip_type(run, request, tree, scan)
    sip, name = plan.sip, printable(plan.sip.external_id)[:200]

    if plan.type == "duplicate" and new_curation.curates(run.repository, plan):
        if request.needs_review(plan.review):
            return _held(request, Spool(plan.review))
        run.keep(plan if request.dry_run else new_curation.curate(run.repository, request, plan))
        return Outcome("metadata_updated")
    if plan.type == "duplicate":
        return Outcome("duplicate")
    if plan.type == "committed" and plan.commit:  # By an earlier try of this ingest, which is now finished.
        return Outcome(plan.reader.record(plan.commit).change)
    is_without_content = plan.type == "metadata_update" or not sip.files
    if is_without_content and request.needs_review(plan.review):  # It may be checked against the wrong version.
        return _held(request, Spool(plan.review))
    if plan.type == "metadata_update":
        if stored := engine().subflow(metadata_update, run, request, scan, plan, name):
            states.update_mdqi(run, stored)
        return Outcome("metadata_updated")

    target = engine().subflow(migration, run, plan, name) if plan.type == "migration" else target_of(plan)
    checking.validate_metadata(run, sip)
    identified = checking.validate_file_types(run, plan.arriving)
    review = Spool(chain(plan.review, request.doubts_about_name(sip), sip.findings.review, identified.ruling.review))
    if request.needs_review(review):
        if any(doubt.code == Code.CHECKSUM_MISMATCH for doubt in review):  # The work folder may be to blame.
            require_unchanged(file for _, file in tree.files.pairs())
        return _held(request, review)
    if not request.dry_run:
        aip = states.create_aip(run, request, plan, target, scan, identified)
        stored = states.store_aip(run, plan, aip)
        states.update_mdqi(run, stored)
        states.update_data_management(run, stored)
    return Outcome("migrated" if plan.type == "migration" else "stored")


def _held(request: Request, review: Spool[Problem]) -> Outcome:
    if request.may_hold:
        return Outcome("held", review)
    raise ContentError(
        Problem(Code.REVIEW_UNANSWERED, p.path, f"{p.message} Nobody can be asked here.") for p in review
    )
