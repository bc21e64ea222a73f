"""What needs no session: signing in, making the first admin, and the style and script."""

import re

from fastapi import APIRouter, Depends, Request
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from gumleaf.api import Archive
from gumleaf.base.problems import Code, NotAllowed, UsageError, refusal
from gumleaf.identity import accounts, invitation
from gumleaf.model.actors import Actor, system_user
from gumleaf.service.opening import catalogue_of
from gumleaf.web.callers import NO_PASSWORDS, cookie_name, open_to_all, session_key
from gumleaf.web.desk import desk_of
from gumleaf.web.parameters import Text, Typed
from gumleaf.web.rendering import page, static

router = APIRouter(include_in_schema=False, dependencies=[Depends(open_to_all)])
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/sign-in")
def sign_in_form(request: Request, next: Text = "/") -> Response:
    return form(request, next=next)


def form(request: Request, status: int = 200, *, next: str = "/", name: str = "", error: str = "") -> Response:
    return page(request, "sign_in", status, next=next, name=name, error=error)


@router.post("/sign-in")
def sign_in(request: Request, name: Typed = "", password: Typed = "", next: Typed = "/") -> Response:
    try:
        actor = checked(request, name, password)
    except NotAllowed as refusal:
        return form(request, 401, next=next, name=name, error=str(refusal))
    except HTTPException as pause:
        response = form(request, 429, next=next, name=name, error=pause.detail)
        response.headers.update(pause.headers or {})
        return response
    return with_session(request, actor, next)


def checked(request: Request, name: str, password: str) -> Actor:
    if not desk_of(request).settings.passwords:
        raise refusal(Code.CREDENTIAL_INVALID, NO_PASSWORDS)
    return desk_of(request).throttle.check_password(name, password, request.client.host if request.client else "")


def own_path(address: str) -> str:
    return address if _OWN_PATH.fullmatch(address) else "/"


def with_session(request: Request, actor: Actor, next: str) -> Response:
    sessions, response = desk_of(request).sessions, RedirectResponse(own_path(next), 303)
    sessions.end(session_key(request))
    response.set_cookie(
        cookie_name(request), sessions.start(actor), secure=request.url.scheme == "https", httponly=True, samesite="lax"
    )
    return response


@router.get("/setup")
def setup_form(request: Request, key: Text = "") -> Response:
    require_invitation(request, key)
    return page(request, "setup", key=key, name="", error="")


@router.post("/setup")
def setup(request: Request, key: Typed = "", name: Typed = "", password: Typed = "", again: Typed = "") -> Response:
    """The link comes from whoever runs the archive, so it acts as them."""
    home = desk_of(request).home
    try:
        with catalogue_of(home).lock("invitation"):
            require_invitation(request, key)
            if not desk_of(request).settings.passwords:
                raise UsageError(NO_PASSWORDS)
            Archive.for_actor(home.path, system_user()).add_user(
                name, "admin", password=typed_twice(password, again), with_token=False
            )
            invitation.use_up(home)
    except UsageError as error:
        return page(request, "setup", 400, key=key, name=name, error=str(error))
    return with_session(request, checked(request, name, password), "/")


def require_invitation(request: Request, key: str) -> None:
    desk = desk_of(request)
    has_admin = any(user.role == "admin" for user in accounts.listed(desk.register, with_removed=False))
    if has_admin or not invitation.is_valid(desk.home, key):
        message = "This link is used, wrong or over a day old. While there is no admin, each start prints a new one."
        raise HTTPException(403, message)


def typed_twice(password: str, again: str) -> str:
    if password != again:
        raise UsageError("The two passwords differ.")
    return password


router.get("/static/{name}")(static)
