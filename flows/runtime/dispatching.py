"""Gives a job that waits a flow run: in this process, or on the work pool."""

import pkgutil
from contextlib import suppress
from datetime import timedelta
from functools import partial

from prefect import get_client
from prefect.client.schemas.objects import FlowRun

from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, classify
from gumleaf.catalogue import jobs
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.jobs import JobRow
from gumleaf.flows.runtime import history, parts, placing
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.governing import CANCEL
from gumleaf.flows.runtime.placing import HeldBack, Place
from gumleaf.flows.runtime.run import open_repository
from gumleaf.jobs import interruptions, records
from gumleaf.repository import Repository

_TIME_FOR_THE_DESK = timedelta(seconds=5)
_TIME_TO_START = timedelta(minutes=3)


def carry_here(home: Home, job_id: str) -> None:
    """Whatever becomes of it is in its row."""
    catalogue = open_repository(home.path).catalogue
    with catalogue.reading() as connection:
        if (job := jobs.find(connection, job_id)) is None or not job.needs_a_run:
            return
    try:
        order = records.order_of(job)
        flow = pkgutil.resolve_name(order.flow)
        engine().invoke_at(_place_for(catalogue, job), flow, home, **vars(order), home=str(home.path))
    except HeldBack:
        pass
    except Exception as error:
        _note_that_it_has_not_started(catalogue, job_id, error)


def _note_that_it_has_not_started(catalogue: Catalogue, job_id: str, error: Exception) -> None:
    with catalogue.writing() as connection:
        if (job := jobs.locked(connection, job_id)) and job.outcome == "waiting":
            if (known := classify(error)).problems[0].code in (Code.PREFECT_UNAVAILABLE, Code.CATALOGUE_UNAVAILABLE):
                jobs.change(connection, job_id, needs_a_run=True, summary=f"It waits. {known}")
            else:
                jobs.end(connection, job_id, "failed", str(known), result=records.error_as_text(error))


def _place_for(catalogue: Catalogue, job: JobRow) -> Place:
    return Place(
        order=records.order_of(job),
        job_id=job.job_id,
        claim=partial(_claim, catalogue, job.job_id),
        replaces=job.flow_run_id,
        is_urgent=bool(job.stop),
    )


def _claim(catalogue: Catalogue, job_id: str, run_id: str) -> bool:
    with catalogue.writing() as connection:
        if is_free := bool((job := jobs.locked(connection, job_id)) and job.needs_a_run):
            assert job
            awake = None if job.awaits_recall is None else False
            jobs.change(connection, job_id, flow_run_id=run_id, needs_a_run=False, awaits_recall=awake)
    return is_free


def send_to_the_pool(repository: Repository) -> None:
    """The jobs that were interrupted, and those for which their desk has had no process free."""
    catalogue, home = repository.catalogue, repository.home
    interruptions.note(catalogue)
    with catalogue.reading() as connection:
        waiting = [job for job in jobs.open_ones(connection) if job.needs_a_run]
    for job in (job for job in waiting if job.flow_run_id or job.created < now() - _TIME_FOR_THE_DESK):
        order = records.order_of(job)
        with suppress(HeldBack), get_client(sync_client=True) as client:
            if parts.has_a_worker(client, home, type(order)):
                placing.run_for_a_worker(client, _place_for(catalogue, job), pkgutil.resolve_name(order.flow), home)


def follow_their_runs(repository: Repository) -> None:
    """A job learns what has become of a run that was to carry it, and has not."""
    with (catalogue := repository.catalogue).reading() as connection:
        idle = (job for job in jobs.open_ones(connection) if job.outcome != "running")
        placed = [job for job in idle if not (job.needs_a_run or job.is_asleep)]
    if not placed:
        return
    with get_client(sync_client=True) as client:
        runs = {str(run.id): run for run in history.runs(client, id={"any_": [job.flow_run_id for job in placed]})}
    for job in placed:
        run = runs.get(job.flow_run_id or "")
        state = run and run.state
        if state.is_cancelled() or state.is_cancelling() if state else job.outcome == "paused":
            _cancel(catalogue, job)
        elif job.outcome == "waiting" and _will_not_start(run):
            interruptions.take_from_its_run(catalogue, job)


def _will_not_start(run: FlowRun | None) -> bool:
    if not (run and run.state) or run.state.is_final():
        return True
    return not run.state.is_scheduled() and run.state.timestamp < now() - _TIME_TO_START


def _cancel(catalogue: Catalogue, seen: JobRow) -> None:
    stop = records.stop_as_text(CANCEL)
    with catalogue.writing() as connection:
        if (job := jobs.locked(connection, seen.job_id)) and job.changed == seen.changed:
            jobs.change(connection, job.job_id, stop=stop, outcome="waiting", needs_a_run=True)
