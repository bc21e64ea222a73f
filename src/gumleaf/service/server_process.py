"""Runs the Prefect server: `python -m gumleaf.service.server_process DESCRIPTOR_OF_A_LISTENING_SOCKET`.

It corrects two ways in which Prefect 3.9 loses runs on SQLite, and spares it work that it would do twice.
"""

import gc
import os
import socket
import sys
import time

from gumleaf.base import idling
from gumleaf.base.children import when_asked_to_stop
from gumleaf.prefect_insides import (
    await_queued_events,
    check_each_job_template_once,
    migrate_in_a_fork,
    parse_each_event_once,
    with_writers_waiting_their_turn,
    write_events_with_one_statement,
)
from gumleaf.service.guard import Guard
from gumleaf.service.server import PASSWORD_VARIABLE


def main(listener: socket.socket) -> None:
    gc.disable()  # Start-up makes a great many objects and next to no garbage.
    import uvicorn
    from prefect.server.api.server import create_app

    migrate_in_a_fork()
    write_events_with_one_statement()
    parse_each_event_once()
    check_each_job_template_once()
    app = with_writers_waiting_their_turn(create_app())
    config = uvicorn.Config(
        Guard(app, os.environ["PREFECT_SERVER_API_AUTH_STRING"], os.environ.pop(PASSWORD_VARIABLE)),
        log_level="error",
        lifespan="on",
        timeout_graceful_shutdown=5,
        headers=[("X-Frame-Options", "DENY")],  # A page that framed the UI could steer the operator's clicks.
    )
    server = uvicorn.Server(config)
    os.chdir("/")  # It may outlast the command that was run on a removable disk.
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
    gc.enable()

    def stop() -> None:
        try:
            await_queued_events()
        finally:
            server.should_exit = True
        while not server.started:  # A kill in the middle of a migration could ruin the database.
            time.sleep(0.1)

    when_asked_to_stop(stop)
    idling.tidy_now_and_then()
    server.run([listener])
    gc.freeze()  # A command may be waiting for this process to end.


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
