"""Grants to accounts and groups."""

from datetime import date
from typing import Annotated

from starlette.responses import Response

from gumleaf.api import Archive
from gumleaf.model.actors import GrantedRole
from gumleaf.model.grants import Grant
from gumleaf.operations import AddGrant, RevokeGrant
from gumleaf.web.callers import Caller, by_token
from gumleaf.web.parameters import Text
from gumleaf.web.rest.answers import Body, awaited, listing, many, of_a_job, router_for

router = router_for("users")


@router.get("/grants", responses=many(Grant))
def grants(me: Annotated[Caller, by_token(Archive.grants)], id: Text | None = None, ended: bool = False) -> Response:
    """Those on what you are staff of. With `id`, those on that and above it."""
    return listing(me.archive.grants(id, ended=ended))


class NewGrant(Body):
    who: Text
    id: Text
    role: GrantedRole
    until: date | None = None
    restricted: bool = False
    reason: Text = ""


@router.post("/grants", responses=of_a_job(Grant))
def add_grant(me: Annotated[Caller, by_token(AddGrant)], new: NewGrant) -> Response:
    """`who` is an account, or `group:NAME`."""
    return awaited(me.start(AddGrant(**dict(new))))


@router.delete("/grants/{grant_id}", responses=of_a_job(Grant))
def revoke_grant(me: Annotated[Caller, by_token(RevokeGrant)], grant_id: Text) -> Response:
    return awaited(me.start(RevokeGrant(grant_id)))
