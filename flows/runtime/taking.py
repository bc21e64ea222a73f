"""Takes a job's items, one after another, and records their results. The job's run does that, and so does each part."""

import time
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeVar

from gumleaf.base import stopping
from gumleaf.base.problems import Code, NotAllowed, SystemFault, UnknownAsset, fault
from gumleaf.base.stopping import Stopped, Watch
from gumleaf.catalogue import job_items, jobs
from gumleaf.catalogue.database import Connection
from gumleaf.catalogue.job_items import FOR_ANYONE, FOR_ITS_OWN_RUN, Taken, Taker
from gumleaf.catalogue.jobs import JobRow
from gumleaf.flows.runtime.acting import require_staff
from gumleaf.flows.runtime.pool import Pool
from gumleaf.flows.runtime.run import open_repository
from gumleaf.flows.runtime.work import Turn, Work
from gumleaf.identity.register import Register
from gumleaf.jobs import records
from gumleaf.model import as_json
from gumleaf.model.actors import Actor, acting_as
from gumleaf.policy import permissions

T = TypeVar("T")
MAX_TRIES = 3
_PASSING = (Code.CATALOGUE_UNAVAILABLE, Code.PREFECT_UNAVAILABLE, Code.INTERRUPTED)
Left = Literal["nothing to take", "stopped", "fault", "out of time"]


def patiently(call: Callable[[], T]) -> T:
    """For what can be repeated. A restart of PostgreSQL breaks off the statements that are under way."""
    for _ in range(MAX_TRIES - 1):
        try:
            return call()
        except SystemFault as error:
            if error.problems[0].code != Code.CATALOGUE_UNAVAILABLE:
                raise
    return call()


class Lane:
    def __init__(self, work: Work[Any, Any, Any], job: JobRow, number: int = 0, pool: Pool | None = None) -> None:
        assert job.flow_run_id
        self._work, self._job_id, self._jobs_run_id, self._pool = work, job.job_id, job.flow_run_id, pool
        self._taker, self._is_a_part = Taker(work.run.id, number), work.run.id != job.flow_run_id
        self._asked, self.done, self.fault = job.created, 0, ""
        self._checked: Actor | None = None

    def work(self, may_take_any: Callable[[], bool], until: float = float("inf")) -> Left:
        """`may_take_any` says no while only what is left to the job's own run is for this lane."""
        record: Callable[[Connection, JobRow], None] | None = None
        left: Left | None = None
        while True:
            left = left or (
                "stopped" if stopping.current().heard else "out of time" if time.monotonic() > until else None
            )
            wanted = [] if left else [FOR_ITS_OWN_RUN] * (not self._is_a_part) + [FOR_ANYONE] * may_take_any()
            if (item := patiently(partial(self._go_on, record, wanted))) is None:
                return left or "nothing to take"
            record, left = self._tried(item)

    def _go_on(self, record: Callable[[Connection, JobRow], None] | None, wanted: list[str]) -> Taken | None:
        """Records the last item and takes the next, in one transaction. An earlier try of that may have got through."""
        with self._work.repository.catalogue.writing() as connection:
            if (job := jobs.locked(connection, self._job_id)) is None:
                return None
            if record:
                record(connection, job)
                job = jobs.find(connection, self._job_id) or job
            if own := job_items.first_for(connection, self._job_id, self._taker):
                return own
            if (job.outcome, job.flow_run_id) != ("running", self._jobs_run_id) or job.stop:
                return None
            for waiting in (one for one in wanted if one == FOR_ITS_OWN_RUN or not job.has_spent_its_budget):
                if item := job_items.first_for(connection, self._job_id, waiting):
                    job_items.hand_over(connection, self._job_id, item, self._taker)
                    if (workers := job.with_worker(records.worker_name())) != job.workers:
                        jobs.change(connection, self._job_id, workers=workers)
                    return item
        return None

    def _tried(self, taken: Taken) -> tuple[Callable[[Connection, JobRow], None], Left | None]:
        """How to record it, and why to leave, if so."""
        result = self._result_of(taken)
        if result is None or getattr(result, "outcome", None) == "cancelled":
            (watch := stopping.current()).look_around()
            if result is None or watch.heard:
                return partial(self._hand_back, taken, FOR_ANYONE, False), "stopped"
        if self._work.is_a_fault(result):
            is_passing = any(problem.code in _PASSING for problem in result.problems) and taken.tries + 1 < MAX_TRIES
            if self._is_a_part or is_passing:
                self.fault = str(result.problems[0]) if result.problems else ""
                return partial(self._hand_back, taken, FOR_ITS_OWN_RUN, True), "fault" if self._is_a_part else None
        self.done += 1
        return partial(self._finish, taken, result), None

    def _result_of(self, taken: Taken) -> Any:
        """None if it was stopped."""
        work, run = self._work, self._work.run
        item = as_json.loads(taken.input, work.item_type)
        ingest_id = str(uuid.uuid5(uuid.UUID(self._job_id), str(taken.position)))
        turn = Turn(work.repository.home, self._job_id, self._jobs_run_id, ingest_id, self._asked)
        with Watch(is_one_of_many=True):
            try:
                if not self._is_still_allowed():
                    return None
                if taken.tries >= MAX_TRIES:
                    raise fault(Code.INTERRUPTED, "Each process that was at this ended, as for lack of memory.")
                task = work.task(item, turn)
                return self._pool.do(partial(_in_a_warm_process, turn, run.actor, task)) if self._pool else task()
            except Stopped:
                return None
            except Exception as error:
                return work.failed(item, run.translated(error))

    def _is_still_allowed(self) -> bool:
        """If not, the job is cancelled."""
        repository, work = self._work.repository, self._work
        try:
            actor = permissions.authorised(
                Register.of(repository), work.run.actor, work.order.needs(), lambda: repository
            )
            if not (self._checked and actor.has_all_rights_of(self._checked)):
                require_staff(actor, work.order, str(repository.home.path))
                self._checked = actor
        except (NotAllowed, UnknownAsset) as refusal:
            stop = records.stop_as_text(stopping.Stop("cancel", f"Whoever asked for it may no longer do it. {refusal}"))
            with repository.catalogue.writing() as connection:
                jobs.change(connection, self._job_id, stop=stop)
            return False
        return True

    def _is_still_ours(self, connection: Connection, taken: Taken) -> bool:
        own = job_items.first_for(connection, self._job_id, self._taker)
        return own is not None and own.position == taken.position

    def _hand_back(self, taken: Taken, to: str, has_failed: bool, connection: Connection, _: JobRow) -> None:
        if self._is_still_ours(connection, taken):
            job_items.hand_over(connection, self._job_id, taken, to, has_failed=has_failed)

    def _finish(self, taken: Taken, result: object, connection: Connection, job: JobRow) -> None:
        if self._is_still_ours(connection, taken):
            job_items.finish(connection, self._job_id, taken.position, as_json.dumps(result))
            read = job.bytes + getattr(result, "bytes", 0)
            jobs.change(connection, self._job_id, done=job.done + 1, bytes=read, tries=0)


def _in_a_warm_process(turn: Turn, actor: Actor, task: Callable[[], T]) -> T | None:
    def look() -> stopping.Stop | None:
        return records.asked_to_stop(open_repository(turn.home.path).catalogue, turn.job_id)

    with Watch(look), acting_as(actor):
        try:
            return task()
        except Stopped:
            return None
