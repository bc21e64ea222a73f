"""Reads assets from whichever copy is good. Nothing unverified leaves here without an error after it."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, product
from typing import TypeVar

from attrs import evolve

from gumleaf.base.problems import Code, Damage, Problem, SystemFault
from gumleaf.base.streams import tap
from gumleaf.storage import attempts, markers, mending, ocfl, ranges
from gumleaf.storage.backend import Backend, Mismatch, Missing, Unreadable, get
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import INVENTORY, SIDECAR, Inventory, StoredFile
from gumleaf.storage.ranges import Span

T = TypeVar("T")
_DAMAGE = (Code.COPY_DAMAGED, Code.COPY_MISSING)
_RUN_THE_AUDIT = "Run `gumleaf audit`."
_PAST_MENDING = "No copy or parity mends it. Restore a backup, or send the SIP again."
_OTHER_COPY = "Another copy was used."
_VERSION_INVENTORY = re.compile(r"v(\d+)/inventory\.json(\.sha256)?")


class NoInventory(Damage):
    """Every location has answered, and none has a sound inventory for the latest commits."""

    def __init__(self, root: str, number: int, intact: Inventory | None, *, has_traces: bool) -> None:
        message = f"No copy has a sound inventory for commit {number}."
        super().__init__([Problem(Code.COPY_DAMAGED, f"{root}/v{number}/{INVENTORY}", message)])
        self.number, self.intact, self.has_traces = number, intact, has_traces
        """Without traces in storage, only the catalogue tells that there was such a commit."""


def verified(chunks: Iterable[bytes], sha256: str) -> Iterator[bytes]:
    """Raises Mismatch after the last chunk, so a consumer must not show what it got before it has read all."""
    digest = hashlib.sha256()
    yield from tap(chunks, digest.update)
    if digest.hexdigest() != sha256:
        raise Mismatch


def find(locations: Locations, asset_id: str, at_least: int = 0) -> Inventory | None:
    """The asset's latest inventory. `at_least` is the commit that the catalogue knows of.

    Never None, and never an older inventory, where the truth could not be established. The late locations are asked
    only for a commit that the others should have, and cannot give.
    """
    try:
        return _find(locations, asset_id, at_least)
    except (NoInventory, SystemFault) as error:
        if (isinstance(error, SystemFault) and not at_least) or locations.with_late is locations:
            raise
        found = _find(locations.with_late, asset_id, at_least)
        if isinstance(error, NoInventory):
            problem = evolve(error.problems[0], message=f"Only a late location has the latest commit. {_RUN_THE_AUDIT}")
            locations.report_damage(asset_id, [backend.name for backend in locations.up], problem)
        return found


def _find(locations: Locations, asset_id: str, at_least: int) -> Inventory | None:
    root = ocfl.object_root(asset_id)
    down = list(locations.down)
    roots: dict[Backend, Inventory | None] = {}
    newest = 0
    for backend in locations.up:
        try:
            listing = backend.walk(root)
            roots[backend] = root_inventory(backend, asset_id) if listing else None
        except SystemFault as error:
            down += error.problems
            continue
        numbers = [int(match[1]) for path in listing if (match := _VERSION_INVENTORY.fullmatch(path))]
        was_committed = not {ocfl.DECLARATION[0], INVENTORY, SIDECAR}.isdisjoint(listing)
        newest = max(newest, was_committed, *numbers, *([found.head.number] if (found := roots[backend]) else []))
    latest, lost = None, 0
    for number in range(max(newest, at_least), 0, -1):
        if latest := version_inventory(list(roots), asset_id, number, roots.values()):
            _require_one_history(locations, latest, roots)
            break
        # A commit that is still being published is not damage. Its writer may have finished meanwhile, so look again.
        is_open = any(attempt.number == number for b in roots for attempt in attempts.unfinished(b, asset_id))
        if latest := version_inventory(list(roots), asset_id, number):
            break
        if not is_open or number <= at_least:
            lost = max(lost, number)
    if (down and latest is None) or (lost and (down or locations.away)):
        raise SystemFault([*down, *locations.away])
    if lost:
        for backend in roots:
            locations.require_unchanged(backend)
        raise NoInventory(root, lost, latest, has_traces=newest > (latest.head.number if latest else 0))
    return latest


def _require_one_history(locations: Locations, latest: Inventory, roots: Mapping[Backend, Inventory | None]) -> None:
    def differs(one: Inventory) -> bool:
        """A copy from the other side of a deletion or a loss has another history by right, until it is settled."""
        if not any(version.gives_way for version in (*one.versions, *latest.versions)):
            return not latest.continues(one)
        pairs = zip(one.versions, latest.versions, strict=False)
        return any(its.at != ours.at and not (its.gives_way or ours.gives_way) for its, ours in pairs)

    others = [backend.name for backend, one in roots.items() if one and differs(one)]
    if others:
        message = (
            f"This copy of {latest.asset_id} has another history than the others. Nothing was changed; compare them."
        )
        conflicts = [Problem(Code.COPY_CONFLICT, name, message) for name in others]
        locations.report_damage(latest.asset_id, others, conflicts[0])
        raise Damage(conflicts)


def root_inventory(backend: Backend, asset_id: str) -> Inventory | None:
    """What one copy takes to be the latest."""
    return _vouched([backend], asset_id, [ocfl.object_root(asset_id)])


def version_inventory(
    backends: Sequence[Backend], asset_id: str, number: int, at_hand: Iterable[Inventory | None] = ()
) -> Inventory | None:
    """The inventory of one commit. While that is the latest, the object's root holds a twin of it."""
    root = ocfl.object_root(asset_id)
    ready = next((inventory for inventory in at_hand if inventory and inventory.head.number == number), None)
    return ready or _vouched(backends, asset_id, [f"{root}/v{number}", root], number)


