"""A retrieval's result, and which of Ready, OK, RetrieverError and Fatal it ends in."""

from collections.abc import Sequence
from contextlib import suppress

from attrs import evolve

from gumleaf.access.source import Source
from gumleaf.access.withdrawals import Withdrawals
from gumleaf.auditlog import log_entries
from gumleaf.base import stopping
from gumleaf.base.problems import (
    Code,
    Damage,
    Gone,
    GumleafError,
    Problem,
    SystemFault,
    summary_of,
)
from gumleaf.base.spill import Spool
from gumleaf.base.stopping import Stopped
from gumleaf.base.text import printable
from gumleaf.flows.retriever.states import Retrieval
from gumleaf.flows.runtime import carrying, endings, reports
from gumleaf.flows.runtime.endings import Ending
from gumleaf.flows.runtime.history import name_for
from gumleaf.model.results import RetrieveOutcome, RetrieveResult, refused_as
from gumleaf.operations import Retrieve
from gumleaf.policy import is_staff
from gumleaf.preservation import lost_files, recalling
from gumleaf.reporting import notices
from gumleaf.storage.backend import RecallRefused


def failure(run: Retrieval, order: Retrieve, error: Exception | Stopped) -> tuple[RetrieveOutcome, Spool[Problem]]:
    known = run.translated(error)
    if (source := run.source) and not isinstance(known, Gone):
        try:  # What a deletion has taken from under this run is no damage.
            with suppress(SystemFault, Damage):
                (withdrawals := Withdrawals(run.repository, source.locations, source.asset_id)).require_the_asset()
                withdrawals.require_none_since(source.reader.history)
        except Gone as gone:
            known = gone
    is_cold = run.source is not None and bool(recalling.named_in(run.repository, known.problems))
    if is_cold and run.source and (job_id := carrying.job_to_wait_in(run.repository, order)):
        try:
            _recall(run, run.source, order, known.problems, job_id)
            run.job_id = job_id
            run.warnings.append(Problem(Code.RECALL_ASKED, "", recalling.WAITS))
            return "waiting", Spool()
        except GumleafError as refusal:
            known = refusal
    if isinstance(known, RecallRefused):
        with endings.logged_if_possible(run):
            notices.note_event(run.repository, "recall refused", run.id)
        if not is_staff(run.principal):
            message = "This is in cold storage, and the archive cannot get it from there at present. Ask an archivist."
            return "refused", Spool([Problem(Code.RECALL_REFUSED, "", message)])
    return refused_as(known), known.all_problems


def _recall(run: Retrieval, source: Source, order: Retrieve, met: Sequence[Problem], job_id: str) -> None:
    """With all else that it would meet, so that it waits only once."""
    if order.type == "retrieveall":
        needed = {file for version in source.reader.inventory.versions for file in version.added}
    elif run.contents and order.type == "asset":
        needed = {source.commit.tar(file.tar) for file in run.contents.listing if file.role == "content"}
    else:
        needed = (
            set(source.reader.tars(source.commit).values()) if order.type not in ("asset", "fullmetadata") else set()
        )
    more = recalling.in_the_way_of(source.reader, needed) if len(needed) > 1 else ()
    recalling.ask(run.repository, source.asset_id, recalling.named_in(run.repository, [*met, *more]), job_id)


def finish(run: Retrieval, order: Retrieve, outcome: RetrieveOutcome, problems: Spool[Problem]) -> RetrieveResult:
    stopping.current().carry_through()
    result = endings.with_problems(run, run.result(order, outcome), problems)
    if outcome == "damaged" and (source := run.source) and (contents := run.contents):
        named = (one.path for one in problems if one.code == Code.FILE_DAMAGED)
        paths = (file.path for file in contents.listing) if contents.extent == "file" else named
        lost_files.note_unreadable(run.repository, source.asset_id, source.commit.version, paths)
    if run.is_open and not run.is_logged:  # A delivery was logged before it was made.
        with endings.logged_if_possible(run):
            log_entries.record_retrieval(run.repository, result, order.id)
    if outcome != "waiting" and run.is_open and carrying.has_awaited_recall():
        with endings.logged_if_possible(run):
            notices.note_event(run.repository, "recalled", run.id)
            if run.source:
                recalling.repair_while_warm(run.repository, run.source.asset_id)
    event = f"gumleaf.retrieve.{outcome}"
    # Whoever waits for a DIP is told of a failure too, though the diagram has no state for that.
    calls_back = run.is_open and run.repository.settings.callback_url and outcome != "consistent"
    delivered = ["CallbackUrl", "OK"] if calls_back else ["Ready"]
    last = {
        "delivered": delivered,
        "consistent": ["OK"],
        "waiting": ["Waiting"],
        "error": ["Fatal"],
        "cancelled": ["Fatal"],
    }.get(outcome, ["RetrieverError"])
    callback = endings.enqueue(run, event, run.id, evolve(result, states=result.states + last)) if calls_back else None
    # Whoever knows the path of a DIP in the download area can fetch it. Automations pass events on to mail and chat,
    # and a state's message becomes an event and a log line, so only an artifact says where such a DIP is.
    is_secret = result.path is not None and order.to is None

    def publish(final: RetrieveResult) -> None:
        if is_secret:
            reports.dip_location(final)
        public = evolve(final, path=None, url=None) if is_secret else final
        reports.event(event, final.asset_id or run.id, final.external_id or "unknown", public.as_dict())

    summary = _summary(result, is_secret=is_secret)
    ending = Ending(name_for(outcome), summary, bool(problems), last[-1], callback, outcome == "delivered")
    return endings.end(run, result, ending, publish)


def _summary(result: RetrieveResult, *, is_secret: bool) -> str:
    """Someone who started the run from the UI reads here where the DIP is, or else in the run's artifact."""
    pinned = f"Version {result.version}, revision {result.revision}"
    place = result.path or result.url
    if result.job_id:
        return f"{pinned} is job {result.job_id[:8]}. {recalling.WAITS}"
    if result.problems and not place:
        return summary_of(result.problems, result.problem_count)
    pinned += ", without what is damaged" if result.problems else ""
    if is_secret:
        return f"{pinned}, in the download area"
    return f"{pinned}: {printable(str(place))}" if place else pinned
