"""The loader's states that take a SIP, classify it and store it."""

from gumleaf.aip import build
from gumleaf.aip.build import Aip
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, rejection
from gumleaf.base.text import count, size
from gumleaf.catalogue import holdings, index, ingests
from gumleaf.checks.formats import Identification
from gumleaf.checks.viruses import Scan
from gumleaf.containers import Container, open_container
from gumleaf.containers.folder import changed
from gumleaf.flows.audit import announce
from gumleaf.flows.run import Run, state
from gumleaf.ingest import provenance, storing, verdicts
from gumleaf.ingest.classify import Plan, classify
from gumleaf.ingest.provenance import Target
from gumleaf.ingest.request import Request
from gumleaf.ingest.storing import Stored
from gumleaf.model import ids
from gumleaf.repository import asset_lock
from gumleaf.sip import kinds
from gumleaf.sip.extract import Tree
from gumleaf.sip.model import Sip

_TYPES = {
    "new": "A new asset",
    "migration": "New content for an existing asset",
    "metadata_update": "New metadata for an existing asset",
    "duplicate": "The same as what is stored",
    "committed": "Stored by an earlier try of this ingest",
}


@state("Init")
def init(run: Run, request: Request) -> Container:
    repository = run.open()
    if not request.dry_run:
        with repository.catalogue.writing() as connection:
            ingests.begin(connection, request.ingest_id, request.name, run.id)
    if (decision := request.decision) and not decision.accepted:
        raise rejection(
            Code.REVIEW_REJECTED, f"Rejected in review by {decision.by}: {decision.reason or 'no reason was given'}"
        )
    if request.ticket and request.path.is_symlink():  # A producer could point it at anything that we can read.
        raise rejection(Code.LINK_OR_DEVICE, "This is a link. Put the package itself into the inbox.", request.name)
    run.note(f"Ingest {request.ingest_id}")
    return open_container(request.path, repository.settings)


@state("DetermineSIPType")
def determine_sip_type(run: Run, request: Request, tree: Tree, scan: Scan) -> tuple[Sip, Plan]:
    repository = run.repository
    if request.has_changed():
        raise changed(request.name)
    sip = kinds.read(tree, run.work, request.path.name if request.path.is_file() else "", request.given_id)
    asset_id = ids.asset_id(sip.external_id)
    run.facts |= {"external_id": sip.external_id, "asset_id": asset_id, "files": len(sip.content), "bytes": sip.bytes}
    if not request.dry_run:
        run.stack.enter_context(repository.catalogue.lock(asset_lock(asset_id)))
    sip, plan = classify(repository, request, sip, asset_id, run.work)
    run.facts |= {"changes": plan.changes, "checksums_verified": sip.findings.checksums}
    if plan.stored and not request.dry_run:
        verdicts.share_with_asset(repository, scan, asset_id)
    if plan.audit:
        announce(run, plan.audit)
    if plan.commit:
        run.facts |= {"version": plan.commit.version, "revision": plan.commit.revision}
    run.note(_TYPES[plan.type], plan.warnings)
    return sip, plan


@state("CreateAIP")
def create_aip(run: Run, request: Request, sip: Sip, target: Target, scan: Scan, identified: Identification) -> Aip:
    if request.ticket and request.has_changed():
        raise changed(request.name)
    tools = {"ValidateFileTypes": identified.tool}
    happened = provenance.events(run.steps, scan, sip.findings, tools, request.decision)
    aip = build.version(
        sip, identified.formats, scan, provenance.for_version(request, sip, target, scan, happened), run.work / "aip"
    )
    run.note(f"A bag of {size(aip.payloads['aip.tar'].size)}")
    return aip


@state("StoreAIP")
def store_aip(run: Run, plan: Plan, sip: Sip, aip: Aip) -> Stored:
    stored = storing.store(plan, sip, aip)
    version = aip.record.version
    run.note(
        f"Version {version} written to {count(len(plan.locations.up), 'location')} and read back",
        version=version,
        revision=1,
    )
    return stored


@state("UpdateMDQI")
def update_mdqi(run: Run, stored: Stored) -> None:
    """A metadata update does not pass through UpdateDataManagement, so its revision is recorded here."""
    is_update = stored.entry.record.kind == "metadata"
    with run.repository.catalogue.writing() as connection:
        index.add(connection, stored.entry)
        if is_update:
            holdings.record(connection, stored.entry)
    if is_update:
        stored.close()
    run.note("Indexed")


@state("UpdateDataManagement")
def update_data_management(run: Run, stored: Stored) -> None:
    made = stored.entry.record
    with run.repository.catalogue.writing() as connection:
        holdings.record(connection, stored.entry)
        holdings.record_new_copies(connection, made.asset_id, [backend.name for backend in stored.locations.up], now())
    stored.close()
    run.note(f"Recorded {count(made.files, 'file')}")
