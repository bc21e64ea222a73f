"""The scheduled flows: sweep the inbox, purge what has expired, and report."""

from contextlib import ExitStack
from datetime import timedelta

from prefect import flow

from gumleaf.access import delivery
from gumleaf.administration import callbacks
from gumleaf.base import children
from gumleaf.base.text import count
from gumleaf.flows import history, reports
from gumleaf.flows.run import Run, ending
from gumleaf.ingest import inbox
from gumleaf.reporting import figures
from gumleaf.repository import Repository


def keep_house(repository: Repository) -> int:
    """What has to be done now and then, beyond the recovery that starts every run. Returns the callbacks sent."""
    history.mark_crashed(repository.home, history.dead_runs(repository))
    return callbacks.deliver_due(repository)


@flow(name="sweep-inbox", flow_run_name="sweep", persist_result=False, retries=0)
def sweep_inbox(home: str | None = None) -> int:
    """Loads the SIPs in the inbox, each as a flow run of its own, and sends callbacks that are due.

    Args:
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    loaded = 0
    with Run(home) as run, ExitStack() as stack:
        repository = run.open()
        sent = keep_house(repository)
        history.delete_ended(repository.home, timedelta(0), named="Idle")  # So only the latest idle run shows.
        if inbox.has_work(repository.home):
            command = ["gumleaf.service.inbox_worker", str(repository.home.path), "--until-idle"]
            workers = [
                stack.enter_context(children.Child(command, capture=True))
                for _ in range(repository.settings.inbox.workers)
            ]
            loaded = sum(int(worker.output() or 0) for worker in workers)
    return ending(
        loaded, "Swept" if loaded or sent else "Idle", f"{count(loaded, 'SIP')}, {count(sent, 'late callback')}"
    )


@flow(name="purge", flow_run_name="purge", persist_result=False, retries=0)
def purge(home: str | None = None) -> dict[str, int]:
    """Removes expired DIPs, the work folders of dead runs, and old flow runs. It never touches a SIP or storage.

    Args:
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    with Run(home) as run:
        repository = run.open()
        keep_house(repository)
        removed = {
            "DIPs": delivery.purge_expired(repository),
            "callbacks": callbacks.give_up(repository),
            "flow runs": history.delete_ended(repository.home, timedelta(days=repository.settings.history.keep_days)),
        }
    return ending(removed, "Purged", ", ".join(f"{number:,} {what}" for what, number in removed.items()))


@flow(name="report", flow_run_name="report", persist_result=False, retries=0)
def report(home: str | None = None) -> str:
    """Publishes the archive's figures as an artifact.

    Args:
        home: The archive's folder. Empty for the worker's GUMLEAF_HOME.
    """
    with Run(home) as run:
        found = figures.collect(run.open().catalogue)
    parts = [
        f"## {s.title}\n\n{reports.table(s.headings, s.rows) if s.rows else s.when_empty}\n" for s in found.sections
    ]
    text = f"# Archive report\n\n{found.headline}\n\n{''.join(parts)}"
    reports.artifact("archive-report", text, found.headline)
    return ending(text, "Reported", found.headline)
