"""Runs the desk: `python -m gumleaf.web.process HOME DESCRIPTOR_OF_A_LISTENING_SOCKET`."""

import os
import socket
import sys

import uvicorn

from gumleaf.base.children import when_asked_to_stop
from gumleaf.base.home import Home
from gumleaf.service.desk import INVITATION_VARIABLE
from gumleaf.web.app import create_app
from gumleaf.web.desk import Desk
from gumleaf.web.jobs import Workers
from gumleaf.web.sessions import Invitation


def main(home: Home, listener: socket.socket) -> None:
    expires, _, key = os.environ.pop(INVITATION_VARIABLE).partition(" ")
    desk = Desk.of(home, (workers := Workers(home)).do, Invitation(key, float(expires)))
    # No log of requests is kept here, since their queries have titles and keys.
    config = uvicorn.Config(
        create_app(desk), log_level="error", server_header=False, ws="none", timeout_graceful_shutdown=5
    )
    server = uvicorn.Server(config)
    when_asked_to_stop(lambda: setattr(server, "should_exit", True))
    try:
        server.run([listener])
    finally:
        workers.stop()


if __name__ == "__main__":
    main(Home.at(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
