"""What examinations have found inside files."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter
from starlette.responses import Response

from gumleaf.api import Archive
from gumleaf.base.problems import ContentError
from gumleaf.catalogue.details import AssetDetail
from gumleaf.web import transfers
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.parameters import MaybeText, Number, Text, Typed, Version
from gumleaf.web.rendering import PAGE_SIZE, page

router = APIRouter(include_in_schema=False)


def of_a_file(me: Caller, asset: AssetDetail, path: str, version: int | None, p: int) -> dict[str, object]:
    """What the page of a file shows of its inside."""
    id, members, message = asset.external_id, None, None
    with suppress(ContentError):
        members = me.archive.members(id, path, version, within="", limit=PAGE_SIZE, offset=(p - 1) * PAGE_SIZE)
        message = me.archive.member(id, path, "", version)
    findings = me.archive.personal_data(id, path=path, limit=0).total if me.may("personal_data", asset) else 0
    return {"members": members, "message": message, "findings": findings}


@router.get("/asset/member")
def member(
    me: Annotated[Caller, by_session(Archive.member)],
    id: Text,
    path: Text,
    member: Text,
    version: Version = None,
    p: Number = 1,
) -> Response:
    archive = me.archive
    shown, view, text = archive.show(id, with_files=False), archive.member(id, path, member, version), None
    members = archive.members(id, path, version, within=member, limit=PAGE_SIZE, offset=(p - 1) * PAGE_SIZE)
    if view.preview == "text" and not members.total:
        try:
            text = archive.preview(id, path, version, member=member).data.decode()
        except ContentError as error:
            text = error.problems[0].message
    values = {"members": members, "text": text, "is_playable": transfers.is_playable(member)}
    return page(me.request, "member", asset=shown, view=view, version=version, p=p, **values)


@router.post("/asset/member/override")
def override(
    me: Annotated[Caller, by_session(Archive.personal_data)],
    id: Text,
    path: Text,
    member: Text,
    override: Typed,
    version: Version = None,
) -> Response:
    return transfers.stored_file(me.request, me.archive.open_file(id, path, version, member=member, override=override))


@router.get("/personal-data")
def personal_data(
    me: Annotated[Caller, by_session(Archive.personal_data)],
    id: MaybeText = None,
    path: MaybeText = None,
    kind: MaybeText = None,
    p: Number = 1,
) -> Response:
    found = me.archive.personal_data(id, path=path, kind=kind, limit=PAGE_SIZE, offset=(p - 1) * PAGE_SIZE)
    return page(me.request, "personal_data", found=found, id=id, path=path, kind=kind, p=p)
