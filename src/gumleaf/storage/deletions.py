"""Requests for deletion and their decisions, in every location, and the markers of those that are not finished.

A request ends at one create-only write in the primary, so an approval and a cancellation cannot both succeed.
"""

import hashlib
import re
from contextlib import suppress
from typing import Literal

from gumleaf.base.problems import Code, Damage, Problem, SystemFault, fault
from gumleaf.model.deletions import Deletion
from gumleaf.storage.backend import Backend, Unreadable, get, put, put_once
from gumleaf.storage.locations import Locations

FOLDER = "extensions/gumleaf-deletions"
_NAME = re.compile(r"([0-9a-f-]{36})_[0-9a-f-]{36}\.(requested|ended)\.txt")
_MARKER = "gumleaf-deletion_"

Stage = Literal["open", "away"]
"""`open` while there is work in the locations that answer, and `away` while only others are waited for."""


def known(locations: Locations, asset_id: str = "") -> list[Deletion]:
    """Of one asset or of all, each in its latest state. The primary has the last word."""
    found: dict[str, Deletion] = {}
    for name in sorted(_names(locations, asset_id), key=lambda name: name.endswith(".ended.txt")):
        deletion = _read(locations, name)
        found[deletion.request_id] = deletion
    return sorted(found.values(), key=lambda deletion: deletion.requested_at)


def assets_of(locations: Locations, start: str) -> dict[str, str]:
    """The asset of each request whose id starts so."""
    names = (name for name in _names(locations, "") if name[37:].startswith(start))
    return {name[37:73]: f"urn:uuid:{name[:36]}" for name in names}


def write(locations: Locations, deletion: Deletion) -> bool:
    """False if the request has ended otherwise meanwhile."""
    key, data = _key(deletion), _dump(deletion)
    locations.require_writable(locations.primary)
    if not put_once(locations.primary, key, data):
        return False
    for backend in locations.up[1:]:
        with suppress(SystemFault):  # `spread` makes up for it.
            locations.require_writable(backend)
            put(backend, key, data)
    return True


def spread(locations: Locations, asset_id: str = "") -> None:
    """Gives every location a sound copy of each."""
    for name in sorted(_names(locations, asset_id)):
        data = _dump(_read(locations, name))
        for backend in locations.up:
            if _get(backend, name) != data:
                locations.require_writable(backend)
                put(backend, f"{FOLDER}/{name}", data)


def _names(locations: Locations, asset_id: str) -> set[str]:
    """A location that fails is passed over if the primary has answered."""
    found: set[str] = set()
    for backend in locations.up:
        try:
            found.update(filter(_NAME.fullmatch, backend.names(FOLDER, asset_id.removeprefix("urn:uuid:"))))
        except SystemFault:
            if backend is locations.primary and not locations.up[1:]:
                raise
    return found


def _key(deletion: Deletion) -> str:
    ending = "requested" if deletion.state == "requested" else "ended"
    return f"{FOLDER}/{deletion.asset_id.removeprefix('urn:uuid:')}_{deletion.request_id}.{ending}.txt"


def _dump(deletion: Deletion) -> bytes:
    """Twice, each line after its SHA-256, so that one copy outlives a flaw."""
    line = deletion.model_dump_json().encode()
    return b"%s %s\n\n" % (hashlib.sha256(line).hexdigest().encode(), line) * 2


def _get(backend: Backend, name: str) -> bytes | None:
    with suppress(Unreadable):
        return get(backend, f"{FOLDER}/{name}")
    return None


def _read(locations: Locations, name: str) -> Deletion:
    for backend in locations.up:
        data = _get(backend, name) or b""
        for half in (data[: len(data) // 2], data[len(data) // 2 :]):
            digest, line = half[:64], half[65:-2]
            if hashlib.sha256(line).hexdigest().encode() == digest:
                return Deletion.model_validate_json(line)
    message = "This record of a deletion is damaged in every copy, so its asset is not delivered. Restore a backup."
    raise Damage([Problem(Code.COPY_DAMAGED, f"{FOLDER}/{name}", message)])


def mark(locations: Locations, asset_id: str, stage: Stage | None) -> None:
    """The new marker is there before the old one goes."""
    if not locations.has_primary:
        raise fault(Code.STORAGE_UNAVAILABLE, "A deletion needs the primary location.")
    start = _MARKER + asset_id.removeprefix("urn:uuid:")
    if stage:
        locations.primary.create(f"{start}.{stage}", [b"deletion\n"], 9)
    for backend in locations.up[:1] if stage else reversed(locations.up):  # A former primary may have one too.
        for name in backend.names("", start):
            if name != f"{start}.{stage}":
                backend.delete(name)


def unfinished(locations: Locations, asset_id: str = "") -> set[str]:
    """The assets in which there is work to do now."""
    names = locations.primary.names("", _MARKER + asset_id.removeprefix("urn:uuid:")) if locations.has_primary else []
    due = (name for name in names if name.endswith(".open") or (name.endswith(".away") and not locations.down))
    return {f"urn:uuid:{name.removeprefix(_MARKER)[:36]}" for name in due}
