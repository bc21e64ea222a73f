"""The catalogue and index from storage alone, and the change of primary."""

import re

from attrs import field, frozen
from sqlalchemy import select

from gumleaf.catalogue import holdings, index
from gumleaf.catalogue.tables import assets
from gumleaf.preservation import recovery, repairs
from gumleaf.problems import Code, GumleafError, Problem, SystemFault, fault
from gumleaf.progress import Meter
from gumleaf.repository import Repository, asset_lock
from gumleaf.results import Value
from gumleaf.storage import attempts, locations, ocfl
from gumleaf.storage.backend import Backend, get
from gumleaf.storage.locations import Locations
from gumleaf.storage.reading import Reader
from gumleaf.text import count


@frozen
class RebuildResult(Value):
    assets: int
    problems: list[Problem] = field(factory=list)


def stored_assets(where: Locations) -> set[str]:
    """Every object that has been committed, in any location."""
    found: set[str] = set()
    for backend in where.up:
        for folder in filter(re.compile("[0-9a-f]{3}").fullmatch, backend.names()):
            keys = (f"{folder}/{path}" for path in backend.walk(folder) if "/content/" not in path)
            found.update(filter(None, map(ocfl.asset_in, keys)))
    return found


def rebuild(repository: Repository) -> RebuildResult:
    """One transaction per asset, so it can be interrupted and repeated, and the archive stays in use meanwhile."""
    if not (seen := repository.locations()).up:
        raise SystemFault(
            seen.down or [Problem(Code.STORAGE_UNAVAILABLE, "", "No location holds an archive. Is it mounted?")]
        )
    where = repository.locations(set_up=True)
    with repository.catalogue.reading() as connection:
        listed = set(connection.scalars(select(assets.c.asset_id)))
    everything = sorted(stored_assets(where) | listed)
    meter = Meter("Rebuilding", len(everything))
    rebuilt, problems = 0, list(where.down)
    for asset_id in everything:
        try:
            with repository.catalogue.lock(asset_lock(asset_id)):
                noticed = _rebuild_asset(repository, where, asset_id)
            rebuilt += noticed is not None
            problems += noticed or ()
        except GumleafError as error:
            problems += error.problems
        meter.add(1)
    return RebuildResult(rebuilt, list(dict.fromkeys(problems)))


def _rebuild_asset(repository: Repository, where: Locations, asset_id: str) -> list[Problem] | None:
    if where.has_primary and not where.down and attempts.unfinished(where.primary, asset_id):
        recovery.settle(repository, where, asset_id)
    if (inventory := repository.find(where, asset_id)) is None:
        return None
    reader = Reader(where, inventory)
    read = [recovery.read_entry(reader, commit) for commit in inventory.commits]
    logged = list(repairs.read_records(where, inventory.root))
    with repository.catalogue.writing() as connection:
        if holdings.known_commits(connection, asset_id, for_update=True) <= inventory.head.number:
            holdings.forget_stored(connection, asset_id)
            for entry, _ in read:
                index.add(connection, entry)
                holdings.record(connection, entry)
            for name, event in logged:
                holdings.add_events(connection, asset_id, [event], name)
    if any(entry.record.virus_scan != "not_scanned" for entry, _ in read):
        repository.note_scan()
    return [problem for _, problems in read for problem in problems]


def promote(repository: Repository, backend: Backend, *, force: bool = False) -> None:
    """Makes a location the primary, unless it lacks something that the catalogue knows."""
    recovery.recover(repository)
    with repository.catalogue.reading() as connection:
        known = connection.execute(select(assets.c.asset_id, assets.c.number)).all()
    lacking = sum(
        get(backend, f"{ocfl.object_root(asset)}/v{number}/{ocfl.INVENTORY}") is None for asset, number in known
    )
    if lacking and not force:
        message = f"It lacks the latest version of {count(lacking, 'asset')}. Audit first, or use --force."
        raise fault(Code.COPY_MISSING, message, backend.name)
    locations.promote(backend, repository.backends, repository.catalogue)
