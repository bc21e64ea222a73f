"""The export of an asset, a collection or the whole archive."""

from typing import Annotated

from starlette.responses import Response

from gumleaf.model.exports import ExportResult
from gumleaf.operations import Export
from gumleaf.web import exports
from gumleaf.web.callers import Caller, by_token
from gumleaf.web.parameters import Text
from gumleaf.web.rest.answers import Body, awaited, many_of_a_job, router_for

router = router_for("assets")


class PackageExport(Body):
    override: Text | None = None


@router.post("/assets/{asset_id}/exports", responses=many_of_a_job(ExportResult))
def export(me: Annotated[Caller, by_token(Export)], asset_id: Text, wanted: PackageExport) -> Response:
    """Makes E-ARK packages of an asset or a collection. The header Content-Location leads to a tar of them."""
    return awaited(exports.start(me, asset_id, wanted.override))


@router.post("/exports", responses=many_of_a_job(ExportResult))
def export_all(me: Annotated[Caller, by_token(Export)], wanted: PackageExport) -> Response:
    """Makes E-ARK packages of the whole archive. The header Content-Location leads to a tar of them."""
    return awaited(exports.start(me, None, wanted.override))
