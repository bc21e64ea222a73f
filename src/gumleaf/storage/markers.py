"""`gumleaf.json`, which says whose a location is. It vouches for itself, and a twin stands in when it is damaged."""

import hashlib
import json
import uuid
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ConfigDict

from gumleaf.base.problems import Code, fault
from gumleaf.model.records import FORMAT_VERSION, too_new
from gumleaf.storage.backend import Backend, Unreadable, get, put, put_once
from gumleaf.storage.ownership import Owner

MARKER = "gumleaf.json"
TWIN = "gumleaf.json.twin"


class Marker(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: int = FORMAT_VERSION
    archive_id: uuid.UUID
    location_id: uuid.UUID
    primary: bool
    generation: int
    """Counts promotions, so that a former primary that comes back is not taken for the present one."""
    locations: tuple[str, ...]
    """All that the archive has used. The catalogue knows them too; either may be lost."""
    owner: Owner | None = None
    """Set by the first write after the location was set up."""


def read(backend: Backend) -> Marker | None:
    """None if the marker is missing, whatever its twin says: deleting it is how an operator disowns a location."""
    try:
        data = get(backend, MARKER)
    except Unreadable:
        if twin := _parsed(get(backend, TWIN)):
            return twin
        raise
    if data is None:
        return None
    if marker := _parsed(data):
        return marker
    twin_data = get(backend, TWIN)
    with suppress(ValueError, KeyError, TypeError):
        version = json.loads(data)["format_version"]
        if version > FORMAT_VERSION and not _differ_in_one_bit(data, twin_data or b""):
            raise too_new(f"The storage at {backend.name}", version)
    if twin := _parsed(twin_data):
        return twin
    message = f"{MARKER} is damaged. Delete it, then run `gumleaf adopt LOCATION`."
    raise fault(Code.STORAGE_UNAVAILABLE, message, backend.name)


def files(marker: Marker) -> dict[str, bytes]:
    """In the order to write them in. The twin is never the older one, so it cannot bring back a role that has ended."""
    fields = marker.model_dump(mode="json")
    return dict.fromkeys((TWIN, MARKER), f"{json.dumps(fields | {'sha256': _digest(fields)}, indent=2)}\n".encode())


def write(backend: Backend, marker: Marker) -> None:
    for key, data in files(marker).items():
        put(backend, key, data)


def create(backend: Backend, marker: Marker) -> bool:
    """False if another marker is there."""
    data = files(marker)[MARKER]
    if get(backend, MARKER) is None and get(backend, TWIN) is not None:
        backend.delete(TWIN)
    if is_ours := put_once(backend, MARKER, data):
        put(backend, TWIN, data)
    return is_ours


def _parsed(data: bytes | None) -> Marker | None:
    """A marker of format 1 has no digest."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        fields = json.loads(data or b"")
        digest = fields.pop("sha256", None)
        if fields["format_version"] <= FORMAT_VERSION and digest in (None, _digest(fields)):
            return Marker.model_validate(fields)
    return None


def _digest(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


def _differ_in_one_bit(one: bytes, other: bytes) -> bool:
    return (int.from_bytes(one) ^ int.from_bytes(other)).bit_count() == 1
