"""Which storage locations are this archive's, which are reachable, and which is the primary."""

import uuid
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Protocol

from attrs import evolve, frozen

from gumleaf.base.problems import Code, Problem, SystemFault, UsageError, fault
from gumleaf.model.records import FORMAT_VERSION
from gumleaf.storage import markers, ocfl
from gumleaf.storage.backend import PROBE, Backend, put
from gumleaf.storage.markers import MARKER, TWIN, Marker
from gumleaf.storage.ownership import Owner, Place, is_left_behind

MARKERS_LOCK = "locations"
NO_ARCHIVE = Problem(Code.STORAGE_UNAVAILABLE, "", "No location holds an archive. Is it mounted?")
_FACT = "storage"
_UNUSED = {"lost+found", ".DS_Store", ".snapshot", ".zfs"}


class Memory(Protocol):
    """The catalogue."""

    is_postgres: bool
    name: str
    home: Place

    def fact(self, key: str) -> str | None: ...
    def set_fact(self, key: str, value: str) -> None: ...
    def lock(self, name: str) -> AbstractContextManager[object]: ...


DamageListener = Callable[[str, Sequence[str], Problem], None]
"""Is told the asset, the locations whose copies are damaged, and what was found."""


@frozen
class Locations:
    up: tuple[Backend, ...]
    """The primary first."""
    markers: dict[str, Marker]
    down: tuple[Problem, ...]
    has_primary: bool
    shared: dict[str, Problem]
    """Locations, and a catalogue, that serve the archive of which this one is a copy. They are only read."""
    report_damage: DamageListener = lambda *_: None
    note_change: Callable[[], None] = lambda: None
    """Is called once there is something new for the late and cold locations."""
    reached: Callable[[str, str], int] = lambda *_: 0
    """Given an asset and a late location, the commit that this has been brought up to."""
    late: frozenset[str] = frozenset()
    """The names of those that no commit waits for. They are among `up` only in `with_late`, and never in `down`."""
    away: tuple[Problem, ...] = ()
    """Of the late ones that do not answer."""
    _open_late: "Callable[[], Locations] | None" = None

    @property
    def with_late(self) -> "Locations":
        """The first call asks them, which takes a while if one is out of reach."""
        if self._open_late is None:
            return self
        late = self._open_late()
        return evolve(self, up=self.up + late.up, markers=late.markers | self.markers, away=late.down, open_late=None)

    @property
    def without_late(self) -> "Locations":
        if self._open_late or not self.late:
            return self
        late = evolve(self, up=self.up[len(self.prompt) :], down=self.away)
        return evolve(self, up=self.prompt, away=(), open_late=lambda: late)

    @property
    def prompt(self) -> tuple[Backend, ...]:
        """Those that answer, and that every commit goes to."""
        return tuple(backend for backend in self.up if backend.name not in self.late)

    @property
    def late_up(self) -> tuple[Backend, ...]:
        return tuple(backend for backend in self.up if backend.name in self.late)

    @property
    def are_all_here(self) -> bool:
        return not (self.down or self.away or self._open_late)

    @property
    def primary(self) -> Backend:
        return self.up[0]

    @property
    def answering(self) -> "Locations":
        """As if there were no others. Only a deletion goes on while a location is away."""
        return evolve(self, down=())

    @property
    def left_behind(self) -> list[Problem]:
        """Of all that serves the archive of which this one is a copy. A late location that does counts as away."""
        return [*self.shared.values(), *(one for one in self.away if one.code == Code.ARCHIVE_COPIED)]

    def require_any(self) -> "Locations":
        """An archive that is not mounted must not pass for an empty one."""
        if not self.up:
            raise SystemFault([*self.down, *self.away] or [NO_ARCHIVE])
        return self

    def require_all(self) -> "Locations":
        """Writing needs every copy but the late ones."""
        self.require_own()
        if self.down:
            raise SystemFault(self.down)
        if not self.has_primary:
            message = "No configured location is the primary. Add it back, or run `gumleaf promote LOCATION`."
            raise fault(Code.STORAGE_UNAVAILABLE, message)
        return self

    def require_own(self) -> None:
        if self.shared:
            raise SystemFault(self.shared.values())

    def require_writable(self, backend: Backend) -> None:
        if backend.name in self.shared:
            raise SystemFault([self.shared[backend.name]])
        self.require_unchanged(backend)

    def require_unchanged(self, backend: Backend) -> None:
        """A disk that was unmounted since it was opened looks like an empty one, and even takes writes."""
        before, after = self.markers[backend.name], markers.read(backend)
        if not after or (after.location_id, after.generation) != (before.location_id, before.generation):
            raise fault(
                Code.STORAGE_UNAVAILABLE, "This location went away or changed its role meanwhile.", backend.name
            )

    def require_a_deciding_primary(self) -> None:
        """Before each write that decides something."""
        self.require_writable(self.primary)
        require_create_only(self.primary)


