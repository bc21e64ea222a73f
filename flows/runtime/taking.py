"""Takes a job's items, a few at a time, and records their results. The job's run does that, and so does each part."""

import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Any, Literal, TypeVar

from attrs import define, field

from gumleaf.base import stopping
from gumleaf.base.problems import Code, NotAllowed, SystemFault, UnknownAsset, fault, unknown
from gumleaf.base.stopping import Stopped, Watch
from gumleaf.catalogue import job_items, jobs
from gumleaf.catalogue.database import Connection
from gumleaf.catalogue.job_items import FOR_ANYONE, FOR_ITS_OWN_RUN, Taken, Taker
from gumleaf.catalogue.jobs import JobRow
from gumleaf.flows.runtime.acting import is_still_theirs, require_staff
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
_SECONDS_FOR_A_HANDFUL = 0.5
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


@define
class _Handful:
    """The items that a lane has taken at once. What has neither a result nor a fault is handed back as it was."""

    items: list[Taken]
    results: dict[int, Any] = field(factory=dict)
    faults: set[int] = field(factory=set)
    """Both are by position."""


class Lane:
    """Does one item after another. The job's run has a lane for each of its processes, and a part has one."""

    def __init__(self, work: Work[Any, Any, Any], job: JobRow, number: int = 0, pool: Pool | None = None) -> None:
        assert job.flow_run_id
        self._work, self._job_id, self._jobs_run_id, self._pool = work, job.job_id, job.flow_run_id, pool
        self._taker, self._is_a_part = Taker(work.run.id, number), work.run.id != job.flow_run_id
        self._asked, self.done, self.fault = job.created, 0, ""
        self._checked: Actor | None = None
        self._at_once = 1

    def work(self, may_take_any: Callable[[], bool], until: float = float("inf")) -> Left:
        """Returns why it has stopped. While `may_take_any` says no, it takes only what parts have handed back."""
        last = _Handful([])
        left: Left | None = None
        while True:
            left = left or (
                "stopped" if stopping.current().heard else "out of time" if time.monotonic() > until else None
            )
            wanted = [] if left else [FOR_ITS_OWN_RUN] * (not self._is_a_part) + [FOR_ANYONE] * may_take_any()
            if not (items := patiently(partial(self._go_on, last, wanted))):
                return left or "nothing to take"
            left = self._try(last := _Handful(items))

    def _go_on(self, last: _Handful, wanted: list[str]) -> list[Taken]:
        """Records the last items and takes the next, in one transaction. An earlier try may have got through."""
        with self._work.repository.catalogue.writing() as connection:
            if (job := jobs.locked(connection, self._job_id)) is None:
                return []
            if own := self._record(connection, job, last):
                return own
            job = (last.results and jobs.find(connection, self._job_id)) or job
            if (job.outcome, job.flow_run_id) != ("running", self._jobs_run_id) or job.stop:
                return []
            most = self._at_once if job.max_bytes is None else 1
            for waiting in (one for one in wanted if one == FOR_ITS_OWN_RUN or not job.has_spent_its_budget):
                if found := job_items.with_taker(connection, self._job_id, waiting, most):
                    # One that has failed before is taken alone. If it ends its process, it costs no other a try.
                    items = list(takewhile(lambda one: not one.tries, found)) or found[:1]
                    job_items.hand_over(connection, self._job_id, items, self._taker)
                    if (workers := job.with_worker(records.worker_name())) != job.workers:
                        jobs.change(connection, self._job_id, workers=workers)
                    return items
        return []

    def _record(self, connection: Connection, job: JobRow, last: _Handful) -> list[Taken]:
        """Records those items of the handful that nobody has taken over. Returns any others that this lane holds."""
        own, taken = job_items.with_taker(connection, self._job_id, self._taker), {one.position for one in last.items}
        ours = taken.intersection(one.position for one in own)
        if results := {position: one for position, one in last.results.items() if position in ours}:
            job_items.finish(connection, self._job_id, {at: as_json.dumps(one) for at, one in results.items()})
            read = job.bytes + sum(getattr(one, "bytes", 0) for one in results.values())
            jobs.change(connection, self._job_id, done=job.done + len(results), bytes=read, tries=0)
        undone = [one for one in last.items if one.position in ours and one.position not in results]
        for has_failed, to in ((True, FOR_ITS_OWN_RUN), (False, FOR_ANYONE)):
            items = [one for one in undone if (one.position in last.faults) == has_failed]
            job_items.hand_over(connection, self._job_id, items, to, has_failed=has_failed)
        return [one for one in own if one.position not in taken]

    def _try(self, handful: _Handful) -> Left | None:
        """Returns why to leave, if so. Slow items are taken singly, so that other workers get their share."""
        started, left = time.monotonic(), None
        items = {one: as_json.loads(one.input, self._work.item_type) for one in handful.items}
        ready = self._by_a_shortcut([item for one, item in items.items() if not one.tries])
        handful.results = {one.position: ready[item] for one, item in items.items() if ready and item in ready}
        for taken, item in items.items():
            if taken.position not in handful.results:
                left = self._note(handful, taken, self._result_of(taken, item))
                if left or stopping.current().heard or time.monotonic() - started > _SECONDS_FOR_A_HANDFUL:
                    break
        self.done += len(handful.results)
        if self._work.may_repeat_items:
            in_time = int(len(handful.results) * _SECONDS_FOR_A_HANDFUL / max(time.monotonic() - started, 1e-3))
            self._at_once = max(1, min(in_time, 4 * self._at_once, job_items.MOST_AT_ONCE))
        return left

    def _by_a_shortcut(self, items: list[Any]) -> Mapping[Any, Any]:
        """Whatever fails here is met again by the items' own tasks, which report it."""
        if items and self._work.may_repeat_items:
            with Watch(is_one_of_many=True), suppress(Stopped, Exception):
                return self._work.shortcut(self._theirs_among(items)) if self._is_still_allowed() else {}
        return {}

    def _theirs_among(self, items: list[Any]) -> list[Any]:
        if not self._work.items_are_assets:
            return items
        return list(filter(partial(is_still_theirs, self._work.repository, self._work.run.principal), items))

    def _note(self, handful: _Handful, taken: Taken, result: Any) -> Left | None:
        if result is None or getattr(result, "outcome", None) == "cancelled":
            (watch := stopping.current()).look_around()
            if result is None or watch.heard:
                return "stopped"
        if self._work.is_a_fault(result):
            is_passing = any(problem.code in _PASSING for problem in result.problems) and taken.tries + 1 < MAX_TRIES
            if self._is_a_part or is_passing:
                self.fault = str(result.problems[0]) if result.problems else ""
                handful.faults.add(taken.position)
                return "fault" if self._is_a_part else None
        handful.results[taken.position] = result
        return None

    def _result_of(self, taken: Taken, item: object) -> Any:
        """None if it was stopped."""
        work, run = self._work, self._work.run
        ingest_id = str(uuid.uuid5(uuid.UUID(self._job_id), str(taken.position)))
        turn = Turn(work.repository.home, self._job_id, self._jobs_run_id, ingest_id, self._asked)
        with Watch(is_one_of_many=True):
            try:
                if not self._is_still_allowed():
                    return None
                if not self._theirs_among([item]):
                    raise unknown("It has been moved since the job began, to where you are no archivist.")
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


def _in_a_warm_process(turn: Turn, actor: Actor, task: Callable[[], T]) -> T | None:
    def look() -> stopping.Stop | None:
        return records.asked_to_stop(open_repository(turn.home.path).catalogue, turn.job_id)

    with Watch(look), acting_as(actor):
        try:
            return task()
        except Stopped:
            return None
