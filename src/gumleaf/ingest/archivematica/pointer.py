"""The checksum that a pointer file records for its AIP."""

from pathlib import Path
from typing import NamedTuple

from gumleaf.base import digests
from gumleaf.base.problems import ContentError
from gumleaf.base.progress import Meter
from gumleaf.base.streams import read_file
from gumleaf.ingest.archivematica.service import StorageService
from gumleaf.metadata import fixity
from gumleaf.metadata.content import is_superseded
from gumleaf.metadata.mets import Mets
from gumleaf.metadata.xml import M


class Checksum(NamedTuple):
    algorithm: str
    value: str

    def __str__(self) -> str:
        return f"{self.algorithm} {self.value}"

    def taken_of(self, path: Path) -> "Checksum":
        chunks = Meter("Verifying the download", path.stat().st_size).counting(read_file(path))
        return Checksum(self.algorithm, digests.of([self.algorithm], chunks)[self.algorithm])


def checksum_of(service: StorageService, uuid: str, work: Path, max_bytes: int) -> Checksum | str:
    """Or else why there is none."""
    path = work / "pointer.xml"
    try:
        if not service.pointer_file(uuid, path, max_bytes):
            return "It has no pointer file, as is usual for an uncompressed AIP"
        return _in(Mets(path, path.name)) or "Its pointer file has no checksum that gumleaf can compute"
    except ContentError as error:
        return f"Its pointer file cannot be read ({error.problems[0].message.rstrip('.')})"
    finally:
        path.unlink(missing_ok=True)


def _in(pointer: Mets) -> Checksum | None:
    """A reingest adds a PREMIS object, and may leave the one before it."""
    latest = None
    for part in pointer.parts():
        for described, checksums in fixity.premis_objects(part.iter(*fixity.OBJECTS)):
            if not any(map(is_superseded, described.iterancestors(f"{M}techMD"))):
                named = ((digests.algorithm(label), value.lower()) for label, value in checksums)
                latest = next((Checksum(name, value) for name, value in named if name and name in digests.HASHES), None)
    return latest
