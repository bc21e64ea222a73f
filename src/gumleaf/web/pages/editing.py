"""Changing an asset's fields and files."""

import json
from typing import Annotated

from fastapi import APIRouter, Depends, Form
from starlette.responses import Response

from gumleaf.base.problems import UsageError
from gumleaf.base.streams import sha256
from gumleaf.metadata.description import MAX_VALUE
from gumleaf.model.edits import Revision
from gumleaf.model.fields import DUBLIN_CORE, Fields, tidied
from gumleaf.operations import Edit
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.pages.jobs import watch, watch_from_a_script
from gumleaf.web.parameters import MaybeText, Text, Typed, TypedValue, Value
from gumleaf.web.rendering import page

router = APIRouter(include_in_schema=False)
_ALWAYS_OFFERED = ("title", "creator", "date", "description", "subject")


@router.get("/asset/edit")
def edit_form(me: Annotated[Caller, by_session(Edit)], id: Text) -> Response:
    asset = me.managed(id)
    return page(me.request, "edit", asset=asset, of=Revision(asset.version, asset.revision), **form_for(asset.fields))


def form_for(present: Fields) -> dict[str, object]:
    """What the boxes of a description are made from."""
    fields = {name: list[str]() for name in _ALWAYS_OFFERED} | present
    return {
        "fields": fields,
        "others": [one for one in DUBLIN_CORE if one not in fields],
        "shown": " ".join(_mark(*field) for field in tidied(fields).items()),
        "longest": MAX_VALUE,
    }


def _mark(name: str, values: list[str]) -> str:
    return sha256([json.dumps([name, values]).encode()])[:16]


def _changed(
    name: Annotated[list[Text], Form()], value: Annotated[list[Value], Form()], shown: TypedValue = ""
) -> Fields:
    """The fields that differ from what the form showed. `shown` has a mark of each as it was then."""
    if len(name) != len(value):
        raise UsageError("Each value needs the name of its field.")
    typed: Fields = {}
    for field, text in (pair for pair in zip(name, value, strict=True) if "".join(pair).strip()):
        typed.setdefault(field, []).append(text.replace("\r\n", "\n"))
    marks = set(shown.split())
    return {field: some for field, some in tidied(typed).items() if _mark(field, some) not in marks}


def _some_changed(fields: Annotated[Fields, Depends(_changed)]) -> Fields:
    if not fields:
        raise UsageError("No field was changed.")
    return fields


ChangedFields = Annotated[Fields, Depends(_some_changed)]


@router.post("/asset/edit")
def edit(me: Annotated[Caller, by_session(Edit)], id: Text, of: Typed, fields: ChangedFields) -> Response:
    return watch(me.start(Edit(id, fields, of=of)))


@router.post("/asset/upload")
def add_file(
    me: Annotated[Caller, by_session(Edit)],
    id: Text,
    upload: Typed,
    of: Typed,
    fields: Annotated[Fields, Depends(_changed)],
    folder: Typed = "",
) -> Response:
    """The page's script sends the form of the description too, so that one edit has both."""
    sent = me.archive.upload(upload, whole=True)
    path = f"{folder.strip().strip('/')}/{sent.name}".lstrip("/")
    return watch_from_a_script(me.start(Edit(id, fields, {path: str(sent.path)}, of=of)))


@router.post("/asset/remove")
def remove_file(me: Annotated[Caller, by_session(Edit)], id: Text, path: Text, of: MaybeText = None) -> Response:
    return watch(me.start(Edit(id, remove=[path], of=of)))
