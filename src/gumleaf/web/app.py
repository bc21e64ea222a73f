"""Puts the desk together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio.to_thread
from fastapi import FastAPI

from gumleaf.base.version import VERSION
from gumleaf.web import pages, rest, serving
from gumleaf.web.desk import Desk
from gumleaf.web.guard import Guard

ROUTERS = (*pages.ROUTERS, *rest.ROUTERS)
_THREADS = 200
"""An upload keeps one for as long as it lasts."""


@asynccontextmanager
async def _running(app: FastAPI) -> AsyncIterator[None]:
    anyio.to_thread.current_default_thread_limiter().total_tokens = _THREADS
    app.state.desk.carriers.start()
    yield
    app.state.desk.carriers.stop()


def create_app(desk: Desk) -> FastAPI:
    app = serving.application(ROUTERS, title="gumleaf", version=VERSION, lifespan=_running)
    app.state.desk = desk
    app.add_middleware(Guard, url=desk.url)
    return app
