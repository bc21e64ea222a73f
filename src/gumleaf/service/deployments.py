"""A deployment for each operation. Run as a module, it prints `prefect.yaml`."""

import logging
import pkgutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import httpx

import gumleaf.base.telemetry  # noqa: F401  # isort: skip
from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectAlreadyExists
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from gumleaf.blocks import BLOCKS
from gumleaf.flows.runtime.history import TAG
from gumleaf.model.operation import Operation
from gumleaf.operations import every_operation
from gumleaf.prefect_insides import synchronously

POOL = "gumleaf"
_PATIENCE_SECONDS = 300
_BUSY = (429, 502, 503, 504)


def deployment_of(operation: type[Operation[Any]], cron: str | None) -> RunnerDeployment:
    flow, name = pkgutil.resolve_name(operation.flow), operation.permission.name
    return RunnerDeployment.from_flow(flow, name, cron=cron, tags=[TAG], entrypoint_type=EntrypointType.MODULE_PATH)


def as_prefect_yaml() -> str:
    lines = [
        "# For `prefect deploy --all`, on a process work pool named gumleaf whose workers have gumleaf installed.",
        "# `gumleaf deploy` does the same without this file. `make prefect.yaml` writes it from the operations.",
        "name: gumleaf",
        "pull: []",
        f"definitions:\n  common: &common\n    tags: [{TAG}]\n    work_pool:\n      name: {POOL}",
        "deployments:",
    ]
    for operation in every_operation():
        lines += ["  - <<: *common", f"    name: {operation.permission.name}", f"    entrypoint: {operation.flow}"]
        lines += [f'    schedules: [{{ cron: "{operation.schedule}" }}]'] if operation.schedule else []
    return "\n".join(lines)


def patiently(call: Callable[[], object]) -> None:
    """Repeats a call for as long as the server says that it is busy. Prefect's client gives up after a minute."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            call()
            return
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


def deploy(pool: str = POOL) -> list[str]:
    """Registers the block types and the deployments, on a process work pool that is made if need be."""
    register_blocks()
    patiently(partial(_make_pool, pool))
    names = []
    for operation in every_operation():
        deployment = deployment_of(operation, operation.schedule)
        patiently(partial(synchronously, deployment.apply, work_pool_name=pool))
        names.append(deployment.full_name)
    return names


def _make_pool(name: str) -> None:
    template = ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=name, type="process", base_job_template=template))


if __name__ == "__main__":
    print(as_prefect_yaml())
