"""Changing an asset's fields and files."""

from typing import Annotated

from fastapi import APIRouter, Form
from starlette.responses import JSONResponse, Response

from gumleaf.base.problems import UsageError
from gumleaf.model.fields import DUBLIN_CORE, Fields, tidied
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.pages.jobs import watch
from gumleaf.web.parameters import Text, Typed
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
