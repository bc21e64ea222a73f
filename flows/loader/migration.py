"""The subflow for a SIP that brings new content for an asset that exists."""

from gumleaf.flows.runtime.endings import name_for
from gumleaf.flows.runtime.engine import archive_flow, engine
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.states import Visit, state
from gumleaf.ingest.plan.sip_type import Plan
from gumleaf.ingest.provenance import Target, target_of
from gumleaf.ingest.storing import Stored
from gumleaf.model.results import IngestOutcome


@archive_flow("migration", "migrate {name}", is_subflow=True)
def migration(run: Run, plan: Plan, name: str) -> Target:
    """It only chooses the version. The loader goes on to check and store it, so this must not read as finished."""
    target = handle_migration(run, plan)
    message = f"If it passes its checks, this SIP becomes version {target.version}. The parent run has the outcome."
    return engine().final_state(target, "Planned", message)


@state("HandleMigration")
def handle_migration(run: Run, plan: Plan) -> Visit[Target]:
    assert plan.stored
    head, target = plan.stored.head, target_of(plan)
    return Visit(target, f"Version {target.version} derives from version {head.version}, revision {head.revision}")


def note_outcome(run: Run, outcome: IngestOutcome) -> None:
    """If the loader stores no version, the subflow gets the loader's outcome."""
    if run.latest(Target) and not run.latest(Stored):
        message = "The parent run says why this did not become a version."
        engine().rename_subflows(run.id, name_for(outcome), message, failed=outcome in ("rejected", "error"))
