"""Prefect's history of our runs: no run stays Running for ever, and the history does not grow without bound."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

import httpx
from prefect import State, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from gumleaf.home import Home
from gumleaf.repository import Repository, run_lock
from gumleaf.results import now

TAG = "gumleaf"
_OPEN = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
_ENDED = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}
_BULK_DELETE: Any = "/flow_runs/bulk_delete"  # The client has no method for it, and its types do not list it.
_TIME_TO_NOTE_THE_END = 5
_TIME_TO_TAKE_THE_LOCK = timedelta(seconds=60)


def tag_of(home: Home) -> str:
    """Tells this archive's runs from another's on the same server."""
    return f"archive-{hashlib.sha256(bytes(home.path)).hexdigest()[:8]}"


def is_outage(error: BaseException) -> bool:
    return isinstance(error, httpx.HTTPError) or "Failed to reach API" in str(error)


def _runs(client: SyncPrefectClient, **conditions: object) -> list[FlowRun]:
    return client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(conditions), limit=200)


def mark_crashed(dead: Iterable[str]) -> None:
    """For runs whose process is gone, with their subflows and tasks."""
    if not (ids := list(dead)):
        return
    crashed: State[None] = Crashed(message="Its process ended before the run had finished.")
    with suppress(httpx.HTTPError, ObjectNotFound), get_client(sync_client=True) as client:
        for run in _runs(client, parent_flow_run_id={"any_": ids}, state=_OPEN) + _runs(
            client, id={"any_": ids}, state=_OPEN
        ):
            for task_run in client.read_task_runs(
                flow_run_filter=FlowRunFilter.model_validate({"id": {"any_": [run.id]}})
            ):
                if task_run.state and not task_run.state.is_final():
                    client.set_task_run_state(task_run.id, crashed, force=True)
            client.set_flow_run_state(run.id, crashed, force=True)


def dead_runs(repository: Repository, patience: timedelta = _TIME_TO_TAKE_THE_LOCK) -> Iterator[str]:
    """Runs that died before they had a work folder, or after they had cleared it."""
    with get_client(sync_client=True) as client:
        runs = _runs(
            client,
            tags={"all_": [tag_of(repository.home)]},
            state=_OPEN,
            expected_start_time={"before_": now() - patience},
        )
    unowned = [run.id for run in runs if not run.parent_task_run_id and _is_unowned(repository, run)]
    if unowned:
        time.sleep(_TIME_TO_NOTE_THE_END)  # A run lets go of its lock a moment before Prefect hears that it has ended.
        with get_client(sync_client=True) as client:
            yield from (str(run.id) for run in _runs(client, id={"any_": unowned}, state=_OPEN))


def _is_unowned(repository: Repository, run: FlowRun) -> bool:
    with repository.catalogue.try_lock(run_lock(str(run.id))) as is_free:
        return is_free


def delete_ended(older_than: timedelta, named: str = "") -> int:
    """Deletes gumleaf's finished runs, or those whose end state has this name. Storage is the record, not these."""
    states = _ENDED | ({"name": {"any_": [named]}} if named else {})
    conditions = {"state": states, "tags": {"all_": [TAG]}, "expected_start_time": {"before_": now() - older_than}}
    query = {"flow_runs": FlowRunFilter.model_validate(conditions).model_dump(mode="json", exclude_none=True)}
    deleted = 0
    with get_client(sync_client=True) as client:
        while batch := client.request("POST", _BULK_DELETE, json=query).json()["deleted"]:
            deleted += len(batch)
    return deleted
