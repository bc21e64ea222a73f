"""Collections, restrictions, and checks of one asset."""

from typing import Annotated

from fastapi import APIRouter
from starlette.responses import Response

from gumleaf.web.callers import Caller, by_session
from gumleaf.web.pages.jobs import watch
from gumleaf.web.parameters import MaybeTyped, Number, Text, Typed
from gumleaf.web.rendering import page

router = APIRouter(include_in_schema=False)


@router.get("/asset/manage")
def manage(me: Annotated[Caller, by_session("restrict")], id: Text) -> Response:
    shown, collections = me.archive.show(id, with_files=False), me.archive.collections(with_totals=False)
    return page(me.request, "manage", asset=shown, collections=collections)


@router.get("/asset/restrictions")
def restrictions(me: Annotated[Caller, by_session("show")], id: Text, p: Number = 1) -> Response:
    return page(me.request, "restrictions", asset=me.archive.show(id, with_files=False), p=p)


@router.post("/asset/restrict")
def restrict(
    me: Annotated[Caller, by_session("restrict")], id: Text, reason: Typed = "", until: MaybeTyped = None
) -> Response:
    return watch(me.start("restrict", id, reason, until=until))


@router.post("/asset/lift")
def lift(me: Annotated[Caller, by_session("restrict")], id: Text, which: Typed = "", reason: Typed = "") -> Response:
    """Every button names its restrictions, so that none is lifted that has come since the page was opened."""
    return watch(me.start("restrict", id, reason, lift=True, which=which))


@router.post("/asset/move")
def move(me: Annotated[Caller, by_session("move")], id: Text, collection: MaybeTyped = None) -> Response:
    return watch(me.start("move", id, collection))


@router.post("/asset/audit")
def audit(me: Annotated[Caller, by_session("audit")], id: Text) -> Response:
    return watch(me.start("audit", id))


@router.post("/asset/examine")
def examine(me: Annotated[Caller, by_session("examine")], id: Text) -> Response:
    return watch(me.start("examine", id))


@router.post("/collections")
def add_collection(
    me: Annotated[Caller, by_session("add_collection")], id: Typed, title: Typed, collection: MaybeTyped = None
) -> Response:
    return watch(me.start("add_collection", id, title, collection, retitle=False))
