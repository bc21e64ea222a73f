"""`gumleaf serve`: a Prefect server, the deployments and the inbox's workers, kept running until a signal."""

import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack

from gumleaf import settings
from gumleaf.home import Home
from gumleaf.problems import Code, fault
from gumleaf.service.children import Child
from gumleaf.service.connection import configured_url
from gumleaf.service.server import Server, advertised, served_at


def serve(home: Home, port: int, say: Callable[[str], None]) -> None:
    workers = settings.load(home.make()).inbox.workers
    if running := served_at(home):
        raise fault(
            Code.BUSY, f"`gumleaf serve` is running for this archive already, at {running.removesuffix('/api')}."
        )
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    with ExitStack() as stack:
        server = None
        if (api_url := configured_url()) is None:
            say("Starting a Prefect server")
            server = Server(home, port)
            stack.callback(server.stop)
            server.wait_until_ready()
            api_url = server.api_url
        stack.enter_context(advertised(home, api_url))
        environment = {"PREFECT_API_URL": api_url, "GUMLEAF_HOME": str(home.path)}

        def start_runner() -> Child:
            with (home.prefect / "deployments.log").open("wb") as log:
                return Child(["gumleaf.service.runner_process"], environment, log, capture=True)

        def start_worker() -> Child:
            return Child(["gumleaf.service.inbox_worker", str(home.path)], environment)

        starters = [start_runner, *[start_worker] * workers]
        children = [start() for start in starters]
        stack.callback(_stop_all, children)
        assert children[0].process.stdout
        if not children[0].process.stdout.readline():
            raise fault(
                Code.PREFECT_UNAVAILABLE,
                f"The deployments could not be set up. See {home.prefect / 'deployments.log'}.",
            )
        say(f"Prefect UI: {api_url.rstrip('/').removesuffix('/api')}\nInbox:      {home.inbox}\nStop with Ctrl-C.")
        while not stop.wait(2):
            if server and not server.is_alive:
                raise fault(
                    Code.PREFECT_UNAVAILABLE, f"The Prefect server has stopped. See {home.prefect / 'server.log'}."
                )
            children[:] = [
                child if child.is_alive else start() for child, start in zip(children, starters, strict=True)
            ]
        say("Stopping. A SIP that does not finish within 20 seconds is taken up again at the next start.")


def _stop_all(children: list[Child]) -> None:
    for child in children:
        child.ask_to_stop()
    threads = [threading.Thread(target=child.stop) for child in children]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
