"""Prefect's history of our runs: how they are tagged and found, and that none stays Running for ever.

Several archives may share a server, so each marks its runs with a tag, and leaves the others' alone.
"""

import itertools
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

import httpx
from prefect import State, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.sorting import FlowRunSort
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound, PrefectException
from prefect.states import Completed, Crashed

from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.base.spill import batched
from gumleaf.catalogue import ingests, jobs
from gumleaf.repository import Repository, run_lock

TAG = "gumleaf"
_ARCHIVE_TAG = re.compile("archive-[0-9a-f]{16}")
_JOB_TAG = "job-"
PAGE = 200
_OPEN = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
_TIME_TO_NOTE_THE_END = 5
_TIME_TO_CORRECT = timedelta(minutes=20)
_TIME_TO_START = timedelta(minutes=10)
_TIME_TO_TAKE_THE_LOCK = timedelta(seconds=60)


def tag_of(home: Home) -> str:
    """Tells this archive's runs from another's on the same server."""
    return f"archive-{home.identity()}"


def tag_for_job(job_id: str) -> str:
    return f"{_JOB_TAG}{job_id}"


def job_of(run: FlowRun) -> str | None:
    """A run that gumleaf has made for a job, or for a part or an item of one, has a tag that says so."""
    return next((tag.removeprefix(_JOB_TAG) for tag in run.tags if tag.startswith(_JOB_TAG)), None)


def claim(home: Home) -> None:
    """Tags the current run as this archive's. A deployment cannot, since its worker or a parameter chooses the home."""
    run = current_run()
    if run and (tag := tag_of(home)) not in run.tags:
        others = {name for name in run.tags if not _ARCHIVE_TAG.fullmatch(name)}
        with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
            client.update_flow_run(run.id, tags=sorted(others | {TAG, tag}))


def current_run() -> FlowRun | None:
    context = FlowRunContext.get()
    return context.flow_run if context else None


def claimed_by(run: FlowRun) -> str | None:
    """The tag of the archive that it has opened."""
    return next(filter(_ARCHIVE_TAG.fullmatch, run.tags), None)


def is_outage(error: BaseException) -> bool:
    return isinstance(error, httpx.HTTPError) or "Failed to reach API" in str(error)


def runs(client: SyncPrefectClient, **conditions: object) -> Iterator[FlowRun]:
    wanted = FlowRunFilter.model_validate(conditions)
    for offset in itertools.count(step=PAGE):
        page = client.read_flow_runs(flow_run_filter=wanted, sort=FlowRunSort.ID_DESC, limit=PAGE, offset=offset)
        yield from page
        if len(page) < PAGE:
            return


def subflows(client: SyncPrefectClient, parents: list[UUID]) -> list[FlowRun]:
    """At every depth, the deepest first. They belong to their parent's archive, whatever tags they have."""
    pages = (runs(client, parent_flow_run_id={"any_": some}) for some in batched(parents, PAGE))
    children = list(itertools.chain.from_iterable(pages))
    return subflows(client, [child.id for child in children]) + children if children else []


def mark_crashed(home: Home, dead: Iterable[str]) -> None:
    """For runs whose process is gone, with their subflows and tasks. The parts and items of a job may live on."""
    if not (ids := list(dead)):
        return
    with suppress(httpx.HTTPError, ObjectNotFound), get_client(sync_client=True) as client:
        ours = [run for run in runs(client, id={"any_": ids}) if claimed_by(run) in (None, tag_of(home))]
        for run in ours:
            _crash(client, run)


def _crash(client: SyncPrefectClient, run: FlowRun) -> None:
    crashed: State[None] = Crashed(
        message="Its process ended before the run had finished. `gumleaf log` shows what it had done."
    )
    children = list(runs(client, parent_flow_run_id={"any_": [run.id]}, state=_OPEN))
    for child in (child for child in children if not job_of(child)):
        _crash(client, child)
    if run.state and run.state.type.value in _OPEN["type"]["any_"]:
        for task_run in client.read_task_runs(
            flow_run_filter=FlowRunFilter.model_validate({"id": {"any_": [run.id]}}),
            task_run_filter=TaskRunFilter.model_validate({"state": _OPEN, "subflow_runs": {"exists_": False}}),
        ):
            client.set_task_run_state(task_run.id, crashed, force=True)
        client.set_flow_run_state(run.id, crashed, force=True)


def correct_late_cancellations(repository: Repository) -> None:
    """Prefect's worker calls every run cancelled that it was told to cancel, even one that has gone on to its end."""
    recent = {"tags": {"all_": [tag_of(repository.home)]}, "end_time": {"after_": now() - _TIME_TO_CORRECT}}
    with get_client(sync_client=True) as client:
        for run in list(runs(client, state={"type": {"any_": ["CANCELLED"]}}, **recent)):
            with repository.catalogue.reading() as connection:
                job, stored = jobs.of_run(connection, str(run.id)), ingests.stored_by(connection, str(run.id))
            if name := name_for(stored) if stored else job and job.outcome == "done" and job.state:
                ended: State[None] = Completed(name=name, message="It was done before it could be cancelled.")
                client.set_flow_run_state(run.id, ended, force=True)


def name_for(outcome: str) -> str:
    return outcome.title().replace("_", "")


def dead_runs(repository: Repository, patience: timedelta = _TIME_TO_TAKE_THE_LOCK) -> Iterator[str]:
    """Runs that died before they had a work folder, or after they had cleared it."""
    with get_client(sync_client=True) as client:
        open_runs = runs(client, tags={"all_": [tag_of(repository.home)]}, state=_OPEN)
        unowned = [run.id for run in open_runs if _should_hold_its_lock(run, patience) and _is_unowned(repository, run)]
    if unowned:
        time.sleep(_TIME_TO_NOTE_THE_END)  # A run lets go of its lock a moment before Prefect hears that it has ended.
        with get_client(sync_client=True) as client:
            yield from (str(run.id) for run in runs(client, id={"any_": unowned}, state=_OPEN))


def _should_hold_its_lock(run: FlowRun, patience: timedelta) -> bool:
    if (run.parent_task_run_id and not job_of(run)) or not run.state:
        return False
    if run.deployment_id and run.state.is_pending():  # A worker may be slow to start it.
        patience += _TIME_TO_START
    return run.state.timestamp < now() - patience


def _is_unowned(repository: Repository, run: FlowRun) -> bool:
    with repository.catalogue.try_lock(run_lock(str(run.id))) as is_free:
        return is_free


def rename_subflows(run_id: str, ended: State[None]) -> None:
    """Prefect's history is only for watching, so this may fail."""
    with suppress(httpx.HTTPError, PrefectException, RuntimeError), get_client(sync_client=True) as client:
        for subflow in runs(client, parent_flow_run_id={"any_": [run_id]}):
            client.set_flow_run_state(subflow.id, ended, force=True)
