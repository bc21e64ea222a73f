"""The catalogue and index from storage alone."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from attrs import evolve

from gumleaf.aip.loss import Loss, Lost
from gumleaf.base.problems import Problem, isolated
from gumleaf.catalogue import collections, damage, holdings, logged_commits, rights
from gumleaf.model import ids
from gumleaf.model.results import RebuildResult
from gumleaf.preservation import cataloguing, erasing, reconciling, recovery, replicas, witnesses
from gumleaf.repository import Repository, asset_lock
from gumleaf.storage import ocfl
from gumleaf.storage.locations import Locations


def every_asset(repository: Repository, where: Locations, problems: list[Problem]) -> list[str]:
    """That the catalogue, a deletion or a location knows of."""
    listed = set(holdings.asset_ids(repository.catalogue))
    with isolated(problems):
        listed.update(one.asset_id for one in witnesses.learn(repository, where))
    for folder in reconciling.top_folders(where):
        with isolated(problems):
            listed.update(reconciling.stored_in(where, folder))
    return sorted(listed)


def rebuild(repository: Repository, where: Locations, asset_id: str) -> RebuildResult:
    """One asset, in one transaction. So a rebuild can be interrupted and repeated, and the archive stays in use."""
    rebuilt, problems = 0, list[Problem]()
    if not where.has_primary:
        where = evolve(where, report_damage=partial(_unless_unfilled, repository, where))
    with isolated(problems), repository.catalogue.lock(asset_lock(asset_id)):
        try:
            if where.has_primary and not (where.down or where.shared):
                history = recovery.settle(repository, where, asset_id, then_catalogue=False)
            else:
                erasing.finish(repository, where, asset_id)
                history = repository.find(where, asset_id)
            if history:
                problems += cataloguing.afresh(repository, where, history, of_a_job=True)
                for backend in () if history.is_deleted else where.late_up:
                    replicas.note_how_far(repository, backend, history.inventory)
                with repository.catalogue.reading() as connection:
                    rebuilt = int(not (history.is_deleted or collections.is_collection(connection, asset_id)))
        except Lost as lost:
            cataloguing.keep_what_is_intact(repository, where, lost)
            with repository.catalogue.reading() as connection:
                name = holdings.external_id(connection, asset_id) or asset_id
            problems += (evolve(problem, path=name) for problem in lost.problems)
    return RebuildResult(rebuilt, problems)


def close_what_has_lost_a_change(repository: Repository, where: Locations) -> list[Problem]:
    """A change that only the log knows of may have closed the asset. So it counts as a loss."""
    with repository.catalogue.reading() as connection:
        suspects = [ids.asset_id(one) for one, _ in logged_commits.beyond_the_catalogue(connection)]
    problems: list[Problem] = []
    for asset_id in suspects:
        with isolated(problems):
            if _note_what_only_the_log_has(repository, where, asset_id):
                problems += rebuild(repository, where, asset_id).problems
    return problems


def _note_what_only_the_log_has(repository: Repository, where: Locations, asset_id: str) -> bool:
    with repository.catalogue.lock(asset_lock(asset_id)):
        with suppress(Lost):  # A deletion has the catalogue forget the asset's commits for a moment.
            if history := repository.find(where, asset_id):
                cataloguing.catch_up(repository, where, history)
        with repository.catalogue.reading() as connection:
            known, reach = holdings.known_commits(connection, asset_id), logged_commits.reach(connection, asset_id)
        if not (known and reach):  # Of an asset that is lost whole, nothing could be shown.
            return False
        what = f"what the log has up to {reach.at:%Y-%m-%d %H:%M} UTC"
        repository.note_loss(asset_id, Loss(None, reach.version, reach.revision, what))
        repository.note_commit(asset_id, known + reach.commits)
        with repository.catalogue.writing() as connection:
            rights.record_as_unknown(connection, asset_id)
    return True


def _unless_unfilled(
    repository: Repository, where: Locations, asset_id: str, names: Sequence[str], problem: Problem
) -> None:
    """After a disaster, a location that was adopted and has nothing of the asset yet is not damaged."""
    with repository.catalogue.reading() as connection:
        new = [one for one in where.up if one.name in names and not damage.has_held(connection, asset_id, one.name)]
    unfilled = {one.name for one in new if not one.walk(ocfl.object_root(asset_id))}
    if damaged := [name for name in names if name not in unfilled]:
        where.report_damage(asset_id, damaged, problem)
