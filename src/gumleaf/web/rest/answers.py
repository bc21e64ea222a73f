"""The archive's results as JSON, and their description for OpenAPI."""

import operator
import types
from collections.abc import Sequence
from functools import cache, reduce
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import attrs
from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, create_model
from starlette.responses import JSONResponse

from gumleaf.base.problems import Problem
from gumleaf.model.results import LongTable, RetrieveResult, Table, V, Value
from gumleaf.operations import Batch, Export, ExportSheet, ImportArchivematica, Review, TakeBack
from gumleaf.web.callers import API, Started
from gumleaf.web.errors import STATUS
from gumleaf.web.wording import for_the_desk

Described = dict[int | str, dict[str, Any]]
_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
BYTES: Described = {200: {"content": _BYTES}}
UPLOAD = {"requestBody": {"required": True, "content": _BYTES}}
RANGE = {"parameters": [{"name": "Range", "in": "header", "schema": {"type": "string"}, "example": "bytes=0-99"}]}
_PATIENCE_SECONDS = 20
_MESSAGES = ("problems", "warnings", "steps", "message", "reasons", "summary", "pending", "out_of_reach")


class Body(BaseModel):
    """A misspelt key is an error, and never passes for one that was left out."""

    model_config = ConfigDict(extra="forbid")


@attrs.frozen
class Failure:
    outcome: str
    problems: list[Problem]


@attrs.frozen
class Running(Value):
    """Ask for the job until it has a result."""

    job_id: str
    done: int
    total: int | None
    outcome: Literal["running", "waiting"] = "running"
    """It is `waiting` for files from cold storage, which can take hours or days."""


def _is_a_place(hint: object) -> bool:
    return hint is Path or Path in get_args(hint)


@cache
def _model(hint: Any) -> Any:
    if isinstance(hint, type) and attrs.has(hint):
        hints = {name: one for name, one in get_type_hints(hint).items() if not _is_a_place(one)}
        return create_model(hint.__name__, **{name: (_model(one), ...) for name, one in hints.items()})  # type: ignore[call-overload]
    origin = get_origin(hint)
    if origin in (Union, types.UnionType):
        return reduce(operator.or_, map(_model, get_args(hint)))
    return list[_model(get_args(hint)[0])] if isinstance(origin, type) and issubclass(origin, Sequence) else hint  # type: ignore[misc]


def router_for(tag: str) -> APIRouter:
    failure = {"model": _model(Failure), "description": "It was not done. The problems name the cause."}
    return APIRouter(
        prefix=API,
        tags=[tag],
        responses={"4XX": failure, "5XX": failure},
        generate_unique_id_function=lambda route: route.name,
    )


def one(kind: type, status: int = 200) -> Described:
    return {status: {"model": _model(kind)}}


@cache
def many(kind: type) -> Described:
    return {200: {"model": create_model(f"{kind.__name__}Page", items=(_model(list[kind]), ...), total=(int, ...))}}  # type: ignore[valid-type]


def of_a_job(kind: type) -> Described:
    return one(kind) | one(Running, 202)


def many_of_a_job(kind: type) -> Described:
    return many(kind) | one(Running, 202)


@cache
def _places_in(kind: type) -> frozenset[str]:
    return frozenset(name for name, hint in get_type_hints(kind).items() if _is_a_place(hint))


def as_json(value: Value) -> dict[str, Any]:
    """Without the places of files on the server, and without advice for the command line."""
    kind: type = type(value)
    return {name: _worded(name, item) for name, item in value.as_dict().items() if name not in _places_in(kind)}


def _worded(name: str, item: Any) -> Any:
    if name not in _MESSAGES:
        return item
    if isinstance(item, dict):
        return {key: _worded(key, one) for key, one in item.items()}
    if isinstance(item, list):
        return [_worded(name, one) for one in item]
    return for_the_desk(item) if isinstance(item, str) else item


def answer(value: Value, status: int = 200) -> JSONResponse:
    return JSONResponse(as_json(value), status)


def listing(rows: Table[V] | LongTable[V], **more: object) -> JSONResponse:
    return JSONResponse({"items": list(map(as_json, rows)), "total": rows.total, **more})


def awaited(started: Started) -> JSONResponse:
    """The result, with the status of its outcome, or else where to ask for it."""
    if not (job := started.after(_PATIENCE_SECONDS)).ended:
        running = Running(job.job_id, job.done, job.total, "waiting" if job.awaits_recall else "running")
        return JSONResponse(running.as_dict(), 202, {"Location": f"{API}/jobs/{job.job_id}"})
    order, result = started.caller.archive.job_result(job.job_id)
    download = (
        {"Content-Location": f"{API}/jobs/{job.job_id}/download"}
        if isinstance(order, Batch | Export | ExportSheet | ImportArchivematica)
        else {}
    )
    if isinstance(result, Table):
        (response := listing(result)).headers.update(download)
        return response
    found = as_json(result)
    if isinstance(result, RetrieveResult):
        found["url"] = result.path and f"{API}/jobs/{job.job_id}/download"
    # Without problems, `restricted` and `deleted` are what was asked for. So is the rejection of a held SIP.
    is_a_rejection = isinstance(order, TakeBack) or (isinstance(order, Review) and order.decision == "reject")
    has_failed = found.get("problems") and not (is_a_rejection and result.outcome == "rejected")
    return JSONResponse(found, STATUS.get(result.outcome, 200) if has_failed else 200, download)
