"""The subflow for a SIP that brings new metadata and no new content."""

from gumleaf.aip import build
from gumleaf.base.text import count
from gumleaf.checks.viruses import Scan
from gumleaf.flows.loader.checking import reported
from gumleaf.flows.loader.loading import Loading
from gumleaf.flows.runtime.declaring import inner_flow
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.states import Visit, state
from gumleaf.ingest import provenance, storing, validation
from gumleaf.ingest.plan.model import Plan
from gumleaf.ingest.request import Request
from gumleaf.ingest.storing import Stored
from gumleaf.model.actors import Permission


@inner_flow(Permission("metadata-update", "depositor"), "update metadata of {name}")
def metadata_update(run: Loading, request: Request, scan: Scan, plan: Plan, name: str) -> Stored | None:
    validate_update_metadata(run, plan)
    if request.dry_run:
        return engine().final_state(None, "Valid", "A dry run: nothing was stored.")
    return update_metadata_archival_storage(run, request, scan, plan)


@state("ValidateUpdateMetadata")
def validate_update_metadata(run: Loading, plan: Plan) -> Visit[None]:
    """Checks that the new METS lists the stored paths, sizes and checksums.

    A SIP that has files comes here only if they are the stored ones.
    """
    sip = plan.sip
    if plan.edit:  # Its METS is the stored one, with the file list as it was.
        return Visit(None, "Only fields change")
    findings = validation.of_stored(sip) if sip.files else validation.of_update(sip, plan.reader)
    return reported(findings, validation.against_schemas(run.repository, sip))


@state("UpdateMetadataArchivalStorage")
def update_metadata_archival_storage(run: Loading, request: Request, scan: Scan, plan: Plan) -> Visit[Stored]:
    """Commits the METS as a new revision."""
    sip = plan.sip
    happened = provenance.events(run.steps, scan, sip.findings, None, request.decision)
    made = provenance.for_revision(request, plan, happened)
    run.stored = stored = storing.store(run.repository, plan, build.revision(sip, made, run.work / "aip"))
    places = count(len(plan.locations.prompt), "location")
    return Visit(stored, f"Revision {made.revision} written to {places} and read back")
