"""Serves the deployments for `gumleaf serve`: `python -m gumleaf.service.runner_process`."""

import asyncio
import os
import signal

from attrs import evolve

from gumleaf.base.children import when_asked_to_stop
from gumleaf.service import deployments

# `gumleaf serve` watches the inbox itself, so there the scheduled sweep is only a safety net.
_SWEEP_EVERY = "*/15 * * * *"


async def serve() -> None:
    from prefect.runner import Runner

    runner = Runner(name="gumleaf", query_seconds=3, limit=8, pause_on_shutdown=False)
    for definition in deployments.DEFINITIONS:
        await runner.aadd_deployment(
            (evolve(definition, cron=_SWEEP_EVERY) if definition.name == "sweep-inbox" else definition).build()
        )
    print("ready", flush=True)
    os.dup2(2, 1)
    await runner.start()


if __name__ == "__main__":
    when_asked_to_stop(lambda: os.kill(os.getpid(), signal.SIGTERM))
    deployments.register_blocks()
    asyncio.run(serve())
