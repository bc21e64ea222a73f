"""Keeps each late location's note, and tells by it whether the catalogue knows all that storage has."""

from datetime import datetime

from attrs import evolve

from gumleaf.base.clock import EPOCH, now
from gumleaf.base.problems import Code, Problem
from gumleaf.catalogue import lag
from gumleaf.preservation import reconciling
from gumleaf.repository import Repository
from gumleaf.storage import late_note
from gumleaf.storage.backend import Backend
from gumleaf.storage.late_note import Note
from gumleaf.storage.locations import Locations

_LOCK = "late notes"
_AHEAD = "late location was ahead"
"""A fact: when that was found. It stands until a rebuild."""


def begin(repository: Repository, locations: Locations) -> bool:
    """Before anything is copied. False if the catalogue may be incomplete: it is new, or older than a note."""
    is_complete = True
    with repository.catalogue.lock(_LOCK):
        for backend in locations.late_up if locations.has_primary else ():
            note, counted = late_note.read(backend), repository.catalogue.fact(_count_of(locations, backend))
            if counted and int(counted) >= note.number:
                _write(repository, locations, backend, EPOCH)
                continue
            is_complete = False
            if note.number and not found_ahead(repository):
                repository.catalogue.set_fact(_AHEAD, now().isoformat())
    return is_complete


def end(repository: Repository, locations: Locations, *, has_reconciled: bool) -> None:
    """Only a complete catalogue can tell what a location lacks. A replication that ends well has made it so."""
    with repository.catalogue.lock(_LOCK):
        for backend in locations.late_up if locations.has_primary else ():
            counted = repository.catalogue.fact(_count_of(locations, backend))
            if has_reconciled or (counted and int(counted) >= late_note.read(backend).number):
                with repository.catalogue.reading() as connection:
                    _, since = lag.of(connection, backend.name)
                _write(repository, locations, backend, since)


def note_rebuild(repository: Repository, locations: Locations) -> None:
    """The catalogue has read all that these locations have."""
    with repository.catalogue.lock(_LOCK):
        for backend in locations.late_up:
            repository.catalogue.set_fact(_count_of(locations, backend), str(late_note.read(backend).number))
        if found_ahead(repository):
            repository.catalogue.set_fact(_AHEAD, "")


def found_ahead(repository: Repository) -> datetime | None:
    return datetime.fromisoformat(at) if (at := repository.catalogue.fact(_AHEAD)) else None


def if_nothing_newer_is_left(repository: Repository, found: Locations) -> list[Problem]:
    """What each late location may lack. Nothing, if a location is left that took every change until the loss.

    One that was late before still has its note, and counts as late unless it is the primary.
    """
    left_behind = {one.path for one in found.left_behind}
    primary = found.primary if found.has_primary else None
    answering = (one for one in repository.backends if one in found.up or one.name in left_behind)
    notes = {one: late_note.whole_until(one) for one in answering if one is not primary}
    late = {one: until for one, until in notes.items() if until or one.name in found.late}

    def took_every_change(backend: Backend) -> bool:
        """Not one that was adopted after the primary was lost, nor one that came out of a backup with the home."""
        owner = found.markers[backend.name].owner
        has_served = backend is primary or bool(owner and owner.primary)
        return has_served and backend not in late and (not left_behind or backend.name in left_behind)

    current = tuple(filter(took_every_change, found.prompt))
    return [_gap(one, until) for one, until in late.items() if not current or _is_ahead(found, one, current)]


def _is_ahead(found: Locations, late: Backend, others: tuple[Backend, ...]) -> bool:
    """Whether it has a commit that they lack, as after they were restored in their places."""
    alone, rest = evolve(found, up=(late,)), evolve(found, up=others)
    for folder in reconciling.top_folders(alone):
        its, theirs = reconciling.stored_in(alone, folder), reconciling.stored_in(rest, folder)
        if any(number > theirs.get(asset_id, 0) for asset_id, number in its.items()):
            return True
    return False


def _gap(late: Backend, until: datetime | None) -> Problem:
    what = f"what was stored after {until:%Y-%m-%d %H:%M} UTC" if until and until > EPOCH else "any change"
    return Problem(Code.COPY_LATE, late.name, f"It was filled late, and may lack {what}.")


def _write(repository: Repository, locations: Locations, backend: Backend, whole_until: datetime) -> None:
    """The catalogue counts first, so that no crash leaves the note ahead. The date never moves back."""
    before = late_note.read(backend)
    locations.require_writable(backend)
    repository.catalogue.set_fact(_count_of(locations, backend), str(before.number + 1))
    late_note.write(backend, Note(max(before.whole_until, whole_until), before.number + 1))


def _count_of(locations: Locations, backend: Backend) -> str:
    return f"notes in {locations.markers[backend.name].location_id}"
