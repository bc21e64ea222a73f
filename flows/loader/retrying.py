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
    if key is None:
        yield request
        return
    engine().rename_subflows(run.id, "Retried", "The parent run was started again.", failed=False)
    with review.reopened(open_repository(home.path), key) as is_still_here:
        yield evolve(by_ticket(home, key), dry_run=request.dry_run) if is_still_here else request
