"""The subflow for a SIP that brings new metadata and no content."""

from typing import cast

from prefect import flow
from prefect.states import Completed

from gumleaf.aip import build
from gumleaf.base.text import count
from gumleaf.checks.viruses import Scan
from gumleaf.flows.checking import report_findings
from gumleaf.flows.run import Run, state
from gumleaf.ingest import provenance, storing, validation
from gumleaf.ingest.classify import Plan
from gumleaf.ingest.request import Request
from gumleaf.ingest.storing import Stored
from gumleaf.sip.model import Sip


@flow(
    name="metadata-update", flow_run_name="update metadata of {name}", validate_parameters=False, persist_result=False
)
def metadata_update(run: Run, request: Request, sip: Sip, scan: Scan, plan: Plan, name: str) -> Stored | None:
    validate_update_metadata(run, sip, plan)
    if request.dry_run:
        return cast(None, Completed(name="Valid", message="A dry run: nothing was stored."))
    return update_metadata_archival_storage(run, request, sip, scan, plan)


@state("ValidateUpdateMetadata")
def validate_update_metadata(run: Run, sip: Sip, plan: Plan) -> None:
    report_findings(run, validation.of_update(sip, plan.reader) + validation.against_schemas(run.repository, sip))


@state("UpdateMetadataArchivalStorage")
def update_metadata_archival_storage(run: Run, request: Request, sip: Sip, scan: Scan, plan: Plan) -> Stored:
    reader = plan.reader
    previous = reader.record(reader.history.head)
    happened = provenance.events(run.steps, scan, sip.findings, {}, request.decision)
    made = provenance.for_revision(request, sip, previous, happened)
    stored = storing.store(plan, sip, build.revision(sip, made, run.work / "aip"))
    places = count(len(plan.locations.up), "location")
    run.note(
        f"Revision {made.revision} written to {places} and read back", version=made.version, revision=made.revision
    )
    return stored
