"""Mends a tar with the same files of a later version, as after its SIP was sent again."""

from collections.abc import Iterator

from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.aip.salvage import Salvage
from gumleaf.aip.tarball import BAG
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import Cursor, coalesced
from gumleaf.containers.writing import tar_header
from gumleaf.model.files import OWN_TAR
from gumleaf.storage import mending
from gumleaf.storage.backend import Backend, Source


def patched(reader: Reader, commit: Commit, backend: Backend) -> Source | None:
    """A best guess, from what `backend` has of the latest version. Headers follow from the file list."""
    head, inventory = reader.history.head, reader.inventory
    if head.version == commit.version or not (
        left := mending.remains([backend], inventory, commit.files["aip.tar"].path)
    ):
        return None
    listing = Spool(file for file in reader.files(commit) if file.tar == OWN_TAR and not file.special)
    latest = (file for file in reader.files(head) if file.has_bytes)
    elsewhere = (file for file in latest if head.tar(file.tar) != commit.files[OWN_TAR])
    donors = DiskDict((file.sha256, (head.within_tar(file).path, file.offset)) for file in elsewhere)
    touched = DiskDict((file.path, None) for file in Salvage({OWN_TAR: left[:1]}, commit, listing).touched())

    def pieces() -> Iterator[bytes]:
        old, at = Cursor(left[0].chunks()), 0
        for file in listing:
            is_folder = file.role == "folder"
            yield (
                header := tar_header(
                    f"{BAG}/{file.stored_as}", None if is_folder else file.size, file.mtime_ns, exact_date=False
                )
            )
            at += len(header)
            if file.size and (file.role != "content" or file.path in touched) and file.sha256 in donors:
                tar, offset = donors[file.sha256]
                yield from backend.read(f"{inventory.root}/{tar}", offset, file.size)
            elif file.role == "mets":
                yield from reader.mets(commit).chunks()
            elif file.size:
                old.skip_to(at)
                yield from old.take(file.size)
            yield bytes(-file.size % 512)
            at += file.size + -file.size % 512
        old.skip_to(at)
        yield from old.take(left[0].size - at)

    return Source(left[0].size, lambda: coalesced(pieces()))
