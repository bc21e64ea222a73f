"""Brings one copy of an object over to a history that a deletion has rewritten. Only this code destroys holdings.

`docs/programmers/storage.md` derives the order: verify the new files, erase the old ones, and replace the inventories.
"""

from collections.abc import Collection
from contextlib import suppress

from gumleaf.base.problems import Code, fault
from gumleaf.storage import attempts, copies, mending, reading
from gumleaf.storage.backend import Backend, Cold, Source
from gumleaf.storage.copies import Expected
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import INVENTORY, Inventory


def switch(locations: Locations, backend: Backend, inventory: Inventory, doomed: Collection[str] = ()) -> None:
    """Safe to repeat. `doomed` are paths in the object that the inventory does not name."""
    root, expected = inventory.root, list(copies.expected_files(locations, inventory))
    locations.require_writable(backend)
    listing, replaced = backend.walk(root), {path.partition("/")[0] for path in doomed}
    for file in (file for file in expected if file.data is None):
        if file.path not in listing or file.path.partition("/")[0] in replaced:
            _provide(locations, backend, inventory, file, replaced)
    _require_latest(locations, inventory)
    erase(backend, root, doomed)
    for file in sorted((file for file in expected if file.data is not None), key=lambda file: file.path == INVENTORY):
        if copies.digest_in(backend, f"{root}/{file.path}") != file.sha256:
            copies.restore(backend, root, file, [])


def erase(backend: Backend, root: str, paths: Collection[str]) -> None:
    """And looks again."""
    for path in paths:
        backend.delete(f"{root}/{path}")
    backend.tidy(root)
    if left := backend.walk(root).keys() & paths:
        raise fault(Code.STORAGE_UNAVAILABLE, f"{min(left)} is still there after it was deleted.", backend.name)


def _require_latest(locations: Locations, inventory: Inventory) -> None:
    """A process that has slept through a later commit must not take its files for old ones."""
    asset_id, number = inventory.asset_id, inventory.head.number
    is_being_written = attempts.is_open_after(locations.primary, asset_id, number)
    if is_being_written or reading.version_inventory(locations.up, asset_id, number + 1):
        raise fault(Code.BUSY, "The asset has changed meanwhile.")


def _provide(locations: Locations, backend: Backend, inventory: Inventory, file: Expected, replaced: set[str]) -> None:
    """A file that takes the place of one that is about to go must be whole here first."""
    key = f"{inventory.root}/{file.path}"
    with suppress(Cold):  # It was verified before it went cold.
        if copies.digest_in(backend, key) == file.sha256 or _fetched(locations, backend, inventory, file):
            return
        # After the restore of a backup, only a late location may have it.
        if (everywhere := locations.with_late) is not locations and _fetched(everywhere, backend, inventory, file):
            return
        if file.path.partition("/")[0] in replaced:
            raise fault(Code.COPY_DAMAGED, f"No copy of {file.path} is whole, so what it replaces stays.", backend.name)


def _fetched(locations: Locations, backend: Backend, inventory: Inventory, file: Expected) -> bool:
    key, others = f"{inventory.root}/{file.path}", [other for other in locations.up if other is not backend]
    sources = [Source.copy_in(other, key, other.walk(inventory.root).get(file.path, 0)) for other in others]
    sources += filter(None, [mending.guess(locations.up, inventory, file.path)])
    return copies.restore(backend, inventory.root, file, sources)