def open_all(
    backends: Sequence[Backend], late: frozenset[str], memory: Memory, *, set_up: bool, may_begin: bool = True
) -> Locations:
    """With `set_up`, empty locations that the archive has never used become its own.

    Without `may_begin`, they do so only if another answers.
    """
    prompt = [backend for backend in backends if backend.name not in late]
    found, fresh, known = _survey(prompt, memory)
    if late and not found.has_primary and not found.down:
        everywhere, _, known_anywhere = _survey(backends, memory)
        if everywhere.has_primary:
            message = "The primary cannot be late. Take it off storage.later, or promote another first."
            raise fault(Code.SETTINGS_INVALID, message, everywhere.primary.name)
        if known_anywhere:  # A late copy is all that tells that this is no new archive.
            down = (problem for problem in everywhere.down if problem.path not in late)
            found, set_up = evolve(found, down=tuple(down)), False
    if set_up and (may_begin or found.up):
        found = _set_up(prompt, memory, found, fresh, known)
    opener = cache(partial(_open_late, backends, late, memory, set_up and found.has_primary))
    return evolve(found, late=late, open_late=opener if late else None)


def _open_late(backends: Sequence[Backend], late: frozenset[str], memory: Memory, set_up: bool) -> Locations:
    """One that serves another home is as if it were away."""
    found, fresh, known = _survey(backends, memory)
    failures: tuple[Problem, ...] = ()
    try:
        found = _set_up(backends, memory, found, fresh, known) if set_up else found
    except SystemFault as error:
        failures = error.problems
    down = {one.path: one for one in (*failures, *found.down, *found.shared.values()) if one.path in late}
    up = (backend for backend in found.up if backend.name in late - down.keys())
    return evolve(found, up=tuple(up), down=tuple(down.values()))


def _set_up(
    backends: Sequence[Backend], memory: Memory, found: Locations, fresh: list[Backend], known: Marker | None
) -> Locations:
    if found.shared:
        return found
    if fresh and (found.has_primary or (known is None and not found.down)):
        with memory.lock(MARKERS_LOCK):
            found, fresh, known = _survey(backends, memory)
            for backend in fresh if found.has_primary or (known is None and not found.down) else ():
                known = _mark(backend, known)
            found, fresh, known = _survey(backends, memory)
    if known and found.has_primary:
        _remember(found, known, memory)
    return found


