"""Prefect's history of our runs: none stays Running or Held for ever, and the history does not grow without bound.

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
from gumleaf.ingest.inbox import review
from gumleaf.ingest.inbox.tickets import Ticket
from gumleaf.prefect_insides import delete_flow_runs
from gumleaf.repository import Repository, run_lock

TAG = "gumleaf"
_ARCHIVE_TAG = re.compile("archive-[0-9a-f]{16}")
_JOB_TAG = "job-"
_PAGE = 200
_OPEN = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
_ENDED = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}
_HELD = {"type": {"any_": ["COMPLETED"]}, "name": {"any_": ["Held"]}}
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


def _claimed_by(run: FlowRun) -> str | None:
    return next(filter(_ARCHIVE_TAG.fullmatch, run.tags), None)


def _was_meant_for(home: Home, run: FlowRun) -> bool:
    """For a run that ended before it had opened an archive, because it was cancelled or could not start."""
    if named := run.parameters.get("home"):
        with suppress(OSError, RuntimeError, TypeError, ValueError):  # It may have failed for this very parameter.
            return Home.at(named) == home
    # Otherwise it was for the home of its pool's workers. That is ours if the current run got its home in that way.
    current = current_run()
    if not (current and current.deployment_id and run.deployment_id) or current.parameters.get("home"):
        return False
    return current.work_pool_name == run.work_pool_name


def is_outage(error: BaseException) -> bool:
    return isinstance(error, httpx.HTTPError) or "Failed to reach API" in str(error)


def runs(client: SyncPrefectClient, **conditions: object) -> Iterator[FlowRun]:
    wanted = FlowRunFilter.model_validate(conditions)
    for offset in itertools.count(step=_PAGE):
        page = client.read_flow_runs(flow_run_filter=wanted, sort=FlowRunSort.ID_DESC, limit=_PAGE, offset=offset)
        yield from page
        if len(page) < _PAGE:
            return


def _subflows(client: SyncPrefectClient, parents: list[UUID]) -> list[FlowRun]:
    """At every depth, the deepest first. They belong to their parent's archive, whatever tags they have."""
    pages = (runs(client, parent_flow_run_id={"any_": some}) for some in batched(parents, _PAGE))
    children = list(itertools.chain.from_iterable(pages))
    return _subflows(client, [child.id for child in children]) + children if children else []


def mark_crashed(home: Home, dead: Iterable[str]) -> None:
    """For runs whose process is gone, with their subflows and tasks. The parts and items of a job may live on."""
    if not (ids := list(dead)):
        return
    with suppress(httpx.HTTPError, ObjectNotFound), get_client(sync_client=True) as client:
        ours = [run for run in runs(client, id={"any_": ids}) if _claimed_by(run) in (None, tag_of(home))]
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


def mark_decided(home: Home, ticket: Ticket) -> None:
    """For the runs that have held this SIP. If Prefect misses it, the next sweep or purge makes up for it."""
    if not (ticket.decision and current_run()):
        return
    verb = "Accepted" if ticket.decision.accepted else "Rejected"
    message = f"{verb} by {ticket.decision.by}. The latest review run of ingest {ticket.ingest_id} has the outcome."
    with suppress(httpx.HTTPError, PrefectException), get_client(sync_client=True) as client:
        _, over = _held_runs(client, home)
        _end_holding(client, _family(client, _holders(over, [ticket])), message)


def _held_runs(client: SyncPrefectClient, home: Home) -> tuple[list[FlowRun], list[FlowRun]]:
    """Those whose SIPs wait, and the others."""
    # The runs are read first: a run becomes Held only after its ticket is written.
    held = list(runs(client, tags={"all_": [tag_of(home)]}, state=_HELD))
    holders = _holders(held, [ticket for _, ticket in review.undecided(home)]) if held else []
    waiting = _family(client, holders)
    ids = {run.id for run in waiting}
    return waiting, [run for run in held if run.id not in ids]


