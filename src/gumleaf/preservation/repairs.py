"""What a repair leaves in an object's `logs/` folder: its record, and the bytes that it set aside."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from gumleaf.base.clock import now
from gumleaf.base.text import printable
from gumleaf.base.version import SOFTWARE
from gumleaf.model.records import Event
from gumleaf.storage.backend import Backend, Unreadable, get, put
from gumleaf.storage.locations import Locations


def new_name() -> str:
    return f"{name_at(now())}-{secrets.token_hex(4)}"


def name_at(moment: datetime) -> str:
    """How the name of a repair starts. Names sort by time."""
    return f"{moment:%Y%m%dT%H%M%S%fZ}"


def set_aside(backend: Backend, root: str, path: str, size: int, name: str) -> str:
    kept = f"logs/set-aside/{name}/{path}"
    backend.duplicate(f"{root}/{path}", f"{root}/{kept}", size)
    return kept


def move_aside(backend: Backend, root: str, path: str, size: int, name: str) -> str:
    kept = set_aside(backend, root, path, size, name)
    backend.delete(f"{root}/{path}", keep_versions=True)
    return kept


def write_record(backend: Backend, root: str, name: str, type_: str, detail: str, outcome: str = "success") -> Event:
    event = Event(type=type_, at=now(), outcome=outcome, detail=printable(detail), agent=SOFTWARE)
    put(backend, f"{root}/logs/repair-{name}.json", f"{event.model_dump_json(indent=2)}\n".encode())
    return event


def read_records(locations: Locations, root: str) -> Iterator[tuple[str, Event]]:
    for backend in locations.up:
        for name in backend.names(f"{root}/logs", "repair-"):
            # No inventory covers the logs, and an unreadable record costs only its own line.
            with suppress(ValueError, Unreadable):
                yield (
                    name.removeprefix("repair-").removesuffix(".json"),
                    Event.model_validate_json(get(backend, f"{root}/logs/{name}") or b""),
                )