def _vouched(
    backends: Sequence[Backend], asset_id: str, folders: list[str], number: int | None = None
) -> Inventory | None:
    """An inventory that a digest file confirms, or failing that its twin."""

    def first_of(candidates: Iterable[bytes]) -> Inventory | None:
        for data in candidates:
            with suppress(ValueError, LookupError):
                inventory = ocfl.parse(data)
                if inventory.asset_id == asset_id and number in (None, inventory.head.number):
                    return inventory
        return None

    found: dict[str, list[bytes]] = {folder: [] for folder in folders}
    sidecars: list[bytes] = []
    for folder in folders:
        for backend in backends:
            found[folder] += filter(None, [_if_readable(backend, f"{folder}/{INVENTORY}")])
            sidecars += filter(None, [_if_readable(backend, f"{folder}/{SIDECAR}")])
            if inventory := first_of(data for data in chain(*found.values()) if ocfl.sidecar(data) in sidecars):
                return inventory
    pairs = list(product(*found.values())) if len(folders) == 2 else []
    mixed = (data for pair in pairs for data in mending.mixtures(*pair) if ocfl.sidecar(data) in sidecars)
    # Digest files that agree with each other outweigh twins that do.
    twins = (one for one, other in pairs if one == other and len(set(sidecars)) == len(sidecars))
    return first_of(chain(mixed, twins))


def _if_readable(backend: Backend, key: str) -> bytes | None:
    try:
        return get(backend, key)
    except Unreadable:
        markers.read(backend)  # If this fails too, it is an outage.
        return None


