"""The subflow for a SIP that brings new content for an asset that exists."""

from gumleaf.flows.loader.loading import Loading
from gumleaf.flows.runtime.declaring import inner_flow
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.history import name_for
from gumleaf.flows.runtime.states import Visit, state
from gumleaf.ingest.plan.model import Plan
from gumleaf.ingest.provenance import Target, target_of
from gumleaf.model.actors import Permission
from gumleaf.model.results import FAILURES, IngestOutcome


@inner_flow(Permission("migration", "depositor"), "migrate {name}")
def migration(run: Loading, plan: Plan, name: str) -> Target:
    """It only chooses the version. The loader goes on to check and store it, so this must not read as finished."""
    target = handle_migration(run, plan)
    message = f"If it passes its checks, this SIP becomes version {target.version}. The parent run has the outcome."
    return engine().final_state(target, "Planned", message)


@state("HandleMigration")
def handle_migration(run: Loading, plan: Plan) -> Visit[Target]:
    """Chooses the next version, and records what it derives from."""
    assert plan.stored
    head, target = plan.stored.head, target_of(plan)
    run.has_a_migration = True
    return Visit(target, f"Version {target.version} derives from version {head.version}, revision {head.revision}")


def note_outcome(run: Loading, outcome: IngestOutcome) -> None:
    """The subflow gets the loader's outcome."""
    if run.has_a_migration:
        stored = run.stored and run.stored.entry.record
        message = f"Version {stored.version}" if stored else "The parent run says why this did not become a version."
        engine().rename_subflows(run.id, name_for(outcome), message, failed=outcome in FAILURES)
