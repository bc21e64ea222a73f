"""The run of a job with many items: it plans them, sees that each gets done, and gathers the results.

It starts parts on the work pool, and takes items itself for as long as no part does. So a job gets on without any
worker, and however full the pool is.
"""

import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from contextvars import copy_context
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any, Generic

from attrs import frozen

from gumleaf.base import stopping
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, classify, fault
from gumleaf.base.progress import Meter
from gumleaf.base.spill import batched
from gumleaf.base.stopping import CTRL_C, Stop, Stopped, Watch
from gumleaf.catalogue import job_items, jobs
from gumleaf.catalogue.job_items import FOR_ANYONE, FOR_ITS_OWN_RUN, Planned, Taker
from gumleaf.catalogue.jobs import JobRow
from gumleaf.flows.runtime import carrying
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.taking import Lane, Left, patiently
from gumleaf.flows.runtime.work import Entry, Notes, Result, Work
from gumleaf.jobs import records
from gumleaf.model import as_json
from gumleaf.preservation import recovery
from gumleaf.repository import run_lock

_TICK, _ROUND = 0.5, 2.0
"""Seconds between looks at the catalogue, and between the rounds in which Prefect is asked too."""
_AT_ONCE = 2000


@frozen
class Gathered(Generic[Result]):
    results: list[Result]
    notes: Notes
    is_complete: bool
    """False if its budget was spent first."""


def shared_out(work: Work[Any, Any, Result]) -> Gathered[Result]:
    sharing = _Sharing(work)
    sharing.plan()
    stop = sharing.see_through()
    while not stop and sharing.begin_another_round():
        stop = sharing.see_through()
    return sharing.gathered(stop)


def _planned(entry: Entry) -> Planned:
    return Planned(entry.key, *(None if value is None else as_json.dumps(value) for value in entry[1:]))


@frozen
class _Seen:
    job: JobRow
    takers: list[Taker]
    waits_for_us: bool


