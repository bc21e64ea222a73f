"""`/metrics`, where Prometheus looks by default."""

from typing import Annotated

from fastapi import APIRouter
from starlette.responses import Response

from gumleaf.api import Archive
from gumleaf.web.callers import METRICS, Caller, by_token

router = APIRouter(include_in_schema=False)


@router.get(METRICS)
def metrics(me: Annotated[Caller, by_token(Archive.metrics)]) -> Response:
    return Response(me.archive.metrics(), media_type="text/plain; version=0.0.4")
