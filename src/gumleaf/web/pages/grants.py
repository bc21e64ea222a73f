"""Grants, and looking at the archive as someone else."""

from typing import Annotated

from fastapi import APIRouter, Form
from starlette.responses import RedirectResponse, Response

from gumleaf.api import Archive
from gumleaf.model.actors import Actor, GrantedRole
from gumleaf.operations import AddGrant, RevokeGrant
from gumleaf.web.callers import Caller, by_session, session_key
from gumleaf.web.pages.jobs import watch
from gumleaf.web.pages.signing_in import own_path
from gumleaf.web.parameters import MaybeTyped, Number, Text, Ticked, Typed, TypedDay
from gumleaf.web.rendering import page

router = APIRouter(include_in_schema=False)


@router.get("/grants")
def grants(me: Annotated[Caller, by_session(Archive.grants)], p: Number = 1) -> Response:
    return page(me.request, "grants", grants=me.archive.grants(), p=p)


@router.post("/grants")
def add(
    me: Annotated[Caller, by_session(AddGrant)],
    id: Text,
    who: Typed,
    role: Annotated[GrantedRole, Form()],
    until: TypedDay = None,
    restricted: Ticked = False,
    reason: Typed = "",
) -> Response:
    return watch(me.start(AddGrant(who, id, role, until, restricted, reason)))


@router.post("/grants/{grant_id}/revoke")
def revoke(me: Annotated[Caller, by_session(RevokeGrant)], grant_id: Text) -> Response:
    return watch(me.start(RevokeGrant(grant_id)))


@router.post("/view-as")
def view_as(me: Annotated[Caller, by_session(Archive.seen_by)], name: MaybeTyped = None, next: Typed = "/") -> Response:
    return _as(me, me.archive.seen_by(name and name.strip()).actor, next)


@router.post("/view-as/end")
def stop_viewing(me: Annotated[Caller, by_session(Archive.show)]) -> Response:
    return _as(me, me.actor.viewer or me.actor, "/")


def _as(me: Caller, actor: Actor, next: str) -> Response:
    """The session stays the same, and so lasts no longer for this."""
    me.desk.sessions.act_as(session_key(me.request), actor)
    return RedirectResponse(own_path(next), 303)
