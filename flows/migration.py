"""The subflow for a SIP that brings new content for an asset that exists."""

from contextlib import suppress
from typing import cast

import httpx
from prefect import State, flow, get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.exceptions import PrefectException
from prefect.states import Completed, Failed

from gumleaf.flows.run import Run, state
from gumleaf.ingest.classify import Plan
from gumleaf.ingest.provenance import Target
from gumleaf.model.results import IngestOutcome


@flow(name="migration", flow_run_name="migrate {name}", validate_parameters=False, persist_result=False)
def migration(run: Run, plan: Plan, name: str) -> Target:
    """It only chooses the version. The loader goes on to check and store it, so this must not read as finished."""
    target = handle_migration(run, plan)
    message = f"If it passes its checks, this SIP becomes version {target.version}. The parent run has the outcome."
    return cast(Target, Completed(name="Planned", message=message, data=target))


def note_not_stored(run: Run, outcome: IngestOutcome) -> None:
    """Gives the subflow the loader's outcome. Prefect's history is only for watching, so this may fail."""
    make = Failed if outcome in ("rejected", "error") else Completed
    ended: State[None] = make(name=outcome.title(), message="The parent run says why this did not become a version.")
    subflows = FlowRunFilter.model_validate({"parent_flow_run_id": {"any_": [run.id]}})
    with suppress(httpx.HTTPError, PrefectException, RuntimeError), get_client(sync_client=True) as client:
        for subflow in client.read_flow_runs(flow_run_filter=subflows):
            client.set_flow_run_state(subflow.id, ended, force=True)


@state("HandleMigration")
def handle_migration(run: Run, plan: Plan) -> Target:
    assert plan.stored
    head = plan.stored.head
    run.note(f"Version {head.version + 1} derives from version {head.version}, revision {head.revision}")
    return Target(head.version + 1, f"{plan.stored.asset_id}#version={head.version}&revision={head.revision}")
