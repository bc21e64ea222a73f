"""What a job's row holds: who asked, the operation with its input, and in the end a result or an error."""

import copy
import json
import os
import socket
import uuid
from typing import Any

import attrs

from gumleaf.base import problems, settings
from gumleaf.base.clock import now
from gumleaf.base.home import Home
from gumleaf.base.problems import MAX_LISTED, Problem, UsageError, classify
from gumleaf.base.stopping import Stop, Stopped
from gumleaf.catalogue import jobs
from gumleaf.catalogue.database import Catalogue
from gumleaf.catalogue.jobs import JobRow
from gumleaf.model import as_json
from gumleaf.model.actors import Actor
from gumleaf.model.operation import Operation
from gumleaf.model.results import BatchResult, Table
from gumleaf.operations import operation_named

WORKER_VARIABLE = "_GUMLEAF_WORKER"
_ERROR = "error "


def lock_of(job_id: str) -> str:
    return f"job {job_id}"


def worker_name() -> str:
    return os.environ.get(WORKER_VARIABLE) or socket.gethostname()


def new_id() -> str:
    return uuid.uuid4().hex


def waiting(home: Home, order: Operation[Any], actor: Actor, job_id: str) -> JobRow:
    return JobRow(
        job_id=job_id,
        operation=order.permission.name,
        subject=" ".join(order.subjects()),
        person=actor.person,
        actor=as_json.dumps(actor),
        input=as_json.dumps(order),
        settings=settings.fingerprint(home),
        outcome="waiting",
        needs_a_run=True,
        goes_on=True,
        total=1 if order.size == "one item" else None,
        created=(at := now()),
        changed=at,
    )


def order_of(job: JobRow) -> Operation[Any]:
    if job.input is None:
        raise problems.unknown(jobs.ERASED)
    return as_json.loads(job.input, operation_named(job.operation))


def actor_of(job: JobRow) -> Actor:
    return as_json.loads(job.actor, Actor)


def stop_of(job: JobRow | None) -> Stop | None:
    return Stop(**json.loads(job.stop)) if job and job.stop else None


def stop_as_text(stop: Stop) -> str:
    return json.dumps(attrs.asdict(stop))


def asked_to_stop(catalogue: Catalogue, job_id: str) -> Stop | None:
    with catalogue.reading() as connection:
        return stop_of(jobs.find(connection, job_id))


def result_as_text(result: object) -> str:
    """Of a long table, the first rows are kept, with problems and warnings first."""
    if isinstance(result, Table) and len(result) > MAX_LISTED:
        result = copy.copy(result)
        if isinstance(result, BatchResult):
            result.summary_of_all = result.summary
        result.sort(key=lambda row: (not row.problems, not getattr(row, "warnings", None)))
        del result[MAX_LISTED:]
    return as_json.dumps(result)


def error_as_text(error: Exception | Stopped) -> str:
    if isinstance(error, UsageError):
        return _ERROR + json.dumps([UsageError.__name__, str(error)])
    kinds = (kind for kind in type(classify(error)).__mro__ if kind.__module__ == problems.__name__)
    return _ERROR + json.dumps([next(kinds).__name__, list(map(attrs.asdict, classify(error).problems))])


def result_from(job: JobRow, text: str) -> Any:
    """Raises what the operation has raised."""
    if not text.startswith(_ERROR):
        return as_json.loads(text, operation_named(job.operation).result_type())
    kind, found = json.loads(text.removeprefix(_ERROR))
    raise getattr(problems, kind)(found if isinstance(found, str) else [Problem(**one) for one in found])
