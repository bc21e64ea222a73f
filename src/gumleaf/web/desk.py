"""All that a running desk remembers. None of it outlasts the process."""

import os
from collections.abc import Callable
from typing import Self

from attrs import frozen
from starlette.requests import HTTPConnection

from gumleaf.base import settings
from gumleaf.base.home import Home
from gumleaf.web.jobs import Call, Jobs
from gumleaf.web.sessions import Invitation, Sessions, SignIns


@frozen
class Desk:
    home: Home
    url: str | None
    """Where a proxy shows it."""
    prefect_ui: str | None
    sessions: Sessions
    sign_ins: SignIns
    invitation: Invitation
    jobs: Jobs

    @classmethod
    def of(cls, home: Home, do: Callable[[Call], object], invitation: Invitation) -> Self:
        own, api = settings.load(home).desk, os.environ.get("PREFECT_API_URL", "").rstrip("/")
        ui = os.environ.get("PREFECT_UI_URL") or (api.removesuffix("/api") if api.endswith("/api") else None)
        sessions = Sessions(own.idle_minutes * 60, own.session_hours * 3600)
        url = own.url and own.url.rstrip("/").lower()
        return cls(home, url, ui and ui.rstrip("/"), sessions, SignIns(home), invitation, Jobs(do, own.workers))


def desk_of(request: HTTPConnection) -> Desk:
    desk: Desk = request.app.state.desk
    return desk
