"""A run that is retried from the UI, or a job that goes on, has the ingest id of a SIP that it may have held."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from attrs import evolve

from gumleaf.base.home import Home
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.run import Run, open_repository
from gumleaf.ingest.inbox import review
from gumleaf.ingest.request import Request, by_ticket


@contextmanager
def taking_up_what_it_held(run: Run, home: Home, request: Request) -> Iterator[Request]:
    """Gives the run its held copy, in place of the path that it was given."""
    key = None
    if request.ticket is None:
        with suppress(OSError):  # Init says what is wrong with the home.
            key = review.key_of(home, request.ingest_id or run.id)
    with reopened(home, key) as held:
        yield evolve(held, dry_run=request.dry_run) if held else request


@contextmanager
def reopened(home: Home, key: str | None) -> Iterator[Request | None]:
    """Locks the SIP with this ticket, for the current run to load again. None if there is no such SIP any more."""
    if key is None:
        yield None
        return
    engine().rename_subflows(engine().start_run(), "Retried", "The parent run was started again.", failed=False)
    with review.reopened(open_repository(home.path), key) as is_still_here:
        yield by_ticket(home, key) if is_still_here else None
