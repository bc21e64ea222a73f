"""Points Prefect at the right server for an archive: the configured one, `gumleaf serve`'s, or a temporary one."""

import atexit
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import gumleaf.telemetry  # noqa: F401
from gumleaf.home import Home
from gumleaf.progress import Meter
from gumleaf.service.server import Server, served_at

_temporary: dict[Home, Server] = {}
_starting = threading.Lock()


class _Turns:
    """Prefect has one event queue per process, bound to one server. So calls to different servers take turns."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self.url: str | None = None
        self.calls = 0

    @contextmanager
    def at(self, url: str) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self.url == url or not self.calls)
            if self.url not in (None, url):
                flush()
            self.url = url
            self.calls += 1
        try:
            yield
        finally:
            with self._changed:
                self.calls -= 1
                self._changed.notify_all()


_turns = _Turns()


def configured_url() -> str | None:
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def _is_surely_unconfigured() -> bool:
    """Whether none of the places exists in which Prefect looks for a server. It saves importing Prefect to ask."""
    names = {name.upper() for name in os.environ}
    profiles = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser() / "profiles.toml"
    files = (profiles, Path(".env"), Path("prefect.toml"), Path("pyproject.toml"))
    named = names & {"PREFECT_API_URL", "PREFECT_PROFILES_PATH", "PREFECT_PROFILE"}
    return "prefect" not in sys.modules and not named and not any(file.exists() for file in files)


@contextmanager
def connected(home: Home) -> Iterator[None]:
    if _is_surely_unconfigured() and not served_at(home):
        _temporary_server(home)  # Before Prefect is imported, so that the two start side by side.
    configured = configured_url()
    url = configured or served_at(home) or _temporary_server(home).api_url
    _quieten()
    with _turns.at(url), nullcontext() if configured else pointed_at(url):
        yield


def pointed_at(url: str) -> AbstractContextManager[object]:
    from prefect.settings import PREFECT_API_URL, temporary_settings

    return temporary_settings({PREFECT_API_URL: url})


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
        if _turns.url == server.api_url:
            flush()
        server.stop()


def flush() -> None:
    """Sends the events and logs that Prefect still has queued. Task runs travel as events."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    def drain() -> None:
        for worker in (EventsWorker, APILogWorker):
            with suppress(Exception):
                worker.drain_all(timeout=20)

    # In a thread of its own, because where an event loop runs, as in a notebook, draining returns a coroutine.
    thread = threading.Thread(target=drain)
    try:
        thread.start()
        thread.join()
    except RuntimeError:  # No thread can start while Python exits.
        drain()


def _quieten() -> None:
    """The result says what Prefect's console log would. Its logs still reach the UI."""
    import gumleaf.flows.run  # noqa: F401  # Prefect makes its handlers when its flows are first imported.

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
