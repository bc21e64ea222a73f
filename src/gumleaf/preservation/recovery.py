"""Finishes or discards what dead processes have left, and brings the catalogue up to storage."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gumleaf.aip.history import History
from gumleaf.base import durable, scratch, spill
from gumleaf.base.problems import Code, GumleafError, Problem, isolated
from gumleaf.base.scratch import STAGING_LINK
from gumleaf.catalogue import holdings, ingests
from gumleaf.preservation import cataloguing, erasing
from gumleaf.repository import Repository, asset_lock, run_lock
from gumleaf.storage import attempts, commits, deletions
from gumleaf.storage.attempts import Attempt
from gumleaf.storage.locations import Locations
from gumleaf.storage.reading import NoInventory


def settle(repository: Repository, locations: Locations, asset_id: str) -> History | None:
    """Resolves the asset's open attempts and returns what it then is. The caller holds the asset's lock."""
    erasing.finish(repository, locations, asset_id)
    resolved = []
    for attempt in attempts.unfinished(locations.require_all().primary, asset_id):
        with suppress(NoInventory):  # `find` says what is lost.
            commits.resolve(locations, attempt, _must_be_there(repository, attempt))
            resolved.append(attempt)
    history = repository.find(locations, asset_id)
    if history:
        cataloguing.catch_up(repository, locations, history)
    for attempt in resolved:
        commits.close(locations, attempt)
    return history


def _must_be_there(repository: Repository, attempt: Attempt) -> int:
    """The commit that storage must have before the attempt may be judged. One that follows a loss has a used number."""
    with repository.catalogue.reading() as connection:
        if holdings.ingest_of(connection, attempt.asset_id, attempt.number) == attempt.id.rpartition("-")[0]:
            return attempt.number
    return attempt.number - 1


def settle_if_abandoned(repository: Repository, locations: Locations, asset_id: str) -> None:
    """For a reader, who needs only this asset. If it cannot be settled now, it is read as it was before."""
    with isolated([]):
        if locations.has_primary and (
            attempts.unfinished(locations.primary, asset_id) or deletions.unfinished(locations, asset_id)
        ):
            with repository.catalogue.try_lock(asset_lock(asset_id)) as is_free:
                if is_free:
                    settle(repository, locations, asset_id)


def recover(repository: Repository) -> set[str]:
    """Looks after everything that has no living owner. Returns the flow runs that are found dead.

    What cannot be settled now, as in an outage, stays as it is for the next call.
    """
    with repository.catalogue.reading() as connection:
        running = ingests.listed(connection, "running")
    leftovers: dict[str, list[Path]] = {ingest.flow_run_id: [] for ingest in running}
    for run_id, folder in _scratch_folders(repository):
        leftovers.setdefault(run_id, []).append(folder)
    dead = set()
    for run_id, folders in leftovers.items():
        with repository.catalogue.try_lock(run_lock(run_id)) as is_free:
            # A run that has ended since we looked has left nothing behind.
            if is_free and (any(map(os.path.lexists, folders)) or _is_logged_as_running(repository, run_id)):
                dead.add(run_id)
                for folder in folders:
                    with suppress(OSError):
                        clear(folder)
    if dead:
        spill.tidy(repository.home.work)
    if _settle_all(repository, tidy=bool(dead)):
        for ingest in running:
            if ingest.flow_run_id in dead:
                with repository.catalogue.writing() as connection:
                    ingests.end_interrupted(connection, ingest)
    return dead


def _finish_deletions(repository: Repository, locations: Locations) -> None:
    """Unlike a commit, a deletion goes on while a location is away."""
    for asset_id in deletions.unfinished(locations):
        with isolated([]), repository.catalogue.try_lock(asset_lock(asset_id)) as is_free:
            if is_free:
                erasing.finish(repository, locations, asset_id)


def _is_logged_as_running(repository: Repository, run_id: str) -> bool:
    with repository.catalogue.reading() as connection:
        return any(ingest.flow_run_id == run_id for ingest in ingests.listed(connection, "running"))


def _settle_all(repository: Repository, *, tidy: bool) -> bool:
    try:
        _finish_deletions(repository, locations := repository.locations())
        locations.require_all()
        waiting = {attempt.asset_id for attempt in attempts.unfinished(locations.primary)}
        for backend in locations.up if tidy else ():
            backend.tidy("")
    except GumleafError:
        return not repository.catalogue.fact("storage")
    problems: list[Problem] = []
    for asset_id in waiting:
        with isolated(problems), repository.catalogue.try_lock(asset_lock(asset_id)) as is_free:
            if is_free:
                settle(repository, locations, asset_id)
    for problem in problems:
        if problem.code == Code.SYSTEM_ERROR:  # The next audit reports it with its asset.
            logging.getLogger(__name__).warning("A commit could not be finished: %s", problem)
    return True


def _scratch_folders(repository: Repository) -> Iterator[tuple[str, Path]]:
    home = repository.home
    folders = [*scratch.marked_in(home.work, home, "run")]
    for parent in (home.claimed, home.held):
        folders += scratch.scratch_in(parent, home)
    return ((scratch.run_of(folder), folder) for folder in folders)


def clear(work: Path) -> None:
    """Removes a run's work folder, and the half-built DIP that it points to."""
    link = work / STAGING_LINK
    if link.is_symlink() and (staging := link.readlink()) == scratch.beside(staging.parent, work.name):
        durable.remove(staging)
    scratch.remove(work)
