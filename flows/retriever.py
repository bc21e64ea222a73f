"""The retriever. Read it beside the diagram in `docs/states.md`."""

from contextlib import suppress
from pathlib import Path

from attrs import evolve
from prefect import flow
from prefect.runtime import flow_run

from gumleaf.administration import callbacks
from gumleaf.base.problems import ContentError, GumleafError, UnknownAsset, UsageError
from gumleaf.base.text import printable
from gumleaf.flows import reports
from gumleaf.flows import retriever_states as states
from gumleaf.flows.endings import END, callback_url, send
from gumleaf.flows.retriever_states import Order
from gumleaf.flows.run import Run, ending
from gumleaf.model.results import DipFormat, RequestType, RetrieveOutcome, RetrieveResult


def _run_name() -> str:
    return f"retrieve {printable(str(flow_run.get_parameters()['id']))[:200]}"


@flow(name="retrieve", flow_run_name=_run_name, persist_result=False, retries=0)
def retrieve(
    id: str,
    type: RequestType = "asset",
    format: DipFormat = "zip",
    version: int | None = None,
    revision: int | None = None,
    file: str | None = None,
    to: str | None = None,
    home: str | None = None,
) -> RetrieveResult:
    """Hands out a verified copy of an asset.

    Args:
        id: The external id or the asset id.
        type: asset is the files and METS; fullmetadata the METS alone; checkconsistency a verdict;
            simple_retrieve one stored AIP; retrieveall every version as stored.
        format: How an asset is packed.
        version: Empty for the latest.
        revision: Of that version's metadata. Empty for the latest.
        file: The path of one file to deliver instead of the whole asset.
        to: A folder on the worker. Empty for the archive's download area.
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    if file is not None and type != "asset":
        raise UsageError(f"One file can be retrieved with the type asset, not {type}.")
    folder = Path(to.strip()).expanduser().absolute() if to and to.strip() else None  # As typed into a form.
    order = Order(id, type, format, version, revision, file, folder)
    with Run(home, damage_is_content=True) as run:
        try:
            result = RetrieveResult(outcome=_retrieve(run, order), type=type, **run.record())
        except Exception as error:
            failure = run.translated(error)
            outcome: RetrieveOutcome = "damaged" if isinstance(failure, ContentError) else "error"
            outcome = "not_found" if isinstance(failure, UnknownAsset) else outcome
            result = RetrieveResult(outcome=outcome, type=type, problems=list(failure.problems), **run.record())
        return _finish(run, order, result)


def _retrieve(run: Run, order: Order) -> RetrieveOutcome:
    source = states.init(run, order)
    folder = states.prepare_folder(run, order, source)

    if order.type == "checkconsistency":
        with states.verdict_recorded(run, source):
            listing = states.retrieve_asset(run, order, source, folder)
            sip = states.convert(run, source, states.unpack_bag(run, folder), listing, folder)
            states.validate_metadata(run, source, sip, listing)
        states.cleanup(run)
        return "consistent"

    listing = states.retrieve_asset(run, order, source, folder)
    dip = folder
    if order.type == "asset":
        dip = states.unpack(run, order, source, listing, folder)
    if order.type in ("asset", "fullmetadata") and order.file is None:
        states.edit_metadata(run, source, folder)
        if order.type == "fullmetadata":
            dip = folder / "mets.xml"
        elif order.format != "unpacked":
            dip = states.create_dip(run, order, listing, folder)
    states.assemble_alias_path(run, order, source, dip)
    return "delivered"


def _finish(run: Run, order: Order, result: RetrieveResult) -> RetrieveResult:
    event = f"gumleaf.retrieve.{result.outcome}"
    calls_back = run.is_open and run.repository.settings.callback_url and result.outcome != "consistent"
    delivered = ["CallbackUrl", "OK"] if calls_back else ["Ready"]
    last = {"delivered": delivered, "consistent": ["OK"], "error": ["Fatal"]}.get(result.outcome, ["RetrieverError"])
    if calls_back:
        with suppress(GumleafError):
            with run.repository.catalogue.writing() as connection:
                callback = callbacks.enqueue(
                    connection, event, run.id, evolve(result, states=result.states + last).as_dict()
                )
            # Whoever waits for a DIP is told of a failure too, though the diagram has no state for that.
            (callback_url if result.outcome == "delivered" else send)(run, callback)
    # Whoever knows the path of a DIP in the download area can fetch it. Automations pass events on to mail and chat,
    # and a state's message becomes an event and a log line, so only an artifact says where such a DIP is.
    is_secret = result.path is not None and order.to is None
    if is_secret:
        reports.dip_location(result)
    summary = _summary(result, is_secret=is_secret)
    END[last[-1]](run, summary)
    result = evolve(result, **run.record())
    public = evolve(result, path=None, url=None) if is_secret else result
    reports.event(event, result.asset_id or run.id, result.external_id or "unknown", public.as_dict())
    return ending(result, result.outcome.title().replace("_", ""), summary, failed=bool(result.problems))


def _summary(result: RetrieveResult, *, is_secret: bool) -> str:
    """Someone who started the run from the UI reads here where the DIP is."""
    if result.problems:
        return str(GumleafError(result.problems))
    pinned = f"Version {result.version}, revision {result.revision}"
    if is_secret:
        return f"{pinned}. The run's artifact says where the DIP is."
    return f"{pinned}: {printable(str(result.path))}" if result.path else pinned
