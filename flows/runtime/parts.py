"""The runs that a large job has on the work pool."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

import httpx
from prefect import Flow, State, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import WorkerFilter
from prefect.exceptions import ObjectNotFound, PrefectException
from prefect.states import Cancelled

from gumleaf.base.home import Home
from gumleaf.flows.runtime import history, placing
from gumleaf.model.operation import Operation, Queue
from gumleaf.operations import Part

_NAME = re.compile(r".* (\w+), (\d+) at once, (archive-\w+)")
_FIRST_PAUSE, _LONGEST_PAUSE = 5, 600
TAKES_TURNS = "Yielded"
"""The state of a part that has made way for those of other jobs."""


def name_of_worker(name: str, queue: Queue, limit: int, home: Home) -> str:
    """Prefect knows of a worker only its name, so that says how much it takes on, and for which archive."""
    return f"{name}: {queue}, {limit} at once, {history.tag_of(home)}"


def places(client: SyncPrefectClient, home: Home, operation: type[Operation[Any]]) -> int:
    """How many runs of its queue this archive's `gumleaf worker`s take at once."""
    named = (_NAME.fullmatch(name) for name in _online(client, operation))
    return sum(int(one[2]) for one in named if one and (one[1], one[3]) == (operation.queue, history.tag_of(home)))


def has_a_worker(client: SyncPrefectClient, home: Home, operation: type[Operation[Any]]) -> bool:
    """One that was started with Prefect's own command counts too."""
    named = (_NAME.fullmatch(name) for name in _online(client, operation))
    return any(not one or one[3] == history.tag_of(home) for one in named)


def _online(client: SyncPrefectClient, operation: type[Operation[Any]]) -> list[str]:
    with suppress(ObjectNotFound):
        if pool := client.read_deployment_by_name(placing.deployment_name(operation)).work_pool_name:
            online = WorkerFilter.model_validate({"status": {"any_": ["ONLINE"]}})
            return [worker.name for worker in client.read_workers_for_work_pool(pool, online)]
    return []


class Parts:
    """The job goes on without them, so nothing here fails it."""

    def __init__(self, flow: Flow[..., Any], home: Home, job_id: str, run_id: str) -> None:
        self._flow, self._home = flow, home
        self._place = placing.Place(order=Part(job_id), parent=run_id, job_id=job_id)
        self._open: set[UUID] = set()
        self._setbacks, self._not_before = 0, 0.0

    def keep_up(self, items_left: int, own_processes: int) -> None:
        """Has a part wait or run for each place on the pool, if that has more of them than the job's own run."""
        with _client() as client:
            self._note_ended(client)
            offered = places(client, self._home, Part)
            if offered > own_processes and time.monotonic() >= self._not_before:
                for _ in range(min(offered, items_left) - len(self._open)):
                    self._open.add(placing.run_for_a_worker(client, self._place, self._flow, self._home).id)

    def close(self) -> None:
        """Those that are running end by themselves."""
        if self._open:
            with _client() as client:
                for run in list(history.runs(client, id={"any_": list(self._open)})):
                    if run.state and not (run.state.is_final() or run.state.is_running()):
                        needless: State[None] = Cancelled(name="Needless", message="The job has no items left for it.")
                        client.set_flow_run_state(run.id, needless, force=True)

    def _note_ended(self, client: SyncPrefectClient) -> None:
        """A machine that cannot do the work would otherwise start one part after another."""
        found = list(history.runs(client, id={"any_": list(self._open)})) if self._open else []
        ended = [run for run in found if run.state and run.state.is_final()]
        self._open = {run.id for run in found} - {run.id for run in ended}
        if any(run.state_name != TAKES_TURNS for run in ended):
            self._not_before = time.monotonic() + min(_FIRST_PAUSE << self._setbacks, _LONGEST_PAUSE)
            self._setbacks += 1


@contextmanager
def _client() -> Iterator[SyncPrefectClient]:
    with suppress(httpx.HTTPError, PrefectException), get_client(sync_client=True) as client:
        yield client
