"""Signing on with the institution's provider. A cookie has the state, so any desk can finish it."""

import hmac
from typing import TYPE_CHECKING, Annotated
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Depends, Request
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from gumleaf.api import Archive
from gumleaf.base.problems import NotAllowed
from gumleaf.identity import credentials, invitation, sign_on
from gumleaf.identity.sign_on import Identity
from gumleaf.service.opening import catalogue_of, repository_of
from gumleaf.web.callers import Caller, by_session, cookie_name, open_to_all, session_key
from gumleaf.web.desk import desk_of
from gumleaf.web.pages import signing_in
from gumleaf.web.parameters import Text
from gumleaf.web.rendering import page

if TYPE_CHECKING:
    from gumleaf.web.oidc import Provider

router = APIRouter(include_in_schema=False)
_START, _RETURN = "/sign-in/oidc", "/sign-in/oidc/callback"
_SECONDS, _LONGEST_ADDRESS = 900, 1000


@router.get(_START, dependencies=[Depends(open_to_all)])
def start(request: Request, next: Text = "/", key: Text = "") -> Response:
    """With the `key` of the invitation, whoever signs on becomes the first admin."""
    if key:
        signing_in.require_invitation(request, key)
    begun = _provider(request).begin(_back_to(request)) | {
        "next": next if len(next) < _LONGEST_ADDRESS else "/",
        "key": key,
    }
    return _remembering(request, RedirectResponse(begun.pop("url"), 303), begun)


@router.post("/account/sign-on")
def connect(me: Annotated[Caller, by_session(Archive.whoami)]) -> Response:
    """A page leads there, since a form may not be sent on to another site."""
    begun = _provider(me.request).begin(_back_to(me.request)) | {"next": "/account", "connects": me.csrf}
    return _remembering(me.request, page(me.request, "connect", url=begun.pop("url")), begun)


@router.get(_RETURN, dependencies=[Depends(open_to_all)])
def finish(request: Request, state: Text = "", code: Text = "", error: Text = "") -> Response:
    remembered = dict(parse_qsl(request.cookies.get(_cookie(request), "")))
    try:
        if not (
            state
            and remembered.get("nonce")
            and hmac.compare_digest(state.encode(), remembered.get("state", "").encode())
        ):
            raise HTTPException(401, "This sign-on was not begun in this browser, or has taken too long. Try again.")
        if error or not code:
            raise HTTPException(401, "The provider has not signed you on.")
        response = _signed_on(request, _provider(request).finish(_back_to(request), code, remembered), remembered)
    except HTTPException as refusal:
        response = signing_in.form(request, refusal.status_code, error=refusal.detail)
    except NotAllowed as refusal:
        response = signing_in.form(request, 403, error=str(refusal))
    response.delete_cookie(_cookie(request), secure=request.url.scheme == "https")
    return response


def _signed_on(request: Request, identity: Identity, remembered: dict[str, str]) -> Response:
    repository = repository_of((desk := desk_of(request)).home)
    if key := remembered.get("key"):
        with catalogue_of(desk.home).lock("invitation"):
            signing_in.require_invitation(request, key)
            sign_on.signed_on(repository, identity, "admin")
            invitation.use_up(desk.home)
    if csrf := remembered.get("connects"):
        session = desk.sessions.resume(session_key(request))
        if not (session and hmac.compare_digest(session.csrf.encode(), csrf.encode())):
            raise HTTPException(401, "Your session has ended, so nothing was connected. Sign in, and try again.")
        if session.actor.viewer:
            raise HTTPException(403, "You are viewing as someone, so nothing was connected. End that, and try again.")
        actor = credentials.confirmed(desk.register, session.actor)
        sign_on.connect(repository, actor, actor.name, identity.subject)
    return signing_in.with_session(request, sign_on.signed_on(repository, identity), remembered.get("next", "/"))


def _provider(request: Request) -> "Provider":
    if not (settings := desk_of(request).settings).oidc_issuer:
        raise HTTPException(404, "This archive has no sign-on.")
    from gumleaf.web.oidc import Provider  # Its libraries take 13 MB.

    return Provider(settings)


def _back_to(request: Request) -> str:
    return f"{request.url.scheme}://{request.url.netloc}{_RETURN}"


def _cookie(request: Request) -> str:
    return f"{cookie_name(request)}-sign-on"


def _remembering(request: Request, response: Response, values: dict[str, str]) -> Response:
    is_secure = request.url.scheme == "https"
    response.set_cookie(_cookie(request), urlencode(values), _SECONDS, secure=is_secure, httponly=True, samesite="lax")
    return response
