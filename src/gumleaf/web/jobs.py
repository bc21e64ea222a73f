"""Operations that start a flow. They run in warm workers, and may outlast the request that asked for them."""

import queue
import secrets
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from typing import Any

from attrs import field, frozen
from starlette.exceptions import HTTPException

from gumleaf.api import Archive
from gumleaf.base.home import Home
from gumleaf.base.problems import GumleafError, UsageError, unknown
from gumleaf.flows.runtime.worker import Worker
from gumleaf.model.actors import Actor
from gumleaf.model.operation import Operation

_KEPT_SECONDS = 24 * 3600
_MAX_KEPT = 1000
_MAX_OPEN_FOR_ONE = 20


@frozen
class Call:
    """Its error is returned, so that it arrives from the worker as what it is."""

    home: Home
    actor: Actor
    operation: Operation[Any]

    def __call__(self) -> object:
        try:
            return Archive.for_actor(self.home.path, self.actor).run(self.operation)
        except GumleafError as error:
            return type(error)(error.problems)
        except UsageError as error:
            return error


class Workers:
    """Each is started when it is first needed."""

    def __init__(self, home: Home) -> None:
        self._home, self._all = home, list[Worker]()
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()

    def do(self, call: Call) -> object:
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            self._all.append(worker := Worker(self._home, {}))
        try:
            return worker.do(call)
        finally:
            self._idle.put(worker)

    def stop(self) -> None:
        for worker in self._all:
            worker.stop()


@frozen
class Job:
    call: Call
    _future: Future[object]
    id: str = field(factory=lambda: secrets.token_hex(16))
    started: float = field(factory=time.time)

    def has_ended(self, within: float = 0) -> bool:
        return bool(wait([self._future], within).done)

    def result(self) -> Any:
        """Raises what the operation has raised."""
        if isinstance(result := self._future.result(), Exception):
            raise result
        return result


class Jobs:
    def __init__(self, do: Callable[[Call], object], at_once: int) -> None:
        self._do, self._threads = do, ThreadPoolExecutor(at_once)
        self._by_id: dict[str, Job] = {}

    def start(self, call: Call, resources: ExitStack | None = None) -> Job:
        """The resources are closed when it ends."""
        with resources or ExitStack() as unless_started:
            jobs = list(self._by_id.values())
            if (
                sum(job.call.actor.person == call.actor.person and not job.has_ended() for job in jobs)
                >= _MAX_OPEN_FOR_ONE
            ):
                raise HTTPException(429, "Too much of your work is waiting. Try again when some has ended.")
            for number, old in enumerate(jobs):
                if (len(jobs) - number >= _MAX_KEPT or time.time() - old.started > _KEPT_SECONDS) and old.has_ended():
                    self._by_id.pop(old.id, None)
            job = Job(call, self._threads.submit(self._run, call, unless_started.pop_all()))
        self._by_id[job.id] = job
        return job

    def _run(self, call: Call, resources: ExitStack) -> object:
        with resources:
            return self._do(call)

    def of(self, actor: Actor, job_id: str) -> Job:
        """Another's is unknown, and so is one from before a change of role."""
        with suppress(KeyError):
            started_by = (job := self._by_id[job_id]).call.actor
            if (started_by.person, started_by.role) == (actor.person, actor.role):
                return job
        raise unknown("The desk no longer knows this job. The asset's history shows what has become of it.")
