"""Every error as a short page or as JSON, with its cause."""

import logging
from urllib.parse import urlencode

import attrs
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from gumleaf.base.problems import (
    Cancelled,
    Code,
    Damage,
    GumleafError,
    Problem,
    SystemFault,
    UsageError,
    classify,
    outcome_of,
)
from gumleaf.ingest.uploading import OutOfStep
from gumleaf.storage.backend import is_partly_cold
from gumleaf.web.callers import API, METRICS, Caller
from gumleaf.web.rendering import page
from gumleaf.web.wording import for_the_desk

STATUS = {"refused": 403, "restricted": 403, "not_found": 404, "withdrawn": 410, "deleted": 410}
STATUS |= {"damaged": 409, "rejected": 422, "error": 503, "cancelled": 409}
_OF_CODES = {Code.CREDENTIAL_INVALID: 401, Code.TOO_MANY_BYTES: 413, Code.DISK_FULL: 507, Code.SYSTEM_ERROR: 500}
_OF_CODES |= {Code.TOO_MANY_JOBS: 429}
_HEADINGS = {401: "You are signed out", 403: "You may not do this", 404: "Not found", 410: "No longer here"}
_FOR_VISITORS: dict[object, str] = {410: "This is no longer available.", Code.NO_PREVIEW: "This file cannot be shown."}
_SECRET = ("csrf", "password", "again", "old", "nonce", "key")
_NOT_TYPED = ("of", "shown", "seen", "name", "upload", "sheet")
"""An error's page shows what was typed into the form again, but not these fields."""


def respond(request: Request, error: Exception) -> Response:
    status, outcome, problems = explained(error, getattr(request.state, "caller", None))
    if hasattr(request.state, "site") and (said := _FOR_VISITORS.get(410 if status == 410 else problems[0].code)):
        problems = [Problem(problems[0].code, "", said)]
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if request.scope["path"].startswith((API, METRICS)) or "x-csrf-token" in request.headers:
        problems = [attrs.evolve(one, message=for_the_desk(one.message)) for one in problems]
        headers |= {"WWW-Authenticate": "Bearer"} if status == 401 else {}
        return JSONResponse({"outcome": outcome, "problems": list(map(attrs.asdict, problems))}, status, headers)
    if status == 401 and request.method == "GET":
        wanted = request.scope["path"] + (f"?{query}" if (query := request.url.query) else "")
        return RedirectResponse("/sign-in" + (f"?{urlencode({'next': wanted})}" if wanted != "/" else ""), 303)
    form = getattr(request.state, "form", FormData())
    values = (one for name, one in form.multi_items() if name not in _SECRET + _NOT_TYPED)
    typed = [one for one in values if isinstance(one, str) and one.strip()]
    heading = _HEADINGS.get(status) or ("That cannot be done" if status < 500 else "Something has gone wrong")
    response = page(
        request, "error", status, heading=heading, problems=problems, typed=typed, is_signed_out=status == 401
    )
    response.headers.update(headers)
    return response


def explained(error: Exception, caller: Caller | None) -> tuple[int, str, list[Problem]]:
    if isinstance(error, HTTPException):
        outcome = "not_found" if error.status_code == 404 else "refused"
        code = Code.NOT_FOUND if error.status_code == 404 else Code.REQUEST_INVALID
        return error.status_code, outcome, [Problem(code, "", error.detail)]
    if isinstance(error, RequestValidationError):
        wrong = [Problem(Code.REQUEST_INVALID, str(one["loc"][-1]), f"{one['msg']}.") for one in error.errors()]
        return 422, "refused", wrong
    if isinstance(error, UsageError):
        return 409 if isinstance(error, OutOfStep) else 400, "refused", [Problem(Code.REQUEST_INVALID, "", str(error))]
    known = classify(error)
    status = _OF_CODES.get(known.problems[0].code, STATUS[outcome_of(known)])
    if isinstance(known, Cancelled):
        return status, outcome_of(known), list(known.problems)
    if isinstance(known, SystemFault):
        logging.getLogger(__name__).error(
            "The desk failed: %s", known, exc_info=not isinstance(error, GumleafError) and error
        )
    if status == 500:
        message = "Something unforeseen went wrong. The desk's output has it."
        return 500, "error", [Problem(Code.SYSTEM_ERROR, "", message)]
    if isinstance(known, SystemFault) and not (caller and caller.is_staff):  # Its text may name places on the server.
        message = "The archive cannot do this just now. Try again later, or tell an archivist."
        if is_partly_cold(known):
            message = f"This is in cold storage. {'A retrieval recalls it' if caller else 'Ask the archive for it'}."
        return status, outcome_of(known), [Problem(known.problems[0].code, "", message)]
    problems = [attrs.evolve(one, path="") if isinstance(known, Damage) else one for one in known.problems]
    return status, outcome_of(known), problems
