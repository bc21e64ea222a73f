"""`gumleaf serve`, `desk` and `worker`: the processes that each keeps running until a signal."""

import os
import select
import shlex
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

from gumleaf.base import proxies, settings
from gumleaf.base.children import Child
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, GumleafError, UsageError, fault
from gumleaf.jobs.records import WORKER_VARIABLE
from gumleaf.service import own_server
from gumleaf.service.connection import configured_url, require_admission, running_server
from gumleaf.service.crew import Crew
from gumleaf.service.desk import DeskProcess
from gumleaf.service.forks import Fork, share
from gumleaf.service.public_site import PublicProcess
from gumleaf.service.secret_files import ensure_password, open_private
from gumleaf.service.server import Endpoint, Server, advertised, served, served_at

RUNS_AT_ONCE = 6
_WORKER, _INBOX, _DESK = "gumleaf.service.worker_process", "gumleaf.service.inbox_worker", "gumleaf.web.process"
_STOPPING = "Stopping. A SIP that does not finish within 20 seconds is taken up again, and so is each job."


def serve(
    home: Home, port: int, desk_port: int | None, say: Callable[[str], None], public_port: int | None = None
) -> None:
    settings.load(home.make())  # A mistake in them shows before anything is started.
    if running := served_at(home):
        raise fault(
            Code.BUSY, f"`gumleaf serve` is running for this archive already, at {running.removesuffix('/api')}."
        )
    stop = _stop_at_a_signal()
    with ExitStack() as stack:
        desk = DeskProcess(home, desk_port, "--desk-port")
        stack.enter_context(desk.listener)
        public = PublicProcess(home, public_port, stack)
        server = None
        if configured := configured_url():
            require_admission(endpoint := Endpoint(configured))
        else:
            say("Starting a Prefect server")
            share(_WORKER)
            server = Server(home, port, password=_operators_password() or ensure_password(home), start=Fork)
            stack.callback(server.stop)
            share(_INBOX, _DESK)  # Meanwhile, on the other core.
            server.wait_until_ready()
            stack.enter_context(own_server.explained(home))
            endpoint = server.endpoint
        stack.enter_context(advertised(home, endpoint))
        proxies.bypass_for_loopback(endpoint.api_url)
        environment = _environment(home, endpoint)
        share(_WORKER, _INBOX, _DESK)
        _refuse_a_restored_home(environment)

        def start(*arguments: str) -> Child:
            with open_private(home.prefect / "deployments.log") as log:
                return Fork([_WORKER, *arguments], environment, log, capture=True)

        # Loaders with a long inbox would keep the server too busy to take the deployments.
        start_worker, advice = partial(start, "gumleaf", str(RUNS_AT_ONCE)), f"See {home.prefect / 'deployments.log'}."
        with start("--deploy") as deployer:
            if not _await_worker(deployer, stop, advice):
                return
        (crew := stack.enter_context(Crew())).add([start_worker])
        if not _await_worker(crew.running[0], stop, advice):
            return
        crew.add([partial(desk.start, environment), *public.starters(environment)])
        _add_inbox_workers(crew, home, environment)
        say("\n".join([*desk.lines(), *public.lines()]))
        say(f"Prefect UI: {endpoint.api_url.rstrip('/').removesuffix('/api')}")
        if server:  # This output often goes to a journal that others can read, so the password is not in it.
            say(f"Password:   run `gumleaf --home {shlex.quote(str(home.path))} password`")
        say(f"Inbox:      {home.inbox}\nStop with Ctrl-C.")
        while not stop.wait(1):
            if server and not server.is_alive:
                raise fault(
                    Code.PREFECT_UNAVAILABLE, f"The Prefect server has stopped. See {home.prefect / 'server.log'}."
                )
            crew.revive()
        say(_STOPPING)


