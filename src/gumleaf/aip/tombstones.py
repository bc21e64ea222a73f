"""Writes the history that a deletion leaves, beside the one that it ends. Nothing is erased here."""

import secrets
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from gumleaf.aip.build import FilePayload
from gumleaf.aip.history import CURATION, FINDINGS, Commit, History, message_for
from gumleaf.aip.reader import Reader
from gumleaf.aip.rewriting import Rewriter
from gumleaf.base.clock import now
from gumleaf.base.problems import Code, fault
from gumleaf.base.streams import coalesced
from gumleaf.model.commits import Position
from gumleaf.model.curation import Curation
from gumleaf.model.deletions import Deletion
from gumleaf.model.names import basename
from gumleaf.sip import extract
from gumleaf.storage import commits, ocfl, parity, switching
from gumleaf.storage.attempts import Attempt
from gumleaf.storage.backend import put_once
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import INVENTORY, TOMBSTONE, Inventory, NextVersion, StoredFile

DIGESTS = "deleted-sha256.txt"
_OWN = (TOMBSTONE, DIGESTS)


def write(
    locations: Locations,
    history: History | None,
    place: tuple[int, int],
    deletion: Deletion,
    digests: Iterable[str],
    implied: Curation,
    work: Path,
) -> Inventory:
    """Returns once the new inventory is in the primary, which is the commit point. `place` is the asset's latest."""
    attempt = secrets.token_hex(4)
    before = None
    if history:
        rewriter = None if deletion.is_of_the_whole else Rewriter(Reader(locations, history), deletion, implied, work)
        before = _without(locations, history, deletion, attempt, rewriter)
    number = before.head.number + 1 if before else 1
    contents = {
        TOMBSTONE: [f"{deletion.model_dump_json(indent=2)}\n".encode()],
        DIGESTS: coalesced(f"{digest}\n".encode() for digest in digests),
    }
    payloads = {name: FilePayload(extract.keep(work, name, data, time.time_ns())) for name, data in contents.items()}
    own = Attempt(deletion.asset_id, number, f"{deletion.request_id}-{attempt}")
    written = commits.write_payloads(locations, own, payloads, with_parity=True)
    kept = {
        n: f
        for n, f in (before.head.files if before else {}).items()
        if n not in (*_OWN, FINDINGS) and not n.endswith(parity.SUFFIX)
    }
    message = message_for(Position("tombstone", *place), deletion.external_id)
    version = NextVersion(deletion.decided_at or now(), deletion.decided_by or "", message, kept)
    inventory = ocfl.extended(before, deletion.asset_id, version, written)
    locations.require_unchanged(locations.primary)
    if not put_once(locations.primary, f"{inventory.root}/v{number}/{INVENTORY}", inventory.data):
        raise fault(Code.BUSY, "Another writer has changed this asset meanwhile.")
    return inventory


def _without(
    locations: Locations, history: History, deletion: Deletion, attempt: str, rewriter: Rewriter | None
) -> Inventory | None:
    """Each commit keeps its number, date and user. One that had the file has new files, in a folder beside the old."""
    replaced: dict[str, StoredFile | None] = {}
    outdated_parity: set[str] = set()
    inventory = None

    def write_again(commit: Commit, payloads: Mapping[str, commits.Payload]) -> dict[str, StoredFile]:
        folder = f"{commit.ingest_id}-{switching.suffix_for(deletion.request_id, attempt)}"
        again = Attempt(deletion.asset_id, commit.number, folder)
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
            inventory, deletion.asset_id, NextVersion(version.at, version.user, message, kept), written
        )
    return inventory


def read(reader: Reader, commit: Commit) -> tuple[Deletion, list[str]]:
    return Deletion.model_validate_json(reader.small(commit.files[TOMBSTONE])), reader.small(
        commit.files[DIGESTS]
    ).decode().split()
