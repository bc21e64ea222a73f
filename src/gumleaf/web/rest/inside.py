"""What examinations have found inside files."""

from typing import Annotated

from starlette.responses import Response

from gumleaf.access.inside import MemberView
from gumleaf.api import Archive
from gumleaf.model.members import Member, PersonalData
from gumleaf.web.callers import Caller, by_token
from gumleaf.web.parameters import Limit, Number, Offset, Text
from gumleaf.web.rest.answers import answer, listing, many, one, router_for

router = router_for("assets")


@router.get("/assets/{asset_id}/members", responses=many(Member))
def members(
    me: Annotated[Caller, by_token(Archive.members)],
    asset_id: Text,
    path: Text,
    version: Number | None = None,
    within: Text | None = None,
    limit: Limit = 1000,
    offset: Offset = 0,
) -> Response:
    """What lies in a zip, tar, 7z, mailbox or message, at any depth, or else directly `within` one member."""
    found = me.archive.members(asset_id, path, version, within=within, limit=limit, offset=offset)
    return listing(found, notes=found.notes)


@router.get("/assets/{asset_id}/member", responses=one(MemberView))
def member(
    me: Annotated[Caller, by_token(Archive.member)],
    asset_id: Text,
    path: Text,
    member: Text = "",
    version: Number | None = None,
) -> Response:
    """One member, or the message that the file is. A message comes with its headers, body and thread."""
    return answer(me.archive.member(asset_id, path, member, version))


@router.get("/personal-data", responses=many(PersonalData))
def personal_data(
    me: Annotated[Caller, by_token(Archive.personal_data)],
    id: Text | None = None,
    kind: Text | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    """For each file and member, in all versions."""
    found = me.archive.personal_data(id, kind=kind, limit=limit, offset=offset)
    return listing(found, notes=found.notes)
