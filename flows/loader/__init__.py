"""The loader. Read it beside the diagram in `docs/programmers/states.md`."""

from itertools import chain

from attrs import evolve

from gumleaf.base.home import Home
from gumleaf.base.problems import Code, ContentError, Problem
from gumleaf.base.spill import Spool
from gumleaf.base.stopping import Stopped
from gumleaf.base.text import printable, unless_blank
from gumleaf.containers.folder import changed
from gumleaf.flows.loader import checking, finishing, states
from gumleaf.flows.loader.finishing import Outcome
from gumleaf.flows.loader.loading import Loading
from gumleaf.flows.loader.metadata_update import metadata_update
from gumleaf.flows.loader.migration import migration
from gumleaf.flows.loader.retrying import taking_up_what_it_held
from gumleaf.flows.runtime import carrying
from gumleaf.flows.runtime.declaring import flow_of, inner_flow
from gumleaf.flows.runtime.engine import engine
from gumleaf.ingest.archivematica import identity
from gumleaf.ingest.inbox import late_checksums
from gumleaf.ingest.plan import new_curation
from gumleaf.ingest.provenance import NOTHING_TO_SCAN, target_of
from gumleaf.ingest.request import Request, by_path
from gumleaf.model.fields import tidied
from gumleaf.model.results import IngestResult
from gumleaf.operations import LoadSip
from gumleaf.sip.files import require_unchanged
from gumleaf.sip.model import Given


@flow_of(LoadSip)
def load_sip(order: LoadSip, home: str | None) -> IngestResult:
    fields, collection = tidied(order.fields or {}), unless_blank(order.collection)
    given = Given(order.id, fields=fields, collection=collection, audience=order.audience)
    request = evolve(by_path(order.path, given), dry_run=order.dry_run, replace=order.replace)
    return carry_out(evolve(request, ingest_id=carrying.first_run_id()).waiting_since(carrying.waited_since()), home)


@inner_flow(LoadSip.permission, "{name}")
def load_request(request: Request, name: str, id: str | None, home: str | None) -> IngestResult:
    """For the inbox, a review, a batch and Enduro, which know more of a SIP than a parameter may say.

    `name` and `id` are there for the Prefect UI, and for a deletion, which finds the runs that name its asset.
    """
    return carry_out(request, home)


def carry_out(request: Request, home: str | None) -> IngestResult:
    """Takes a SIP or an edit through the states."""
    with Loading(home) as run, taking_up_what_it_held(run, Home.at(home), request) as taken_up:
        request = taken_up.in_run(run.id, run.actor, Home.at(home))
        try:
            outcome = _load(run, request)
        except (Exception, Stopped) as error:
            # A package that is written to while it is read looks damaged, and may be sound once it is complete.
            is_blameless = isinstance(error, ContentError) and request.has_changed()
            outcome = finishing.failure(run, changed(request.name) if is_blameless else error)
            if outcome.name == "cancelled" and request.ticket:  # It must not be loaded again unasked.
                outcome = Outcome("held", outcome.problems)
        return finishing.finish(run, request, outcome)


def _load(run: Loading, request: Request) -> Outcome:
    container = states.init(run, request)
    if late_checksums.is_due(request):
        run.compared = compared = late_checksums.compare(run.repository, request)
        return Outcome(compared.outcome, Spool(compared.problems))
    adds_nothing = request.edit is not None and not request.edit.add
    unpacking, sender = checking.Unpacking(run, container), request.sender(run.repository.settings)
    scan = NOTHING_TO_SCAN if adds_nothing else checking.scan_unless_skipped(run, sender, unpacking)
    tree = checking.extract(run, unpacking)
    plan = states.determine_sip_type(run, request, tree, scan)
    sip, name = plan.sip, printable(plan.sip.external_id)[:200]
    if origin := request.origin:
        identity.require_the_aip(origin, sip)
        run.warnings.extend(origin.warnings())
        sip.findings.checksums += not origin.unverified
        plan = evolve(plan, review=(*plan.review, *origin.doubts()))

    if plan.type == "duplicate" and new_curation.curates(run.repository, plan):
        if request.needs_review(plan.review):
            return _held(request, Spool(plan.review))
        run.plan = plan if request.dry_run else new_curation.curate(run.repository, request, plan)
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
            states.update_mdqi(run, plan, stored)
        return Outcome("metadata_updated")

    target = engine().subflow(migration, run, plan, name) if plan.type == "migration" else target_of(plan)
    checking.validate_metadata(run, sip)
    identified = checking.validate_file_types(run, plan.arriving, unpacking)
    review = Spool(chain(plan.review, request.doubts_about_name(sip), sip.findings.review, identified.ruling.review))
    if request.needs_review(review):
        if any(doubt.code == Code.CHECKSUM_MISMATCH for doubt in review):  # The work folder may be to blame.
            require_unchanged(file for _, file in tree.files.pairs())
        return _held(request, review)
    if not request.dry_run:
        aip = states.create_aip(run, request, plan, target, scan, identified)
        stored = states.store_aip(run, plan, aip)
        states.update_mdqi(run, plan, stored)
        states.update_data_management(run, stored)
    return Outcome("migrated" if plan.type == "migration" else "stored")


def _held(request: Request, review: Spool[Problem]) -> Outcome:
    if request.may_hold:
        return Outcome("held", review)
    raise ContentError(
        Problem(Code.REVIEW_UNANSWERED, p.path, f"{p.message} Nobody can be asked here.") for p in review
    )
