"""Points Prefect at the right server for an archive: the configured one, `gumleaf serve`'s, or a temporary one."""

import atexit
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

import gumleaf.base.telemetry  # noqa: F401
from gumleaf.base import proxies
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, fault
from gumleaf.base.progress import Meter
from gumleaf.prefect_insides import flush_queues
from gumleaf.service import own_server
from gumleaf.service.server import Endpoint, Server, served, settings_files_of_prefect

_REFUSALS = (401, 403)
_REFUSED = "This Prefect server refuses gumleaf. Set PREFECT_API_AUTH_STRING to its password, or PREFECT_API_KEY."
_temporary: dict[Home, Server] = {}
_starting = threading.Lock()


class _Turns:
    """Prefect has one event queue per process, bound to one server. So calls to different servers take turns."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self.endpoint: Endpoint | None = None
        self.calls = 0

    @contextmanager
    def at(self, endpoint: Endpoint) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self.endpoint == endpoint or not self.calls)
            if self.endpoint not in (None, endpoint):
                flush_queues()
            self.endpoint = endpoint
            self.calls += 1
        try:
            yield
        finally:
            with self._changed:
                self.calls -= 1
                self._changed.notify_all()


_turns = _Turns()


def configured_url() -> str | None:
    _require_open_folder()
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def _is_surely_unconfigured() -> bool:
    """Whether none of the places exists in which Prefect looks for a server. It saves importing Prefect to ask."""
    _require_open_folder()
    names = {name.upper() for name in os.environ}
    named = names & {"PREFECT_API_URL", "PREFECT_PROFILES_PATH", "PREFECT_PROFILE"}
    return "prefect" not in sys.modules and not named and not any(file.exists() for file in settings_files_of_prefect())


def _require_open_folder() -> None:
    """Prefect fails where it cannot look for settings, as after `sudo -u` in another user's home folder."""
    try:
        os.stat(os.curdir)
    except PermissionError:
        message = "This user may not enter the current folder, where Prefect looks for settings. Run `cd /` first."
        raise fault(Code.PREFECT_UNAVAILABLE, message) from None


def running_server(home: Home) -> Endpoint | None:
    """The configured server, or else that of `gumleaf serve`, whose key goes nowhere else."""
    if not (configured := configured_url()):
        return served(home)
    # Another program could listen at localhost's IPv6 address, so our own URL replaces the configured spelling.
    url = configured.rstrip("/").replace("//localhost:", "//127.0.0.1:")
    for own in (served(home), served(Home.at())):  # A second archive, such as the demo's, may use the default's server.
        if own and own.key and own.api_url == url:
            return own
    return Endpoint(configured)


@contextmanager
def connected(home: Home) -> Iterator[None]:
    if _is_surely_unconfigured() and not served(home):
        _temporary_server(home)  # Before Prefect is imported, so that the two start side by side.
    endpoint = running_server(home) or _temporary_server(home).endpoint
    _quieten()
    with_its_cause = own_server.explained(home) if endpoint.key else explained(endpoint)
    with pointed_at(endpoint), _turns.at(_in_effect()), with_its_cause:
        yield


def require_admission(endpoint: Endpoint) -> None:
    """For a service that is starting. A server that is away may come back, but a wrong password stays wrong."""
    import httpx
    from prefect.client.orchestration import get_client
    from prefect.settings import temporary_settings

    with pointed_at(endpoint), temporary_settings({"client.max_retries": 0}), suppress(httpx.TransportError):
        try:
            with get_client(sync_client=True) as client:
                client.read_flows(limit=1)
        except httpx.HTTPStatusError as error:
            if error.response.status_code in _REFUSALS:
                raise fault(Code.PREFECT_UNAVAILABLE, _REFUSED, _without_secrets(endpoint.api_url)) from None


@contextmanager
def explained(endpoint: Endpoint) -> Iterator[None]:
    """Says what to do about a site's own server that refuses a call or does not answer."""
    try:
        yield
    except Exception as error:
        if message := _trouble_with(endpoint, error):
            raise fault(Code.PREFECT_UNAVAILABLE, message, _without_secrets(endpoint.api_url)) from error
        raise


def _trouble_with(endpoint: Endpoint, error: BaseException | None) -> str | None:
    import httpx

    while error:
        if isinstance(error, httpx.HTTPStatusError | httpx.ConnectError):
            if error.request.url.netloc != httpx.URL(endpoint.api_url).netloc:
                return None
            if isinstance(error, httpx.ConnectError):
                return f"This Prefect server does not answer ({error}). Start it, or correct PREFECT_API_URL."
            return _REFUSED if error.response.status_code in _REFUSALS else None
        error = error.__cause__
    return None


def _without_secrets(url: str) -> str:
    import httpx

    return str(httpx.URL(url).copy_with(userinfo=b""))


def _in_effect() -> Endpoint:
    """Read back from Prefect's settings, so that a call within a call finds that it is its turn already."""
    from prefect.settings import get_current_settings

    api = get_current_settings().api
    return Endpoint(str(api.url), api.auth_string.get_secret_value() if api.auth_string else None)


def pointed_at(endpoint: Endpoint) -> AbstractContextManager[object]:
    from prefect.settings import temporary_settings

    proxies.bypass_for_loopback(endpoint.api_url)
    if endpoint.key:
        return temporary_settings({"api.url": endpoint.api_url, "api.auth_string": endpoint.key})
    return nullcontext() if endpoint.api_url == configured_url() else temporary_settings({"api.url": endpoint.api_url})


def _temporary_server(home: Home) -> Server:
    with _starting:
        if home not in _temporary or not _temporary[home].is_alive:
            Meter("Starting Prefect (`gumleaf serve` keeps it up)")
            server = Server(home, temporary=True)
            import gumleaf.flows.loader  # noqa: F401  # Meanwhile, on the other core.

            server.wait_until_ready()
            _temporary[home] = server
            atexit.register(disconnect, home)
        return _temporary[home]


def disconnect(home: Home) -> None:
    """Stops the archive's temporary server, once it has recorded everything."""
    if server := _temporary.pop(home, None):
        if _turns.endpoint == server.endpoint:
            flush_queues()
        server.stop()


def _quieten() -> None:
    """The result says what Prefect's console log would. Its logs still reach the UI."""
    import gumleaf.flows.runtime.engine  # noqa: F401  # Prefect makes its handlers when its flows are first imported.

    for logger in (
        logging.getLogger(),
        *(logging.getLogger(f"prefect{name}") for name in ("", ".flow_runs", ".task_runs")),
    ):
        for handler in logger.handlers:
            if type(handler).__name__ == "PrefectConsoleHandler":
                handler.addFilter(_unless_in_a_call)


def _unless_in_a_call(record: logging.LogRecord) -> bool:
    is_chatter = record.getMessage().startswith("Still processing items")  # Its queues say so long after a call.
    return not (is_chatter or (_turns.calls and record.name.startswith("prefect")))