class _Sharing:
    def __init__(self, work: Work[Any, Any, Any]) -> None:
        self._work, self._run, self._catalogue = work, work.run, work.repository.catalogue
        self._job, self._watch = carrying.current(), stopping.current()
        self._id, self._notes = self._job.job_id, Notes()
        self._unread: Iterator[Entry] | None = None
        self._count, self._parts_are_at_work = 0, False
        self._cut_short: Stop | None = None
        """What has stopped it between two rounds."""

    def plan(self) -> None:
        """A job that goes on has its items. One with a budget gets more, and its time anew."""
        job = self._job
        with self._catalogue.writing() as connection:
            if not job.plan:  # What was planned in part may have changed since.
                job_items.remove_all(connection, self._id)
            self._count = job_items.count(connection, self._id)
        self._take_back([taker for taker in self._look().takers if taker.run_id == self._run.id])
        if job.plan and (job.stop or (job.total is not None and not job.deadline)):
            self._notes = as_json.loads(job.plan, Notes)
            return
        started, plan = now(), self._work.plan()
        self._unread, self._notes = iter(plan.entries), plan.notes
        self._read_on()
        while self._unread and not plan.has_a_budget:
            self._watch.check()
            self._read_on()
        deadline = None if plan.max_seconds is None else started + timedelta(seconds=min(plan.max_seconds, 10**9))
        self._change(plan=as_json.dumps(plan.notes), deadline=deadline, max_bytes=plan.max_bytes)

    def see_through(self) -> Stop | None:
        """Returns once nothing is at work and nothing more is to be begun."""
        work, home = self._work, self._work.repository.home
        number = work.repository.settings.inbox.workers if work.needs_processes else 1
        parts, at_work = engine().parts(home, self._id, self._run.id), dict[int, Future[Left]]()
        with stopping.unheeded():
            meter, counted = Meter(work.label, None if self._unread else self._count), 0
        with Watch() as lanes_watch, ThreadPoolExecutor(number) as threads, ExitStack() as stack:
            stack.callback(parts.close)
            if pool := engine().pool(home) if work.needs_processes else None:
                stack.callback(pool.stop)
            stack.callback(setattr, lanes_watch, "asked", Stop("cancel", "The run of its job has ended."))
            lanes = [Lane(work, self._look().job, lane, pool) for lane in range(number)]
            next_round, shown = time.monotonic() + _ROUND, ""
            while True:
                try:
                    seen = patiently(self._look)
                    meter.add(seen.job.done - counted)
                    counted, stop = seen.job.done, self._stop_by(seen.job)
                    left = 0 if stop or seen.job.has_spent_its_budget else self._count - counted - len(seen.takers)
                    if self._unread and not (stop or seen.job.has_spent_its_budget) and left < _AT_ONCE // 2:
                        patiently(self._read_on)
                        continue
                    is_for_us = not stop and (seen.waits_for_us or (left > 0 and not self._parts_are_at_work))
                    if not (at_work or seen.takers or is_for_us or left > 0):
                        if shown:
                            self._show(seen.job, shown)
                        return stop if self._unread or counted < self._count else None
                    for lane in [one for one in range(number) if one not in at_work][: is_for_us * max(left, 1)]:
                        take = partial(lanes[lane].work, lambda: not self._parts_are_at_work)
                        at_work[lane] = threads.submit(copy_context().run, take)
                    if time.monotonic() >= next_round:
                        patiently(partial(self._take_back_from_the_dead, seen.takers))
                        parts.keep_up(left, number)
                        shown, next_round = self._show(seen.job, shown), time.monotonic() + _ROUND
                    self._wait_for(at_work)
                except KeyboardInterrupt:
                    if self._watch.asked is CTRL_C:
                        raise
                    self._watch.asked = CTRL_C

    def begin_another_round(self) -> bool:
        """Its items are open during its pause, so a run that takes over the job does them too."""
        begun = False
        try:
            if (wanted := self._work.next_round(self._results_by_key)) is None:
                return False
            for entries in batched(wanted.entries, _AT_ONCE):
                self._count, begun = patiently(partial(self._replace, list(map(_planned, entries)))), True
            self._change(total=self._count)
            until = time.monotonic() + wanted.pause
            while (left := until - time.monotonic()) > 0 and not self._watch.heard:
                time.sleep(min(left, _TICK))
        except Stopped as stopped:
            self._cut_short = stopped.stop
        except KeyboardInterrupt:
            self._watch.asked = self._cut_short = CTRL_C
        return begun

    def _results_by_key(self) -> dict[str, Any]:
        found = job_items.results_by_key(self._catalogue, self._id)
        return {key: as_json.loads(result, self._work.result_type) for key, result in found}

    def _replace(self, planned: list[Planned]) -> int:
        with self._catalogue.writing() as connection:
            return job_items.replace(connection, self._id, planned)

    def gathered(self, stop: Stop | None) -> Gathered[Any]:
        work, results, is_complete = self._work, [], self._unread is None
        if stop := stop or self._cut_short:
            self._watch.carry_through(stop)
            if not work.has_a_result_for_every_item:
                raise Stopped(Stop(stop.kind, f"{stop.message} Done before that: {self._look().job.progress}."))
        for item, result in job_items.every_one(self._catalogue, self._id):
            if result:
                results.append(as_json.loads(result, work.result_type))
            elif item and stop:
                results.append(work.failed(as_json.loads(item, work.item_type), classify(Stopped(stop))))
            elif item:
                is_complete = False
        if not (stop or is_complete):
            self._change(total=self._look().job.done)
        return Gathered(results, self._notes, is_complete)

    def _read_on(self) -> None:
        assert self._unread
        entries = list(islice(self._unread, _AT_ONCE))
        self._count = patiently(partial(self._add, list(map(_planned, entries))))
        if len(entries) < _AT_ONCE:
            self._unread = None
            self._change(total=self._count)

    def _add(self, planned: list[Planned]) -> int:
        with self._catalogue.writing() as connection:
            return job_items.add(connection, self._id, planned)

    def _change(self, **values: object) -> None:
        def change() -> None:
            with self._catalogue.writing() as connection:
                jobs.change(connection, self._id, **values)

        patiently(change)

    def _look(self) -> _Seen:
        with self._catalogue.reading() as connection:
            # The takers first, so that an item that is handed back meanwhile is not taken for done.
            takers = job_items.takers(connection, self._id)
            waits_for_us = bool(job_items.with_taker(connection, self._id, FOR_ITS_OWN_RUN, 1))
            job = jobs.find(connection, self._id)
        if job is None or (job.outcome, job.flow_run_id) != ("running", self._run.id):
            raise fault(
                Code.INTERRUPTED, "This run was cut off from the catalogue, and another has taken over its job."
            )
        self._parts_are_at_work = any(taker.run_id != self._run.id for taker in takers)
        return _Seen(job, takers, waits_for_us)

    def _stop_by(self, job: JobRow) -> Stop | None:
        """The parts and the warm processes hear of it from the job's row."""
        self._watch.asked = self._watch.asked or records.stop_of(job)
        if (stop := self._watch.heard) and not job.stop:
            self._change(stop=records.stop_as_text(stop))
        return stop

    def _wait_for(self, at_work: dict[int, Future[Left]]) -> None:
        if not at_work:
            time.sleep(_TICK)
        wait(at_work.values(), _TICK, FIRST_COMPLETED)
        for lane in [lane for lane, future in at_work.items() if future.done()]:
            at_work.pop(lane).result()

    def _take_back_from_the_dead(self, takers: list[Taker]) -> None:
        """Taking a run's lock proves it dead, and keeps it from writing if it is only cut off."""
        for run_id in {taker.run_id for taker in takers} - {self._run.id}:
            with self._catalogue.try_lock(run_lock(run_id)) as is_dead:
                if is_dead:
                    self._take_back([taker for taker in takers if taker.run_id == run_id])
            if is_dead:
                with stopping.unheeded():
                    dead = recovery.recover(self._work.repository)
                engine().mark_crashed(self._work.repository.home, {run_id, *dead})

    def _take_back(self, takers: list[Taker]) -> None:
        for taker in set(takers):
            with self._catalogue.writing() as connection:
                jobs.locked(connection, self._id)
                for item in job_items.with_taker(connection, self._id, taker):
                    to = FOR_ITS_OWN_RUN if item.tries else FOR_ANYONE
                    job_items.hand_over(connection, self._id, [item], to, has_failed=True)

    def _show(self, job: JobRow, shown: str) -> str:
        if job.progress != shown:
            engine().rename(f"{self._work.order.shown_name()} ({job.progress})")
        return job.progress
