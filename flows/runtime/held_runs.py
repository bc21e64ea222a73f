"""Prefect shows a run as Held for just as long as its SIP waits for review."""

from contextlib import suppress
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound, PrefectException
from prefect.states import Completed

from gumleaf.base.home import Home
from gumleaf.flows.runtime.history import current_run, runs, subflows, tag_of
from gumleaf.ingest.inbox import review
from gumleaf.ingest.inbox.tickets import Ticket

_HELD = {"type": {"any_": ["COMPLETED"]}, "name": {"any_": ["Held"]}}


def mark_decided(home: Home, ticket: Ticket) -> None:
    """For the runs that have held this SIP. If Prefect misses it, the next sweep or purge makes up for it."""
    if not (ticket.decision and current_run()):
        return
    verb = "Accepted" if ticket.decision.accepted else "Rejected"
    message = f"{verb} by {ticket.decision.by}. The latest review run of ingest {ticket.ingest_id} has the outcome."
    with suppress(httpx.HTTPError, PrefectException), get_client(sync_client=True) as client:
        _, over = _held_runs(client, home)
        _end_holding(client, _family(client, _holders(over, [ticket])), message)


def still_waiting(client: SyncPrefectClient, home: Home) -> set[UUID]:
    """The runs of SIPs that wait for review. Any other that is still shown as Held is corrected."""
    waiting, over = _held_runs(client, home)
    _end_holding(client, _family(client, over), "Its SIP no longer waits for this run's review.")
    return {run.id for run in waiting}


def _held_runs(client: SyncPrefectClient, home: Home) -> tuple[list[FlowRun], list[FlowRun]]:
    """Those whose SIPs wait, and the others."""
    # The runs are read first: a run becomes Held only after its ticket is written.
    held = list(runs(client, tags={"all_": [tag_of(home)]}, state=_HELD))
    holders = _holders(held, [ticket for _, ticket in review.undecided(home)]) if held else []
    waiting = _family(client, holders)
    ids = {run.id for run in waiting}
    return waiting, [run for run in held if run.id not in ids]


def _holders(runs: list[FlowRun], held: list[Ticket]) -> list[FlowRun]:
    """A SIP that was given by path has its run's id. Where a ticket has lost its run, the SIP's name stands in."""
    ids = {ticket.held_by or ticket.ingest_id for ticket in held}
    found = {str(run.id) for run in runs}
    names = {ticket.name[:200] for ticket in held if not ticket.held_by and ticket.ingest_id not in found}
    return [run for run in runs if str(run.id) in ids or run.name in names]


def _family(client: SyncPrefectClient, loaders: list[FlowRun]) -> list[FlowRun]:
    """These runs, their subflows, and the reviews that have started them."""
    family = loaders + subflows(client, [run.id for run in loaders])
    for task_run_id in filter(None, (run.parent_task_run_id for run in loaders)):
        with suppress(ObjectNotFound):
            if parent := client.read_task_run(task_run_id).flow_run_id:
                family.append(client.read_flow_run(parent))
    return family


def _end_holding(client: SyncPrefectClient, runs: list[FlowRun], message: str) -> None:
    for run_id in {run.id for run in runs if run.state_name == "Held"}:
        with suppress(ObjectNotFound):
            client.set_flow_run_state(run_id, Completed(name="Decided", message=message), force=True)