class ObjectReader:
    """Reads the files of one asset, turning to the next copy when one fails, then to parity, then to the late ones."""

    def __init__(self, locations: Locations, inventory: Inventory, *, may_mend: bool = True) -> None:
        self.locations, self.inventory, self.may_mend = locations, inventory, may_mend
        self._failures = dict.fromkeys(locations.down, _OTHER_COPY)

    @property
    def warnings(self) -> list[Problem]:
        return [Problem(p.code, p.path, f"{p.message} {way_round}") for p, way_round in self._failures.items()]

    def went_round(self, damage: Damage, how: str) -> None:
        self._failures |= dict.fromkeys(damage.problems, how)

    def fetch(self, file: StoredFile, consume: Callable[[Iterator[bytes]], T], span: Span | None = None) -> T:
        """Calls `consume` once for each copy tried. With a span, the digest is that span's."""
        key = f"{self.inventory.root}/{file.path}"
        failures, damaged, tried = list(self.locations.down), list[Backend](), set[Backend]()
        for where in self._rounds():
            for backend in (backend for backend in where.up if backend not in tried):
                try:
                    result = _consumed(verified(self._read(backend, key, span), file.sha256), consume)
                except _Down as error:
                    failures += error.problems
                except (Missing, Mismatch, Unreadable, EOFError) as error:
                    failures += (blamed := self._blame(where, backend, file, error))
                    damaged += [backend] if blamed[0].code in _DAMAGE else []
                else:
                    self._failures |= dict.fromkeys(failures, _OTHER_COPY)
                    return result
            may_mend, tried = self.may_mend and set(damaged) - tried, set(where.up)
            if may_mend and (guess := mending.guess(damaged, self.inventory, file.path, span)):
                with suppress(Mismatch, EOFError):
                    result = _consumed(verified(guess.chunks(), file.sha256), consume)
                    self._failures |= dict.fromkeys(failures, "It was mended as it was read, and verified.")
                    return result
        cold = [problem for problem in failures if problem.code == Code.COPY_COLD]
        cold = mending.needs_recalled(where.up, self.inventory, file.path) or cold
        failures = [*cold, *(problem for problem in failures if problem.code != Code.COPY_COLD), *where.away]
        if not all(problem.code in _DAMAGE for problem in failures):
            raise SystemFault(failures)
        advice = _PAST_MENDING if self.may_mend else _RUN_THE_AUDIT
        raise Damage(Problem(one.code, one.path, one.message.replace(_RUN_THE_AUDIT, advice)) for one in failures)

    def _rounds(self) -> Iterator[Locations]:
        yield self.locations.without_late
        if self.locations.late:
            yield self.locations.with_late

    def fetch_part(self, file: StoredFile, consume: Callable[[Iterator[bytes]], T], span: Span, part: Span) -> T:
        """As `fetch`, for a part of the span. If a block or its digest is damaged, the whole span shows which."""
        for backend in self.locations.up:
            with suppress(Missing, Mismatch, EOFError, SystemFault):
                if chunks := ranges.verified(backend, self.inventory, file.path, span[0] + part[0], part[1]):
                    return consume(chunks)
        return self.fetch(file, lambda chunks: consume(ranges.cut(chunks, *part)), span)

    def small(self, file: StoredFile) -> bytes:
        return self.fetch(file, b"".join)

    def _read(self, backend: Backend, key: str, span: Span | None) -> Iterator[bytes]:
        try:
            yield from backend.read(key, *(span or ()))
        except Unreadable:
            raise
        except SystemFault as error:
            raise _Down(error.problems) from None

    def _blame(self, where: Locations, backend: Backend, file: StoredFile, error: Exception) -> Sequence[Problem]:
        key = f"{self.inventory.root}/{file.path}"
        try:
            where.require_unchanged(backend)
        except SystemFault as outage:
            return outage.problems
        if (
            isinstance(error, Missing)
            and backend.name in where.late
            and file not in self.inventory.files_as_of(where.reached(self.inventory.asset_id, backend.name))
        ):
            return [
                Problem(Code.COPY_MISSING, f"{backend.name}/{key}", "This late location does not have the file yet.")
            ]
        code, state = (Code.COPY_MISSING, "missing") if isinstance(error, Missing) else (Code.COPY_DAMAGED, "damaged")
        problem = Problem(code, f"{backend.name}/{key}", f"This stored file is {state}. {_RUN_THE_AUDIT}")
        self.locations.report_damage(self.inventory.asset_id, [backend.name], problem)
        return [problem]


def _consumed(chunks: Iterator[bytes], consume: Callable[[Iterator[bytes]], T]) -> T:
    """Reads to the end, which is where a digest is compared."""
    result = consume(chunks)
    for _ in chunks:
        pass
    return result


class _Down(SystemFault):
    """The copy's fault, as against one of the consumer's own."""
