"""The loader's states that take a SIP, classify it and store it."""

from itertools import chain

from attrs import evolve

from gumleaf.aip import build
from gumleaf.aip.build import Aip
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, rejection
from gumleaf.base.text import count, size
from gumleaf.catalogue import holdings, index, ingests, links
from gumleaf.checks.formats import Identification
from gumleaf.checks.viruses import Scan
from gumleaf.containers import open_container
from gumleaf.containers.chosen import Chosen
from gumleaf.containers.folder import changed
from gumleaf.containers.member import Container
from gumleaf.flows.loader.loading import Loading
from gumleaf.flows.runtime.endings import announce
from gumleaf.flows.runtime.states import Visit, state
from gumleaf.ingest import provenance, shared_scans, storing
from gumleaf.ingest.edits import planning
from gumleaf.ingest.inbox import deposits, sidecars, unfinished
from gumleaf.ingest.plan import brought_rights, deleted_content, field_changes, moved_files, taken_ids
from gumleaf.ingest.plan.model import Plan
from gumleaf.ingest.plan.sip_type import classify
from gumleaf.ingest.provenance import Target
from gumleaf.ingest.request import Request
from gumleaf.ingest.storing import Stored
from gumleaf.model import ids
from gumleaf.policy import targets
from gumleaf.repository import asset_lock
from gumleaf.sip import kinds
from gumleaf.sip.files import Tree

_TYPES = {
    "new": "A new asset",
    "migration": "New content for an existing asset",
    "metadata_update": "New metadata for an existing asset",
    "duplicate": "The same as what is stored",
    "committed": "Stored by an earlier try of this ingest",
}


@state("Init")
def init(run: Loading, request: Request) -> Visit[Container]:
    """Recovers what dead runs have left, records the ingest, and opens the container."""
    repository = run.open() if request.is_of_a_batch else run.open_and_recover()  # A batch does that once for all.
    if not request.dry_run:
        with repository.catalogue.writing() as connection:
            sender = request.sender(repository.settings)
            run.place = request.place or deposits.place_for(connection, sender, request.given.collection)
            ingests.begin(connection, request.ingest_id, request.name, run.id, request.submitted_by, run.place)
        run.is_watched = request.is_deposit
    if (decision := request.decision) and not decision.accepted:
        reason = decision.reason or "no reason was given"
        raise rejection(Code.REVIEW_REJECTED, f"Rejected in review by {decision.by}: {reason}")
    if request.ticket and request.path.is_symlink():  # A producer could point it at anything that we can read.
        raise rejection(Code.LINK_OR_DEVICE, "This is a link. Put the package itself into the inbox.", request.name)
    if request.source:
        request.path.parent.mkdir()
        repository.remote(request.source).copy_to(request.path)
    if request.edit and not request.ticket:
        return Visit(Chosen(request.edit.add, repository.settings), f"Ingest {request.ingest_id}")
    return Visit(open_container(request.path, repository.settings), f"Ingest {request.ingest_id}")


@state("DetermineSIPType")
def determine_sip_type(run: Loading, request: Request, tree: Tree, scan: Scan) -> Visit[Plan]:
    """Reads the id, locks the asset, and chooses what the SIP becomes.

    A duplicate, and a retry that finds its own commit, have every copy verified.
    """
    repository = run.repository
    if request.has_changed():
        raise changed(request.name)
    if request.edit:
        asset_id = planning.asset_meant(repository, request.given.id or "")
        _lock(run, request, asset_id)
        targets.require_staff_of(repository, request.sender(repository.settings), asset_id, request.given.id or "")
        plan = planning.plan(repository, request, asset_id, tree, scan, run.work)
        run.sip = plan.sip
    else:
        sip = kinds.read(tree, run.work, request.given, request.path.name if request.path.is_file() else "")
        run.sip = sip  # The result names the asset even if storage now fails.
        run.received = received = sidecars.verify(repository, request)
        sip.findings.checksums += received.verified
        _lock(run, request, asset_id := ids.asset_id(sip.external_id))
        taken_ids.require_free_or_own(
            repository, request.sender(repository.settings), asset_id, is_dry_run=request.dry_run
        )
        plan = classify(repository, request, sip, asset_id, run.work)
        plan = evolve(plan, review=(*plan.review, *unfinished.doubts(repository.home, request, sip, received)))
    plan = brought_rights.placed(repository, request, deleted_content.held_if_deleted(repository, request, plan))
    plan = moved_files.checked(repository, request, plan)
    if plan.stored and not request.dry_run:
        shared_scans.share_with_asset(repository, scan, asset_id)
    if plan.audit:
        announce(run, plan.audit)
    run.field_changes = changes = field_changes.of(repository, request, plan)
    run.plan = plan
    return Visit(plan, _TYPES[plan.type], (*plan.warnings, *field_changes.warnings(request, plan, changes)))


def _lock(run: Loading, request: Request, asset_id: str) -> None:
    if not request.dry_run:
        run.stack.enter_context(run.repository.catalogue.lock(asset_lock(asset_id)))


@state("CreateAIP")
def create_aip(
    run: Loading, request: Request, plan: Plan, target: Target, scan: Scan, identified: Identification
) -> Visit[Aip]:
    """Lays out the bag, and writes its PREMIS record."""
    if request.ticket and request.has_changed():
        raise changed(request.name)
    sip = plan.sip
    happened = provenance.events(run.steps, scan, sip.findings, identified, request.decision)
    made = provenance.for_version(request, plan, target, scan, happened)
    kept, derivations = (plan.edit.kept, request.edit.derivations) if plan.edit and request.edit else ((), {})
    copies = links.copies(run.repository.catalogue, made.asset_id) if plan.stored else ()
    aip = build.version(plan.arriving, scan, made, run.work / "aip", kept, derivations, chain(copies, kept))
    return Visit(aip, f"A bag of {size(aip.payloads['aip.tar'].size)}")


@state("StoreAIP")
def store_aip(run: Loading, plan: Plan, aip: Aip) -> Visit[Stored]:
    """Writes to every location that is not late, reads each copy back, and commits."""
    places = count(len(plan.locations.prompt), "location")
    run.stored = storing.store(run.repository, plan, aip)
    return Visit(
        run.stored,
        f"Version {aip.record.version} written to {places} and read back",
    )


@state("UpdateMDQI")
def update_mdqi(run: Loading, plan: Plan, stored: Stored) -> Visit[None]:
    """Updates the search index, which koala calls MDQI.

    A metadata update does not pass through UpdateDataManagement, so its revision is recorded here.
    """
    is_update = stored.entry.record.kind == "metadata"
    with run.repository.catalogue.writing() as connection:
        (holdings.add if is_update else index.add)(connection, stored.entry)
    if is_update:
        stored.close()
    return Visit(None, "Indexed", tuple(field_changes.unread_dates(plan, stored.entry.description.fields)))


@state("UpdateDataManagement")
def update_data_management(run: Loading, stored: Stored) -> Visit[None]:
    """Records asset, version, files and events in one transaction."""
    made = stored.entry.record
    with run.repository.catalogue.writing() as connection:
        holdings.record(connection, stored.entry)
        holdings.record_new_copies(connection, made.asset_id, [backend.name for backend in stored.locations.up], now())
    stored.close()
    return Visit(None, f"Recorded {count(made.files, 'file')}")
