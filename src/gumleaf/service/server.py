"""The Prefect server that gumleaf starts: on loopback, with telemetry off and its history in the archive's home."""

import fcntl
import json
import os
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from gumleaf.home import Home
from gumleaf.problems import Code, fault
from gumleaf.service.children import Child

_START_TIMEOUT = 180
_SERVICES = "PREFECT_SERVER_SERVICES_"
_SETTINGS = {
    # With Prefect's defaults SQLite locks and loses runs.
    f"{_SERVICES}TASK_RUN_RECORDER_BATCH_SIZE": "200",
    f"{_SERVICES}TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    f"{_SERVICES}EVENT_PERSISTER_BATCH_SIZE": "500",
    f"{_SERVICES}EVENT_PERSISTER_FLUSH_INTERVAL": "2",
    "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
    f"{_SERVICES}DB_VACUUM_ENABLED": "events,orphans",  # A deleted run leaves its artifacts behind.
    # Only the next few runs of each schedule, not an hour of them.
    f"{_SERVICES}SCHEDULER_MIN_SCHEDULED_TIME": "PT1M",
    f"{_SERVICES}SCHEDULER_MIN_RUNS": "2",
}
_TEMPORARY = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT__SERVER_EPHEMERAL": "1",
    "PREFECT__SERVER_FINAL": "1",
}


class Server:
    def __init__(
        self, home: Home, port: int = 0, *, temporary: bool = False, environment: Mapping[str, str] | None = None
    ) -> None:
        """Returns at once, so that the caller can import Prefect while the server starts."""
        self._folder = home.make().prefect
        self._folder.mkdir(exist_ok=True, mode=0o700)  # Its database holds the blocks' secrets and their key.
        self.port = _free(port)
        self.ui_url = f"http://127.0.0.1:{self.port}"
        self.api_url = f"{self.ui_url}/api"
        # Two servers that migrate one database at once would corrupt it.
        self._starting = (self._folder / "start.lock").open("w")
        fcntl.flock(self._starting, fcntl.LOCK_EX)
        own = {"PREFECT_HOME": str(self._folder), "PREFECT_API_URL": self.api_url, "PREFECT_SERVER_UI_API_URL": "/api"}
        # By default Prefect lets any web page that the operator opens call its API, and so read the blocks' secrets.
        origins = {"PREFECT_SERVER_CORS_ALLOWED_ORIGINS": self.ui_url}
        defaults = {name: value for name, value in (_SETTINGS | origins).items() if name not in os.environ}
        with (self._folder / "server.log").open("wb") as log:
            self._child = Child(
                ["gumleaf.service.server_process", str(self.port)],
                defaults | own | (_TEMPORARY if temporary else {}) | dict(environment or {}),
                log,
            )

    @property
    def pid(self) -> int:
        return self._child.process.pid

    @property
    def is_alive(self) -> bool:
        return self._child.is_alive

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_TIMEOUT
        with self._starting:
            while not is_healthy(self.port):
                if not self.is_alive or time.monotonic() > deadline:
                    self.stop()
                    raise fault(
                        Code.PREFECT_UNAVAILABLE,
                        f"The Prefect server did not start. See {self._folder / 'server.log'}.",
                    )
                time.sleep(0.05)

    def stop(self) -> None:
        self._starting.close()
        self._child.stop()


def _free(port: int) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError as error:
            raise fault(
                Code.PREFECT_UNAVAILABLE, f"Port {port} cannot be used ({error.strerror}). Choose another with --port."
            ) from None
        return int(probe.getsockname()[1])


def is_healthy(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", "/api/health")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


@contextmanager
def advertised(home: Home, api_url: str) -> Iterator[None]:
    """Lets other commands on this machine find the server of `gumleaf serve`. The lock proves the note current."""
    home.prefect.mkdir(exist_ok=True, mode=0o700)
    with _note(home).open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.truncate(0)
        file.write(json.dumps({"api_url": api_url, "pid": os.getpid()}))
        file.flush()
        yield


def served_at(home: Home) -> str | None:
    """The API's URL, if `gumleaf serve` is running for this archive on this machine."""
    with suppress(OSError, ValueError), _note(home).open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return str(json.load(file)["api_url"])
    return None


def _note(home: Home) -> Path:
    return home.prefect / f"serve-{socket.gethostname()}.json"
