"""How the desk and the public site are each put together and run."""

import socket
from collections.abc import Iterable
from typing import Any

import uvicorn
from fastapi import APIRouter, FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from gumleaf.base.children import when_asked_to_stop
from gumleaf.web import errors


def application(routers: Iterable[APIRouter], **options: Any) -> FastAPI:
    # FastAPI's own pages of documentation load scripts from other hosts.
    app = FastAPI(openapi_url=None, redirect_slashes=False, **options)
    for router in routers:
        app.include_router(router)
    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, errors.respond)
    return app


def run(app: FastAPI, listener: socket.socket, **options: Any) -> None:
    """Until the process is asked to stop. It keeps no log of requests, since their queries have titles and keys."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", server_header=False, ws="none", **options))
    when_asked_to_stop(lambda: setattr(server, "should_exit", True))
    server.run([listener])
