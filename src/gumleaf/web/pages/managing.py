"""Collections, audiences, restrictions, and checks of one asset."""

from typing import Annotated

from fastapi import APIRouter, Form
from starlette.responses import Response

from gumleaf.api import Archive
from gumleaf.base import settings
from gumleaf.base.problems import UnknownAsset
from gumleaf.base.streams import sha256
from gumleaf.model.curation import AudienceSetting
from gumleaf.model.results import Explanation
from gumleaf.operations import AddCollection, Audit, Examine, Move, Restrict, Retain, SetAudience, SetLegalHold
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.pages.jobs import watch
from gumleaf.web.parameters import ChosenAudience, MaybeText, MaybeTyped, Number, Text, Ticked, Typed, TypedDay
from gumleaf.web.rendering import page

router = APIRouter(include_in_schema=False)


@router.get("/asset/manage")
def manage(me: Annotated[Caller, by_session(Restrict)], id: Text) -> Response:
    shown, collections = me.managed(id), me.archive.collections(with_totals=False)
    return page(me.request, "manage", asset=shown, collections=collections)


@router.get("/asset/restrictions")
def restrictions(me: Annotated[Caller, by_session(Archive.show)], id: Text, p: Number = 1) -> Response:
    return page(me.request, "restrictions", asset=me.archive.show(id, with_files=False), p=p)


@router.post("/asset/restrict")
def restrict(
    me: Annotated[Caller, by_session(Restrict)],
    id: Text,
    reason: Typed = "",
    until: TypedDay = None,
    path: Text | None = None,
    hide: Ticked = False,
) -> Response:
    return watch(me.start(Restrict(id, reason, until, path=path, hide=hide)))


@router.post("/asset/lift")
def lift(me: Annotated[Caller, by_session(Restrict)], id: Text, which: Typed = "", reason: Typed = "") -> Response:
    """Every button names its restrictions, so that none is lifted that has come since the page was opened."""
    return watch(me.start(Restrict(id, reason, lift=True, which=which)))


@router.post("/asset/legal-hold")
def legal_hold(
    me: Annotated[Caller, by_session(SetLegalHold)],
    id: Text,
    reason: Typed = "",
    lift: bool = False,
    which: MaybeText = None,
) -> Response:
    return watch(me.start(SetLegalHold(id, reason, lift, which)))


@router.post("/asset/retain")
def retain(
    me: Annotated[Caller, by_session(Retain)],
    id: Text,
    until: TypedDay = None,
    reason: Typed = "",
    lift: bool = False,
) -> Response:
    return watch(me.start(Retain(id, until, reason, lift)))


@router.get("/due")
def due(me: Annotated[Caller, by_session(Archive.due)], days: int | None = None, p: Number = 1) -> Response:
    days = settings.load(me.desk.home).notify.due_days if days is None else days
    return page(me.request, "due", due=me.archive.due(days), days=days, p=p)


@router.post("/asset/audience")
def set_audience(
    me: Annotated[Caller, by_session(SetAudience)],
    id: Text,
    audience: Annotated[AudienceSetting, Form()],
    masters: Ticked = False,
    seen: MaybeTyped = None,
) -> Response:
    """What would become public is shown first, and again if that has changed since."""
    asset = me.managed(id)
    inherits = audience == "inherit" and any(
        (one.external_id, one.audience) == (asset.collection, "public")
        for one in me.archive.collections(with_totals=False)
    )
    if audience == "public" or inherits:
        foreseen = me.archive.if_public(id)
        digest = sha256(ascii(one).encode() for one in foreseen)
        if seen != digest:
            values = {"foreseen": foreseen, "seen": digest, "has_changed": seen is not None}
            return page(me.request, "publish", asset=asset, audience=audience, **values)
    return watch(me.start(SetAudience(id, audience, masters)))


@router.get("/asset/explain")
def explain(
    me: Annotated[Caller, by_session(Archive.explain)], id: Text, name: MaybeText = None, path: MaybeText = None
) -> Response:
    shown, answers, error = me.managed(id), list[Explanation](), ""
    try:
        answers = me.archive.explain(id, name, path)
    except UnknownAsset:
        error = "There is no such account, file or folder. Check the spelling."
    return page(
        me.request,
        "explain",
        asset=shown,
        answers=answers,
        error=error,
        grants=me.archive.grants(id),
        name=name,
        path=path,
    )


@router.post("/asset/move")
def move(me: Annotated[Caller, by_session(Move)], id: Text, collection: MaybeTyped = None) -> Response:
    return watch(me.start(Move(id, collection)))


@router.post("/asset/audit")
def audit(me: Annotated[Caller, by_session(Audit)], id: Text) -> Response:
    return watch(me.start(Audit([id])))


@router.post("/asset/examine")
def examine(me: Annotated[Caller, by_session(Examine)], id: Text) -> Response:
    return watch(me.start(Examine([id])))


@router.post("/collections")
def add_collection(
    me: Annotated[Caller, by_session(AddCollection)],
    id: Typed,
    title: Typed,
    collection: MaybeTyped = None,
    audience: ChosenAudience = None,
) -> Response:
    return watch(me.start(AddCollection(id, title, collection, retitle=False, audience=audience)))
