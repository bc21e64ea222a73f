"""Accounts. Anyone may change their own token and password."""

from typing import Annotated

from starlette.responses import Response

from gumleaf.api import Archive
from gumleaf.model.actors import Role
from gumleaf.model.users import User, UserChange
from gumleaf.operations import OpenInbox, RemoveUser, SetRole
from gumleaf.web.callers import Caller, by_token
from gumleaf.web.parameters import Text
from gumleaf.web.rest.answers import Body, answer, awaited, listing, many, of_a_job, one, router_for

router = router_for("users")


class NewRole(Body):
    role: Role


class NewUser(NewRole):
    name: Text


class NewPassword(Body):
    password: Text


@router.get("/users", responses=many(User))
def users(me: Annotated[Caller, by_token(Archive.users)]) -> Response:
    return listing(me.archive.users())


@router.post("/users", responses=one(UserChange))
def add_user(me: Annotated[Caller, by_token(Archive.add_user)], new: NewUser) -> Response:
    """The answer has the token, which cannot be shown again."""
    return answer(me.archive.add_user(new.name, new.role))


@router.delete("/users/{name}", responses=of_a_job(UserChange))
def remove_user(me: Annotated[Caller, by_token(RemoveUser)], name: Text) -> Response:
    return awaited(me.start(RemoveUser(name)))


@router.put("/users/{name}/role", responses=of_a_job(UserChange))
def set_role(me: Annotated[Caller, by_token(SetRole)], name: Text, new: NewRole) -> Response:
    return awaited(me.start(SetRole(name, new.role)))


@router.put("/users/{name}/password", responses=one(UserChange))
def set_password(me: Annotated[Caller, by_token(Archive.set_password)], name: Text, new: NewPassword) -> Response:
    return answer(me.archive.set_password(name, new.password))


@router.post("/users/{name}/token", responses=one(UserChange))
def issue_token(me: Annotated[Caller, by_token(Archive.issue_token)], name: Text) -> Response:
    """The one before ends."""
    return answer(me.archive.issue_token(name))


@router.delete("/users/{name}/token", responses=one(UserChange))
def revoke_token(me: Annotated[Caller, by_token(Archive.revoke_token)], name: Text) -> Response:
    return answer(me.archive.revoke_token(name))


class Subject(Body):
    subject: Text


@router.put("/users/{name}/sign-on", responses=one(UserChange))
def connect_user(me: Annotated[Caller, by_token(Archive.connect_user)], name: Text, new: Subject) -> Response:
    """Lets the person whom the sign-on's provider knows by this subject into the account."""
    return answer(me.archive.connect_user(name, new.subject))


class Inbox(Body):
    collection: Text | None = None


@router.put("/users/{name}/inbox", responses=of_a_job(UserChange))
def open_inbox(me: Annotated[Caller, by_token(OpenInbox)], name: Text, new: Inbox) -> Response:
    """Gives a producer a folder of their own."""
    return awaited(me.start(OpenInbox(name, new.collection)))
