"""Turns one copy of an object into the history that a deletion has left. This is the only code that destroys holdings.

`docs/storage.md` derives the order: verify the new files, erase the old ones, and write the root inventory last.
"""

import re
from contextlib import suppress

from gumleaf.base.problems import Code, fault
from gumleaf.base.streams import sha256
from gumleaf.storage import copies, mending, ocfl, reading
from gumleaf.storage.backend import Backend, Missing, Source, Unreadable, get
from gumleaf.storage.copies import Expected
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import INVENTORY, Inventory

_VERSION = re.compile(r"v(\d+)/")
_REWRITTEN = re.compile(r"/content/[^/]*-for([0-9a-f]{8})[0-9a-f]{8}/")


def suffix_for(request_id: str, attempt: str) -> str:
    """Ends the name of each folder that a deletion writes in an earlier commit."""
    return f"for{request_id[:8]}{attempt}"


def has_switched(backend: Backend, asset_id: str, request_id: str) -> bool:
    with suppress(Unreadable):
        return f"/content/{request_id}-".encode() in (get(backend, f"{ocfl.object_root(asset_id)}/{INVENTORY}") or b"")
    return False


def planned(locations: Locations, asset_id: str, request_id: str) -> Inventory | None:
    """The latest inventory that has this deletion's tombstone, if its commit point has been reached."""
    root, mark = ocfl.object_root(asset_id), f"/content/{request_id}-".encode()
    numbers = {int(found[1]) for b in locations.up for path in b.walk(root) if (found := _VERSION.match(path))}
    for number in sorted(numbers, reverse=True):
        if inventory := reading.version_inventory(locations.up, asset_id, number):
            return inventory if mark in inventory.data else None
        with suppress(ValueError, LookupError, Unreadable):  # It has no digest file yet.
            unvouched = ocfl.parse(get(locations.primary, f"{root}/v{number}/{INVENTORY}") or b"")
            if unvouched.head.attempt.startswith(request_id):
                return unvouched
    return None


def switch(locations: Locations, backend: Backend, inventory: Inventory, request_id: str) -> None:
    """Safe to repeat."""
    root, expected = inventory.root, list(copies.expected_files(locations, inventory))
    locations.require_writable(backend)
    listing = backend.walk(root)
    doomed = _doomed(listing, inventory, {file.path for file in expected}, request_id)
    if doomed or not has_switched(backend, inventory.asset_id, request_id):
        for file in (file for file in expected if file.data is None):
            _provide(locations, backend, inventory, file, listing)
        # Without this, a process that has slept through a later commit would put an older history back.
        if planned(locations, inventory.asset_id, request_id) != inventory:
            raise fault(Code.BUSY, "The asset has changed meanwhile.")
        for path in doomed:
            backend.delete(f"{root}/{path}")
    known = (file for file in expected if file.data is not None)
    for file in sorted(known, key=lambda file: file.path == INVENTORY):
        if _digest(backend, f"{root}/{file.path}") != file.sha256:
            copies.restore(backend, root, file, [])
    backend.tidy(root)
    if left := _doomed(backend.walk(root), inventory, {file.path for file in expected}, request_id):
        raise fault(Code.STORAGE_UNAVAILABLE, f"{left[0]} is still there after it was deleted.", backend.name)


def _doomed(listing: dict[str, int], inventory: Inventory, expected: set[str], request_id: str) -> list[str]:
    """All that the inventory does not name, but for the records of repairs and what a later writer is at."""

    def is_doomed(path: str) -> bool:
        version, rewritten = _VERSION.match(path), _REWRITTEN.search(path)
        if path in expected or path.startswith("logs/repair-"):
            return False
        if version and rewritten and rewritten[1] != request_id[:8]:  # Another deletion's: an earlier or a later one.
            return any(one.attempt.startswith(rewritten[1]) for one in inventory.versions)
        return not version or int(version[1]) <= inventory.head.number

    return sorted(filter(is_doomed, listing))


def _provide(
    locations: Locations, backend: Backend, inventory: Inventory, file: Expected, listing: dict[str, int]
) -> None:
    """What was written again replaces files that are about to go, so it must be whole here first."""
    key, is_rewritten = f"{inventory.root}/{file.path}", bool(_REWRITTEN.search(file.path))
    if file.path in listing and (not is_rewritten or _digest(backend, key) == file.sha256):
        return
    others = [other for other in locations.up if other is not backend]
    sources = [Source.copy_in(other, key, other.walk(inventory.root).get(file.path, 0)) for other in others]
    sources += filter(None, [mending.guess(locations.up, inventory, file.path)])
    if not copies.restore(backend, inventory.root, file, sources) and is_rewritten:
        raise fault(Code.COPY_DAMAGED, f"No copy of {file.path} is whole, so what it replaces stays.", backend.name)


def _digest(backend: Backend, key: str) -> str | None:
    with suppress(Missing, Unreadable):
        return sha256(backend.read(key, fresh=True))
    return None
