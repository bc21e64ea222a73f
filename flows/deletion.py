"""Deletion: one person asks, and another approves. Who they are is never a parameter."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from attrs import evolve

from gumleaf.base.clock import EPOCH, now
from gumleaf.base.problems import ContentError, GumleafError, UnknownAsset, isolated
from gumleaf.catalogue import forgetting
from gumleaf.curation import deleting, deletion_requests, deletion_results
from gumleaf.flows.runtime import reports
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.history import name_for
from gumleaf.flows.runtime.run import Run
from gumleaf.ingest.inbox import review, tickets
from gumleaf.jobs import uploads, waking
from gumleaf.model import ids
from gumleaf.model.deletions import DeletionOutcome, DeletionResult
from gumleaf.model.edits import selection
from gumleaf.operations import ApproveDeletion, CancelDeletion, RequestDeletion
from gumleaf.preservation import recalling
from gumleaf.repository import Repository


@flow_of(RequestDeletion)
def request_deletion(order: RequestDeletion, home: str | None) -> DeletionResult:
    with Run(home) as run:

        def requested() -> DeletionResult:
            paths = selection(path for path in (order.file, *(order.more_files or ())) if path is not None)
            repository, about = run.open_and_recover(), (paths, order.field, order.reason)
            parts = deletion_requests.request(repository, run.actor, order.ids, *about, run.id)
            return deletion_results.of(repository, run.actor, parts)

        return _ended(run, requested)


@flow_of(CancelDeletion)
def cancel_deletion(order: CancelDeletion, home: str | None) -> DeletionResult:
    with Run(home) as run:
        return _ended(run, lambda: deleting.cancel(run.open_and_recover(), run.actor, order.request))


@flow_of(ApproveDeletion)
def approve_deletion(order: ApproveDeletion, home: str | None) -> DeletionResult:
    with Run(home) as run:

        def approved() -> DeletionResult:
            return _beyond_storage(run, deleting.approve(run.open_and_recover(), run.actor, order.request, order.seen))

        return _ended(run, approved)


def _beyond_storage(run: Run, result: DeletionResult) -> DeletionResult:
    """Prefect's runs and reports name the files. A depositor's SIP is not gumleaf's to delete."""
    home = run.repository.home
    with isolated([]):  # The daily purge makes up for it.
        uploads.remove_leftovers(run.repository)
        uploads.remove_sheets(home)
        erase_history(run.repository, [ids.asset_id(one) for one in result.external_ids])
    left = [
        f"The SIP in {folder} has this asset's id, and may hold what was deleted. "
        "Reject one that is held. One in quarantine stays until it is removed by hand."
        for folder in tickets.folders_of(home, set(result.external_ids))
    ]
    history = (
        "Prefect's events, which cannot be deleted, may name the asset and its files until they expire after a week, "
        "and the free space of Prefect's database for longer."
    )
    return evolve(result, out_of_reach=[*result.out_of_reach, *left, history])


def erase_history(repository: Repository, asset_ids: Sequence[str] = ()) -> None:
    """Of these assets' deletions, or of all that are so recent that Prefect may still have runs from before them.

    The tickets of held SIPs are always looked through.
    """
    review.forget_what_is_deleted(repository)
    since = now() - timedelta(days=repository.settings.history.keep_days + 1)
    with repository.catalogue.reading() as connection:
        subjects = {} if asset_ids else forgetting.spoken_of_in_prefect(connection, None, since)
        for asset_id in asset_ids:
            subjects |= forgetting.spoken_of_in_prefect(connection, asset_id, EPOCH)
    if subjects:
        engine().erase_history(repository.home, subjects)


def _ended(run: Run, work: Callable[[], DeletionResult]) -> DeletionResult:
    try:
        result = work()
    except GumleafError as error:
        outcome: DeletionOutcome = "refused" if isinstance(error, ContentError) else "error"
        result = DeletionResult(
            outcome="not_found" if isinstance(error, UnknownAsset) else outcome, problems=list(error.problems)
        )

    def publish(_: object) -> None:
        public = evolve(result, files=[], values=[], restrictions=[], problems=[])
        reports.event(
            f"gumleaf.deletion.{result.outcome}",
            result.request_id or run.id,
            result.external_id or "deletion",
            public.as_dict(),
        )

    summary = result.problems[0].message if result.problems else f"Request {result.request_id}"
    failed = result.outcome in ("refused", "not_found", "error", "pending")
    if result.outcome == "pending" and any(recalling.WAITS in line for line in result.pending):
        with isolated([]):
            if job_id := waking.audit_of_the_recalled(run.repository):
                goes_on = f"Job {job_id[:8]} finishes the deletion."
                result = evolve(result, pending=[*result.pending, goes_on])
                summary, failed = f"{summary} is approved. {recalling.WAITS} {goes_on}", False
    return end(run, evolve(result, flow_run_id=run.id), Ending(name_for(result.outcome), summary, failed), publish)
