"""What a running desk is made of. All that it must remember is in the catalogue, so several can serve one archive."""

import os
from collections.abc import Callable
from functools import partial
from typing import Self

from attrs import frozen
from starlette.requests import HTTPConnection

from gumleaf.base import settings
from gumleaf.base.home import Home
from gumleaf.base.settings import DeskSettings
from gumleaf.identity.register import Register
from gumleaf.identity.sessions import Sessions
from gumleaf.service.opening import catalogue_of, register_of
from gumleaf.web.carriers import Carriers
from gumleaf.web.throttling import Throttle


@frozen
class Desk:
    home: Home
    url: str | None
    """Where a proxy shows it."""
    prefect_ui: str | None
    register: Register
    sessions: Sessions
    throttle: Throttle
    carriers: Carriers

    @property
    def settings(self) -> DeskSettings:
        return settings.load(self.home).desk

    @classmethod
    def of(cls, home: Home, do: Callable[[Callable[[], None]], None]) -> Self:
        own, api = settings.load(home).desk, os.environ.get("PREFECT_API_URL", "").rstrip("/")
        ui = os.environ.get("PREFECT_UI_URL") or (api.removesuffix("/api") if api.endswith("/api") else None)
        register, catalogue = register_of(home), partial(catalogue_of, home)
        return cls(
            home,
            own.url and own.url.rstrip("/").lower(),
            ui and ui.rstrip("/").removesuffix("/v2"),
            register,
            Sessions(catalogue, own),
            Throttle(register, catalogue),
            Carriers(home, do, own.workers),
        )


def desk_of(request: HTTPConnection) -> Desk:
    desk: Desk = request.app.state.desk
    return desk
