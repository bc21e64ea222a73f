"""Jobs that have lost their run. They wait for another, or else end."""

from gumleaf.base.problems import Code, fault
from gumleaf.catalogue import jobs
from gumleaf.catalogue.database import Catalogue, Connection
from gumleaf.catalogue.jobs import JobRow
from gumleaf.jobs import records

_MAX_TRIES = 5
_NOT_REPEATED = "Its command ended before it had finished. The log shows what has become of it."
_GIVEN_UP = f"Its process ended {_MAX_TRIES} times without getting any further, as for lack of memory."


def note(catalogue: Catalogue, only: str | None = None) -> None:
    """That a job's lock is free proves its run dead."""
    with catalogue.reading() as connection:
        running = [job for job in jobs.open_ones(connection) if job.outcome == "running" and only in (None, job.job_id)]
    for job in running:
        with catalogue.try_lock(records.lock_of(job.job_id)) as is_free:
            if is_free:
                take_from_its_run(catalogue, job)


def take_from_its_run(catalogue: Catalogue, seen: JobRow) -> None:
    """Unless it has moved on since it was seen."""
    with catalogue.writing() as connection:
        job = jobs.locked(connection, seen.job_id)
        if not job or (job.outcome, job.changed) != (seen.outcome, seen.changed):
            return
        if job.input is None:
            jobs.end(connection, job.job_id, "cancelled", jobs.ERASED)
        elif job.goes_on and job.tries + 1 < _MAX_TRIES:
            waits = {"outcome": "waiting", "summary": "It was interrupted, and goes on when a worker takes it."}
            jobs.change(connection, job.job_id, **waits, needs_a_run=True, tries=job.tries + 1)
        else:
            fail(connection, job, _GIVEN_UP if job.goes_on else _NOT_REPEATED)


def supersede(catalogue: Catalogue, new: JobRow) -> None:
    """Whoever repeats a command that was killed does not want both done."""
    note(catalogue)
    with catalogue.writing() as connection:
        for job in jobs.open_ones(connection):
            is_the_same = (job.operation, job.person, job.input) == (new.operation, new.person, new.input)
            if is_the_same and job.needs_a_run and job.first_run_id and jobs.locked(connection, job.job_id) == job:
                fail(connection, job, f"It was interrupted, and then asked for again as job {new.job_id[:8]}.")


def fail(connection: Connection, job: JobRow, message: str) -> None:
    result = records.error_as_text(fault(Code.INTERRUPTED, message))
    jobs.end(connection, job.job_id, "failed", message, result=result)
