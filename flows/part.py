"""A share in a job of many items, on whichever worker takes it."""

import pkgutil
import time
from functools import partial

from gumleaf.base import settings, stopping
from gumleaf.base.text import count
from gumleaf.catalogue import jobs
from gumleaf.catalogue.jobs import JobRow
from gumleaf.flows.runtime.acting import permitted
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.parts import TAKES_TURNS
from gumleaf.flows.runtime.run import Run
from gumleaf.flows.runtime.taking import Lane
from gumleaf.flows.runtime.work import Work
from gumleaf.jobs import records
from gumleaf.model import actors
from gumleaf.operations import Part

_SECONDS_FOR_A_TURN = 600
_OTHER_SETTINGS = "This worker has another home, or other GUMLEAF_* variables, than the job was asked for with."
_AT_FAULT = "An item has failed here, and is left to the job's own run. Run `gumleaf doctor` on this machine."


@flow_of(Part)
def part(order: Part, home: str | None) -> int:
    with Run(home) as run:
        with (repository := run.open()).catalogue.reading() as connection:
            job = jobs.find(connection, order.job.strip())
        if job is None or job.outcome != "running" or not job.plan:
            return end(run, 0, Ending("Needless", "There is no such job at work."))
        if job.settings != settings.fingerprint(repository.home):
            return end(run, 0, Ending("Declined", _OTHER_SETTINGS, failed=True))
        done, ending = _taken(run, job, home)
        return end(run, done, ending)


def _taken(run: Run, job: JobRow, home: str | None) -> tuple[int, Ending]:
    asked = records.order_of(job)
    pkgutil.resolve_name(asked.flow)
    look = partial(records.asked_to_stop, run.repository.catalogue, job.job_id)
    with permitted(asked.needs(), home, records.actor_of(job)), stopping.Watch(look) as watch:
        run.actor = actors.acting()
        lane = Lane(Work.of(run, asked), job)
        left = lane.work(lambda: True, time.monotonic() + _SECONDS_FOR_A_TURN)
        if left == "stopped":
            watch.check()
    if left == "fault":
        return lane.done, Ending("Declined", f"{_AT_FAULT} {lane.fault}", failed=True)
    return lane.done, Ending(TAKES_TURNS if left == "out of time" else "Done", count(lane.done, "item"))
