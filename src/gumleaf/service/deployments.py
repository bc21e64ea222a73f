"""A deployment for each operation. Run as a module, it prints `prefect.yaml`."""

import logging
import pkgutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from statistics import mode
from typing import Any, TypeVar, get_args

import httpx

import gumleaf.base.telemetry  # noqa: F401  # isort: skip
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentUpdate, WorkPoolCreate
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.types.entrypoint import EntrypointType
from prefect.utilities.callables import parameter_schema
from prefect.workers.process import ProcessWorker

from gumleaf.blocks import BLOCKS
from gumleaf.flows.runtime.history import TAG
from gumleaf.flows.runtime.placing import deployment_name
from gumleaf.model.operation import Operation, Queue
from gumleaf.operations import Part, SweepInbox, every_operation
from gumleaf.prefect_insides import synchronously

T = TypeVar("T")
POOL = "gumleaf"
_ONE_AT_A_TIME = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
"""Sweeps would pile up while the inbox is long."""
_PATIENCE_SECONDS = 300
_BUSY = (429, 502, 503, 504)


def deployment_of(operation: type[Operation[Any]], cron: str | None) -> RunnerDeployment:
    return RunnerDeployment.from_flow(
        pkgutil.resolve_name(operation.flow),
        operation.permission.name,
        cron=cron,
        tags=[TAG],
        entrypoint_type=EntrypointType.MODULE_PATH,
        work_queue_name=operation.queue,
        concurrency_limit=_ONE_AT_A_TIME if operation is SweepInbox else None,
    )


def as_prefect_yaml() -> str:
    lines = [
        "# For `prefect deploy --all`, on a process work pool named gumleaf whose workers have gumleaf installed.",
        "# `gumleaf deploy` does the same without this file. `make prefect.yaml` writes it from the operations.",
        "name: gumleaf",
        "pull: []",
        "deployments:",
    ]
    for operation in every_operation():
        lines += [f"  - name: {operation.permission.name}", f"    entrypoint: {operation.flow}", f"    tags: [{TAG}]"]
        lines += [f"    work_pool: {{ name: {POOL}, work_queue_name: {operation.queue} }}"]
        lines += [f'    schedules: [{{ cron: "{operation.schedule}" }}]'] if operation.schedule else []
        lines += ["    concurrency_limit: { limit: 1, collision_strategy: CANCEL_NEW }"] * (operation is SweepInbox)
    return "\n".join(lines)


def patiently(call: Callable[[], T]) -> T:
    """Repeats a call for as long as the server says that it is busy. Prefect's client gives up after a minute."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return call()
        except Exception as error:
            if not _is_busy(error) or time.monotonic() > deadline:
                raise
            logging.getLogger(__name__).warning("The Prefect server is busy. Trying again.")
            time.sleep(1)


def _is_busy(error: BaseException | None) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in _BUSY
    # Prefect wraps some errors in its own, and stumbles over an answer that is not JSON.
    return isinstance(error, httpx.ReadTimeout) or (
        error is not None and _is_busy(error.__cause__ or error.__context__)
    )


def register_blocks() -> None:
    for block in BLOCKS:
        patiently(partial(synchronously, block.register_type_and_schema))


def deploy(pool: str | None = None, sweep_every: str | None = SweepInbox.schedule) -> dict[str, str]:
    """Registers the block types, and brings the deployments up to date. What was set in the UI stays.

    A deployment that is in a pool stays there, and a new one goes where most are, unless `pool` is given. Returns the
    pool of each.
    """
    register_blocks()
    operations = sorted(every_operation(), key=lambda one: one is Part)  # Once that is there, all have their queues.
    deployed = {operation: patiently(partial(_deployed, operation)) for operation in operations}
    usual = pool or mode([one.work_pool_name for one in deployed.values() if one and one.work_pool_name] or [POOL])
    patiently(partial(make_pool, usual))
    pools = {}
    for operation, found in deployed.items():
        wanted = deployment_of(operation, sweep_every if operation is SweepInbox else operation.schedule)
        pools[deployment_name(operation)] = its_pool = pool or (found and found.work_pool_name) or usual
        if found:
            moves = its_pool != found.work_pool_name or not deployed[Part]
            patiently(partial(_update, found, wanted, its_pool if moves else None))
        else:
            patiently(partial(synchronously, wanted.apply, work_pool_name=its_pool))
    return pools


def deploy_if_outdated() -> None:
    """A worker could not run what an earlier release has deployed. A server that has nothing is left as it is."""
    if not _deployed(Part) and any(map(_deployed, every_operation())):
        deploy()


def _deployed(operation: type[Operation[Any]]) -> DeploymentResponse | None:
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        return client.read_deployment_by_name(deployment_name(operation))
    return None


def _update(found: DeploymentResponse, wanted: RunnerDeployment, to_pool: str | None) -> None:
    schema = parameter_schema(pkgutil.resolve_name(str(wanted.entrypoint))).model_dump_for_openapi()
    of_the_code = {
        "entrypoint": wanted.entrypoint,
        "description": wanted.description,
        "parameter_openapi_schema": schema,
        "parameters": {name: value for name, value in found.parameters.items() if name in schema["properties"]},
    }
    changes: dict[str, Any] = {name: value for name, value in of_the_code.items() if getattr(found, name) != value}
    if to_pool:
        changes |= {"work_pool_name": to_pool, "work_queue_name": wanted.work_queue_name}
        if wanted.concurrency_limit and not found.global_concurrency_limit:
            changes |= {"concurrency_limit": 1, "concurrency_options": wanted.concurrency_options}
    if changes:
        with get_client(sync_client=True) as client:
            client.update_deployment(found.id, DeploymentUpdate(**changes))


def make_pool(name: str) -> None:
    """With its queues, of which the first gets the first place that a limit on the pool leaves."""
    template = ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client:
        with suppress(ObjectAlreadyExists):
            client.create_work_pool(WorkPoolCreate(name=name, type="process", base_job_template=template))
        for priority, queue in enumerate(get_args(Queue), 1):
            if queue not in queues_of(client, name):
                path, body = {"name": name}, {"name": queue, "priority": priority}
                client.request("POST", "/work_pools/{name}/queues", path_params=path, json=body)  # type: ignore[arg-type]


def queues_of(client: SyncPrefectClient, pool: str) -> list[str]:
    answer = client.request("POST", "/work_pools/{name}/queues/filter", path_params={"name": pool}, json={})  # type: ignore[arg-type]
    return [queue["name"] for queue in answer.json()]


if __name__ == "__main__":
    print(as_prefect_yaml())
