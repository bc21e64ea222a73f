"""The figures that an operator sets alarms on, for Prometheus."""

from collections import Counter
from collections.abc import Mapping
from datetime import timedelta

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from gumleaf.base.clock import now
from gumleaf.catalogue import jobs
from gumleaf.jobs import interruptions
from gumleaf.operations import every_operation
from gumleaf.reporting.status import status
from gumleaf.repository import Repository


def metrics(repository: Repository) -> str:
    """They name no asset, SIP or person."""
    registry, found = CollectorRegistry(), status(repository, None)
    interruptions.note(repository.catalogue)
    with repository.catalogue.reading() as connection:
        open_jobs, failed = jobs.open_ones(connection), jobs.failed_since(connection, now() - timedelta(days=1))

    def one(name: str, meaning: str, value: float) -> None:
        Gauge(f"gumleaf_{name}", meaning, registry=registry).set(value)

    def several(name: str, meaning: str, label: str, values: Mapping[str, int]) -> None:
        gauge = Gauge(f"gumleaf_{name}", meaning, [label], registry=registry)
        for key, value in values.items():
            gauge.labels(key).set(value)

    safety, oldest = found.safety, found.safety.oldest_check
    one("assets", "Assets in the archive.", found.assets)
    one("assets_damaged", "Assets with a damaged copy.", found.damaged)
    one("assets_beyond_mending", "Assets with a file that no copy has whole.", safety.beyond_mending)
    one("assets_infected", "Assets with a virus.", found.infected)
    one("assets_lacking_copies", "Assets that are not known to be good in every location.", safety.lacking_copies)
    age = (now() - oldest).total_seconds() if oldest else 0
    one("oldest_audit_age_seconds", "Since the longest-unchecked asset was last read whole.", age)
    one("assets_lagging", "Assets that a late location lacks the latest of.", sum(lag.assets for lag in safety.lagging))
    behind = max(((now() - lag.since).total_seconds() for lag in safety.lagging), default=0)
    one("lag_seconds", "Since the oldest change that a late location lacks.", behind)
    one("files_recalling", "Cold files that jobs wait for.", found.recalling)
    one("storage_outages", "Locations that cannot be used.", len(found.outages))
    states = ("waiting", "running", "retrying", "held", "quarantined")
    several("sips", "SIPs that are not stored, by state.", "state", {state: getattr(found, state) for state in states})
    one("sips_delayed", "SIPs that have waited for over five minutes.", found.delayed)
    one("callbacks_pending", "Callbacks that have not been taken.", found.callbacks_pending)
    one("notices_pending", "Notices that a recipient has not taken.", found.notices_pending)
    one("deletions_pending", "Deletions that are approved, and not carried out everywhere.", found.deletions_pending)
    outcomes = Counter(job.outcome for job in open_jobs)
    several("jobs", "Open jobs, by state.", "state", {one: outcomes[one] for one in ("waiting", "running", "paused")})
    one(
        "job_items_waiting",
        "Items that open jobs have yet to do.",
        sum((j.total or j.done) - j.done for j in open_jobs),
    )
    names = (operation.permission.name for operation in every_operation() if operation.size != "no job")
    several(
        "jobs_failed", "Jobs that have failed in the last day.", "operation", {name: failed[name] for name in names}
    )
    return generate_latest(registry).decode()
