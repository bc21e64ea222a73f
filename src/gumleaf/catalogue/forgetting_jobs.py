"""What jobs were given and have found may name deleted files."""

import json
import re

from sqlalchemy import ColumnElement, Connection, or_, select, update

from gumleaf.base.problems import Code
from gumleaf.catalogue import job_items, jobs, tables
from gumleaf.model import as_json
from gumleaf.model.results import IngestResult

_JOB, _ITEM = tables.jobs.c, tables.job_items.c
_COUNTS = re.compile(r"\d[\d,]* [a-z_]+(, \d[\d,]* [a-z_]+)*(?=$|\. [A-Z\d])")
"""How the summary of a job about many assets starts. It names nothing, so it stays."""
_WHY = {"code": Code.DELETED, "path": "", "message": jobs.ERASED}


def forget(connection: Connection, asset_id: str, external_id: str) -> None:
    """A job or an item that is yet to be done is not done. An item that is done keeps its outcome."""

    def has_its_id(document: ColumnElement[str]) -> ColumnElement[bool]:
        return document.contains(f'id": {json.dumps(external_id)}', autoescape=True)

    is_its_own = _JOB.subject.contains(asset_id)
    for job_id in connection.scalars(
        select(_JOB.job_id).where(is_its_own, _JOB.outcome.in_(("waiting", "paused")))
    ).all():
        jobs.end(connection, job_id, "cancelled", jobs.ERASED)
    erased = update(tables.jobs).values(input=None, result=None, summary=jobs.ERASED)
    connection.execute(erased.where(is_its_own).values(subject=asset_id))
    has_found_it = has_its_id(_JOB.result) | _JOB.result.contains(asset_id)
    for job_id, summary in connection.execute(select(_JOB.job_id, _JOB.summary).where(has_found_it)).all():
        counts = _COUNTS.match(summary)
        connection.execute(erased.where(_JOB.job_id == job_id).values(summary=counts[0] if counts else jobs.ERASED))

    names_it = or_(has_its_id(_ITEM.input), has_its_id(_ITEM.result), _ITEM.result.contains(asset_id))
    not_done = as_json.dumps(IngestResult(outcome="rejected", sip="", ingest_id="", external_id=external_id))
    for job_id, position in connection.execute(select(_ITEM.job_id, _ITEM.position).where(names_it)).all():
        job = jobs.locked(connection, job_id)
        item = connection.execute(
            select(_ITEM.result).where(_ITEM.job_id == job_id, _ITEM.position == position)
        ).first()
        if job and item:
            result = _without_names(item.result or not_done, external_id, has_failed=not item.result)
            job_items.finish(connection, job_id, {position: result})
            jobs.change(connection, job_id, done=job.done + (not item.result))


def _without_names(result: str, external_id: str, *, has_failed: bool) -> str:
    found = json.loads(result)
    problems = [_WHY | {"code": one["code"]} for one in found["problems"][:1]] or [_WHY] * has_failed
    left = {"problems": problems, "warnings": [], "steps": [], "sip": external_id}
    left |= {"changes": []} if isinstance(found.get("changes"), list) else {}
    return json.dumps(found | {key: value for key, value in left.items() if key in found})
