"""Runs the desk: `python -m gumleaf.web.process HOME DESCRIPTOR_OF_A_LISTENING_SOCKET`."""

import socket
import sys

import uvicorn

from gumleaf.base import idling
from gumleaf.base.children import when_asked_to_stop
from gumleaf.base.home import Home
from gumleaf.flows.runtime.pool import Pool
from gumleaf.parsers import pool as parsers
from gumleaf.web.app import create_app
from gumleaf.web.desk import Desk


def main(home: Home, listener: socket.socket) -> None:
    desk = Desk.of(home, (pool := Pool(home, {})).do)
    # No log of requests is kept here, since their queries have titles and keys.
    config = uvicorn.Config(
        create_app(desk), log_level="error", server_header=False, ws="none", timeout_graceful_shutdown=5
    )
    server = uvicorn.Server(config)
    when_asked_to_stop(lambda: setattr(server, "should_exit", True))
    idling.tidy_now_and_then(lambda: [one.stop_idle(idling.seconds(home)) for one in (pool, parsers)])
    try:
        server.run([listener])
    finally:
        pool.stop()


if __name__ == "__main__":
    main(Home.at(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