def _survey(backends: Sequence[Backend], memory: Memory) -> tuple[Locations, list[Backend], Marker | None]:
    """The locations, those of them that are new, and all that the markers and the catalogue know together."""
    remembered = _remembered(memory)  # First, since it never knows of a location before that has its marker.
    marked: dict[str, Marker] = {}
    down: dict[str, Problem] = {}
    for backend in backends:
        try:
            if marker := markers.read(backend):
                marked[backend.name] = marker
        except SystemFault as error:
            down[backend.name] = error.problems[0]
    witnesses = [*([remembered] if remembered else []), *marked.values()]
    witnesses = [marker for marker in witnesses if marker.archive_id == witnesses[0].archive_id]
    used = tuple(sorted({name for marker in witnesses for name in marker.locations}))
    known = (
        max(witnesses, key=lambda m: (m.generation, m.primary)).model_copy(update={"locations": used})
        if witnesses
        else None
    )
    up: list[Backend] = []
    fresh: list[Backend] = []
    for backend in (backend for backend in backends if backend.name not in down):
        marker = marked.get(backend.name)
        if marker and known and marker.archive_id != known.archive_id:
            cause = "This location belongs to another archive. Check what is mounted there."
        elif marker and any(marked[other.name].location_id == marker.location_id for other in up):
            cause = f"This has the id of another location. If it is a copy of that, delete its {MARKER} and adopt it."
        elif marker:
            up.append(backend)
            continue
        elif backend.name in used:
            cause = f"{MARKER} is missing. Mount the location, or if it was replaced run `gumleaf adopt LOCATION`."
        elif holds_something(backend):
            if markers.read(backend):  # Another process has just set it up, and has begun to write.
                return _survey(backends, memory)
            cause = (
                f"This location is not empty and has no {MARKER}. Name an empty one, or run `gumleaf adopt LOCATION`."
            )
        else:
            fresh.append(backend)
            continue
        down[backend.name] = Problem(Code.STORAGE_UNAVAILABLE, backend.name, cause)
    primaries = [b for b in up if known and marked[b.name].primary and marked[b.name].generation == known.generation]
    if known and not primaries:  # An archive whose primary is away must not start afresh in an empty folder.
        cause = "This location is empty, and the archive's primary is not among those that answer."
        down |= {backend.name: Problem(Code.STORAGE_UNAVAILABLE, backend.name, cause) for backend in fresh}
    up.sort(key=lambda backend: backend not in primaries)
    primary = primaries[0] if len(primaries) == 1 else None
    shared = _shared(up, primary, marked, remembered, memory)
    return Locations(tuple(up), marked, tuple(down.values()), primary is not None, shared), fresh, known


def _remembered(memory: Memory) -> Marker | None:
    return Marker.model_validate_json(text) if (text := memory.fact(_FACT)) else None


def has_known_a_primary(memory: Memory) -> bool:
    """False for a catalogue that was made after the primary was lost."""
    return bool((remembered := _remembered(memory)) and remembered.primary)


def _owner(backend: Backend, primary: Backend | None, memory: Memory) -> Owner:
    place = Place.of_location
    return Owner(home=memory.home, primary=place(primary.name) if primary else None, location=place(backend.name))


def _shared(
    up: list[Backend], primary: Backend | None, marked: dict[str, Marker], remembered: Marker | None, memory: Memory
) -> dict[str, Problem]:
    """A marker without an owner still tells which names the archive had, and so whether the primary has a new one."""
    is_from_elsewhere = remembered is not None and (not remembered.owner or remembered.owner.home != memory.home)
    names = []
    for backend in up:
        marker = marked[backend.name]
        if marker.owner:
            copied = is_from_elsewhere and not memory.is_postgres
            is_shared = is_left_behind(marker.owner, _owner(backend, primary, memory), catalogue_is_copied=copied)
        else:
            is_shared = bool(primary and primary.name not in marker.locations and backend.name in marker.locations)
        names += [backend.name] if is_shared else []
    if remembered and is_from_elsewhere and primary and memory.is_postgres:
        same_place = remembered.owner and remembered.owner.primary == Place.of_location(primary.name)
        if not (same_place if remembered.owner else primary.name in remembered.locations):
            names.append(memory.name)
    message = (
        "This home was copied or moved, and this still serves the archive where it was, so nothing is written to it. "
        "For a drill, take it out of the settings. If this is the real archive now, run `gumleaf relocate`, or after a "
        "restore `gumleaf recover --relocate`."
    )
    return {name: Problem(Code.ARCHIVE_COPIED, name, message) for name in names}


def require_own_catalogue(backends: Sequence[Backend], memory: Memory) -> None:
    """A catalogue in PostgreSQL stays behind when a home is copied, and every run writes to it."""
    remembered = _remembered(memory) if memory.is_postgres else None
    if remembered and not (remembered.owner and remembered.owner.home == memory.home):
        shared = _survey(backends, memory)[0].shared
        if memory.name in shared:
            raise SystemFault(shared.values())


def holds_something(backend: Backend) -> bool:
    """A set-up that was interrupted has left some of the root's files, and its declaration first."""
    names = {name for name in backend.names() if not name.startswith(PROBE)} - _UNUSED - {MARKER, TWIN}
    own = [key.partition("/")[0] for key in ocfl.ROOT_FILES]
    return bool(names.difference(own if own[0] in names else ()))


