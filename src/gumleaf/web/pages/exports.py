"""The export of an asset, a collection or the whole archive."""

from typing import Annotated

from fastapi import APIRouter
from starlette.responses import Response

from gumleaf.operations import Export
from gumleaf.web import exports
from gumleaf.web.callers import Caller, by_session
from gumleaf.web.pages.jobs import watch
from gumleaf.web.parameters import MaybeTyped, Text

router = APIRouter(include_in_schema=False)


@router.post("/asset/export")
def export(me: Annotated[Caller, by_session(Export)], id: Text, override: MaybeTyped = None) -> Response:
    return watch(exports.start(me, id, override))


@router.post("/export")
def export_all(me: Annotated[Caller, by_session(Export)], override: MaybeTyped = None) -> Response:
    return watch(exports.start(me, None, override))
