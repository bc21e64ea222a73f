"""What the archive is doing: waiting, running, held, quarantined, and recent results."""

import os

from attrs import evolve, frozen

from gumleaf.base.problems import Problem
from gumleaf.catalogue import damage, deletions, holdings, ingests, outbox, recalls, scans
from gumleaf.catalogue.ingests import Ingest
from gumleaf.ingest.inbox import claiming, tickets
from gumleaf.ingest.inbox.delays import Delay, delays
from gumleaf.model.results import Table, Value
from gumleaf.reporting import notices
from gumleaf.reporting.safety import Safety, safety
from gumleaf.repository import Repository, run_lock


@frozen(kw_only=True)
class Status(Value):
    ui: str | None
    assets: int
    damaged: int
    infected: int
    safety: Safety
    outages: list[Problem]
    """Of storage locations. While there is one, nothing can be stored."""
    recalling: int
    """Cold files that jobs wait for."""
    waiting: int
    retrying: int
    running: int
    held: int
    quarantined: int
    delayed: int
    """How many have waited long. `delays` has the first of them."""
    delays: Table[Delay]
    callbacks_pending: int
    notices_pending: int
    """Those that a recipient has not taken."""
    deletions_requested: int
    deletions_pending: int
    """Approved, and not yet erased everywhere."""
    recent: Table[Ingest]


def status(repository: Repository, api_url: str | None) -> Status:
    home, catalogue = repository.home, repository.catalogue
    with catalogue.reading() as connection:
        begun = ingests.listed(connection, "running")
        recent = ingests.listed(connection, limit=10)
        total = holdings.asset_count(connection)
        damaged, infected = damage.damaged_assets(connection), scans.infected_assets(connection)
        pending, recalling = outbox.pending(connection), recalls.count_awaited(connection)
        outcomes = deletions.count_outcomes(connection)
    running = set()
    for ingest in begun:
        with catalogue.try_lock(run_lock(ingest.flow_run_id)) as is_dead:
            if not is_dead:
                running.add(ingest.ingest_id)
    found = [entry[1] for key in tickets.keys(home.claimed, home.held) if (entry := tickets.find(home, key))]
    queued = [ticket for ticket in found if not ticket.awaits_review and ticket.ingest_id not in running]
    retrying = sum(not ticket.is_due for ticket in queued)
    delayed = delays(repository, found, running)
    return Status(
        ui=api_url and api_url.rstrip("/").removesuffix("/api"),
        assets=total,
        damaged=len(damaged),
        infected=len(infected),
        safety=safety(repository),
        outages=list(repository.locations().down),
        recalling=recalling,
        waiting=len(claiming.waiting(home)) + len(queued) - retrying,
        retrying=retrying,
        running=len(running),
        held=sum(ticket.awaits_review for ticket in found),
        quarantined=len(os.listdir(home.quarantine)),
        delayed=delayed.total,
        delays=delayed,
        callbacks_pending=pending,
        notices_pending=notices.unsent(repository),
        deletions_requested=outcomes["requested"],
        deletions_pending=outcomes["pending"],
        recent=Table(
            evolve(i, outcome="interrupted") if i.outcome == "running" and i.ingest_id not in running else i
            for i in recent
        ),
    )
