"""Prefect's process workers for one machine: `python -m gumleaf.service.worker_process POOL LIMIT`.

Each queue has a worker of its own, so that a reader's retrieval never waits behind an audit. With `--deploy` it only
brings the deployments up to date, which takes memory that a worker would keep.
"""

import asyncio
import os
import shlex
import sys
from contextlib import suppress
from functools import partial
from typing import Any

from gumleaf.prefect_insides import cancel_only_what_is_being_cancelled

import gumleaf.base.telemetry  # noqa: F401  # isort: skip
from prefect import get_client
from prefect.workers.process import ProcessJobConfiguration, ProcessWorker

from gumleaf.base import settings
from gumleaf.base.children import when_asked_to_stop
from gumleaf.base.home import Home
from gumleaf.flows.runtime.parts import name_of_worker
from gumleaf.jobs.records import worker_name
from gumleaf.model.operation import Queue
from gumleaf.service import deployments

# `gumleaf serve` watches the inbox itself, so there the scheduled sweep is only a safety net.
_SWEEP_EVERY = "*/15 * * * *"


class _InThisPython(ProcessJobConfiguration):
    """Otherwise a second process would first look for code to pull, and the run would outlive a killed worker."""

    def prepare_for_flow_run(self, *args: Any, **kwargs: Any) -> None:
        self.command = self.command or shlex.join([sys.executable, "-P", "-m", "prefect.engine"])
        super().prepare_for_flow_run(*args, **kwargs)


def workers_for(home: Home, pool: str, limit: int) -> list[ProcessWorker]:
    limits: dict[Queue, int] = {"readers": limit, "default": limit, "parts": settings.load(home).inbox.workers}
    with get_client(sync_client=True) as client:
        of_the_site = [queue for queue in deployments.queues_of(client, pool) if queue not in limits]
    workers = []
    for queue, number in limits.items():
        name, queues = name_of_worker(worker_name(), queue, number, home), [queue, *of_the_site * (queue == "default")]
        workers.append(worker := ProcessWorker(pool, queues, name, prefetch_seconds=0, limit=number))
        worker.job_configuration = _InThisPython
    return workers


async def work(workers: list[ProcessWorker], stopped: int) -> None:
    """Until one of them fails, or `stopped` can be read."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(worker.start()) for worker in workers]
        asyncio.get_running_loop().add_reader(stopped, _cancel, tasks, stopped)


def _cancel(tasks: list[asyncio.Task[None]], stopped: int) -> None:
    asyncio.get_running_loop().remove_reader(stopped)
    for task in tasks:
        task.cancel()


def main(pool: str, limit: int) -> None:
    stopped, stop = os.pipe()
    when_asked_to_stop(partial(os.close, stop))
    cancel_only_what_is_being_cancelled()
    deployments.patiently(deployments.deploy_if_outdated)
    deployments.patiently(partial(deployments.make_pool, pool))
    workers = deployments.patiently(partial(workers_for, Home.at(), pool, limit))
    _say_ready()
    asyncio.run(work(workers, stopped))


def deploy() -> None:
    when_asked_to_stop(lambda: None)
    deployments.deploy(sweep_every=_SWEEP_EVERY)
    _say_ready()


def _say_ready() -> None:
    with suppress(BrokenPipeError):
        print("ready", flush=True)
    os.dup2(2, 1)


if __name__ == "__main__":
    deploy() if "--deploy" in sys.argv else main(sys.argv[1], int(sys.argv[2]))
