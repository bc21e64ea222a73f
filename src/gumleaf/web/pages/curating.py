"""An archivist's changes and decisions."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form
from starlette.responses import JSONResponse, Response

from gumleaf.base.problems import UsageError
from gumleaf.model.fields import DUBLIN_CORE, Fields, tidied
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.pages.jobs import watch
from gumleaf.web.parameters import MaybeTyped, Text, Typed
from gumleaf.web.rendering import page

router = APIRouter(include_in_schema=False)
_ALWAYS_OFFERED = ("title", "creator", "date", "description", "subject")


@router.get("/asset/edit")
def edit_form(me: Annotated[Caller, by_session("edit")], id: Text) -> Response:
    shown = me.archive.show(id, with_files=False)
    fields = {name: list[str]() for name in _ALWAYS_OFFERED} | shown.fields
    return page(
        me.request, "edit", asset=shown, fields=fields, others=[one for one in DUBLIN_CORE if one not in fields]
    )


@router.post("/asset/edit")
def edit(
    me: Annotated[Caller, by_session("edit")],
    id: Text,
    of: Typed,
    name: Annotated[list[Text], Form()],
    value: Annotated[list[Text], Form()],
) -> Response:
    """Only the fields that were changed are set, so that the others keep their structure in the METS."""
    if len(name) != len(value):
        raise UsageError("Each value needs the name of its field.")
    typed: Fields = {}
    for field, one in (pair for pair in zip(name, value, strict=True) if "".join(pair).strip()):
        typed.setdefault(field, []).append(one.replace("\r\n", "\n"))
    before = tidied(me.archive.show(id, with_files=False).fields)
    if not (changed := {field: values for field, values in tidied(typed).items() if values != before.get(field, [])}):
        raise UsageError("No field was changed.")
    return watch(me.start("edit", id, fields=changed, of=of))


@router.post("/asset/upload")
def add_file(me: Annotated[Caller, by_session("edit")], id: Text, name: Text, folder: Text = "") -> Response:
    job = transfers.add_file(me, id, f"{folder.strip().strip('/')}/{name}".lstrip("/"))
    return JSONResponse({"next": f"/jobs/{job.id}"}, 202)


@router.post("/asset/remove")
def remove_file(me: Annotated[Caller, by_session("edit")], id: Text, path: Text) -> Response:
    return watch(me.start("edit", id, remove=[path]))


@router.get("/asset/manage")
def manage(me: Annotated[Caller, by_session("restrict")], id: Text) -> Response:
    shown, collections = me.archive.show(id, with_files=False), me.archive.collections(with_totals=False)
    return page(me.request, "manage", asset=shown, collections=collections)


@router.post("/asset/restrict")
def restrict(
    me: Annotated[Caller, by_session("restrict")], id: Text, reason: Typed = "", until: MaybeTyped = None
) -> Response:
    return watch(me.start("restrict", id, reason, until=until))


@router.post("/asset/lift")
def lift(me: Annotated[Caller, by_session("restrict")], id: Text, reason: Typed = "") -> Response:
    return watch(me.start("restrict", id, reason, lift=True))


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
    return watch(me.start("add_collection", id, title, collection))


@router.get("/reviews")
def reviews(me: Annotated[Caller, by_session("held")]) -> Response:
    return page(me.request, "reviews", held=me.archive.held())


@router.post("/reviews/{ingest_id}")
def decide(
    me: Annotated[Caller, by_session("accept")],
    ingest_id: Text,
    decision: Annotated[Literal["accept", "reject"], Form()],
    reason: Typed = "",
) -> Response:
    return watch(me.start(decision, ingest_id, reason))


@router.get("/deletions")
def deletions(me: Annotated[Caller, by_session("deletions")]) -> Response:
    return page(me.request, "deletions", deletions=me.archive.deletions()[::-1])


@router.post("/deletions")
def request_deletion(
    me: Annotated[Caller, by_session("request_deletion")], id: Text, path: Text | None = None, reason: Typed = ""
) -> Response:
    return watch(me.start("request_deletion", id, reason, file=path))


@router.post("/deletions/{request_id}/approve")
def approve_deletion(
    me: Annotated[Caller, by_session("approve_deletion")], request_id: Text, sure: Annotated[bool, Form()] = False
) -> Response:
    if not sure:
        raise UsageError("Confirm that this cannot be undone.")
    return watch(me.start("approve_deletion", request_id))


@router.post("/deletions/{request_id}/cancel")
def cancel_deletion(me: Annotated[Caller, by_session("cancel_deletion")], request_id: Text) -> Response:
    return watch(me.start("cancel_deletion", request_id))
