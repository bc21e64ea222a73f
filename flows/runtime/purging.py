"""Takes runs out of Prefect's history: those that are old, and those that speak of a deleted asset or file."""

import html
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import Artifact, FlowRun
from prefect.client.schemas.sorting import ArtifactSort
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled

from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.base.spill import batched
from gumleaf.flows.runtime import held_runs, history
from gumleaf.flows.runtime.history import PAGE, TAG, claimed_by, tag_of
from gumleaf.prefect_insides import delete_flow_runs

_ENDED = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}
_WAITING = {"type": {"any_": ["SCHEDULED", "PAUSED"]}}
_CELL_OR_HEADING = re.compile(r"(?<=\| )[^|\n]+(?= \|)|(?<=^# ).+(?=&#58;|:)", re.MULTILINE)


def delete_ended(home: Home, older_than: timedelta, named: str = "") -> int:
    """Deletes the archive's finished runs, or those whose end state has this name. Storage is the record, not these.

    The runs of a SIP that waits for review stay.
    """
    tag, states = tag_of(home), _ENDED | ({"name": {"any_": [named]}} if named else {})
    started = {"before_": now() - older_than}
    with get_client(sync_client=True) as client:
        ended = history.runs(client, state=states, tags={"all_": [TAG]}, expected_start_time=started)
        own = {run.id for run in ended if claimed_by(run) == tag or (not claimed_by(run) and _was_meant_for(home, run))}
        return _delete_with_subflows(client, own - held_runs.still_waiting(client, home))


def _was_meant_for(home: Home, run: FlowRun) -> bool:
    """For a run that ended before it had opened an archive, because it was cancelled or could not start."""
    if named := run.parameters.get("home"):
        with suppress(OSError, RuntimeError, TypeError, ValueError):  # It may have failed for this very parameter.
            return Home.at(named) == home
    # Otherwise it was for the home of its pool's workers. That is ours if the current run got its home in that way.
    current = history.current_run()
    if not (current and current.deployment_id and run.deployment_id) or current.parameters.get("home"):
        return False
    return current.work_pool_name == run.work_pool_name


def erase(home: Home, subjects: Mapping[str, datetime]) -> None:
    """`subjects` are ids of assets and of runs, each with the time up to which what names it is to go.

    Runs and reports are found by what they say, since the catalogue that knew them may have been lost.
    """

    def is_named(values: Iterator[object], at: datetime | None) -> bool:
        return any(isinstance(one, str) and one in subjects and (at is None or at <= subjects[one]) for one in values)

    with get_client(sync_client=True) as client:
        for run in list(history.runs(client, state=_WAITING, tags={"all_": [tag_of(home)]})):
            if is_named(_within(run.parameters), run.created):
                client.set_flow_run_state(run.id, Cancelled(), force=True)
        ended = history.runs(client, state=_ENDED, tags={"all_": [TAG]})
        runs = {run.id: run for run in ended if claimed_by(run) in (None, tag_of(home))}
        doomed = {id for id, run in runs.items() if is_named(_within([str(id), run.parameters]), run.created)}
        reports = [one for one in _artifacts(client) if one.flow_run_id in doomed or is_named(_cells(one), one.created)]
        for report in reports:
            if report.flow_run_id in runs or not _exists(client, report.flow_run_id):
                doomed.update(filter(None, [report.flow_run_id]))
                with suppress(ObjectNotFound):  # Deleting its run would leave it until Prefect's own clean-up.
                    client.delete_artifact(report.id)
        for some in batched(doomed, PAGE):  # One that has been retried meanwhile stays.
            _delete_with_subflows(client, [run.id for run in history.runs(client, id={"any_": some}, state=_ENDED)])


def _exists(client: SyncPrefectClient, run_id: UUID | None) -> bool:
    return bool(run_id and list(history.runs(client, id={"any_": [run_id]})))


def _delete_with_subflows(client: SyncPrefectClient, ids: Iterable[UUID]) -> int:
    deleted = 0
    for parents in batched(ids, PAGE):
        # Subflows go first, because nothing leads to them once their parent is gone.
        deleted += _delete(client, [run.id for run in history.subflows(client, parents)]) + _delete(client, parents)
    return deleted


def _delete(client: SyncPrefectClient, ids: list[UUID]) -> int:
    deleted = 0
    for some in batched(map(str, ids), PAGE):
        before = deleted
        while deleted - before < len(some) and (number := delete_flow_runs(client, some)):
            deleted += number
    return deleted


def _within(value: object) -> Iterator[object]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _within(inner)
    else:
        yield value


def _cells(report: Artifact) -> Iterator[object]:
    """A report has an id in its heading or in a cell of its own, written with character references."""
    return map(html.unescape, _CELL_OR_HEADING.findall(report.data if isinstance(report.data, str) else ""))


def _artifacts(client: SyncPrefectClient) -> Iterator[Artifact]:
    for offset in itertools.count(step=PAGE):
        page = client.read_artifacts(sort=ArtifactSort.ID_DESC, limit=PAGE, offset=offset)
        yield from page
        if len(page) < PAGE:
            return
