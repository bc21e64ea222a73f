"""Mends a tar with the same files of a later version, as after its SIP was sent again."""

from collections.abc import Iterator

from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.aip.salvage import Salvage
from gumleaf.aip.tarball import BAG
from gumleaf.base.spill import DiskDict
from gumleaf.base.streams import Cursor, coalesced
from gumleaf.containers.writing import tar_header
from gumleaf.storage import mending
from gumleaf.storage.backend import Backend, Source


def patched(reader: Reader, commit: Commit, backend: Backend) -> Source | None:
    """A best guess, from what `backend` has of the latest version. Headers follow from the file list."""
    head, inventory = reader.history.head, reader.inventory
    if head.version == commit.version or not (
        left := mending.remains([backend], inventory, commit.files["aip.tar"].path)
    ):
        return None
    listing, donor = reader.files(commit), f"{inventory.root}/{head.files['aip.tar'].path}"
    offsets = DiskDict((file.sha256, file.offset) for file in reader.files(head) if file.role != "folder")
    touched = DiskDict((problem.path, None) for problem in Salvage([left[0]], commit, listing).problems())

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
            if file.size and (file.role != "content" or file.path in touched) and file.sha256 in offsets:
                yield from backend.read(donor, offsets[file.sha256], file.size)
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
