"""An edit of one asset. It goes through the loader's states, and so through its checks and subflows."""

from attrs import evolve

from gumleaf import operations
from gumleaf.base.problems import UsageError
from gumleaf.flows.loader import carry_out
from gumleaf.flows.runtime import carrying
from gumleaf.flows.runtime.declaring import flow_of, inner_flow
from gumleaf.ingest.request import Request, for_an_edit
from gumleaf.model import paths
from gumleaf.model.edits import Edit, Revision, placed, selection
from gumleaf.model.fields import tidied
from gumleaf.model.results import IngestResult
from gumleaf.sip.model import Given


@flow_of(operations.Edit)
def edit(order: operations.Edit, home: str | None) -> IngestResult:
    fields, described = tidied(order.fields or {}), selection(order.paths or ())
    if not (fields or order.add or order.remove or order.move):
        raise UsageError("An edit needs a field to set, or a file to add, move or remove.")
    if described and not fields:
        raise UsageError("Give the fields that this file or folder is to have.")
    selection(order.move or ())
    sources = placed((path, paths.absolute(source)) for path, source in (order.add or {}).items())
    wanted = Edit(
        add={path: str(source) for path, source in sources.items()},
        remove=tuple(order.remove or ()),
        move=order.move or {},
        described=tuple(described),
        their_fields=fields if described else {},
        of=Revision.parse(order.of) if order.of else None,
    )
    request = for_an_edit(Given(order.id, fields={} if described else fields), wanted)
    return carry_out(evolve(request, dry_run=order.dry_run, ingest_id=carrying.first_run_id()), home)


@inner_flow(operations.Edit.permission, "edit {id}")
def edit_request(request: Request, id: str, home: str | None) -> IngestResult:
    """For an item of a sheet or a conversion. Only that may say what a file was made from, and that it is lossless."""
    return carry_out(request, home)
