"""The scheduled flows: sweep the inbox, purge what has expired, and report."""

from contextlib import ExitStack
from datetime import timedelta
from functools import partial

from gumleaf import policy
from gumleaf.access import delivery, made
from gumleaf.auditlog import log
from gumleaf.base import children, full_lists
from gumleaf.base.clock import now
from gumleaf.base.problems import isolated
from gumleaf.base.text import count
from gumleaf.catalogue import jobs, redaction
from gumleaf.flows.deletion import erase_history
from gumleaf.flows.runtime import dispatching, history, purging, reports
from gumleaf.flows.runtime.declaring import flow_of
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.engine import engine
from gumleaf.flows.runtime.run import Run
from gumleaf.identity.register import Register
from gumleaf.ingest.inbox import claiming
from gumleaf.jobs import uploads, waking
from gumleaf.notices import callbacks
from gumleaf.operations import LoadFromInbox, PublishReport, Purge, SweepInbox
from gumleaf.preservation import downloads, infections, upgrading
from gumleaf.reporting import figures, notices
from gumleaf.repository import Repository


def keep_house(repository: Repository) -> int:
    """What has to be done now and then, beyond the recovery that starts every change. Returns the callbacks sent."""
    downloads.remove_closing(repository)  # What keeps things closed comes first, since Prefect may be down.
    infections.write_down(repository)
    uploads.remove_leftovers(repository)
    upgrading.go_on(repository, seconds=10)
    upgrading.catalogue_afresh(repository, seconds=10)
    with isolated([]):  # `doctor` and every token say what is wrong with them.
        Register.of(repository).bring_into_step()
    with isolated([]):
        notices.send(repository)
    with isolated([]):
        waking.wake(repository)
    history.mark_crashed(repository.home, history.dead_runs(repository))
    history.correct_late_cancellations(repository)
    dispatching.follow_their_runs(repository)
    dispatching.send_to_the_pool(repository)
    log.write_in_housekeeping(repository)
    return callbacks.deliver_due(repository)


@flow_of(SweepInbox)
def sweep_inbox(_: SweepInbox, home: str | None) -> int:
    loaded = 0
    with Run(home) as run, ExitStack() as stack:
        repository = run.open_and_recover()
        sent = keep_house(repository)
        purging.delete_ended(repository.home, timedelta(0), named="Idle")  # So only the latest idle run shows.
        if claiming.has_work(repository.home) and not _has_loaders(repository):
            command = ["gumleaf.service.inbox_worker", str(repository.home.path), "--until-idle"]
            workers = [
                stack.enter_context(children.Child(command, capture=True))
                for _ in range(repository.settings.inbox.workers)
            ]
            loaded = sum(int(worker.output() or 0) for worker in workers)
        summary = f"{count(loaded, 'SIP')}, {count(sent, 'late callback')}"
        return end(run, loaded, Ending("Swept" if loaded or sent else "Idle", summary))


def _has_loaders(repository: Repository) -> bool:
    """Each `gumleaf worker` watches the inbox itself."""
    return bool(engine().places_for(repository.home, LoadFromInbox))


@flow_of(Purge)
def purge(_: Purge, home: str | None) -> dict[str, int]:
    with Run(home) as run:
        repository = run.open_and_recover()
        keep_house(repository)
        erase_history(repository)
        keep_days = repository.settings.history.keep_days
        with repository.catalogue.writing() as connection:
            for asset_id in redaction.with_an_ended_restriction(connection):
                redaction.refresh(connection, asset_id)
            old_jobs = jobs.remove_ended(connection, now() - timedelta(days=keep_days))
        removed = {
            "DIPs": delivery.purge_expired(repository),
            "assets' previews": made.purge_expired(repository),
            "lists of problems": full_lists.purge(repository.home, keep_days),
            "jobs": old_jobs,
            "callbacks": callbacks.give_up(repository),
            "flow runs": purging.delete_ended(repository.home, timedelta(days=keep_days)),
        }
        return end(run, removed, Ending("Purged", ", ".join(f"{number:,} {what}" for what, number in removed.items())))


@flow_of(PublishReport)
def report(_: PublishReport, home: str | None) -> str:
    with Run(home) as run:
        repository = run.open()
        found = figures.collect(repository, policy.visible(run.principal))
        tables = (reports.table(s.headings, s.rows) if s.rows else s.when_empty for s in found.sections)
        parts = (
            f"## {section.title}\n\n{section.note}\n\n{table}\n"
            for section, table in zip(found.sections, tables, strict=True)
        )
        text = f"# Archive report\n\n{found.headline}\n\n{''.join(parts)}"
        publish = partial(reports.artifact, "archive-report", description=found.headline)
        return end(run, text, Ending("Reported", found.headline), publish)
