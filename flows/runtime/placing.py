"""Makes flow runs where the Prefect UI looks for them: in their operation's deployment, or below their job's run."""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from attrs import frozen
from prefect import Flow, State, Task, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse, OrchestrationResult, SetStateStatus
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Pending, Scheduled

from gumleaf.base.home import Home
from gumleaf.base.problems import Code, Problem, SystemFault
from gumleaf.flows.runtime import history
from gumleaf.model.operation import Operation

_REMEMBERED_SECONDS = 3


@frozen(kw_only=True)
class Place:
    order: Operation[Any] | None = None
    """The run belongs to its deployment, if the server has that. Only such a run has Cancel, Pause and Retry."""
    parent: str | None = None
    job_id: str | None = None
    claim: Callable[[str], bool] | None = None
    """Is told the id of a job's run before anything can start that. False if another run has the job."""
    replaces: str | None = None
    is_urgent: bool = False
    """Neither a pause nor a limit holds it back."""


class HeldBack(SystemFault):
    """The run has not started here. A job's is left to the workers."""

    def __init__(self, *_: object) -> None:
        message = "In Prefect, its work pool or queue is paused, or its deployment is at its concurrency limit."
        super().__init__([Problem(Code.BUSY, "", message)])


@frozen
class _Known:
    deployment: DeploymentResponse | None
    is_paused: bool
    until: float


_known: dict[tuple[str, str], _Known] = {}


def deployment_name(operation: type[Operation[Any]]) -> str:
    return f"{operation.flow_name}/{operation.permission.name}"


def _look_up(client: SyncPrefectClient, operation: type[Operation[Any]]) -> _Known:
    """It is remembered for a moment, since the inbox asks several times a second."""
    key = str(client.api_url), deployment_name(operation)
    if (known := _known.get(key)) and time.monotonic() < known.until:
        return known
    try:
        deployment = client.read_deployment_by_name(deployment_name(operation))
        pool = deployment.work_pool_name
        queue = (
            pool
            and client.request("GET", "/work_queues/{id}", path_params={"id": str(deployment.work_queue_id)}).json()
        )
        is_paused = bool(pool and queue and (queue["is_paused"] or client.read_work_pool(pool).is_paused))
    except ObjectNotFound:
        deployment, is_paused = None, False
    has_a_limit = deployment and deployment.global_concurrency_limit
    _known[key] = _Known(deployment, is_paused, 0 if has_a_limit else time.monotonic() + _REMEMBERED_SECONDS)
    return _known[key]


def admits(client: SyncPrefectClient, operation: type[Operation[Any]]) -> bool:
    """Whether a worker would be given one of its runs now."""
    known = _look_up(client, operation)
    limit = known.deployment and known.deployment.global_concurrency_limit
    return not (known.is_paused or (limit and limit.active and limit.active_slots >= limit.limit))


def repeated_since(operation: type[Operation[Any]], home: Home, since: datetime) -> list[FlowRun]:
    """The runs of its deployment that have ended since then after a Retry or a Resume, the earliest first."""
    with get_client(sync_client=True) as client:
        if (deployment := _look_up(client, operation).deployment) is None:
            return []
        own = {"deployment_id": {"any_": [deployment.id]}, "tags": {"all_": [history.tag_of(home)]}}
        ended = history.runs(client, end_time={"after_": since}, **own)
        return sorted((run for run in ended if run.run_count > 1), key=lambda run: run.end_time or since)


def run_for_here(
    client: SyncPrefectClient, place: Place, flow: Flow[..., Any], home: Home, parameters: dict[str, Any]
) -> FlowRun:
    """Raises HeldBack."""
    run = _created(client, place, flow, home, parameters)
    known = _look_up(client, type(place.order)) if place.order and run.deployment_id and not place.is_urgent else None
    if known and known.deployment and (known.is_paused or known.deployment.global_concurrency_limit):
        client.set_flow_run_state(run.id, Scheduled(), force=True)
        answer: OrchestrationResult[Any] | None = (
            None if known.is_paused else client.set_flow_run_state(run.id, Pending())
        )
        if not answer or answer.status != SetStateStatus.ACCEPT:
            if not place.job_id and client.read_flow_run(run.id).state_type == Scheduled().type:
                client.delete_flow_run(run.id)
            raise HeldBack
        run.state = answer.state
    return run


def run_for_a_worker(client: SyncPrefectClient, place: Place, flow: Flow[..., Any], home: Home) -> FlowRun:
    assert place.order
    run = _created(client, place, flow, home, {})
    client.set_flow_run_state(run.id, Scheduled(), force=True)
    return run


def _created(
    client: SyncPrefectClient, place: Place, flow: Flow[..., Any], home: Home, parameters: dict[str, Any]
) -> FlowRun:
    """As Pending, which no worker takes."""
    tags = [history.TAG, history.tag_of(home), *([history.tag_for_job(place.job_id)] if place.job_id else [])]
    common: dict[str, Any] = {"tags": tags, "state": Pending(), "name": place.order and place.order.shown_name()}
    if place.parent:  # A run is another's child by way of a task run.
        task = Task(name=flow.name, fn=flow.fn)
        link = client.create_task_run(task, uuid.UUID(place.parent), uuid.uuid4().hex, name=flow.name)
        common["parent_task_run_id"] = link.id
    run = _in_its_deployment(client, place.order, flow, home, common) if place.order else None
    run = run or client.create_flow_run(flow, parameters=flow.serialize_parameters(parameters), **common)
    if place.claim and not place.claim(str(run.id)):
        client.delete_flow_run(run.id)
        raise HeldBack
    if place.replaces:
        _close(client, home, place.replaces, str(run.id))
    return run


def _in_its_deployment(
    client: SyncPrefectClient, order: Operation[Any], flow: Flow[..., Any], home: Home, common: dict[str, Any]
) -> FlowRun | None:
    if deployment := _look_up(client, type(order)).deployment:
        parameters = flow.serialize_parameters(vars(order) | {"home": str(home.path)})
        with suppress(ObjectNotFound):
            return client.create_flow_run_from_deployment(deployment.id, parameters=parameters, **common)
    return None


def _close(client: SyncPrefectClient, home: Home, run_id: str, successor: str) -> None:
    history.mark_crashed(home, [run_id])
    with suppress(ObjectNotFound):
        if (state := client.read_flow_run(uuid.UUID(run_id)).state) and not state.is_final():
            closed: State[None] = Cancelled(message=f"The run {successor} has taken over its job.")
            client.set_flow_run_state(run_id, closed, force=True)
