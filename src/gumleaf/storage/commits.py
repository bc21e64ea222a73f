"""Commits, and the recovery of attempts that never finished.

`docs/programmers/storage.md` derives this order from the invariants.

1. Create the attempt's `.open` marker in the primary.
2. Write the content and its parity to every location, and read it back.
3. Create the `.verdict` marker, holding the new inventory. A cleaner races for the same marker with ABANDON.
4. Check that `.open` is still there. A cleaner removes it before its verdict, so a late writer cannot slip through.
5. Create `vN/inventory.json` in the primary. This is the commit point.
6. Publish the inventory everywhere, update the catalogue, and only then remove the markers.
"""

import hashlib
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Protocol

from gumleaf.base import spill, stopping
from gumleaf.base.problems import Code, GumleafError, fault
from gumleaf.base.progress import Meter
from gumleaf.base.streams import ahead, read_from_start, sha256, tap
from gumleaf.storage import copies, fence, ocfl, parity, reading
from gumleaf.storage.attempts import Attempt
from gumleaf.storage.backend import Backend, Missing, get, misread, put, put_once
from gumleaf.storage.locations import Locations, require_create_only
from gumleaf.storage.ocfl import INVENTORY, SIDECAR, Inventory, NextVersion, StoredFile

ABANDON = b"abandon\n"


class Payload(Protocol):
    @property
    def size(self) -> int: ...

    def chunks(self) -> Iterator[bytes]: ...

    def matches(self, stored: Iterable[bytes]) -> bool:
        """Whether what was read back is right, by digests that were taken before the bytes were sent."""


