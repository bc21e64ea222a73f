"""Takes the runs and reports that speak of a deleted asset or file out of Prefect's history.

They are found by what they say, since the catalogue that knew them may have been lost.
"""

import html
import itertools
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import Artifact
from prefect.client.schemas.sorting import ArtifactSort
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled

from gumleaf.base.home import Home
from gumleaf.flows.runtime import history

_PAGE = 200
_CELL_OR_HEADING = re.compile(r"(?<=\| )[^|\n]+(?= \|)|(?<=^# ).+(?=&#58;|:)", re.MULTILINE)


def erase(home: Home, subjects: Mapping[str, datetime]) -> None:
    """`subjects` are ids of assets and of runs, each with the time up to which what names it is to go."""

    def is_named(values: Iterator[object], at: datetime | None) -> bool:
        return any(isinstance(one, str) and one in subjects and (at is None or at <= subjects[one]) for one in values)

    with get_client(sync_client=True) as client:
        for run in list(history.waiting_runs(client, home)):
            if is_named(_within(run.parameters), run.created):
                client.set_flow_run_state(run.id, Cancelled(), force=True)
        runs = {run.id: run for run in history.ended_runs(client, home)}
        doomed = {id for id, run in runs.items() if is_named(_within([str(id), run.parameters]), run.created)}
        reports = [one for one in _artifacts(client) if one.flow_run_id in doomed or is_named(_cells(one), one.created)]
        for report in reports:
            if report.flow_run_id in runs or not history.exists(client, report.flow_run_id):
                doomed.update(filter(None, [report.flow_run_id]))
                with suppress(ObjectNotFound):  # Deleting its run would leave it until Prefect's own clean-up.
                    client.delete_artifact(report.id)
    history.delete_runs([str(id) for id in doomed])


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
    for offset in itertools.count(step=_PAGE):
        page = client.read_artifacts(sort=ArtifactSort.ID_DESC, limit=_PAGE, offset=offset)
        yield from page
        if len(page) < _PAGE:
            return
