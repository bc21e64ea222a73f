"""Who is calling. Each route names the operation that it is for, and so has the role that the archive gives that."""

import hmac
import time
from collections.abc import Callable
from typing import Annotated, Any

from attrs import evolve, frozen
from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException

from gumleaf.access.room import ReadingRoom
from gumleaf.api import Archive, permission_of
from gumleaf.base import settings
from gumleaf.base.problems import Code, refusal
from gumleaf.catalogue.details import AssetDetail
from gumleaf.identity import credentials
from gumleaf.model.actors import Actor, Permission
from gumleaf.model.jobs import Job
from gumleaf.model.operation import Operation
from gumleaf.operations import every_operation
from gumleaf.policy import permissions
from gumleaf.web.desk import Desk, desk_of

API, METRICS = "/api/v1", "/metrics"
_PERMISSIONS = {one.permission.name: one.permission for one in every_operation()}
NO_PASSWORDS = "This archive takes no passwords. Use the sign-on."
_LOOK_EVERY = 0.5
_BEARER = HTTPBearer(auto_error=False, description="An account's token")


@frozen
class Caller:
    request: Request
    actor: Actor
    csrf: str = ""

    @property
    def desk(self) -> Desk:
        return desk_of(self.request)

    @property
    def archive(self) -> Archive:
        return Archive.for_actor(self.desk.home.path, self.actor)

    @property
    def room(self) -> ReadingRoom:
        return self.archive.reading_room()

    @property
    def site(self) -> str:
        return str(self.request.base_url).rstrip("/")

    @property
    def default_audience(self) -> str:
        return settings.load(self.desk.home).access.default_audience

    @property
    def has_a_public_site(self) -> bool:
        return settings.load(self.desk.home).public.url is not None

    def may(self, operation: str, asset: AssetDetail | None = None) -> bool:
        """For the templates, by the name of an operation or of a method of `Archive`."""
        permission = _PERMISSIONS.get(operation) or permission_of(getattr(Archive, operation))
        return permissions.permits(self.actor, permission) and (asset is None or asset.may_manage)

    @property
    def is_staff(self) -> bool:
        """Of the whole archive."""
        return self.may("status")

    @property
    def must_choose_a_collection(self) -> bool:
        return not permissions.permits(self.actor, evolve(permission_of(Archive.deposit), by_grant=False))

    def managed(self, id: str) -> AssetDetail:
        """For a page that is only of use to its staff."""
        if not (asset := self.archive.show(id, with_files=False)).may_manage:
            raise refusal(Code.NOT_ALLOWED, f"This needs the role archivist on {asset.external_id}.")
        return asset

    def start(self, operation: Operation[Any]) -> "Started":
        return self.started(self.archive.submit(operation))

    def started(self, job: Job) -> "Started":
        self.desk.carriers.wake()
        return Started(self, job.job_id)

    def cancel(self, job_id: str) -> Job:
        job = self.archive.cancel_job(job_id, leave_to_the_service=True)
        self.desk.carriers.wake()
        return job


@frozen
class Started:
    """A job that its caller follows."""

    caller: Caller
    id: str

    def after(self, seconds: float) -> Job:
        """As soon as it has ended or waits for a recall, or else as it is by then."""
        until = time.monotonic() + seconds
        while not ((job := self.caller.archive.job(self.id)).ended or job.awaits_recall) and time.monotonic() < until:
            self.caller.desk.carriers.await_an_end(min(_LOOK_EVERY, until - time.monotonic()))
        return job


def cookie_name(request: Request) -> str:
    """Browsers share cookies among the ports of a host, where two archives may have their desks."""
    return "__Host-gumleaf" if request.url.scheme == "https" else f"gumleaf-{request.url.port or 80}"


def session_key(request: Request) -> str:
    return request.cookies.get(cookie_name(request), "")


@frozen
class BySession:
    permission: Permission

    async def __call__(self, request: Request) -> Caller:
        desk = desk_of(request)
        is_a_form = request.method == "POST" and "x-csrf-token" not in request.headers
        form = request.state.form = await request.form() if is_a_form else FormData()
        session = await run_in_threadpool(desk.sessions.resume, session_key(request))
        if session is None:
            raise refusal(Code.CREDENTIAL_INVALID, "You are not signed in, or your session has ended.")
        actor = await run_in_threadpool(_confirmed, desk, session.actor)
        request.state.caller = caller = Caller(request, actor, session.csrf)
        await run_in_threadpool(caller.archive.require, self.permission)
        if request.method not in ("GET", "HEAD"):
            offered = request.headers.get("x-csrf-token") or str(form.get("csrf", ""))
            if not hmac.compare_digest(offered.encode(), session.csrf.encode()):
                raise HTTPException(403, "This form is from an earlier session or another site. Load it again.")
        return caller


def _confirmed(desk: Desk, actor: Actor) -> Actor:
    """A session that began with a password ends once those are turned off."""
    own = actor.viewer or actor
    account = None if desk.settings.passwords else desk.register.read().by_credential.get(own.credential or "")
    if account and account.password and account.password.id == own.credential:
        raise refusal(Code.CREDENTIAL_INVALID, NO_PASSWORDS)
    return credentials.confirmed(desk.register, actor)


@frozen
class ByToken:
    """The API knows no cookies, so no page can call it in someone's name."""

    permission: Permission

    def __call__(
        self, request: Request, offered: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
    ) -> Caller:
        if offered is None:
            raise refusal(Code.CREDENTIAL_INVALID, "Send the header Authorization: Bearer TOKEN.")
        actor = credentials.check_token(desk_of(request).register, offered.credentials)
        request.state.caller = caller = Caller(request, actor)
        caller.archive.require(self.permission, request.path_params.get("name"))
        return caller


def by_session(operation: Callable[..., object]) -> Any:
    return Depends(BySession(permission_of(operation)))


def by_token(operation: Callable[..., object]) -> Any:
    return Depends(ByToken(permission_of(operation)))


def open_to_all() -> None:
    """For the few routes that need no account."""
