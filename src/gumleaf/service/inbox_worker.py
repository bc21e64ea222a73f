"""A warm process that loads SIPs from the inbox: `python -m gumleaf.service.inbox_worker HOME [--until-idle]`."""

import gc
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gumleaf.base import spill
from gumleaf.base.children import when_asked_to_stop
from gumleaf.base.home import Home
from gumleaf.base.problems import classify
from gumleaf.flows.loader import load_sip
from gumleaf.flows.runtime import history
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.run import open_repository
from gumleaf.flows.scheduled import keep_house
from gumleaf.ingest import inbox
from gumleaf.ingest.request import Handover, handing_over
from gumleaf.model.actors import Actor, acting_as
from gumleaf.preservation import recovery
from gumleaf.repository import Repository
from gumleaf.service.connection import connected

_POLL_SECONDS = 1.0
_HOUSEKEEPING_SECONDS = 15.0


def drain(home: Home, stop: threading.Event) -> int:
    """Loads SIPs until none is due. Returns how many."""
    loaded = 0
    repository = open_repository(home.path)
    with _slot(repository) as has_slot, spill.into(home.work):
        while has_slot and not stop.is_set():
            with inbox.next_sip(repository) as ticket:
                if ticket is None:
                    break
                with acting_as(Actor("inbox")), handing_over(Handover(ticket=ticket.key)):
                    result = engine().invoke(load_sip, home, ticket.name, home=str(home.path))
            loaded += 1
            _say(f"{result.sip}: {result.outcome}" + (f". {result.problems[0]}" if result.problems else ""))
    return loaded


@contextmanager
def _slot(repository: Repository) -> Iterator[bool]:
    """Sweeps overlap while the inbox is long. A machine still runs no more loaders than `inbox.workers`."""
    for number in range(repository.settings.inbox.workers):
        with repository.catalogue.try_lock(f"slot {number} on {socket.gethostname()}") as mine:
            if mine:
                yield True
                return
    yield False


def watch(home: Home, stop: threading.Event) -> None:
    housekeeping, last_error = 0.0, ""
    while not stop.is_set():
        try:
            if time.monotonic() >= housekeeping:
                housekeeping = time.monotonic() + _HOUSEKEEPING_SECONDS
                repository = open_repository(home.path)
                history.mark_crashed(home, recovery.recover(repository))
                keep_house(repository)
            if inbox.has_work(home):
                drain(home, stop)
                last_error = ""
        except Exception as error:  # An outage passes; the inbox is watched on.
            if last_error != (last_error := str(classify(error))):
                _say(f"Waiting: {last_error}")
        stop.wait(_POLL_SECONDS)


def _say(line: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {line}", file=sys.stderr, flush=True)


def main(home: Home, *, until_idle: bool) -> None:
    stop = threading.Event()
    when_asked_to_stop(stop.set)
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    gc.freeze()
    gc.set_threshold(20_000)  # A run makes a few objects for each file, and next to no cycles.
    with connected(home):
        if until_idle:
            print(drain(home, stop))
        else:
            watch(home, stop)


if __name__ == "__main__":
    main(Home.at(sys.argv[1]), until_idle="--until-idle" in sys.argv)
