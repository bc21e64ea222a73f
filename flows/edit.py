"""An edit of one asset. It goes through the loader's states, and so through its checks and subflows."""

from attrs import evolve

from gumleaf import operations
from gumleaf.base.problems import UsageError
from gumleaf.flows.loader import carry_out
from gumleaf.flows.runtime import carrying
from gumleaf.flows.runtime.declaring import flow_of, inner_flow
from gumleaf.ingest.request import Request, for_an_edit
from gumleaf.model import paths
from gumleaf.model.edits import Edit, Revision, placed
from gumleaf.model.fields import tidied
from gumleaf.model.results import IngestResult
from gumleaf.sip.model import Given


@flow_of(operations.Edit)
def edit(order: operations.Edit, home: str | None) -> IngestResult:
    if not (order.fields or order.add or order.remove):
        raise UsageError("An edit needs a field to set, or a file to add or remove.")
    sources = placed((path, paths.absolute(source)) for path, source in (order.add or {}).items())
    wanted = Edit(
        add={path: str(source) for path, source in sources.items()},
        remove=tuple(order.remove or ()),
        of=Revision.parse(order.of) if order.of else None,
    )
    request = for_an_edit(Given(order.id, fields=tidied(order.fields or {})), wanted)
    return carry_out(evolve(request, dry_run=order.dry_run, ingest_id=carrying.first_run_id()), home)


@inner_flow(operations.Edit.permission, "edit {id}")
def edit_request(request: Request, id: str, home: str | None) -> IngestResult:
    """For an item of a sheet or a conversion. Only that may say what a file was made from, and that it is lossless."""
    return carry_out(request, home)
