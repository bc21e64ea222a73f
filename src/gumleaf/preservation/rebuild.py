"""The catalogue and index from storage alone, and the change of primary."""

from collections.abc import Sequence
from functools import partial

from attrs import evolve

from gumleaf.aip.loss import Lost
from gumleaf.base.problems import Code, Damage, Problem, SystemFault, fault, isolated
from gumleaf.base.spill import Spool
from gumleaf.base.text import count
from gumleaf.catalogue import cold_files, collections, damage, holdings
from gumleaf.model.files import NO_BYTES
from gumleaf.model.results import RebuildResult
from gumleaf.preservation import cataloguing, erasing, reconciling, recovery, replicas, witnesses
from gumleaf.repository import Repository, asset_lock
from gumleaf.storage import copies, late_note, locations, ocfl
from gumleaf.storage.backend import Backend
from gumleaf.storage.locations import Locations


def opened_for_a_rebuild(repository: Repository) -> Locations:
    if not (seen := repository.locations().with_late).up:
        raise SystemFault([*seen.down, *seen.away] or [reconciling.NO_ARCHIVE])
    return repository.locations(set_up=True).with_late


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


def _unless_unfilled(
    repository: Repository, where: Locations, asset_id: str, names: Sequence[str], problem: Problem
) -> None:
    """After a disaster, a location that was adopted and has nothing of the asset yet is not damaged."""
    with repository.catalogue.reading() as connection:
        new = [one for one in where.up if one.name in names and not damage.has_held(connection, asset_id, one.name)]
    unfilled = {one.name for one in new if not one.walk(ocfl.object_root(asset_id))}
    if damaged := [name for name in names if name not in unfilled]:
        where.report_damage(asset_id, damaged, problem)


def promote(repository: Repository, backend: Backend, *, force: bool = False) -> None:
    """Makes a location the primary, unless it lacks something that the catalogue knows."""
    if backend.name in repository.late_names:
        message = "The primary cannot be late. Run `gumleaf replicate` if you can, and take it off storage.later."
        raise fault(Code.COPY_LATE, message, backend.name)
    where = repository.locations()
    where.require_own()
    recovery.recover(repository)
    if backend in where.up and not force:
        has_a_witness = where.has_primary or locations.has_known_a_primary(repository.catalogue)
        if not has_a_witness and (until := late_note.whole_until(backend)):
            message = f"It was filled late, and may lack what was stored after {until:%Y-%m-%d %H:%M} UTC."
            raise fault(Code.COPY_LATE, f"{message} Nothing is left that can tell. Use `--force`.", backend.name)
        with repository.catalogue.reading() as connection:
            damaged = [damage.damaged_in(connection, other.name) for other in repository.backends]
        everywhere, here = set.intersection(*damaged), damaged[repository.backends.index(backend)]
        known = (one for one in holdings.asset_ids(repository.catalogue) if one not in everywhere)
        if lacking := Spool(one for one in known if one in here or not _is_complete(repository, where, backend, one)):
            with repository.catalogue.reading() as connection:
                example = holdings.external_id(connection, next(iter(lacking)))
            which = f"{count(len(lacking), 'asset')}, such as {example}"
            message = f"It lacks a sound copy of {which}. Audit first, or use `--force`."
            raise fault(Code.COPY_MISSING, message, backend.name)
    locations.promote(backend, repository.backends, repository.catalogue)
    erasing.hand_over(repository)


def _is_complete(repository: Repository, where: Locations, backend: Backend, asset_id: str) -> bool:
    """Whether every file is there, and no tar is cut short. Reading them all is for the audit."""
    try:
        history = repository.find(where.answering, asset_id)
    except Damage:
        return False
    assert history, "The catalogue knows the asset, so its absence is damage"
    with repository.catalogue.reading() as connection:
        ends = holdings.least_tar_sizes(connection, asset_id)
    least = {
        commit.files["aip.tar"].path: ends.get(commit.version, 1) for commit in history.commits if commit.is_a_version
    }
    sizes = backend.walk(history.inventory.root)
    return all(
        sizes.get(file.path, -1) >= least.get(file.path, int(file.sha256 != NO_BYTES))
        for file in copies.expected_files(where, history.inventory)
    )


def adopt(repository: Repository, backend: Backend) -> None:
    locations.adopt(backend, repository.backends, repository.catalogue)
    with repository.catalogue.writing() as connection:
        damage.forget_location(connection, backend.name)
        cold_files.forget_location(connection, backend.name)
