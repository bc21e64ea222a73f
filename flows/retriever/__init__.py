"""The retriever. Read it beside the diagram in `docs/programmers/states.md`."""

from dataclasses import replace

from gumleaf.base.problems import Problem, UsageError
from gumleaf.base.spill import Spool
from gumleaf.base.stopping import Stopped
from gumleaf.base.text import one_line
from gumleaf.flows.retriever import finishing, states
from gumleaf.flows.retriever.states import Retrieval
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.model import paths
from gumleaf.model.files import ByteRange
from gumleaf.model.results import RetrieveOutcome, RetrieveResult
from gumleaf.operations import Retrieve


@flow_of(Retrieve)
def retrieve(order: Retrieve, home: str | None) -> RetrieveResult:
    if order.file is not None and order.type != "asset":
        raise UsageError(f"One file can be retrieved with the type asset, not {order.type}.")
    if order.range and order.file is None:
        raise UsageError("A range is of one file. Name the file.")
    if order.premis and (order.file is not None or order.type != "asset"):
        raise UsageError("The PREMIS history comes with a whole asset, and not with a file or another type.")
    if order.range:
        ByteRange.parse(order.range)
    override = one_line(order.override or "") or None
    order = replace(order, to=paths.if_given(order.to), override=override)
    with Retrieval(home) as run:
        try:
            outcome, problems = _retrieve(run, order)
        except (Exception, Stopped) as error:
            outcome, problems = finishing.failure(run, order, error)
        return finishing.finish(run, order, outcome, problems)


def _retrieve(run: Retrieval, order: Retrieve) -> tuple[RetrieveOutcome, Spool[Problem]]:
    gate, admission = states.init(run, order)
    source = gate.source
    folder = states.prepare_folder(run, order, source)

    if order.type == "checkconsistency":
        with states.verdict_recorded(run, source):
            listing = states.retrieve_asset(run, order, gate, admission, folder).listing
            sip = states.convert(run, source, states.unpack_bags(run, source, folder), listing, folder)
            states.validate_metadata(run, source, sip, listing)
        states.cleanup(run)
        return "consistent", Spool()

    contents, dip = states.retrieve_asset(run, order, gate, admission, folder), folder
    if contents.extent == "file":
        dip = states.unpack_one(run, order, source, contents)
    elif order.type == "fullmetadata":
        states.edit_metadata(run, source, admission, contents)
        dip = folder / "mets.xml"
    elif order.type == "asset":
        contents = states.unpack(run, order, source, contents)
        if contents.has_mets:
            states.edit_metadata(run, source, admission, contents)
        dip = contents.folder if order.format == "unpacked" else states.create_dip(run, order, contents)
    states.assemble_alias_path(run, order, gate, admission, dip, contents)
    return "damaged" if contents.lacking else "delivered", contents.lacking
