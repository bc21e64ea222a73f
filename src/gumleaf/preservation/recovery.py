"""Finishes or discards what dead processes have left, and brings the catalogue up to storage."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gumleaf.aip.history import History
from gumleaf.aip.loss import Lost
from gumleaf.base import durable, scratch, spill
from gumleaf.base.problems import Code, Damage, GumleafError, Problem, SystemFault, isolated
from gumleaf.base.scratch import STAGING_LINK
from gumleaf.catalogue import holdings, ingests
from gumleaf.preservation import cataloguing, erasing, losses, stored_curation, witnesses
from gumleaf.repository import Repository, asset_lock, run_lock
from gumleaf.storage import attempts, commits, deletions
from gumleaf.storage.attempts import Attempt
from gumleaf.storage.locations import Locations
from gumleaf.storage.reading import NoInventory


def as_it_stands(repository: Repository, locations: Locations, asset_id: str, is_dry_run: bool) -> History | None:
    """What a change builds on. A dry run holds no lock, and so must not finish what another writer has begun."""
    return repository.find(locations, asset_id) if is_dry_run else settle(repository, locations, asset_id)


def settle(
    repository: Repository, locations: Locations, asset_id: str, *, then_catalogue: bool = True
) -> History | None:
    """Resolves the asset's open attempts and returns what it then is. The caller holds the asset's lock."""
    resolved = [] if locations.down else _resolve(repository, locations, asset_id)
    try:
        history = _with_what_came_back(repository, locations, asset_id)
    except (Damage, SystemFault):  # A deletion goes on all the same.
        _erase(repository, locations, asset_id)
        history = repository.find(locations.require_all(), asset_id)
    else:
        if _erase(repository, locations, asset_id):
            history = repository.find(locations, asset_id)
    if history:
        history = losses.use_up_lost_numbers(repository, locations, history.external_id, history) or history
    if history and (then_catalogue or resolved):
        cataloguing.catch_up(repository, locations, history)
        stored_curation.catalogue_if_unread(repository, asset_id)
    for attempt in resolved:
        commits.close(locations, attempt)
    return history


def _with_what_came_back(repository: Repository, locations: Locations, asset_id: str) -> History | None:
    try:
        history = repository.find(locations.require_all(), asset_id)
    except Lost as lost:
        if not (lost.loss.intact and (regained := losses.regain(repository, locations, lost.loss.intact))):
            raise
    else:
        if not (history and (regained := losses.regain(repository, locations, history))):
            return history
    cataloguing.afresh(repository, locations, regained)
    return repository.find(locations, asset_id)


def _erase(repository: Repository, locations: Locations, asset_id: str) -> bool:
    """Whether storage may have changed. Where damage is in the way, an audit or a SIP may mend it, so they go on."""
    with suppress(erasing.Unreadable):
        return erasing.finish(repository, locations, asset_id)
    return True


def _resolve(repository: Repository, locations: Locations, asset_id: str) -> list[Attempt]:
    """Returns those that are committed. Their markers stay until the catalogue has them."""
    resolved = []
    for attempt in attempts.unfinished(locations.require_all().primary, asset_id):
        with suppress(NoInventory):  # `find` says what is lost.
            if commits.resolve(locations, attempt, _must_be_there(repository, attempt)):
                resolved.append(attempt)
            else:
                commits.close(locations, attempt)
    return resolved


def _must_be_there(repository: Repository, attempt: Attempt) -> int:
    """The commit that storage must have before the attempt may be judged. One that follows a loss has a used number."""
    with repository.catalogue.reading() as connection:
        if holdings.ingest_of(connection, attempt.asset_id, attempt.number) == attempt.ingest_id:
            return attempt.number
    return attempt.number - 1


def settle_if_abandoned(repository: Repository, locations: Locations, asset_id: str) -> None:
    """For a reader, who needs only this asset. If it cannot be settled now, it is read as it was before."""
    with isolated([]):
        if locations.has_primary and (
            attempts.unfinished(locations.primary, asset_id)
            or deletions.unfinished(locations, asset_id)
            or witnesses.Decisions.of(repository, locations, asset_id).due
        ):
            _settle_unless_busy(repository, locations, asset_id)


def _settle_unless_busy(repository: Repository, locations: Locations, asset_id: str) -> None:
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
    if (dead or _has_abandoned_markers(repository)) and _settle_all(repository, tidy=bool(dead)):
        for ingest in running:
            if ingest.flow_run_id in dead:
                with repository.catalogue.writing() as connection:
                    ingests.end_interrupted(connection, ingest)
    return dead


def finish_deletions(repository: Repository, locations: Locations) -> None:
    """Unlike a commit, a deletion goes on while a location is away."""
    for asset_id in deletions.unfinished(locations):
        with isolated([]):
            _settle_unless_busy(repository, locations, asset_id)


def _is_logged_as_running(repository: Repository, run_id: str) -> bool:
    with repository.catalogue.reading() as connection:
        return any(ingest.flow_run_id == run_id for ingest in ingests.listed(connection, "running"))


def _has_abandoned_markers(repository: Repository) -> bool:
    """One listing of each location tells, whichever of them is the primary."""
    with suppress(GumleafError):  # Whoever needs storage reports wrong settings, or an outage.
        for backend in (one for one in repository.backends if one.name not in repository.late_names):
            with suppress(SystemFault):
                for asset_id in attempts.assets_with_markers(backend):
                    with repository.catalogue.try_lock(asset_lock(asset_id)) as is_free:
                        if is_free:
                            return True
    return False


def _settle_all(repository: Repository, *, tidy: bool) -> bool:
    try:
        finish_deletions(repository, locations := repository.locations())
        locations.require_all()
        waiting = {attempt.asset_id for attempt in attempts.unfinished(locations.primary)}
        for backend in locations.up if tidy else ():
            backend.tidy("")
    except GumleafError:
        return not repository.catalogue.fact("storage")
    problems: list[Problem] = []
    for asset_id in waiting:
        with isolated(problems):
            _settle_unless_busy(repository, locations, asset_id)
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