def serve_desk(home: Home, port: int | None, say: Callable[[str], None], public_port: int | None = None) -> None:
    """Beside a site's own Prefect server. It has the inbox's workers too, since they load what is deposited."""
    if not configured_url() or not (endpoint := running_server(home)):
        raise UsageError("Set PREFECT_API_URL to your Prefect server. Without one of your own, use `gumleaf serve`.")
    require_admission(endpoint)
    stop, environment = _stop_at_a_signal(), _environment(home.make(), endpoint)
    share(_INBOX, _DESK)
    _refuse_a_restored_home(environment)
    with ExitStack() as stack:
        desk = DeskProcess(home, port, "--port")
        stack.enter_context(desk.listener)
        public = PublicProcess(home, public_port, stack)
        (crew := stack.enter_context(Crew())).add([partial(desk.start, environment), *public.starters(environment)])
        _add_inbox_workers(crew, home, environment)
        say("\n".join([*desk.lines(), *public.lines(), "Stop with Ctrl-C."]))
        while not stop.wait(1):
            crew.revive()
        say(_STOPPING)


def serve_worker(
    home: Home, pool: str, limit: int, name: str | None, say: Callable[[str], None], *, loads: bool
) -> None:
    """With `loads`, it has the inbox's workers too."""
    if (endpoint := running_server(home)) is None:
        message = "No Prefect server is running. Start `gumleaf serve`, or set PREFECT_API_URL to your own."
        raise fault(Code.PREFECT_UNAVAILABLE, message)
    if not endpoint.key:
        require_admission(endpoint)
    proxies.bypass_for_loopback(endpoint.api_url)
    stop, environment = _stop_at_a_signal(), _environment(home, endpoint, name)
    share(_WORKER, *[_INBOX] * loads)
    with Crew() as crew:
        crew.add([partial(Fork, [_WORKER, pool, str(limit)], environment, capture=True)])
        if not _await_worker(crew.running[0], stop, "The output above says why."):
            return
        if loads:
            _add_inbox_workers(crew, home, environment)
        say(f"{environment[WORKER_VARIABLE]} works for the pool {pool}.\nStop with Ctrl-C.")
        while not stop.wait(0.2):
            # The key has ended with its server. Any user can now take the port, and a worker runs what its server says.
            if endpoint.key and served(home) != endpoint:
                for child in crew.running:
                    child.stop(patience=0)
                raise fault(Code.PREFECT_UNAVAILABLE, "`gumleaf serve` has stopped, and its worker with it.")
            crew.revive()
        say(_STOPPING)


def _environment(home: Home, endpoint: Endpoint, name: str | None = None) -> dict[str, str]:
    own = {"GUMLEAF_HOME": str(home.path), WORKER_VARIABLE: name or f"{socket.gethostname()}-{os.getpid()}"}
    # Prefect can open a port for its metrics, which has no login. Its workers would ask for work every 10 seconds.
    usual = {"PREFECT_WORKER_QUERY_SECONDS": os.environ.get("PREFECT_WORKER_QUERY_SECONDS", "2")}
    return endpoint.variables | own | usual | {"PREFECT_CLIENT_METRICS_ENABLED": "false"}


def _stop_at_a_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _add_inbox_workers(crew: Crew, home: Home, environment: dict[str, str]) -> None:
    """One is always there. The others join it once there is work."""
    from gumleaf.ingest.inbox import claiming

    def has_work() -> bool:
        with suppress(OSError, GumleafError):  # The first worker reports it.
            return claiming.has_work(home)
        return False

    command = [_INBOX, str(home.path)]
    crew.add([partial(Fork, [*command, "--first"], environment)])
    crew.add([partial(Fork, command, environment)] * (settings.load(home).inbox.workers - 1), has_work)


def _refuse_a_restored_home(environment: dict[str, str]) -> None:
    with Fork(["gumleaf.service.start_process"], environment, capture=True) as check:
        if reason := check.output().strip():
            raise fault(Code.ARCHIVE_COPIED, reason)


def _await_worker(worker: Child, stop: threading.Event, advice: str) -> bool:
    """False if a signal comes first."""
    said = worker.process.stdout
    assert said
    while not select.select([said], [], [], 0.2)[0]:
        if stop.is_set():
            return False
    if not said.readline():
        raise fault(Code.PREFECT_UNAVAILABLE, f"The work pool could not be set up. {advice}")
    return True


def _operators_password() -> str | None:
    from prefect.settings import get_current_settings

    chosen = get_current_settings().server.api.auth_string
    return chosen.get_secret_value() if chosen else None
