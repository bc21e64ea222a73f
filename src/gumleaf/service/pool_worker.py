"""`gumleaf worker`: Prefect's process worker, pointed at the archive's server."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from gumleaf.base import proxies, telemetry
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, fault
from gumleaf.service.connection import require_admission, running_server
from gumleaf.service.server import served

_WATCH_SECONDS = 0.2


def work(home: Home, pool: str, limit: int) -> int:
    """Until a signal. Returns the exit status."""
    if (endpoint := running_server(home)) is None:
        message = "No Prefect server is running. Start `gumleaf serve`, or set PREFECT_API_URL to your own."
        raise fault(Code.PREFECT_UNAVAILABLE, message)
    if not endpoint.key:
        require_admission(endpoint)
    proxies.bypass_for_loopback(endpoint.api_url)
    options = ["--pool", pool, "--type", "process", "--limit", str(limit)]
    # First, because the worker stops itself by SIGINT, which a shell's background job would pass on as ignored.
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "prefect", "worker", "start", *options],
        env=os.environ | telemetry.OFF | endpoint.variables | {"GUMLEAF_HOME": str(home.path)},
        stdin=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C reaches this process, which passes it on once.
    ) as worker:
        is_stopping = False
        while not endpoint.key or served(home) == endpoint:
            if stop.is_set() and not is_stopping:
                is_stopping = True
                worker.terminate()
            with suppress(subprocess.TimeoutExpired):
                status = worker.wait(_WATCH_SECONDS)
                return 0 if is_stopping else status
        # The key has ended with its server. Any user can now take the port, and a worker runs what its server says.
        os.killpg(worker.pid, signal.SIGKILL)
    raise fault(Code.PREFECT_UNAVAILABLE, "`gumleaf serve` has stopped, and its worker with it.")
