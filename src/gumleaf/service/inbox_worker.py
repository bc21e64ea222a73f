"""A warm process that loads SIPs from the inbox.

python -m gumleaf.service.inbox_worker HOME [--until-idle | --first]
"""

import gc
import math
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from datetime import datetime, timedelta
from functools import partial

from attrs import asdict, evolve

from gumleaf.base import idling, spill
from gumleaf.base.children import when_asked_to_stop
from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, Problem, classify
from gumleaf.base.text import printable
from gumleaf.flows.loader import load_request
from gumleaf.flows.runtime import dispatching, history, reports
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.placing import HeldBack, Place, repeated_since
from gumleaf.flows.runtime.run import open_repository
from gumleaf.flows.scheduled import keep_house
from gumleaf.identity.register import Register
from gumleaf.ingest.inbox import claiming
from gumleaf.ingest.inbox.tickets import INBOX, Ticket
from gumleaf.ingest.request import by_ticket
from gumleaf.model.actors import Actor, acting_as
from gumleaf.model.results import IngestResult
from gumleaf.operations import LoadFromInbox
from gumleaf.policy import permissions
from gumleaf.preservation import recovery
from gumleaf.service.connection import connected

_POLL_SECONDS, _GLANCE_SECONDS = 1.0, 0.05
_HOUSEKEEPING_SECONDS = 15.0
_DISPATCH_SECONDS = 3.0


def drain(home: Home, stop: threading.Event) -> int:
    """Loads SIPs until none is due, or Prefect holds the inbox back. Returns how many."""
    loaded = 0
    repository = open_repository(home.path)
    with spill.into(home.work), engine().connection(), suppress(HeldBack):
        while not stop.is_set() and engine().admits(LoadFromInbox):
            # A refusal must cost no SIP a try.
            actor = permissions.authorised(
                Register.of(repository), Actor(INBOX), LoadFromInbox("").needs(), lambda: repository
            )
            with claiming.next_sip(repository) as ticket:
                if ticket is None:
                    break
                with acting_as(
                    evolve(actor, name=ticket.submitted_by) if ticket.is_deposit or ticket.is_from_a_producer else actor
                ):
                    result = _loaded(home, ticket)
            loaded += 1
            _say(f"{result.sip}: {result.outcome}" + (f". {result.problems[0]}" if result.problems else ""))
    return loaded


def _loaded(home: Home, ticket: Ticket) -> IngestResult:
    place = Place(order=LoadFromInbox(ticket.ingest_id, ticket.name, ticket.external_id))
    request = by_ticket(home, ticket.key)
    return engine().invoke_at(place, load_request, home, request, ticket.name, ticket.external_id, str(home.path))


class _Outages:
    """Tells of each cause once, however often it is met, and of the end of the last."""

    def __init__(self, home: Home, *, announces: bool) -> None:
        self._home, self._announces, self._telling = home, announces, threading.Lock()
        self._causes: dict[str, tuple[Code, str]] = {}

    @property
    def are_going_on(self) -> bool:
        return bool(self._causes)

    @contextmanager
    def outlasted(self, job: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            known = classify(error)
            cause = known.problems[0].code, known.problems[0].path  # A message may differ with each try.
            with self._telling:
                if cause not in self._causes.values():
                    _say(f"Waiting: {known}")
                    self._announce("failed", known.problems)
                self._causes[job] = cause
        else:
            with self._telling:
                if self._causes.pop(job, None) and not self._causes:
                    _say("Going on")
                    self._announce("recovered", ())

    def _announce(self, what: str, problems: tuple[Problem, ...]) -> None:
        if self._announces:
            payload = {"host": socket.gethostname(), "problems": [asdict(problem) for problem in problems]}
            reports.event(f"gumleaf.inbox.{what}", "inbox", str(self._home.inbox), payload)


def watch(home: Home, stop: threading.Event, *, is_first: bool) -> None:
    """Loads SIPs as they come. It returns some time after its last, and so gives back its memory.

    The service then starts the first worker afresh. All meet the same outage, so only the first tells Prefect of it.
    """
    outages, last_sip = _Outages(home, announces=is_first), math.inf if is_first else time.monotonic()
    chores = partial(_keep_house, home, stop, outages, is_first)
    keeper = threading.Thread(target=copy_context().run, args=(chores,), daemon=True)
    keeper.start()
    while not stop.is_set():
        seen, is_idle = last_change(home), False
        with outages.outlasted("loading"):
            if not (is_idle := not claiming.has_work(home)) and drain(home, stop):
                last_sip = time.monotonic()
            if is_idle and time.monotonic() - last_sip > idling.seconds(home) and not outages.are_going_on:
                stop.set()
                keeper.join()
        if is_idle:
            await_a_deposit(home, seen, stop, _POLL_SECONDS)
        else:
            stop.wait(_POLL_SECONDS)


def last_change(home: Home) -> int:
    with suppress(OSError):
        return home.claimed.stat().st_mtime_ns
    return 0


def await_a_deposit(home: Home, seen: int, stop: threading.Event, seconds: float) -> None:
    """Returns as soon as `claimed/` changes. A depositor is waiting, and a folder's date is cheap to look at."""
    deadline = time.monotonic() + seconds
    while not stop.wait(_GLANCE_SECONDS) and last_change(home) == seen and time.monotonic() < deadline:
        pass


def _keep_house(home: Home, stop: threading.Event, outages: _Outages, is_first: bool) -> None:
    """Beside the loading, so that a long inbox keeps no job waiting."""
    due, told_until = 0.0, now()
    while not stop.is_set():
        with outages.outlasted("housekeeping"), spill.into(home.work):
            repository = open_repository(home.path)
            if not due:  # The home may have been restored from a backup, which only a late location can tell.
                repository.wake_replication()
            if time.monotonic() >= due:
                history.mark_crashed(home, recovery.recover(repository))
                keep_house(repository)
                due = time.monotonic() + _HOUSEKEEPING_SECONDS
                if is_first:
                    told_until = tell_of_retries(home, told_until)
            else:
                dispatching.send_to_the_pool(repository)
        stop.wait(_DISPATCH_SECONDS)


def tell_of_retries(home: Home, since: datetime) -> datetime:
    """A SIP that is retried in Prefect is loaded by a worker's process, and not here. Returns the next `since`."""
    for run in repeated_since(LoadFromInbox, home, since):
        said = f". {run.state.message}" if run.state and run.state.message else ""
        _say(printable(f"{run.name}: started again in Prefect, and ended as {run.state_name}{said}"))
        since = (run.end_time or since) + timedelta(microseconds=1)
    return since


def _say(line: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {line}", file=sys.stderr, flush=True)


def main(home: Home, *, until_idle: bool, is_first: bool) -> None:
    stop = threading.Event()
    when_asked_to_stop(stop.set)
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    gc.freeze()
    gc.set_threshold(20_000)  # A run makes a few objects for each file, and next to no cycles.
    with connected(home):
        if until_idle:
            print(drain(home, stop))
        else:
            watch(home, stop, is_first=is_first)


if __name__ == "__main__":
    main(Home.at(sys.argv[1]), until_idle="--until-idle" in sys.argv, is_first="--first" in sys.argv)
