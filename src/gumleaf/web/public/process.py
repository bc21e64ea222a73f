"""Runs the public site: `python -m gumleaf.web.public.process HOME DESCRIPTOR_OF_A_LISTENING_SOCKET`."""

import os
import socket
import sys

from gumleaf.base import idling
from gumleaf.base.home import Home
from gumleaf.parsers import pool as parsers
from gumleaf.web import serving
from gumleaf.web.public.app import create_app

_AT_ONCE = 500


def main(home: Home, listener: socket.socket) -> None:
    os.nice(10)  # Its parsers inherit this, so all that visitors cause gives way to an ingest.
    idling.tidy_now_and_then(lambda: parsers.stop_idle(idling.seconds(home)))
    serving.run(create_app(home), listener, limit_concurrency=_AT_ONCE, timeout_graceful_shutdown=2)


if __name__ == "__main__":
    main(Home.at(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])))
