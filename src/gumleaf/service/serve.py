"""`gumleaf serve`: a Prefect server, the deployments and the inbox's workers, kept running until a signal."""

import shlex
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack

from gumleaf.base import proxies, settings
from gumleaf.base.children import Child
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, fault
from gumleaf.service.connection import configured_url
from gumleaf.service.secret_files import ensure_password, open_private
from gumleaf.service.server import Endpoint, Server, advertised, served_at

# Prefect can open two more ports, which have no login. One of them lets any caller shut the runner down.
_NO_OTHER_PORTS = {"PREFECT_RUNNER_SERVER_ENABLE": "false", "PREFECT_CLIENT_METRICS_ENABLED": "false"}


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
        if configured := configured_url():
            endpoint = Endpoint(configured)
        else:
            say("Starting a Prefect server")
            server = Server(home, port, password=_operators_password() or ensure_password(home))
            stack.callback(server.stop)
            server.wait_until_ready()
            endpoint = server.endpoint
        stack.enter_context(advertised(home, endpoint))
        proxies.bypass_for_loopback(endpoint.api_url)
        environment = endpoint.variables | _NO_OTHER_PORTS | {"GUMLEAF_HOME": str(home.path)}

        def start_runner() -> Child:
            with open_private(home.prefect / "deployments.log") as log:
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
        say(f"Prefect UI: {endpoint.api_url.rstrip('/').removesuffix('/api')}")
        if server:  # This output often goes to a journal that others can read, so the password is not in it.
            say(f"Password:   run `gumleaf --home {shlex.quote(str(home.path))} password`")
        say(f"Inbox:      {home.inbox}\nStop with Ctrl-C.")
        while not stop.wait(2):
            if server and not server.is_alive:
                raise fault(
                    Code.PREFECT_UNAVAILABLE, f"The Prefect server has stopped. See {home.prefect / 'server.log'}."
                )
            children[:] = [
                child if child.is_alive else start() for child, start in zip(children, starters, strict=True)
            ]
        say("Stopping. A SIP that does not finish within 20 seconds is taken up again at the next start.")


def _operators_password() -> str | None:
    from prefect.settings import get_current_settings

    chosen = get_current_settings().server.api.auth_string
    return chosen.get_secret_value() if chosen else None


def _stop_all(children: list[Child]) -> None:
    for child in children:
        child.ask_to_stop()
    threads = [threading.Thread(target=child.stop) for child in children]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
