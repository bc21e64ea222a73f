"""Commits the history that a deletion leaves, beside the one that it ends. Nothing is erased here."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from gumleaf.aip.history import CURATION, Commit, History, message_for, next_at
from gumleaf.aip.reader import Reader
from gumleaf.aip.rewriting import Rewriter, seen_by
from gumleaf.base.clock import now
from gumleaf.base.streams import coalesced
from gumleaf.model.commits import Position
from gumleaf.model.curation import Curation
from gumleaf.model.deletions import Deletion
from gumleaf.model.names import basename
from gumleaf.storage import commits, ocfl, parity
from gumleaf.storage.attempts import Attempt
from gumleaf.storage.backend import Backend, Unreadable, get, put
from gumleaf.storage.commits import Written
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import TOMBSTONE, Inventory, NextVersion, StoredFile

DIGESTS = "deleted-sha256.txt"


def is_due(deletion: Deletion, history: History | None) -> bool:
    """Whether this history still has commits from before an approved deletion, and has not been through it."""
    return bool(history and deletion.request_id not in history.tombstones and seen_by(deletion, history))


def is_for_all(deletion: Deletion, history: History | None) -> bool:
    """Whether nothing is to stay. Then nothing needs to be read, so damage is not in the way."""
    changes = [commit for commit in history.commits if commit.is_a_change] if history else []
    return deletion.is_of_the_whole and all(deletion.has_seen(commit.version, commit.at) for commit in changes)


def commit(
    locations: Locations,
    history: History | None,
    place: tuple[int, int],
    deletion: Deletion,
    digests: Iterable[str],
    implied: Curation,
    work: Path,
) -> History:
    """An ordinary commit, which also writes the earlier ones again. `place` is the asset's latest."""
    attempt = Attempt.new(deletion.asset_id, history.head.number + 1 if history else 1, deletion.request_id)

    def write() -> Inventory:
        before = None
        if history:
            reader = Reader(locations, history)
            rewriter = None if is_for_all(deletion, history) else Rewriter(reader, deletion, implied, work)
            before = _without(locations, history, attempt, rewriter)
        payloads = {
            TOMBSTONE: Written([f"{deletion.model_dump_json(indent=2)}\n".encode()]),
            DIGESTS: Written(coalesced(f"{digest}\n".encode() for digest in digests)),
        }
        written = commits.write_payloads(locations, attempt, payloads, with_parity=True)
        position, user = Position("tombstone", *place), deletion.decided_by or ""
        version = next_at(History.of(before) if before else None, position, deletion.external_id, now(), user)
        return ocfl.extended(before, deletion.asset_id, version, written)

    inventory = commits.carry_out(locations, attempt, write)
    commits.close(locations, attempt)  # The deletion's own marker stays until the catalogue has it.
    return History.of(inventory)


def _without(locations: Locations, history: History, attempt: Attempt, rewriter: Rewriter | None) -> Inventory | None:
    """Each commit keeps its number, date and user. One that had the file has new files, in a folder beside the old."""
    replaced: dict[str, StoredFile | None] = {}
    outdated_parity: set[str] = set()
    inventory = None

    def write_again(commit: Commit, payloads: Mapping[str, commits.Payload]) -> dict[str, StoredFile]:
        again = attempt.rewriting(commit.number, commit.ingest_id)
        return commits.write_payloads(locations, again, payloads, with_parity=True)

    for commit, version in zip(history.commits, history.inventory.versions, strict=True):
        old = {basename(file.path): file for file in version.added}
        written, message = {name: file for name, file in old.items() if name not in outdated_parity}, version.message
        if commit.is_a_change and (rewriter is None or rewriter.leaves_nothing(commit)):
            written, message = {}, message_for(Position("erased", *commit.place), history.external_id)
        elif commit.is_a_change and rewriter and (payloads := rewriter.payloads(commit)):
            written = write_again(commit, payloads)
        elif commit.kind == "findings" and (left := rewriter.findings(commit) if rewriter else {}) is not None:
            written = write_again(commit, left) if left else {}
        if (commit.is_a_change or commit.kind == "findings") and written != old:
            outdated_parity.add(parity.name_for(commit.number))
        replaced |= {file.path: written.get(name) for name, file in old.items()}
        kept = {name: new for name, file in version.files.items() if name not in old and (new := replaced[file.path])}
        kept = kept if written or not commit.is_a_change else {}
        if inventory and not commit.is_a_change and CURATION in inventory.head.files:  # Format 1 may have gained one.
            kept[CURATION] = inventory.head.files[CURATION]
        inventory = ocfl.extended(
            inventory, history.asset_id, NextVersion(version.at, version.user, message, kept), written
        )
    return inventory


def vouch_for_one_of_format_2(primary: Backend, asset_id: str, approved: Iterable[Deletion]) -> None:
    """There a tombstone was no ordinary commit. Its inventory got its digest file only once all else was erased."""
    root = ocfl.object_root(asset_id)
    listing, requests = primary.walk(root), tuple(deletion.request_id for deletion in approved)
    for path in (path for path in listing if re.fullmatch(r"v\d+/inventory\.json", path)):
        with suppress(ValueError, LookupError, Unreadable):
            data = b"" if f"{path}.sha256" in listing else get(primary, f"{root}/{path}") or b""
            head = History.of(ocfl.parse(data)).head
            if head.format_version == 2 and head.kind == "tombstone" and head.ingest_id in requests:
                put(primary, f"{root}/{path}.sha256", ocfl.sidecar(data))


def read(reader: Reader, commit: Commit) -> tuple[Deletion, list[str]]:
    record, digests = (reader.small(commit.files[name]) for name in (TOMBSTONE, DIGESTS))
    return Deletion.model_validate_json(record), digests.decode().split()
