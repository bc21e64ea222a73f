"""Takes a version's files out of its tar, or as many of them as damage has left."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Literal

from attrs import evolve, field, frozen

from gumleaf.access import source as sources
from gumleaf.access.source import Source
from gumleaf.aip import ranged, salvage
from gumleaf.aip.salvage import Salvage
from gumleaf.base import durable
from gumleaf.base.problems import Code, Damage, Problem, fault
from gumleaf.base.progress import Meter
from gumleaf.base.spill import Spool
from gumleaf.base.streams import Cursor, ahead, coalesced, write_file
from gumleaf.catalogue import holdings
from gumleaf.containers import Member
from gumleaf.containers.member import nothing
from gumleaf.containers.writing import write_folder
from gumleaf.model import names
from gumleaf.model.files import FileRecord
from gumleaf.model.symlinks import Links
from gumleaf.repository import Repository
from gumleaf.sip import special_files
from gumleaf.storage.backend import Mismatch
from gumleaf.storage.reading import verified


@frozen(repr=False)
class Contents:
    """What goes into a DIP."""

    folder: Path
    listing: Spool[FileRecord] = field(factory=Spool)
    has_mets: bool = True
    lacking: Spool[Problem] = field(factory=Spool)
    """Why it is incomplete, if it is."""
    extent: Literal["asset", "part", "file"] = "asset"
    may_have_links: bool = True
    """False for a kind of package that has none, and so only lists them."""
    links: Spool[FileRecord] = field(factory=Spool)
    """Those that it makes again."""
    only_listed: Spool[FileRecord] = field(factory=Spool)
    """The other links, and what could not be stored."""

    def warnings(self) -> Iterator[Problem]:
        for file in self.only_listed:
            what = "leads outside, so it is not made again" if file.role == "link" else "could not be stored"
            message = f"This {file.special.kind if file.special else ''} {what}. It is listed in {special_files.LIST}."
            yield Problem(Code.LINK_OR_DEVICE, file.path, message)


def list_asset(repository: Repository, source: Source, folder: Path) -> Contents:
    """Copies the METS, too."""
    lacking: Spool[Problem] = Spool()
    try:
        listing = salvage.files(source.reader, source.commit, lacking)
    except Damage as damage:  # The catalogue knows the files, but not the empty folders.
        known = holdings.files_of(repository.catalogue, source.asset_id, source.commit.version)
        if not (sources.is_catalogued(repository, source) and (listing := Spool(known))):
            raise
        lacking.extend(damage.problems)
    try:
        sources.copy_mets(source, folder)
    except Damage as damage:
        lost = Problem(Code.FILE_DAMAGED, "mets.xml", "Damage that cannot be mended touches the metadata.")
        lacking.extend([*damage.problems, lost])
        return Contents(folder, listing, has_mets=False, lacking=lacking)
    return Contents(folder, listing, lacking=lacking)


def unpack(source: Source, contents: Contents, total: int, *, as_files: bool) -> Contents:
    """Cuts `content/` out of the tar as it streams by. The tar's digest and each file's are both verified.

    A part and an edited version are only parts of their tars, so their files are read by ranges.
    For a DIP that is to be packed, `content` is one file with the bytes of all, one after the other.
    """

    def consume(chunks: Iterator[bytes]) -> None:
        cursor = Cursor(ahead(chunks, total))
        wanted = (file for file in contents.listing if file.role in ("content", "folder"))
        _write(((file, salvage.member(cursor, file)) for file in wanted), contents.folder, total, as_files)
        cursor.finish()

    specials = Spool(file for file in contents.listing if file.special)
    try:
        if contents.extent == "asset" and not source.reader.history.is_edited(source.commit):
            source.reader.fetch(source.commit.files["aip.tar"], consume)
        else:
            _by_ranges(source, contents, total, as_files)
    except Damage as damage:
        if any(problem.code == Code.UNSAFE_PATH for problem in damage.problems):
            raise
        contents = _salvaged(source, contents, damage, total, as_files)
    contents = _with_links(contents, specials, as_files)
    if contents.lacking:  # The name travels with the DIP, where the result does not.
        return evolve(contents, folder=contents.folder.rename(f"{contents.folder}_incomplete"))
    return contents


def _with_links(contents: Contents, specials: Spool[FileRecord], as_files: bool) -> Contents:
    """Where they lead is worked out afresh, from those that are handed out: storage may have come from anywhere."""
    links, made, only_listed = Links(specials), Spool[FileRecord](), Spool[FileRecord]()
    for file in map(_inside, specials):
        is_made = contents.may_have_links and file.role == "link" and links.end_of(file) is not None
        (made if is_made else only_listed).append(file)
    if only_listed:
        write_file(contents.folder / special_files.LIST, special_files.listed(only_listed))
    if made and as_files:  # A link changes the date of its folder.
        folders = (as_member(file, partial(nothing)) for file in contents.listing if file.role == "folder")
        write_folder(chain(map(special_files.as_member, made), folders), contents.folder)
    return evolve(contents, links=made, only_listed=only_listed)


def _by_ranges(source: Source, contents: Contents, total: int, as_files: bool) -> None:
    meter, folder = Meter("Unpacking", total), contents.folder
    wanted = (file for file in contents.listing if file.role in ("content", "folder"))
    found = ranged.fetches(source.reader, source.commit, wanted)
    if as_files:
        for file, fetch in found:
            fetch(partial(_write_one, folder, file, meter))
        return
    with (folder / "content").open("wb") as joined:
        for _, fetch in found:
            fetch(partial(_write_at, joined, joined.tell(), meter))


def _write_one(folder: Path, file: FileRecord, meter: Meter, chunks: Iterator[bytes]) -> None:
    member = as_member(file, partial(meter.counting, chunks))
    if member.type == "file":
        (folder / member.name).unlink(missing_ok=True)  # What a damaged copy gave.
    write_folder([member], folder)


def _write_at(joined: BinaryIO, start: int, meter: Meter, chunks: Iterator[bytes]) -> None:
    if joined.tell() != start:  # What a damaged copy gave.
        joined.truncate(joined.seek(start))
    joined.writelines(meter.counting(chunks))


def _salvaged(source: Source, contents: Contents, damage: Damage, total: int, as_files: bool) -> Contents:
    left = Salvage.of(source.reader, source.commit, contents.listing)
    lacking = Spool(contents.lacking)
    if next(left.problems(), None):
        lacking.extend(chain(damage.problems, left.problems()))
    else:
        source.reader.went_round(damage, "No file is touched, and each was verified by its own digest.")
    listing = Spool(file for file, _ in left.sound())
    if not any(file.role == "content" for file in listing):
        raise Damage(lacking)
    try:
        _write(left.sound(), contents.folder, total, as_files)
    except (Mismatch, EOFError):
        raise fault(Code.STORAGE_UNAVAILABLE, "The damaged tar reads differently each time. Try again.") from None
    return evolve(contents, listing=listing, lacking=lacking)


def _write(files: Iterable[tuple[FileRecord, Iterator[bytes]]], folder: Path, total: int, as_files: bool) -> None:
    durable.remove(folder / "content")  # What a damaged copy gave.
    meter = Meter("Unpacking", total)

    def read(file: FileRecord, chunks: Iterator[bytes]) -> Iterator[bytes]:
        return meter.counting(verified(chunks, file.sha256))

    if as_files:
        write_folder((as_member(file, partial(read, file, chunks)) for file, chunks in files), folder)
    else:
        pieces = chain.from_iterable(read(file, chunks) for file, chunks in files if file.role == "content")
        write_file(folder / "content", coalesced(pieces))


def as_member(file: FileRecord, read: "partial[Iterator[bytes]]") -> Member:
    name = f"content/{_inside(file).raw_path}"
    if file.role == "folder":
        return Member(name, "folder", 0, file.mtime_ns, nothing)
    return Member(name, "file", file.size, file.mtime_ns, read)


def _inside(file: FileRecord) -> FileRecord:
    """gumleaf never wrote another path; a storage root may have come from anywhere."""
    is_untidy_link = file.special and names.tidy(file.path) != file.path
    if is_untidy_link or file.path.startswith("/") or names.escapes(f"content/{file.path}"):
        raise Damage([Problem(Code.UNSAFE_PATH, file.path, "files.jsonl names a path outside the package.")])
    return file
