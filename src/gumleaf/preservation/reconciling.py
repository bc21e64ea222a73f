"""Finds what storage holds and the catalogue lacks, as after the catalogue was lost or restored from a backup."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress

from gumleaf.base.problems import GumleafError, Problem, isolated
from gumleaf.base.spill import DiskDict
from gumleaf.catalogue import holdings
from gumleaf.preservation import cataloguing
from gumleaf.repository import Repository, asset_lock
from gumleaf.storage import attempts, ocfl
from gumleaf.storage.locations import Locations

_LAST_FOLDER = "reconciled_up_to"
_TOP_FOLDER = re.compile("[0-9a-f]{3}")
_INVENTORY = re.compile(r"/v(\d+)/inventory\.json$")


def top_folders(locations: Locations) -> list[str]:
    """Objects lie evenly among up to 4,096 of them, so each is a small and fair sample of the archive."""
    return sorted({name for backend in locations.up for name in backend.names() if _TOP_FOLDER.fullmatch(name)})


def stored_in(locations: Locations, folder: str) -> dict[str, int]:
    """Each asset that has been committed in any location, with the number of its latest commit."""
    found: dict[str, int] = {}
    for backend in locations.up:
        for key in (f"{folder}/{path}" for path in backend.walk(folder)):
            if "/content/" not in key and "/logs/" not in key and (asset_id := ocfl.asset_in(key)):
                inventory = _INVENTORY.search(key)
                found[asset_id] = max(found.get(asset_id, 1), int(inventory[1]) if inventory else 1)
    return found


def lacking(repository: Repository, locations: Locations, folder: str) -> Iterator[str]:
    """The assets of which storage has a later commit. One that is being written is for its writer to catalogue."""
    for asset_id, number in sorted(stored_in(locations, folder).items()):
        if repository.known_commits(asset_id) >= number:
            continue
        is_open = any(attempts.unfinished(backend, asset_id) for backend in locations.up)
        if not is_open and repository.known_commits(asset_id) < number:
            yield asset_id


def all_held(repository: Repository) -> Iterator[str]:
    """Every asset and collection. A catalogue that was lost or is stale must not make the archive look smaller."""
    locations = repository.locations().with_late.require_any()
    listed = DiskDict[None]((asset_id, None) for asset_id in holdings.asset_ids(repository.catalogue))
    yield from listed
    for folder in top_folders(locations):
        unlisted = (one for one in lacking(repository, locations, folder) if one not in listed)
        yield from (one for one in unlisted if _may_be_held(repository, locations, one))


def _may_be_held(repository: Repository, locations: Locations, asset_id: str) -> bool:
    with suppress(GumleafError):
        return bool((history := repository.find(locations, asset_id)) and not history.is_deleted)
    return True


def reconcile(
    repository: Repository, locations: Locations, seconds: float | None, problems: list[Problem]
) -> list[str]:
    """Catalogues what is lacking, going on where the last call stopped. Returns the assets for which that failed."""
    started, last = time.monotonic(), repository.catalogue.fact(_LAST_FOLDER) or ""
    failed = [attempt.asset_id for attempt in attempts.unfinished(locations.primary)] if locations.has_primary else []
    failed = [asset_id for asset_id in failed if _is_stuck(repository, locations, asset_id)]
    for folder in sorted(top_folders(locations), key=lambda name: name <= last):
        with isolated(problems):
            failed += [one for one in lacking(repository, locations, folder) if _is_stuck(repository, locations, one)]
        if seconds is not None and time.monotonic() - started >= seconds:
            repository.catalogue.set_fact(_LAST_FOLDER, folder)
            break
    return list(dict.fromkeys(failed))


def _is_stuck(repository: Repository, locations: Locations, asset_id: str) -> bool:
    """Tries to catalogue the asset. Why that fails is for its audit to say."""
    problems: list[Problem] = []
    with isolated(problems), repository.catalogue.try_lock(asset_lock(asset_id)) as is_free:
        if is_free and (history := repository.find(locations, asset_id)):
            cataloguing.catch_up(repository, locations, history)
    return bool(problems)
