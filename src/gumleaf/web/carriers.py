"""The desk carries jobs in warm processes, so that nobody waits for a worker to start one.

The catalogue is their queue. What no desk has room for goes to the work pool.
"""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.catalogue import jobs
from gumleaf.catalogue.jobs import JobRow
from gumleaf.jobs import interruptions
from gumleaf.operations import operation_named
from gumleaf.service.opening import catalogue_of

_LOOK_EVERY = 5
_TIME_FOR_THE_POOL = timedelta(seconds=15)


def _carry(home: Home, job_id: str) -> None:
    from gumleaf.flows.runtime.dispatching import carry_here  # Only the warm process imports Prefect.

    carry_here(home, job_id)


class Carriers:
    def __init__(self, home: Home, do: Callable[[Callable[[], None]], None], at_once: int) -> None:
        self._home, self._do, self._at_once = home, do, at_once
        self._has_news, self._has_ended_one = threading.Event(), threading.Condition()
        self._is_long: dict[str, bool] = {}
        """Of the jobs that are being carried."""
        self._tried: dict[str, float] = {}
        self._is_stopped = False

    def start(self) -> None:
        threading.Thread(target=self._keep_looking, daemon=True).start()

    def stop(self) -> None:
        self._is_stopped = True
        self.wake()

    def wake(self) -> None:
        self._has_news.set()

    def await_an_end(self, seconds: float) -> None:
        with self._has_ended_one:
            self._has_ended_one.wait(seconds)

    def _keep_looking(self) -> None:
        while not self._is_stopped:
            try:
                self._take_what_waits()
            except Exception as error:
                logging.getLogger(__name__).warning("The desk cannot look for jobs: %s", error)
            self._has_news.wait(_LOOK_EVERY)
            self._has_news.clear()

    def _take_what_waits(self) -> None:
        """Retrievals first. Long jobs leave one process to the short ones."""
        self._tried = {id: at for id, at in list(self._tried.items()) if time.monotonic() < at + _LOOK_EVERY / 2}
        interruptions.note(catalogue := catalogue_of(self._home))
        with catalogue.reading() as connection:
            waiting = [job for job in jobs.open_ones(connection) if self._is_ours_to_take(job)]
        for job in sorted(waiting, key=lambda job: operation_named(job.operation).queue != "readers"):
            is_long, at_work = _is_long(job), list(self._is_long.values())
            if len(at_work) < self._at_once and not (is_long and sum(at_work) >= max(self._at_once - 1, 1)):
                self._is_long[job.job_id] = is_long
                threading.Thread(target=self._see_to, args=(job.job_id,), daemon=True).start()

    def _is_ours_to_take(self, job: JobRow) -> bool:
        is_for_the_pool = _is_long(job) and job.first_run_id and job.changed > now() - _TIME_FOR_THE_POOL
        return job.needs_a_run and not (is_for_the_pool or job.job_id in self._is_long or job.job_id in self._tried)

    def _see_to(self, job_id: str) -> None:
        try:
            self._do(partial(_carry, self._home, job_id))
        except Exception as error:
            logging.getLogger(__name__).warning("Job %s was interrupted: %s", job_id, error)
        finally:
            self._tried[job_id] = time.monotonic()
            del self._is_long[job_id]
            self.wake()
            with self._has_ended_one:
                self._has_ended_one.notify_all()


def _is_long(job: JobRow) -> bool:
    return operation_named(job.operation).size == "many items" and not job.stop
