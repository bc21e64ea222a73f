"""The scheduled flows: sweep the inbox, purge what has expired, and report."""

from contextlib import ExitStack
from datetime import timedelta
from functools import partial

from gumleaf.access import delivery, previews
from gumleaf.auditlog import log
from gumleaf.base import children, full_lists
from gumleaf.base.text import count
from gumleaf.flows.deletion import erase_history
from gumleaf.flows.runtime import history, reports
from gumleaf.flows.runtime.endings import Ending, end
from gumleaf.flows.runtime.engine import archive_flow
from gumleaf.flows.runtime.run import Run
from gumleaf.ingest.inbox import claiming
from gumleaf.notices import callbacks
from gumleaf.preservation import downloads, infections, upgrading
from gumleaf.reporting import figures
from gumleaf.repository import Repository


def keep_house(repository: Repository) -> int:
    """What has to be done now and then, beyond the recovery that starts every change. Returns the callbacks sent."""
    downloads.remove_closing(repository)  # What keeps things closed comes first, since Prefect may be down.
    infections.write_down(repository)
    upgrading.go_on(repository, seconds=10)
    history.mark_crashed(repository.home, history.dead_runs(repository))
    log.write_in_housekeeping(repository)
    return callbacks.deliver_due(repository)


@archive_flow("sweep-inbox", "sweep")
def sweep_inbox(home: str | None = None) -> int:
    """Loads the SIPs in the inbox, each as a flow run of its own, and sends callbacks that are due.

    Args:
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    loaded = 0
    with Run(home) as run, ExitStack() as stack:
        repository = run.open_and_recover()
        sent = keep_house(repository)
        history.delete_ended(repository.home, timedelta(0), named="Idle")  # So only the latest idle run shows.
        if claiming.has_work(repository.home):
            command = ["gumleaf.service.inbox_worker", str(repository.home.path), "--until-idle"]
            workers = [
                stack.enter_context(children.Child(command, capture=True))
                for _ in range(repository.settings.inbox.workers)
            ]
            loaded = sum(int(worker.output() or 0) for worker in workers)
        summary = f"{count(loaded, 'SIP')}, {count(sent, 'late callback')}"
        return end(run, loaded, Ending("Swept" if loaded or sent else "Idle", summary))


@archive_flow("purge", "purge")
def purge(home: str | None = None) -> dict[str, int]:
    """Removes expired DIPs, the work folders of dead runs, and old flow runs. It never touches a SIP or an asset.

    Args:
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    with Run(home) as run:
        repository = run.open_and_recover()
        keep_house(repository)
        erase_history(repository)
        removed = {
            "DIPs": delivery.purge_expired(repository),
            "assets' previews": previews.purge_expired(repository),
            "lists of problems": full_lists.purge(repository.home, repository.settings.history.keep_days),
            "callbacks": callbacks.give_up(repository),
            "flow runs": history.delete_ended(repository.home, timedelta(days=repository.settings.history.keep_days)),
        }
        return end(run, removed, Ending("Purged", ", ".join(f"{number:,} {what}" for what, number in removed.items())))


@archive_flow("report", "report")
def report(home: str | None = None) -> str:
    """Publishes the archive's figures as an artifact.

    Args:
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    with Run(home) as run:
        repository = run.open()
        found = figures.collect(repository.catalogue, repository.settings)
        tables = (reports.table(s.headings, s.rows) if s.rows else s.when_empty for s in found.sections)
        parts = (
            f"## {section.title}\n\n{section.note}\n\n{table}\n"
            for section, table in zip(found.sections, tables, strict=True)
        )
        text = f"# Archive report\n\n{found.headline}\n\n{''.join(parts)}"
        publish = partial(reports.artifact, "archive-report", description=found.headline)
        return end(run, text, Ending("Reported", found.headline), publish)
