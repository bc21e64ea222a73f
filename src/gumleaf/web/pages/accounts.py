"""One's own account, and for an admin those of others. A new token is shown on the answer itself, and never again."""

from typing import Annotated

from fastapi import APIRouter, Form
from starlette.responses import RedirectResponse, Response

from gumleaf.api import Archive
from gumleaf.base.problems import NotAllowed, UsageError
from gumleaf.model.actors import ROLES, Role
from gumleaf.model.users import UserChange
from gumleaf.operations import (
    RemoveUser,
    SetRole,
)
from gumleaf.web.callers import Caller, by_session, cookie_name
from gumleaf.web.pages import signing_in
from gumleaf.web.pages.jobs import watch
from gumleaf.web.parameters import Text, Typed
from gumleaf.web.rendering import page

router = APIRouter(include_in_schema=False)
Anyone = Annotated[Caller, by_session(Archive.show)]


@router.post("/sign-out")
def sign_out(me: Anyone) -> Response:
    me.desk.sessions.end(me.request.cookies[name := cookie_name(me.request)])
    (response := RedirectResponse("/sign-in", 303)).delete_cookie(name, secure=me.request.url.scheme == "https")
    return response


@router.get("/account")
def own(me: Anyone) -> Response:
    return page(me.request, "account", change=None, error="")


@router.post("/account/password")
def change_password(me: Anyone, old: Typed = "", password: Typed = "", again: Typed = "") -> Response:
    """That ends every session of the account, so this one is begun anew."""
    try:
        signing_in.checked(me.request, me.actor.name, old)
        me.archive.set_password(me.actor.name, signing_in.typed_twice(password, again))
    except (NotAllowed, UsageError) as error:
        message = str(error) if isinstance(error, UsageError) else "The present password is wrong."
        return page(me.request, "account", 400, change=None, error=message)
    return signing_in.with_session(
        me.request, signing_in.checked(me.request, me.actor.name, password), "/account?changed=1"
    )


@router.post("/account/token")
def own_token(me: Anyone, revoke: Annotated[bool, Form()] = False) -> Response:
    change = (me.archive.revoke_token if revoke else me.archive.issue_token)(me.actor.name)
    return page(me.request, "account", change=change, error="")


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
) -> Response:
    return _listed(me, me.archive.add_user(name, role, password=password or None))


@router.post("/accounts/token")
def token(
    me: Annotated[Caller, by_session(Archive.issue_token)], name: Text, revoke: Annotated[bool, Form()] = False
) -> Response:
    return _listed(me, (me.archive.revoke_token if revoke else me.archive.issue_token)(name))


@router.post("/accounts/password")
def password(me: Annotated[Caller, by_session(Archive.set_password)], name: Text, password: Typed = "") -> Response:
    return _listed(me, me.archive.set_password(name, password))


@router.post("/accounts/role")
def role(me: Annotated[Caller, by_session(SetRole)], name: Text, role: Annotated[Role, Form()]) -> Response:
    return watch(me.start(SetRole(name, role)))


@router.post("/accounts/remove")
def remove(me: Annotated[Caller, by_session(RemoveUser)], name: Text) -> Response:
    return watch(me.start(RemoveUser(name)))
