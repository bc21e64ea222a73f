"""Requests for deletion and their decisions, in every location, and the markers of those that are not finished.

A request ends at one create-only write in the primary, so an approval and a cancellation cannot both succeed.
"""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from gumleaf.base.problems import Code, Damage, Problem, SystemFault, fault
from gumleaf.model.deletions import Deletion, settled
from gumleaf.storage.backend import TRANSIENT, Backend, Unreadable, get, put, put_once
from gumleaf.storage.locations import Locations

FOLDER = "extensions/gumleaf-deletions"
_NAME = re.compile(r"[0-9a-f-]{36}_(?P<request>[0-9a-f-]{36})\.(?P<stage>requested|ended)\.txt")
_MARKER = f"{TRANSIENT}deletion_"

Stage = Literal["open", "away"]
"""`open` while there is work in the locations that answer, and `away` while only others are waited for."""


def known(locations: Locations, asset_id: str = "", remembered: Iterable[Deletion] = ()) -> list[Deletion]:
    """Of one asset or of all, from every copy and from what is `remembered`. The oldest comes first.

    For one asset, it raises if there is a record that nothing can tell the content of.
    """
    files = _files(locations, asset_id)
    found = settled([*remembered, *(one for backend, name in files for one in _read(backend, name))])
    states = {one.request_id: one.state for one in found}
    for name in {name for _, name in files} if asset_id else ():
        said = _NAME.fullmatch(name)
        if said and states.get(said["request"]) in (None, "requested" if said["stage"] == "ended" else None):
            message = "This record of a deletion is damaged in every copy, so its asset is not delivered."
            raise Damage([Problem(Code.COPY_DAMAGED, f"{FOLDER}/{name}", f"{message} Restore a backup.")])
    return found


def assets_of(locations: Locations, start: str) -> dict[str, str]:
    """The asset of each request whose id starts so."""
    names = (name for _, name in _files(locations, "") if name[37:].startswith(start))
    return {name[37:73]: f"urn:uuid:{name[:36]}" for name in names}


def assets_with_records(locations: Locations, asset_id: str = "") -> set[str]:
    """Of all assets, or only this one, for which a server then lists nothing else."""
    return {f"urn:uuid:{name[:36]}" for _, name in _files(locations, asset_id)}


def decide(locations: Locations, ended: Deletion) -> bool:
    """False if the request has ended otherwise meanwhile."""
    locations.require_a_deciding_primary()
    return put_once(locations.primary, f"{FOLDER}/{_name(ended)}", _dump(ended))


def spread(locations: Locations, deletions: Iterable[Deletion]) -> list[Deletion]:
    """Gives every location a sound copy of each. Returns those that some location lacked."""
    lacked = []
    for deletion in deletions:
        name = _name(deletion)
        if lacking := [backend for backend in locations.up if _read(backend, name) != [deletion] * 2]:
            lacked.append(deletion)
        for backend in lacking:
            locations.require_writable(backend)
            put(backend, f"{FOLDER}/{name}", _dump(deletion))
    if lacked and not locations.are_all_here:
        locations.note_change()
    return lacked


def _files(locations: Locations, asset_id: str) -> list[tuple[Backend, str]]:
    """A location that fails is passed over if another answers."""
    found, failures = [], []
    for backend in locations.up:
        try:
            names = backend.names(FOLDER, asset_id.removeprefix("urn:uuid:"))
            found += [(backend, name) for name in names if _NAME.fullmatch(name)]
        except SystemFault as error:
            failures.append(error)
    if failures and len(failures) == len(locations.up):
        raise failures[0]
    return found


def _name(deletion: Deletion) -> str:
    stage = "requested" if deletion.state == "requested" else "ended"
    return f"{deletion.asset_id.removeprefix('urn:uuid:')}_{deletion.request_id}.{stage}.txt"


def _dump(deletion: Deletion) -> bytes:
    """Twice, each line after its SHA-256, so that one copy outlives a flaw."""
    line = deletion.model_dump_json().encode()
    return b"%s %s\n\n" % (hashlib.sha256(line).hexdigest().encode(), line) * 2


def _read(backend: Backend, name: str) -> list[Deletion]:
    """Those of the file's two halves that are sound."""
    data = b""
    with suppress(Unreadable):
        data = get(backend, f"{FOLDER}/{name}") or b""
    halves = ((half[:64], half[65:-2]) for half in (data[: len(data) // 2], data[len(data) // 2 :]))
    sound = (line for digest, line in halves if hashlib.sha256(line).hexdigest().encode() == digest)
    return [Deletion.model_validate_json(line) for line in sound]


def mark(locations: Locations, asset_id: str, stage: Stage | None) -> None:
    """The new marker is there before the old one goes."""
    if not locations.has_primary:
        raise fault(Code.STORAGE_UNAVAILABLE, "A deletion needs the primary location.")
    start = _MARKER + asset_id.removeprefix("urn:uuid:")
    if stage:
        locations.primary.create(f"{start}.{stage}", [b"deletion\n"], 9)
    for backend in locations.up[:1] if stage else reversed(locations.prompt):  # A former primary may have one too.
        for name in backend.names("", start):
            if name != f"{start}.{stage}":
                backend.delete(name)


def unfinished(locations: Locations, asset_id: str = "") -> set[str]:
    """The assets in which there is work to do now."""
    names = locations.primary.names("", _MARKER + asset_id.removeprefix("urn:uuid:")) if locations.has_primary else []
    due = (name for name in names if name.endswith(".open") or (name.endswith(".away") and not locations.down))
    return {f"urn:uuid:{name.removeprefix(_MARKER)[:36]}" for name in due}
