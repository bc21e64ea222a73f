"""Runs the desk: `python -m gumleaf.web.process HOME DESCRIPTOR_OF_A_LISTENING_SOCKET`."""

import socket
import sys

from gumleaf.base import idling
from gumleaf.base.home import Home
from gumleaf.flows.runtime.pool import Pool
from gumleaf.parsers import pool as parsers
from gumleaf.web import serving
from gumleaf.web.app import create_app
from gumleaf.web.desk import Desk


def main(home: Home, listener: socket.socket) -> None:
    desk = Desk.of(home, (pool := Pool(home, {})).do)
    idling.tidy_now_and_then(lambda: [one.stop_idle(idling.seconds(home)) for one in (pool, parsers)])
    try:
        serving.run(create_app(desk), listener, timeout_graceful_shutdown=5)
    finally:
        pool.stop()


if __name__ == "__main__":
    main(Home.at(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
