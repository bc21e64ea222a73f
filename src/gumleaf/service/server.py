"""The Prefect server that gumleaf starts: on loopback, behind the guard, with its history in the archive's home."""

import fcntl
import json
import os
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from attrs import asdict, field, frozen

from gumleaf.base.children import Child
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, fault
from gumleaf.base.space import require_room
from gumleaf.service import own_server
from gumleaf.service.secret_files import new_secret, open_private, private_folder

PASSWORD_VARIABLE = "_GUMLEAF_SERVER_PASSWORD"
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
}


@frozen
class Endpoint:
    """Where a Prefect server is. The guard's two secrets are there only if gumleaf started it."""

    api_url: str
    key: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)

    @property
    def variables(self) -> dict[str, str]:
        """Prefect's settings for a client of this server."""
        return {"PREFECT_API_URL": self.api_url} | ({"PREFECT_API_AUTH_STRING": self.key} if self.key else {})


class Server:
    def __init__(
        self,
        home: Home,
        port: int = 0,
        *,
        password: str | None = None,
        temporary: bool = False,
        environment: Mapping[str, str] | None = None,
        start: type[Child] = Child,
    ) -> None:
        """Returns at once, so that the caller can import Prefect while the server starts."""
        self._home, self._folder = home, private_folder(home)
        require_room(self._folder)
        # This process holds the port from now until `stop`, so no other program can answer in the server's place.
        self._listener = listen(port, "--port")
        self.port: int = self._listener.getsockname()[1]
        self.ui_url = f"http://127.0.0.1:{self.port}"
        self.api_url = f"{self.ui_url}/api"
        key = new_secret()
        self.endpoint = Endpoint(self.api_url, key, password)
        # Two servers that migrate one database at once would corrupt it.
        self._starting = open_private(self._folder / "start.lock")
        fcntl.flock(self._starting, fcntl.LOCK_EX)
        own = self.endpoint.variables | {
            "PREFECT_HOME": str(self._folder),
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_API_AUTH_STRING": key,
            PASSWORD_VARIABLE: password or "",
        }
        # Prefect would otherwise write its UI into the installation, which a service's user may only read.
        wanted = _SETTINGS | {"PREFECT_SERVER_UI_STATIC_DIRECTORY": str(self._folder / "ui")}
        defaults = {name: value for name, value in wanted.items() if name not in os.environ}
        with open_private(self._folder / "server.log") as log:
            self._child = start(
                ["gumleaf.service.server_process", str(self._listener.fileno())],
                defaults | own | (_TEMPORARY if temporary else {}) | dict(environment or {}),
                log,
                descriptors=[self._listener.fileno()],
            )

    @property
    def pid(self) -> int:
        return self._child.process.pid

    @property
    def is_alive(self) -> bool:
        return self._child.is_alive

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_TIMEOUT
        with self._starting, own_server.explained(self._home):
            while not _is_healthy(self.port):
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
        self._listener.close()


def listen(port: int, option: str) -> socket.socket:
    # The protocol is spelt out because asyncio switches Nagle's algorithm off only then. It costs 40 ms a call.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(("127.0.0.1", port))
        listener.listen()
    except OSError as error:
        listener.close()
        raise fault(
            Code.PREFECT_UNAVAILABLE, f"Port {port} cannot be used ({error.strerror}). Choose another with {option}."
        ) from None
    return listener


def _is_healthy(port: int) -> bool:
    # The port takes connections before the server is up, and after it has died.
    connection = HTTPConnection("127.0.0.1", port, timeout=3)
    try:
        connection.request("GET", "/api/health")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


@contextmanager
def advertised(home: Home, endpoint: Endpoint) -> Iterator[None]:
    """Lets commands on this machine find the server of `gumleaf serve`. The lock proves the note current."""
    private_folder(home)
    with open_private(_note(home), keep_content=True) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.truncate(0)
        file.write(json.dumps(asdict(endpoint)).encode())
        file.flush()
        try:
            yield
        finally:
            file.truncate(0)


def served(home: Home) -> Endpoint | None:
    """The server in use, if `gumleaf serve` is running for this archive on this machine."""
    with suppress(OSError, ValueError), _note(home).open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            note = json.load(file)
            return Endpoint(note["api_url"], note.get("key"), note.get("password"))
    return None


def served_at(home: Home) -> str | None:
    endpoint = served(home)
    return endpoint.api_url if endpoint else None


def settings_files_of_prefect() -> list[Path]:
    """Where it looks for settings when it is imported."""
    profiles = Path(os.environ.get("PREFECT_HOME", "~/.prefect")) / "profiles.toml"
    chosen = Path(os.environ.get("PREFECT_PROFILES_PATH", profiles)).expanduser()
    return [chosen, Path(".env"), Path("prefect.toml"), Path("pyproject.toml")]


def _note(home: Home) -> Path:
    return home.prefect / f"serve-{socket.gethostname()}.json"
