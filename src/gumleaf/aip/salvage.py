"""What can still be had where a stored file is beyond mending."""

import tarfile
from collections.abc import Iterable, Iterator
from contextlib import suppress

from gumleaf.aip.bagging import may_be_a_stand_in
from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.aip.tarball import BAG
from gumleaf.base.problems import Code, Damage, Problem
from gumleaf.base.progress import Meter
from gumleaf.base.spill import Spool
from gumleaf.base.streams import ChunkReader, Cursor, ahead, chunks_of, sha256
from gumleaf.model.files import FileRecord
from gumleaf.model.records import Change, Record
from gumleaf.model.results import VirusScan
from gumleaf.storage import mending
from gumleaf.storage.backend import Mismatch, Source

_CONTENT = "data/content/"


class Salvage:
    """The files that are sound in what is left of a tar. Finding that out reads it."""

    @classmethod
    def of(cls, reader: Reader, commit: Commit, listing: Spool[FileRecord]) -> "Salvage":
        return cls(
            mending.remains(reader.locations.up, reader.inventory, commit.files["aip.tar"].path), commit, listing
        )

    def __init__(self, sources: list[Source], commit: Commit, listing: Spool[FileRecord]) -> None:
        self._sources, self._listing, self._version = sources, listing, commit.version
        self._origins = bytearray(len(listing))
        """For each line of the list, the number of the source that has the file, from 1."""
        for origin, source in enumerate(self._sources, 1):
            cursor = Cursor(Meter("Salvaging", source.size).counting(ahead(source.chunks(), source.size)))
            with suppress(EOFError):
                for line, file in self._lacking():
                    cursor.skip_to(file.offset)
                    if sha256(cursor.take(file.size)) == file.sha256:
                        self._origins[line] = origin

    def _lacking(self) -> Iterator[tuple[int, FileRecord]]:
        lines = enumerate(self._listing)
        return ((at, file) for at, file in lines if file.role == "content" and file.size and not self._origins[at])

    def problems(self) -> Iterator[Problem]:
        message = f"Version {self._version}: damage that cannot be mended touches this file."
        return (Problem(Code.FILE_DAMAGED, file.path, message) for _, file in self._lacking())

    def sound(self) -> Iterator[tuple[FileRecord, Iterator[bytes]]]:
        """Each file and folder that is left, with its bytes, which must be read in turn and verified again."""
        cursors = [Cursor(source.chunks()) for source in self._sources]
        for origin, file in zip(self._origins, self._listing, strict=True):
            if origin:
                yield file, member(cursors[origin - 1], file)
            elif file.role in ("content", "folder") and not file.size:
                yield file, iter(())


def member(cursor: Cursor, file: FileRecord) -> Iterator[bytes]:
    cursor.skip_to(file.offset)
    yield from cursor.take(file.size)


def files(reader: Reader, commit: Commit, misnamed: Spool[Problem] | None = None) -> Spool[FileRecord]:
    """The file list, or else what the tar says of itself: no formats, dates to the second, and names as stored."""
    try:
        return reader.files(commit)
    except Damage as damage:
        with suppress(Damage):
            listing = reader.fetch(commit.files["aip.tar"], lambda chunks: Spool(_members(chunks)))
            reader.went_round(damage, "The files were listed from the tar.")
            if misnamed is not None:
                message = "This is a stand-in. The file is sound, but its name was in the damaged list."
                misnamed.extend(
                    Problem(Code.FILE_DAMAGED, f.path, message) for f in listing if may_be_a_stand_in(f.path)
                )
            return listing
        raise


def _members(chunks: Iterator[bytes]) -> Iterator[FileRecord]:
    try:
        with tarfile.open(fileobj=ChunkReader(chunks), mode="r|", encoding="utf-8") as archive:
            while entry := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                name, mtime = entry.name.removeprefix(f"{BAG}/"), int(entry.mtime) * 10**9
                if not name.startswith(_CONTENT) and name != "data/mets.xml":
                    continue
                path = name.removeprefix(_CONTENT)
                if (stream := archive.extractfile(entry)) is None:
                    yield FileRecord("folder", path, name, mtime)
                else:
                    digests = {"sha256": sha256(chunks_of(stream))}
                    found = FileRecord("content", path, name, mtime, entry.size, entry.offset_data, digests)
                    yield found if name.startswith(_CONTENT) else found._replace(role="mets")
    except tarfile.TarError:
        raise Mismatch from None


def record_of_version(reader: Reader) -> Record:
    """Every record of the latest version says the same of its content."""
    head = reader.history.head
    for commit in (commit for commit in reversed(reader.history.commits) if commit.version == head.version):
        with suppress(Damage):
            return reader.record(commit)
    return record_from_inventory(reader, head)


def record_from_inventory(reader: Reader, commit: Commit) -> Record:
    """In place of a damaged record. It has no events, and no SIP is taken for a duplicate of it."""
    version = reader.inventory.versions[commit.number - 1]
    listing: Iterable[FileRecord] = ()
    with suppress(Damage):
        listing = reader.files(commit)
    number = total = 0
    scans = set()
    for file in (file for file in listing if file.role == "content"):
        number, total = number + 1, total + file.size
        scans.add(file.scan)
    scan: VirusScan = "not_scanned" if "clean" not in scans else "clean" if len(scans) == 1 else "partial"
    change: Change = "metadata_updated" if commit.revision > 1 else "migrated" if commit.number > 1 else "stored"
    return Record(
        kind=commit.kind,
        asset_id=reader.history.asset_id,
        external_id=reader.history.external_id,
        version=commit.version,
        revision=commit.revision,
        change=change,
        ingest_id=commit.ingest_id,
        sip="",
        package_kind="",
        submitted_by=version.user,
        at=version.at,
        files=number,
        bytes=total,
        virus_scan=scan,
        content_fingerprint="",
        events=(),
        checksums_verified=0,
    )
