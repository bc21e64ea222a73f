"""`gumleaf enduro-worker`."""

import asyncio
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

from temporalio.client import Client, TLSConfig
from temporalio.worker import Worker

from gumleaf.base import settings
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, fault
from gumleaf.base.settings import EnduroSettings
from gumleaf.enduro.activities import Activities
from gumleaf.enduro.workflows import Child
from gumleaf.service.connection import connected, disconnect


def run(home: Home, say: Callable[[str], None]) -> None:
    try:
        asyncio.run(_serve(home, settings.load(home.make()).enduro, say))
    finally:
        disconnect(home)


def tls(enduro: EnduroSettings, home: Home) -> TLSConfig | bool:
    """An API key is never sent in the clear unless `tls = false` is spelt out."""

    def read(path: Path | None) -> bytes | None:
        return home.resolve(path).read_bytes() if path else None

    if not any((enduro.tls_ca, enduro.tls_cert, enduro.tls_key, enduro.tls_server_name)):
        return enduro.tls if "tls" in enduro.model_fields_set else enduro.api_key is not None
    return TLSConfig(
        server_root_ca_cert=read(enduro.tls_ca),
        client_cert=read(enduro.tls_cert),
        client_private_key=read(enduro.tls_key),
        domain=enduro.tls_server_name,
    )


async def _serve(home: Home, enduro: EnduroSettings, say: Callable[[str], None]) -> None:
    key = enduro.api_key.get_secret_value() if enduro.api_key else None
    try:
        client = await Client.connect(enduro.address, namespace=enduro.namespace, api_key=key, tls=tls(enduro, home))
    except RuntimeError as error:
        raise fault(
            Code.SOURCE_UNAVAILABLE, f"Temporal does not answer at {enduro.address}: {error}", "enduro.address"
        ) from None
    with connected(home):  # Starts a temporary Prefect server now, if one is needed, and not within the first SIP.
        pass
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(enduro.workers + 2))
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    Child.settings = enduro
    activities = Activities(home)
    async with Worker(
        client,
        task_queue=enduro.task_queue,
        workflows=[Child],
        activities=[activities.preprocess, activities.poststore, activities.postbatch],
        max_concurrent_activities=enduro.workers,
        max_heartbeat_throttle_interval=timedelta(seconds=1),
        graceful_shutdown_timeout=timedelta(seconds=15),
        # A workflow that raised would otherwise be retried for ever, and Enduro would wait for it.
        workflow_failure_exception_types=[Exception],
        # The deadlock detector would take a moment without the GIL, as during identification, for a fault.
        debug_mode=True,
    ):
        names = f"{enduro.preprocessing_workflow}, {enduro.poststorage_workflow} and {enduro.postbatch_workflow}"
        say(f"Serving {names} on {enduro.task_queue}.")
        await stop.wait()
