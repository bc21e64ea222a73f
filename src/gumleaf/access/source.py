"""The version and revision that a retrieval is of, and its files from storage."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from attrs import frozen

from gumleaf.aip.history import Commit
from gumleaf.aip.reader import Reader
from gumleaf.base import durable
from gumleaf.base.problems import Code, Damage, Problem, unknown
from gumleaf.base.progress import Meter
from gumleaf.base.streams import Cursor, ahead, coalesced, write_file
from gumleaf.catalogue import holdings, verdicts
from gumleaf.containers import Member
from gumleaf.containers.member import nothing
from gumleaf.containers.writing import write_folder
from gumleaf.metadata.editing import for_dip
from gumleaf.metadata.marks import Origin
from gumleaf.metadata.mets import Mets
from gumleaf.model import ids, names
from gumleaf.model.files import FileRecord
from gumleaf.preservation import recovery
from gumleaf.repository import Repository
from gumleaf.storage import copies
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import StoredFile
from gumleaf.storage.reading import verified


@frozen(repr=False)
class Source:
    locations: Locations
    reader: Reader
    commit: Commit
    external_id: str

    @property
    def asset_id(self) -> str:
        return self.reader.history.asset_id


def pin(repository: Repository, either_id: str, version: int | None, revision: int | None, *, may_mend: bool) -> Source:
    locations = repository.locations()
    candidates = ids.candidates(either_id)
    for asset_id in candidates:
        recovery.settle_if_abandoned(repository, locations, asset_id)
    known = [asset_id for asset_id in candidates if repository.known_commits(asset_id)]
    history = next(filter(None, (repository.find(locations, asset_id) for asset_id in known or candidates)), None)
    if history is None:
        raise unknown(f"The archive has no asset {either_id}. Try `gumleaf search`.")
    if (commit := history.select(version, revision)) is None:
        latest = {commit.version: commit.revision for commit in history.commits}
        has = ", ".join(f"version {number} up to revision {last}" for number, last in latest.items())
        raise unknown(f"There is no such version or revision. {either_id} has {has}.")
    reader = Reader(locations, history, may_mend=may_mend)
    return Source(locations, reader, commit, reader.record(commit).external_id)


def viruses(repository: Repository, source: Source, *, all_versions: bool = False) -> list[Problem]:
    """Files that a scan has found infected since they were stored."""
    with repository.catalogue.reading() as connection:
        paths = verdicts.infected_paths(connection, source.asset_id, None if all_versions else source.commit.version)
    message = "A scan has found a virus in this file since it was stored. Do not open it."
    return [Problem(Code.VIRUS_FOUND, path, message) for path in paths]


def _write(target: Path, mtime_ns: int | None, chunks: Iterator[bytes]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)  # What a damaged copy gave.
    write_file(target, Meter("Reading").counting(ahead(chunks, None)), mtime_ns)


def copy(source: Source, name: str, folder: Path) -> None:
    source.reader.fetch(source.commit.files[name], partial(_write, folder / name, None))


def edit_mets(source: Source, folder: Path) -> None:
    """Only the DIP's copy is changed."""
    stored = (folder / "mets.xml").rename(folder / "stored-mets.xml")
    origin = Origin(source.asset_id, source.commit.version, source.commit.revision)
    write_file(folder / "mets.xml", for_dip(Mets(stored, "mets.xml", is_stored=True), source.external_id, origin))
    stored.unlink()


def copy_object(source: Source, folder: Path) -> None:
    """The whole OCFL object."""
    for file in copies.expected_files(source.locations, source.reader.history.inventory):
        if file.data is None:
            source.reader.fetch(StoredFile(file.path, file.sha256), partial(_write, folder / file.path, None))
        else:
            _write(folder / file.path, None, iter([file.data]))


def unpack(source: Source, listing: Iterable[FileRecord], total: int, folder: Path, *, as_files: bool) -> None:
    """Cuts `content/` out of the tar as it streams by. The tar's digest and each file's are both verified.

    For a DIP that is to be packed, `content` is one file with the bytes of all, one after the other.
    """

    def consume(chunks: Iterator[bytes]) -> None:
        durable.remove(folder / "content")
        wanted = (file for file in listing if file.role in ("content", "folder"))
        meter, cursor = Meter("Unpacking", total), Cursor(ahead(chunks, total))

        def read(file: FileRecord) -> Iterator[bytes]:
            cursor.skip_to(file.offset)
            return meter.counting(verified(cursor.take(file.size), file.sha256))

        if as_files:
            write_folder((as_member(file, partial(read, file)) for file in wanted), folder)
        else:
            pieces = chain.from_iterable(read(file) for file in wanted if file.role == "content")
            write_file(folder / "content", coalesced(pieces))
        cursor.finish()

    source.reader.fetch(source.commit.files["aip.tar"], consume)


def as_member(file: FileRecord, read: "partial[Iterator[bytes]]") -> Member:
    if names.escapes(file.path):  # gumleaf never wrote this; a storage root may have come from anywhere.
        raise Damage([Problem(Code.UNSAFE_PATH, file.path, "files.jsonl names a path outside the package.")])
    if file.role == "folder":
        return Member(f"content/{file.path}", "folder", 0, file.mtime_ns, nothing)
    return Member(f"content/{file.path}", "file", file.size, file.mtime_ns, read)


def locate(repository: Repository, source: Source, path: str) -> FileRecord:
    """One file, by its path with or without `content/`. The catalogue spares us reading a long file list."""
    spellings = list(dict.fromkeys([names.tidy(path), names.tidy(path).removeprefix("content/")]))
    with repository.catalogue.reading() as connection:
        for spelling in spellings if path.isprintable() else []:
            if known := holdings.file_named(connection, source.asset_id, source.commit.version, spelling):
                return known
    listing = source.reader.files(source.commit)
    for wanted in map(names.nfc, spellings):
        if found := next((f for f in listing if f.role == "content" and names.nfc(f.path) == wanted), None):
            return found
    raise unknown(f"Version {source.commit.version} has no such file. `gumleaf show` lists its files.", path)


def copy_one(source: Source, file: FileRecord, folder: Path) -> Path:
    target = folder / names.basename(file.path)
    within_tar = StoredFile(source.commit.files["aip.tar"].path, file.sha256)
    source.reader.fetch(within_tar, partial(_write, target, file.mtime_ns), (file.offset, file.size))
    return target
