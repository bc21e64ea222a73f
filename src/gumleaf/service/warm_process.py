"""A pool's process, which makes the calls it is sent: `python -m gumleaf.service.warm_process HOME DESCRIPTOR`."""

import gc
import os
import sys
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from gumleaf.base import spill
from gumleaf.base.children import when_asked_to_stop
from gumleaf.base.home import Home
from gumleaf.base.problems import ContentError, classify
from gumleaf.service.connection import connected


def main(home: Home, pipe: Connection) -> None:
    stopped, stop = os.pipe()
    when_asked_to_stop(lambda: os.close(stop))
    with connected(home), spill.into(home.work), suppress(EOFError, BrokenPipeError):
        import gumleaf.flows.loader  # noqa: F401

        gc.freeze()
        gc.set_threshold(20_000)  # A run makes a few objects for each file, and next to no cycles.
        while stopped not in wait([pipe, stopped]):
            call = pipe.recv()
            try:
                pipe.send((call(), False, ()))
            except Exception as error:
                pipe.send((None, isinstance(error, ContentError), classify(error).problems))


if __name__ == "__main__":
    main(Home.at(sys.argv[1]), Connection(int(sys.argv[2])))
