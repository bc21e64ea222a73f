"""What can still be had where a stored file is beyond mending."""

import tarfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain

from gumleaf.aip.bagging import may_be_a_stand_in, safe_name
from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.aip.tarball import BAG
from gumleaf.base.problems import Code, ContentError, Damage, Problem
from gumleaf.base.progress import Meter
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import ChunkReader, Cursor, ahead, chunks_of, sha256
from gumleaf.model import symlinks
from gumleaf.model.files import OWN_TAR, FileRecord
from gumleaf.model.records import Change, Record
from gumleaf.model.results import VirusScan
from gumleaf.sip import special_files
from gumleaf.sip.files import PackageFile, Tree
from gumleaf.storage import mending
from gumleaf.storage.backend import Mismatch, Source

_CONTENT = "data/content/"


class Salvage:
    """The files of a list that are sound in what is left of their tars. Finding that out reads those."""

    @classmethod
    def of(cls, reader: Reader, commit: Commit, listing: Spool[FileRecord]) -> "Salvage":
        paths = {file.tar: commit.tar(file.tar).path for file in listing}
        left = {
            tar: mending.remains(reader.locations.with_late.up, reader.inventory, path) for tar, path in paths.items()
        }
        return cls(left, commit, listing)

    def __init__(self, sources: Mapping[str, list[Source]], commit: Commit, listing: Spool[FileRecord]) -> None:
        """`sources` has what is left of each tar, by its logical name."""
        self._sources, self._listing, self._version = sources, listing, commit.version
        self._origins = bytearray(len(listing))
        """For each line of the list, the number of the source of its tar that has the file, from 1."""
        for tar, left in sources.items():
            for origin, source in enumerate(left, 1):
                self._search(tar, origin, source)

    def _search(self, tar: str, origin: int, source: Source) -> None:
        cursor = Cursor(Meter("Salvaging", source.size).counting(ahead(source.chunks(), source.size)))
        with suppress(EOFError):
            for line, file in self._lacking():
                if file.tar == tar and sha256(member(cursor, file)) == file.sha256:
                    self._origins[line] = origin

    def _lacking(self) -> Iterator[tuple[int, FileRecord]]:
        lines = enumerate(self._listing)
        return ((at, file) for at, file in lines if file.role == "content" and file.size and not self._origins[at])

    def touched(self) -> Iterator[FileRecord]:
        return (file for _, file in self._lacking())

    def problems(self) -> Iterator[Problem]:
        return (beyond_mending(self._version, file) for file in self.touched())

    def sound(self) -> Iterator[tuple[FileRecord, Iterator[bytes]]]:
        """Each file and folder that is left, with its bytes, which must be read in turn and verified again."""
        cursors = {tar: [Cursor(source.chunks()) for source in left] for tar, left in self._sources.items()}
        for origin, file in zip(self._origins, self._listing, strict=True):
            if origin:
                yield file, member(cursors[file.tar][origin - 1], file)
            elif file.role in ("content", "folder") and not file.size:
                yield file, iter(())


def beyond_mending(version: int, file: FileRecord) -> Problem:
    return Problem(Code.FILE_DAMAGED, file.path, f"Version {version}: damage that cannot be mended touches this file.")


def member(cursor: Cursor, file: FileRecord) -> Iterator[bytes]:
    cursor.skip_to(file.offset)
    yield from cursor.take(file.size)


def files(reader: Reader, commit: Commit, misnamed: Spool[Problem] | None = None) -> Spool[FileRecord]:
    """The file list, or else what the tar says of itself: no formats, dates to the second, and names as stored."""
    try:
        return reader.files(commit)
    except Damage as damage:
        with suppress(Damage):
            listing = _listed_from(reader, commit, OWN_TAR)
            if reader.history.is_edited(commit):
                listing = _with_kept_files(reader, commit, listing, damage)
            listing = symlinks.with_their_ends(listing)
            reader.went_round(damage, "The files were listed from the tar.")
            if misnamed is not None:
                message = "This is a stand-in. The file is sound, but its name was in the damaged list."
                misnamed.extend(
                    Problem(Code.FILE_DAMAGED, f.path, message) for f in listing if may_be_a_stand_in(f.path)
                )
            return listing
        raise


def _listed_from(reader: Reader, commit: Commit, tar: str) -> Spool[FileRecord]:
    return reader.fetch(commit.tar(tar), lambda chunks: Spool(file._replace(tar=tar) for file in _members(chunks)))


def _with_kept_files(reader: Reader, commit: Commit, own: Spool[FileRecord], damage: Damage) -> Spool[FileRecord]:
    """The METS says which files an edited version has. Each lies in the latest tar that has its path."""
    earlier = reader.history.earlier_tars(commit)
    members = chain(chain.from_iterable(_listed_from(reader, commit, tar) for tar in earlier), own)
    latest = DiskDict((file.path, file) for file in members if file.role == "content")
    wanted: DiskDict[FileRecord] = DiskDict()
    for claim in reader.mets(commit).claims():
        spellings = (spelling.removeprefix("content/") for spelling in claim.spellings)
        stored = (safe_name(path, lambda _: False) for path in spellings)
        if (path := next((path for path in stored if path in latest), None)) is None:
            raise damage
        wanted[path] = latest[path]
    in_order = Tree.of(PackageFile(path, 0, 0, "", {}) for path in wanted).files
    return Spool(chain((wanted[path] for path in in_order), (file for file in own if file.role != "content")))


def _members(chunks: Iterator[bytes]) -> Iterator[FileRecord]:
    try:
        with tarfile.open(fileobj=ChunkReader(chunks), mode="r|", encoding="utf-8") as archive:
            while entry := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                name, mtime = entry.name.removeprefix(f"{BAG}/"), int(entry.mtime) * 10**9
                if name == special_files.LIST and (stream := archive.extractfile(entry)):
                    yield from special_files.read(chunks_of(stream))
                if not name.startswith(_CONTENT) and name != "data/mets.xml":
                    continue
                path = name.removeprefix(_CONTENT)
                if (stream := archive.extractfile(entry)) is None:
                    yield FileRecord("folder", path, name, mtime, is_literal=True)
                else:
                    digests = {"sha256": sha256(chunks_of(stream))}
                    found = FileRecord("content", path, name, mtime, entry.size, entry.offset_data, digests)
                    found = found._replace(is_literal=True)
                    yield found if name.startswith(_CONTENT) else found._replace(role="mets")
    except (tarfile.TarError, ContentError):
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
