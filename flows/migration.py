"""The subflow for a SIP that brings new content for an asset that exists."""

from prefect import flow

from gumleaf.flows.run import Run, state
from gumleaf.ingest.classify import Plan
from gumleaf.ingest.provenance import Target


@flow(name="migration", flow_run_name="migrate {name}", validate_parameters=False, persist_result=False)
def migration(run: Run, plan: Plan, name: str) -> Target:
    return handle_migration(run, plan)


@state("HandleMigration")
def handle_migration(run: Run, plan: Plan) -> Target:
    assert plan.stored
    head = plan.stored.head
    run.note(f"Version {head.version + 1} derives from version {head.version}, revision {head.revision}")
    return Target(head.version + 1, f"{plan.stored.asset_id}#version={head.version}&revision={head.revision}")