class Written:
    """A payload in a temporary file."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._file = spill.temporary_file()
        weakref.finalize(self, self._file.close)
        self._digest = sha256(tap(chunks, self._file.write))
        self._file.flush()
        self.size = self._file.tell()

    def chunks(self) -> Iterator[bytes]:
        yield from read_from_start(self._file.fileno())  # As a generator, it keeps the file from being closed.

    def matches(self, stored: Iterable[bytes]) -> bool:
        return sha256(stored) == self._digest


def commit(
    locations: Locations,
    previous: Inventory | None,
    attempt: Attempt,
    payloads: Mapping[str, Payload],
    version: NextVersion,
    *,
    with_parity: bool,
) -> Inventory:
    """Returns once all but the late locations have it. The caller updates the catalogue, and then calls `close`."""
    if previous:
        copies.fill(locations.require_all(), previous)

    def write() -> Inventory:
        written = write_payloads(locations, attempt, payloads, with_parity)
        return ocfl.extended(previous, attempt.asset_id, version, written)

    return carry_out(locations, attempt, write)


def carry_out(locations: Locations, attempt: Attempt, write: Callable[[], Inventory]) -> Inventory:
    """The steps of a commit, of which `write` is the second. It returns the inventory that names what it wrote."""
    primary = locations.require_all().primary
    require_create_only(primary, is_ours=True)
    inventory = None
    try:
        primary.create(attempt.open_key, [b"open\n"], 5)
        inventory = write()
        for backend in locations.prompt:
            locations.require_unchanged(backend)
        require_create_only(primary)  # Writing may have taken hours.
        stopping.point_of_no_return()
        if not (
            put_once(primary, attempt.verdict_key, inventory.data)
            and get(primary, attempt.open_key) is not None
            and _reach_commit_point(primary, inventory)
        ):
            raise fault(Code.BUSY, "Another writer took over this asset meanwhile. Try again.")
        _publish(locations, inventory)
    except (Exception, stopping.Stopped):
        # What cannot be settled now keeps its markers for the next run.
        with suppress(GumleafError), fence.lifted(), stopping.unheeded():
            if not resolve(locations, attempt, attempt.number - 1):
                close(locations, attempt)
            elif inventory:
                return inventory
        raise
    return inventory


def write_payloads(
    locations: Locations, attempt: Attempt, payloads: Mapping[str, Payload], with_parity: bool
) -> dict[str, StoredFile]:
    if not with_parity:
        return {name: _write(locations, attempt, name, payload) for name, payload in payloads.items()}
    writer = parity.Writer({name: payload.size for name, payload in payloads.items()})
    written = {name: _write(locations, attempt, name, payloads[name], writer.update) for name in sorted(payloads)}
    writer.finish()
    name = parity.name_for(attempt.number)
    return written | {name: _write(locations, attempt, name, writer)}


def _write(
    locations: Locations, attempt: Attempt, name: str, payload: Payload, *sinks: Callable[[bytes], None]
) -> StoredFile:
    """The sinks see the bytes once, on their way to the primary."""
    key = f"{attempt.folder}/{name}"
    digest = hashlib.sha256()
    for backend in locations.prompt:
        is_first = backend is locations.primary
        chunks = ahead(tap(payload.chunks(), *([digest.update] if is_first else [])), payload.size)
        chunks = tap(chunks, *sinks) if is_first else chunks
        backend.create(key, Meter("Storing", payload.size).counting(chunks), payload.size)
        stored = Meter("Reading back", payload.size).counting(ahead(backend.read(key, fresh=True), payload.size))
        with suppress(Missing):
            if payload.matches(stored) if is_first else sha256(stored) == digest.hexdigest():
                continue
        raise misread(backend, key)
    return StoredFile(f"{attempt.content}/{name}", digest.hexdigest())


def _reach_commit_point(primary: Backend, inventory: Inventory) -> bool:
    return put_once(primary, f"{inventory.root}/v{inventory.head.number}/{INVENTORY}", inventory.data)


def _publish(locations: Locations, inventory: Inventory) -> None:
    """Safe to repeat, and safe to do late."""
    folder = f"{inventory.root}/v{inventory.head.number}"
    for backend in locations.prompt:
        files = {f"{folder}/{INVENTORY}": inventory.data} if backend is not locations.primary else {}
        files[f"{folder}/{SIDECAR}"] = ocfl.sidecar(inventory.data)
        if inventory.head.number == 1:
            files[f"{inventory.root}/{ocfl.DECLARATION[0]}"] = ocfl.DECLARATION[1]
        for key, data in files.items():
            if not put_once(backend, key, data):
                raise misread(backend, key)
    publish_root(locations, inventory)


def publish_root(locations: Locations, inventory: Inventory) -> None:
    """A writer that slept through later commits must leave the root at the latest, so it looks before and after."""
    published = None
    while (latest := _latest(locations, published or inventory)) is not published:
        root = {f"{latest.root}/{INVENTORY}": latest.data, f"{latest.root}/{SIDECAR}": ocfl.sidecar(latest.data)}
        for backend in locations.prompt:
            for key, data in root.items():
                put(backend, key, data)
        wrong = [
            (backend, key) for backend in locations.prompt for key, data in root.items() if get(backend, key) != data
        ]
        if wrong and _latest(locations, latest) is latest:
            raise misread(*wrong[0])
        published = latest


def _latest(locations: Locations, inventory: Inventory) -> Inventory:
    while get(locations.primary, f"{inventory.root}/v{inventory.head.number + 1}/{SIDECAR}") and (
        newer := reading.version_inventory(locations.prompt, inventory.asset_id, inventory.head.number + 1)
    ):
        inventory = newer
    return inventory


def resolve(locations: Locations, attempt: Attempt, at_least: int) -> bool:
    """Rolls an attempt forward, or fences and discards it. Its writer may still be alive. True if it is committed."""
    primary = locations.require_all().primary
    primary.create(attempt.verdict_key, [ABANDON], len(ABANDON))
    verdict = get(primary, attempt.verdict_key)
    may_commit = verdict not in (None, ABANDON) and get(primary, attempt.open_key) is not None
    for backend in locations.prompt:
        locations.require_unchanged(backend)
    require_create_only(primary)
    stored = reading.find(locations.without_late, attempt.asset_id, at_least)
    if stored and stored.head.number >= attempt.number:
        if stored.versions[attempt.number - 1].attempt == attempt.id:
            if own := reading.version_inventory(locations.prompt, attempt.asset_id, attempt.number, [stored]):
                _publish(locations, own)
            return True
    elif verdict and may_commit and _reach_commit_point(primary, inventory := ocfl.parse(verdict)):
        _publish(locations, inventory)
        return True
    root = ocfl.object_root(attempt.asset_id)
    for backend in locations.prompt:
        for path in filter(attempt.has_written, backend.walk(root)):
            backend.delete(f"{root}/{path}")
        backend.tidy(attempt.folder)
    return False


def close(locations: Locations, attempt: Attempt) -> None:
    locations.primary.delete(attempt.open_key)
    locations.primary.delete(attempt.verdict_key)
    locations.note_change()
