"""gumleaf's deployments. `prefect.yaml` says the same for `prefect deploy`; a test keeps the two alike."""

import importlib
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import httpx
from attrs import frozen

import gumleaf.base.telemetry  # noqa: F401  # isort: skip
from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectAlreadyExists
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from gumleaf.blocks import BLOCKS
from gumleaf.flows.runtime.history import TAG
from gumleaf.prefect_insides import synchronously

POOL = "gumleaf"
_PATIENCE_SECONDS = 300
_BUSY = (429, 502, 503, 504)


@frozen
class Definition:
    name: str
    entrypoint: str
    cron: str | None = None

    def build(self) -> RunnerDeployment:
        module, _, function = self.entrypoint.rpartition(".")
        flow = getattr(importlib.import_module(module), function)
        return RunnerDeployment.from_flow(
            flow, self.name, cron=self.cron, tags=[TAG], entrypoint_type=EntrypointType.MODULE_PATH
        )


DEFINITIONS = (
    Definition("load-sip", "gumleaf.flows.loader.load_sip"),
    Definition("batch", "gumleaf.flows.batch.batch"),
    Definition("edit", "gumleaf.flows.edit.edit"),
    Definition("edit-sheet", "gumleaf.flows.sheets.edit_sheet"),
    Definition("export-sheet", "gumleaf.flows.sheets.export_sheet"),
    Definition("convert", "gumleaf.flows.convert.convert"),
    Definition("retrieve", "gumleaf.flows.retriever.retrieve"),
    Definition("review", "gumleaf.flows.review.review"),
    Definition("request-deletion", "gumleaf.flows.deletion.request_deletion"),
    Definition("approve-deletion", "gumleaf.flows.deletion.approve_deletion"),
    Definition("cancel-deletion", "gumleaf.flows.deletion.cancel_deletion"),
    Definition("set-role", "gumleaf.flows.users.set_role"),
    Definition("remove-user", "gumleaf.flows.users.remove_user"),
    Definition("add-collection", "gumleaf.flows.curation.add_collection"),
    Definition("move", "gumleaf.flows.curation.move"),
    Definition("restrict", "gumleaf.flows.curation.restrict"),
    Definition("sweep-inbox", "gumleaf.flows.scheduled.sweep_inbox", "* * * * *"),
    Definition("purge", "gumleaf.flows.scheduled.purge", "20 */6 * * *"),
    Definition("audit", "gumleaf.flows.audit.audit", "0 2 * * *"),
    Definition("examine", "gumleaf.flows.examine.examine", "0 4 * * *"),
    Definition("report", "gumleaf.flows.scheduled.report", "0 6 * * 1"),
)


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
    for definition in DEFINITIONS:
        deployment = definition.build()
        patiently(partial(synchronously, deployment.apply, work_pool_name=pool))
        names.append(deployment.full_name)
    return names


def _make_pool(name: str) -> None:
    template = ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=name, type="process", base_job_template=template))
