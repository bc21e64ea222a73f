"""Runs the Prefect server: `python -m gumleaf.service.server_process DESCRIPTOR_OF_A_LISTENING_SOCKET`.

It corrects two ways in which Prefect 3.9 loses runs on SQLite. Both reach into Prefect, and each has a test.
"""

import gc
import os
import re
import socket
import sys
import time
from contextvars import ContextVar
from typing import Any

from gumleaf.base.children import when_asked_to_stop
from gumleaf.service.guard import Guard
from gumleaf.service.server import PASSWORD_VARIABLE

_WRITES = re.compile(
    r"/api/(flow|task_runs|artifacts|deployments|work_|block_)(?!.*(filter|count|history|paginate|lateness))"
)
_is_write: ContextVar[bool] = ContextVar("gumleaf_is_write", default=False)


def _with_writers_waiting_their_turn(app: Any) -> Any:
    """A transaction that reads and then writes fails at once with "database is locked" unless it began as a writer."""
    from prefect.server.database.configurations import AioSqliteConfiguration

    begin = AioSqliteConfiguration.begin_transaction

    def begin_as_needed(self: AioSqliteConfiguration, session: Any, with_for_update: bool = False) -> Any:
        return begin(self, session, with_for_update or _is_write.get())

    async def marking_writes(scope: dict[str, Any], receive: Any, send: Any) -> None:
        _is_write.set(scope.get("method", "GET") != "GET" and bool(_WRITES.match(scope["path"])))
        await app(scope, receive, send)

    AioSqliteConfiguration.begin_transaction = begin_as_needed  # type: ignore[method-assign]
    return marking_writes


def _await_queued_events() -> None:
    """Task runs arrive as events. At its end the server writes those that it has taken up, and drops the rest."""
    from prefect.server.utilities.messaging.memory import Topic

    deadline, quiet = time.monotonic() + 10, 0
    while quiet < 3 and time.monotonic() < deadline:
        is_empty = all(subscription._queue.empty() for subscription in Topic.by_name("events")._subscriptions)
        quiet = quiet + 1 if is_empty else 0
        time.sleep(0.03)


def main(listener: socket.socket) -> None:
    gc.disable()  # Start-up makes a great many objects and next to no garbage.
    import uvicorn
    from prefect.server.api.server import create_app

    app = _with_writers_waiting_their_turn(create_app())
    config = uvicorn.Config(
        Guard(app, os.environ["PREFECT_SERVER_API_AUTH_STRING"], os.environ.pop(PASSWORD_VARIABLE)),
        log_level="error",
        lifespan="on",
        timeout_graceful_shutdown=5,
        headers=[("X-Frame-Options", "DENY")],  # A page that framed the UI could steer the operator's clicks.
    )
    server = uvicorn.Server(config)
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
    gc.enable()

    def stop() -> None:
        try:
            _await_queued_events()
        finally:
            server.should_exit = True

    when_asked_to_stop(stop)
    server.run([listener])


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
