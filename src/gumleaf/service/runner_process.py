"""Serves the deployments for `gumleaf serve`: `python -m gumleaf.service.runner_process`."""

import asyncio
import os
import signal
from functools import partial

import gumleaf.base.telemetry  # noqa: F401  # isort: skip
from prefect.runner import Runner

from gumleaf.base.children import when_asked_to_stop
from gumleaf.operations import SweepInbox, every_operation
from gumleaf.prefect_insides import synchronously
from gumleaf.service import deployments

# `gumleaf serve` watches the inbox itself, so there the scheduled sweep is only a safety net.
_SWEEP_EVERY = "*/15 * * * *"


def set_up() -> Runner:
    deployments.register_blocks()
    runner = Runner(name="gumleaf", query_seconds=3, limit=8, pause_on_shutdown=False)
    for operation in every_operation():
        deployment = deployments.deployment_of(
            operation, _SWEEP_EVERY if operation is SweepInbox else operation.schedule
        )
        deployments.patiently(partial(synchronously, runner.add_deployment, deployment))
    return runner


if __name__ == "__main__":
    when_asked_to_stop(lambda: os.kill(os.getpid(), signal.SIGTERM))
    ready = set_up()
    print("ready", flush=True)
    os.dup2(2, 1)
    asyncio.run(ready.start())