def _holders(runs: list[FlowRun], held: list[Ticket]) -> list[FlowRun]:
    """A SIP that was given by path has its run's id. Where a ticket has lost its run, the SIP's name stands in."""
    ids = {ticket.held_by or ticket.ingest_id for ticket in held}
    found = {str(run.id) for run in runs}
    names = {ticket.name[:200] for ticket in held if not ticket.held_by and ticket.ingest_id not in found}
    return [run for run in runs if str(run.id) in ids or run.name in names]


def _family(client: SyncPrefectClient, loaders: list[FlowRun]) -> list[FlowRun]:
    """These runs, their subflows, and the reviews that have started them."""
    family = loaders + _subflows(client, [run.id for run in loaders])
    for task_run_id in filter(None, (run.parent_task_run_id for run in loaders)):
        with suppress(ObjectNotFound):
            if parent := client.read_task_run(task_run_id).flow_run_id:
                family.append(client.read_flow_run(parent))
    return family


def _end_holding(client: SyncPrefectClient, runs: list[FlowRun], message: str) -> None:
    for run_id in {run.id for run in runs if run.state_name == "Held"}:
        with suppress(ObjectNotFound):
            client.set_flow_run_state(run_id, Completed(name="Decided", message=message), force=True)


def delete_ended(home: Home, older_than: timedelta, named: str = "") -> int:
    """Deletes the archive's finished runs, or those whose end state has this name. Storage is the record, not these.

    The runs of a SIP that waits for review stay. Any other that is still shown as Held is corrected.
    """
    tag, states = tag_of(home), _ENDED | ({"name": {"any_": [named]}} if named else {})
    deleted = 0
    with get_client(sync_client=True) as client:
        ended = runs(client, state=states, tags={"all_": [TAG]}, expected_start_time={"before_": now() - older_than})
        own = [
            run.id for run in ended if _claimed_by(run) == tag or (not _claimed_by(run) and _was_meant_for(home, run))
        ]
        waiting, over = _held_runs(client, home)
        _end_holding(client, _family(client, over), "Its SIP no longer waits for this run's review.")
        kept = {run.id for run in waiting}
        own = [run_id for run_id in own if run_id not in kept]
        for start in range(0, len(own), _PAGE):
            parents = own[start : start + _PAGE]
            # Subflows go first, because nothing leads to them once their parent is gone.
            deleted += _delete(client, [run.id for run in _subflows(client, parents)]) + _delete(client, parents)
    return deleted


def ended_runs(client: SyncPrefectClient, home: Home) -> Iterator[FlowRun]:
    """The archive's own, and those that no archive has claimed."""
    ended = runs(client, state=_ENDED, tags={"all_": [TAG]})
    return (run for run in ended if _claimed_by(run) in (None, tag_of(home)))


def waiting_runs(client: SyncPrefectClient, home: Home) -> Iterator[FlowRun]:
    return runs(client, state={"type": {"any_": ["SCHEDULED", "PAUSED"]}}, tags={"all_": [tag_of(home)]})


def exists(client: SyncPrefectClient, run_id: UUID | None) -> bool:
    return bool(run_id and list(runs(client, id={"any_": [run_id]})))


def delete_runs(run_ids: list[str]) -> None:
    with get_client(sync_client=True) as client:
        for start in range(0, len(run_ids), _PAGE):
            parents = [run.id for run in runs(client, id={"any_": run_ids[start : start + _PAGE]}, state=_ENDED)]
            _delete(client, [run.id for run in _subflows(client, parents)])
            _delete(client, parents)


def _delete(client: SyncPrefectClient, ids: list[UUID]) -> int:
    deleted = 0
    for some in batched(map(str, ids), _PAGE):
        before = deleted
        while deleted - before < len(some) and (number := delete_flow_runs(client, some)):
            deleted += number
    return deleted


def rename_subflows(run_id: str, ended: State[None]) -> None:
    """Prefect's history is only for watching, so this may fail."""
    with suppress(httpx.HTTPError, PrefectException, RuntimeError), get_client(sync_client=True) as client:
        for subflow in runs(client, parent_flow_run_id={"any_": [run_id]}):
            client.set_flow_run_state(subflow.id, ended, force=True)
