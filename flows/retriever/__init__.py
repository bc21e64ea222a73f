"""The retriever. Read it beside the diagram in `docs/states.md`."""

from pathlib import Path

from attrs import evolve

from gumleaf.base.problems import Problem, UsageError
from gumleaf.base.spill import Spool
from gumleaf.base.text import printable
from gumleaf.flows.retriever import finishing, states
from gumleaf.flows.retriever.states import Order
from gumleaf.flows.runtime.engine import archive_flow
from gumleaf.flows.runtime.run import Run
from gumleaf.model.files import ByteRange
from gumleaf.model.results import DipFormat, RequestType, RetrieveOutcome, RetrieveResult


@archive_flow("retrieve", lambda parameters: f"retrieve {printable(str(parameters['id']))[:200]}")
def retrieve(
    id: str,
    type: RequestType = "asset",
    format: DipFormat = "zip",
    version: int | None = None,
    revision: int | None = None,
    file: str | None = None,
    to: str | None = None,
    home: str | None = None,
    range: str | None = None,
    premis: bool = False,
    override: str | None = None,
) -> RetrieveResult:
    """Hands out a verified copy of an asset.

    Args:
        id: The external id or the asset id.
        type: asset is the files and METS; fullmetadata the METS alone; checkconsistency a verdict;
            simple_retrieve one stored AIP; retrieveall every version as stored.
        format: How an asset is packed.
        version: Empty for the latest.
        revision: Of that version's metadata. Empty for the latest.
        file: The path of one file or folder to deliver instead of the whole asset.
        to: A folder on the worker. Empty for the archive's download area.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
        range: Just these bytes of the file, counted from 0, such as 1000-1999.
        premis: Add the history of the asset to its DIP, as premis.xml.
        override: An archivist's reason for retrieving what is restricted. It is logged.
    """
    if file is not None and type != "asset":
        raise UsageError(f"One file can be retrieved with the type asset, not {type}.")
    if range and file is None:
        raise UsageError("A range is of one file. Name the file.")
    if premis and (file is not None or type != "asset"):
        raise UsageError("The PREMIS history comes with a whole asset, and not with a file or another type.")
    folder = Path(to.strip()).expanduser().absolute() if to and to.strip() else None  # As typed into a form.
    order = Order(id, type, format, version, revision, file, ByteRange.parse(range) if range else None, folder, premis)
    order = evolve(order, override=printable(" ".join((override or "").split())) or None)
    with Run(home, damage_is_content=True) as run:
        try:
            outcome, problems = _retrieve(run, order)
        except Exception as error:
            outcome, problems = finishing.failure(run, error)
        return finishing.finish(run, order, outcome, problems)


def _retrieve(run: Run, order: Order) -> tuple[RetrieveOutcome, Spool[Problem]]:
    source = states.init(run, order)
    folder = states.prepare_folder(run, order, source)
    if order.type == "checkconsistency":
        with states.verdict_recorded(run, source):
            listing = states.retrieve_asset(run, order, source, folder).listing
            sip = states.convert(run, source, states.unpack_bags(run, source, folder), listing, folder)
            states.validate_metadata(run, source, sip, listing)
        states.cleanup(run)
        return "consistent", Spool()

    contents, dip = states.retrieve_asset(run, order, source, folder), folder
    if contents.extent == "file":
        dip = states.unpack_one(run, order, source, contents)
    elif order.type == "fullmetadata":
        states.edit_metadata(run, source, contents)
        dip = folder / "mets.xml"
    elif order.type == "asset":
        contents = states.unpack(run, order, source, contents)
        if contents.has_mets:
            states.edit_metadata(run, source, contents)
        dip = contents.folder if order.format == "unpacked" else states.create_dip(run, order, contents)
    states.assemble_alias_path(run, order, source, dip, contents.lacking)
    return "damaged" if contents.lacking else "delivered", contents.lacking