def _write_root_files(backend: Backend) -> None:
    for key, data in ocfl.ROOT_FILES.items():
        put(backend, key, data)


def _update(found: Locations, backend: Backend, marker: Marker) -> None:
    if found.markers[backend.name].format_version < marker.format_version:
        _write_root_files(backend)
    markers.write(backend, marker)


def _mark(backend: Backend, known: Marker | None) -> Marker:
    """Sets a location up, and returns what is known now."""
    backend.prepare()
    if known is None:
        require_create_only(backend)
    _write_root_files(backend)
    marker = Marker(
        archive_id=known.archive_id if known else uuid.uuid4(),
        location_id=uuid.uuid4(),
        primary=known is None,
        generation=known.generation if known else 1,
        locations=(*(known.locations if known else ()), backend.name),
    )
    if not markers.create(backend, marker):
        raise fault(Code.STORAGE_UNAVAILABLE, "Another archive took this location at the same moment.", backend.name)
    return (known or marker).model_copy(update={"locations": marker.locations})


def require_create_only(backend: Backend, *, is_ours: bool = False) -> None:
    """Every commit and every decision rests on the primary's refusing a second write."""
    if not backend.can_decide(is_ours=is_ours):
        message = (
            "This bucket ignores create-only writes (If-None-Match), as a versioned one does on Ceph. It can hold a "
            "copy, but cannot be the primary. In a new archive list another location first, or else promote another."
        )
        raise fault(Code.STORAGE_UNAVAILABLE, message, backend.name)


def _remember(found: Locations, known: Marker, memory: Memory) -> None:
    """Brings the markers, and the catalogue's copy of the primary's, up to date with where everything lies."""
    used = tuple(sorted({*known.locations, *(backend.name for backend in found.up)}))
    primary = found.primary if found.has_primary else None
    updated = {
        backend: found.markers[backend.name].model_copy(
            update={"format_version": FORMAT_VERSION, "locations": used, "owner": _owner(backend, primary, memory)}
        )
        for backend in found.up
    }
    summary = updated[primary] if primary else known.model_copy(update={"owner": updated[found.up[0]].owner})
    if _remembered(memory) == summary and all(found.markers[b.name] == marker for b, marker in updated.items()):
        return
    with memory.lock(MARKERS_LOCK):
        for backend, marker in updated.items():
            found.require_unchanged(backend)
            _update(found, backend, marker)
        memory.set_fact(_FACT, summary.model_dump_json())


def relocate(backends: Sequence[Backend], memory: Memory) -> None:
    """Makes this home the archive that its locations serve."""
    found, _, known = _survey(backends, memory)
    found.require_any()
    assert known, "A location that is up has a marker"
    _remember(found, known, memory)


def adopt(backend: Backend, backends: Sequence[Backend], memory: Memory) -> None:
    """Marks a replaced disk, or a location that lost its marker, as a copy. The audit then fills it."""
    with memory.lock(MARKERS_LOCK):
        if markers.read(backend):
            raise UsageError(f"{backend.name} has a marker already.")
        found, _, known = _survey(backends, memory)
        found.require_own()
        _mark(backend, known)


def promote(backend: Backend, backends: Sequence[Backend], memory: Memory) -> None:
    with memory.lock(MARKERS_LOCK):
        found, _, known = _survey(backends, memory)
        found.require_own()
        if known is None or backend not in found.up:
            raise SystemFault(
                found.down or fault(Code.STORAGE_UNAVAILABLE, "This location is not set up.", backend.name).problems
            )
        require_create_only(backend)
        for other in sorted(found.up, key=lambda other: other is not backend):
            change = {
                "format_version": FORMAT_VERSION,
                "primary": other is backend,
                "generation": known.generation + 1,
                "locations": known.locations,
            }
            marker = found.markers[other.name].model_copy(update=change | {"owner": _owner(other, backend, memory)})
            _update(found, other, marker)
            if marker.primary:
                memory.set_fact(_FACT, marker.model_dump_json())
