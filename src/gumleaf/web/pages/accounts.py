"""One's own account, and for an admin those of others. A new token is shown on the answer itself, and never again."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Form
from pydantic import AwareDatetime
from starlette.responses import JSONResponse, RedirectResponse, Response

from gumleaf.api import Archive
from gumleaf.base.problems import NotAllowed, UsageError
from gumleaf.model.actors import ROLES, Role
from gumleaf.model.users import UserChange
from gumleaf.operations import OpenInbox, RemoveUser, SetRole
from gumleaf.web.callers import Caller, by_session, cookie_name, session_key
from gumleaf.web.pages import signing_in
from gumleaf.web.pages.jobs import watch
from gumleaf.web.parameters import MaybeTyped, Text, Ticked, Typed
from gumleaf.web.rendering import page

router = APIRouter(include_in_schema=False)
Anyone = Annotated[Caller, by_session(Archive.whoami)]
Seen = Annotated[AwareDatetime | None, Form()]


@router.post("/sign-out")
def sign_out(me: Anyone) -> Response:
    me.desk.sessions.end(session_key(me.request))
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(cookie_name(me.request), secure=me.request.url.scheme == "https")
    return response


@router.get("/account")
def own(me: Anyone) -> Response:
    return _own(me)


def _own(me: Caller, status: int = 200, change: UserChange | None = None, error: str = "") -> Response:
    return page(me.request, "account", status, own=me.archive.whoami(), change=change, error=error)


@router.get("/session")
def session(me: Annotated[Caller, by_session(Archive.show)]) -> Response:
    """For the script, before it sends a form."""
    return JSONResponse({"csrf": me.csrf})


@router.post("/account/password")
def change_password(me: Anyone, old: Typed = "", password: Typed = "", again: Typed = "") -> Response:
    """That ends every session of the account, so this one is begun anew."""
    try:
        signing_in.checked(me.request, me.actor.name, old)
        me.archive.set_password(me.actor.name, signing_in.typed_twice(password, again))
    except (NotAllowed, UsageError) as error:
        message = str(error) if isinstance(error, UsageError) else "The present password is wrong."
        return _own(me, 400, error=message)
    return signing_in.with_session(
        me.request, signing_in.checked(me.request, me.actor.name, password), "/account?changed=1"
    )


@router.post("/account/token")
def own_token(me: Anyone, revoke: Ticked = False, nonce: Typed = "", seen: Seen = None) -> Response:
    return _own(me, change=_token_of(me, me.actor.name, revoke, nonce, seen))


def _token_of(me: Caller, name: str, revoke: bool, nonce: str, seen: datetime | None) -> UserChange:
    """A page that is loaded again shows the same token, which follows from the form and the session's key."""
    secret = f"{session_key(me.request)} {nonce} {name}" if nonce else None
    return me.archive.revoke_token(name) if revoke else me.archive.issue_token(name, secret=secret, seen=seen)


@router.get("/accounts")
def accounts(me: Annotated[Caller, by_session(Archive.users)]) -> Response:
    return _listed(me, None)


def _listed(me: Caller, change: UserChange | None) -> Response:
    return page(me.request, "accounts", users=me.archive.users(), roles=ROLES, change=change)


@router.post("/accounts")
def add(
    me: Annotated[Caller, by_session(Archive.add_user)],
    name: Typed,
    role: Annotated[Role, Form()],
    password: Typed = "",
    subject: MaybeTyped = None,
) -> Response:
    """Only a program, which has no other way in, gets a token unasked."""
    change = me.archive.add_user(name, role, password=password or None, with_token=not (password or subject))
    if subject:
        me.archive.connect_user(name, subject)
    return _listed(me, change)


@router.post("/accounts/token")
def token(
    me: Annotated[Caller, by_session(Archive.issue_token)],
    name: Text,
    revoke: Ticked = False,
    nonce: Typed = "",
    seen: Seen = None,
) -> Response:
    return _listed(me, _token_of(me, name, revoke, nonce, seen))


@router.post("/accounts/password")
def password(me: Annotated[Caller, by_session(Archive.set_password)], name: Text, password: Typed = "") -> Response:
    change = me.archive.set_password(name, password)
    # A new password ends the sessions that began with the old one, so the admin's own is begun anew.
    if change.name == me.actor.name and me.desk.settings.passwords:
        return signing_in.with_session(
            me.request, signing_in.checked(me.request, name, password), "/accounts?changed=1"
        )
    return _listed(me, change)


@router.post("/accounts/sign-on")
def connect(me: Annotated[Caller, by_session(Archive.connect_user)], name: Text, subject: Typed) -> Response:
    return _listed(me, me.archive.connect_user(name, subject))


@router.post("/accounts/inbox")
def open_inbox(me: Annotated[Caller, by_session(OpenInbox)], name: Text, collection: MaybeTyped = None) -> Response:
    return watch(me.start(OpenInbox(name, collection)))


@router.post("/accounts/role")
def role(me: Annotated[Caller, by_session(SetRole)], name: Text, role: Annotated[Role, Form()]) -> Response:
    return watch(me.start(SetRole(name, role)))


@router.post("/accounts/remove")
def remove(me: Annotated[Caller, by_session(RemoveUser)], name: Text) -> Response:
    return watch(me.start(RemoveUser(name)))
