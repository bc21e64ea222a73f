"""Puts an asset's files into a location from a copy that is verified on the way."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from attrs import frozen

from gumleaf.base.progress import Meter
from gumleaf.base.streams import ahead, sha256
from gumleaf.storage import ocfl, reading
from gumleaf.storage.backend import Backend, Cold, Mismatch, Missing, Source, Unreadable, get_each, misread
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import INVENTORY, SIDECAR, Inventory


@frozen
class Expected:
    """A file that every copy of an object must have."""

    path: str
    sha256: str
    data: bytes | None = None
    """Where the right bytes are at hand already."""


def expected_files(locations: Locations, inventory: Inventory, since: int = 1) -> Iterator[Expected]:
    """In an order that is safe to write in: content, then the inventories that name it."""
    versions = inventory.versions[since - 1 :]
    for file in dict.fromkeys(file for version in versions for file in (*version.files.values(), *version.added)):
        yield Expected(file.path, file.sha256)
    for version in versions:
        found = reading.version_inventory(locations.up, inventory.asset_id, version.number, [inventory])
        if not found or found.versions != inventory.versions[: version.number]:  # A deletion may have outdated it.
            found = ocfl.as_of(inventory, version.number)
        yield from _inventory_files(f"v{version.number}/", found)
    yield _known(*ocfl.DECLARATION)
    yield from _inventory_files("", inventory)


def _inventory_files(folder: str, inventory: Inventory) -> Iterator[Expected]:
    yield _known(folder + INVENTORY, inventory.data)
    yield _known(folder + SIDECAR, ocfl.sidecar(inventory.data))


def _known(path: str, data: bytes) -> Expected:
    return Expected(path, hashlib.sha256(data).hexdigest(), data)


def digest_in(backend: Backend, key: str, size: int | None = None) -> str | None:
    """As read from the medium. None if the file is missing or unreadable."""
    with suppress(Missing, Unreadable):
        chunks = backend.read(key, fresh=True)
        return sha256(Meter("Reading back", size).counting(ahead(chunks, size)) if size else chunks)
    return None


def if_flawless(locations: Locations, asset_id: str, max_bytes: int) -> tuple[Inventory, int] | None:
    """The inventory and the bytes read, if each copy has just the files that it should, and each is right."""
    root = ocfl.object_root(asset_id)
    first, *others = (backend.walk(root) for backend in locations.up)
    if INVENTORY not in first or sum(first.values()) > max_bytes or any(listing != first for listing in others):
        return None
    keys = [f"{root}/{path}" for path in first]
    held = dict(zip(first, get_each(locations.primary, keys), strict=True))
    if any(get_each(backend, keys) != list(held.values()) for backend in locations.up[1:]):
        return None
    with suppress(ValueError, LookupError, TypeError, AttributeError):  # Nothing has vouched for the inventory yet.
        inventory = ocfl.parse(held[INVENTORY] or b"")
        expected = {file.path: file.sha256 for file in expected_files(locations, inventory)}
        found = {path: data is not None and sha256([data]) for path, data in held.items()}
        if inventory.asset_id == asset_id and found == expected:
            return inventory, sum(first.values()) * len(locations.up)
    return None


def restore(target: Backend, root: str, file: Expected, sources: Iterable[Source]) -> bool:
    """Writes the right bytes and reads them back. False, with nothing changed, if every source proves bad."""
    key = f"{root}/{file.path}"
    if file.data is not None:
        target.replace(key, [file.data], size := len(file.data))
    else:
        for source in sources:
            with suppress(Missing, Unreadable, Cold, Mismatch):
                chunks, size = reading.verified(source.chunks(), file.sha256), source.size
                target.replace(key, Meter("Copying", size).counting(ahead(chunks, size)), size)
                break
        else:
            return False
    if sha256(ahead(target.read(key, fresh=True), size)) != file.sha256:
        raise misread(target, key)
    return True


def fill(locations: Locations, inventory: Inventory) -> None:
    """Brings locations that lag behind, such as one added later, up to date before a commit builds on them."""
    listings = {backend: backend.walk(inventory.root) for backend in locations.prompt}

    def sources(path: str) -> Iterator[Source]:
        def those_in(backends: Iterable[Backend]) -> Iterator[Source]:
            for backend in backends:
                if (size := (listings.get(backend) or backend.walk(inventory.root)).get(path)) is not None:
                    yield Source.copy_in(backend, f"{inventory.root}/{path}", size)

        yield from those_in(listings)
        yield from those_in(backend for backend in locations.with_late.up if backend not in listings)

    latest = f"v{inventory.head.number}/{SIDECAR}"
    for target in (backend for backend, listing in listings.items() if not {INVENTORY, latest} <= listing.keys()):
        for file in expected_files(locations, inventory):
            if file.path not in listings[target]:
                # What no copy has any more is for the audit to report. It must not keep a new version out.
                restore(target, inventory.root, file, sources(file.path))
