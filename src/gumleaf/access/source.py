"""The version and revision that a retrieval is of, and its files from storage."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from attrs import frozen

from gumleaf.access.withdrawals import Withdrawals
from gumleaf.aip import salvage
from gumleaf.aip.history import Commit
from gumleaf.aip.loss import Loss, Lost
from gumleaf.aip.reader import Reader
from gumleaf.base.problems import Code, Damage, Problem, UnknownAsset, unknown
from gumleaf.base.progress import Meter
from gumleaf.base.spill import Spool
from gumleaf.base.streams import ahead, write_afresh
from gumleaf.base.text import count
from gumleaf.catalogue import holdings, rights, scans
from gumleaf.model import ids, names
from gumleaf.model.files import ByteRange, FileRecord
from gumleaf.preservation import recovery
from gumleaf.preservation.stored_curation import catalogue_if_unread
from gumleaf.repository import Repository
from gumleaf.storage import copies
from gumleaf.storage.locations import Locations
from gumleaf.storage.ocfl import StoredFile


@frozen(repr=False)
class Source:
    locations: Locations
    reader: Reader
    commit: Commit
    withdrawals: Withdrawals
    """As they were when it was pinned."""
    loss: Loss | None = None
    """Of commits after those that can be read."""

    @property
    def external_id(self) -> str:
        return self.reader.history.external_id

    @property
    def asset_id(self) -> str:
        return self.reader.history.asset_id


def pin(
    repository: Repository,
    either_id: str,
    version: int | None,
    revision: int | None,
    *,
    may_mend: bool,
    even_withdrawn: bool = False,
) -> Source:
    locations = repository.locations()
    candidates = ids.candidates(either_id)
    for asset_id in candidates:
        recovery.settle_if_abandoned(repository, locations, asset_id)
    catalogue_if_unread(repository, either_id)
    withdrawals = {asset_id: Withdrawals(repository, locations, asset_id) for asset_id in candidates}
    for of_asset in () if even_withdrawn else withdrawals.values():
        of_asset.require_the_asset()
    known = [asset_id for asset_id in candidates if repository.known_commits(asset_id)]
    try:
        history, loss = next(filter(None, (repository.find(locations, one) for one in known or candidates)), None), None
    except Lost as lost:  # What is left must never pass for the latest, so it has to be asked for by its number.
        history, loss = lost.loss.intact, lost.loss
        if history is None or version is None or history.select(version, revision) is None:
            raise Damage(lost.problems) from None
    if history is None:
        raise no_such_asset(either_id)
    if (commit := history.select(version, revision)) is None:
        is_erased = any(one.kind == "erased" and version in (None, one.version) for one in history.commits)
        if is_erased or history.is_deleted:
            withdrawals[history.asset_id].require_not_deleted(None)
        latest = {commit.version: commit.revision for commit in history.commits if commit.is_a_change}
        has = ", ".join(f"version {number} up to revision {last}" for number, last in latest.items())
        if version is not None and 1 <= version < history.head.version and version not in latest:
            withdrawals[history.asset_id].require_the_version(version)
            raise unknown(f"Version {version} was lost, as the history tells. {either_id} has {has}.")
        raise unknown(f"There is no such version or revision. {either_id} has {has}.")
    return Source(locations, Reader(locations, history, may_mend=may_mend), commit, withdrawals[history.asset_id], loss)


def no_such_asset(either_id: str) -> UnknownAsset:
    return unknown(f"The archive has no asset {either_id}. Try a search.")


def viruses(repository: Repository, source: Source, *, all_versions: bool = False) -> list[Problem]:
    """Files that a scan has found infected since they were stored."""
    with repository.catalogue.reading() as connection:
        paths = scans.infected_paths(connection, source.asset_id, None if all_versions else source.commit.version)
    message = "A scan has found a virus in this file since it was stored. Do not open it."
    return [Problem(Code.VIRUS_FOUND, path, message) for path in paths]


def _write(target: Path, mtime_ns: int | None, chunks: Iterator[bytes]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    write_afresh(target, Meter("Reading").counting(ahead(chunks, None)), mtime_ns)


def copy(source: Source, name: str, folder: Path) -> None:
    source.reader.fetch(source.commit.files[name], partial(_write, folder / name, None))


def copy_aip(source: Source, folder: Path) -> None:
    """An edited version needs its earlier tars too, and the list that says what it takes from them."""
    for name, tar in source.reader.tars(source.commit).items():
        source.reader.fetch(tar, partial(_write, folder / name, None))
    if source.reader.history.is_edited(source.commit):
        copy(source, "files.jsonl", folder)


def copy_mets(source: Source, folder: Path) -> None:
    """The tar holds a twin of a version's first METS."""
    try:
        copy(source, "mets.xml", folder)
    except Damage as damage:
        (folder / "mets.xml").unlink(missing_ok=True)
        first = source.reader.history.start_of(source.commit.version)
        if not source.reader.may_mend or not source.commit.has_the_mets_of(first):
            raise
        twin = next(file for file in salvage.files(source.reader, source.commit) if file.role == "mets")
        try:
            copy_one(source, twin._replace(path="mets.xml"), folder)
        except Damage:
            (folder / "mets.xml").unlink(missing_ok=True)
            raise damage from None
        source.reader.went_round(damage, "Its twin in the tar was used.")


def copy_object(source: Source, folder: Path) -> None:
    """The whole OCFL object."""
    for file in copies.expected_files(source.locations, source.reader.history.inventory):
        if file.data is None:
            source.reader.fetch(StoredFile(file.path, file.sha256), partial(_write, folder / file.path, None))
        else:
            _write(folder / file.path, None, iter([file.data]))


def is_catalogued(repository: Repository, source: Source) -> bool:
    """Whether the catalogue has this very commit, and so the places of its files."""
    with repository.catalogue.reading() as connection:
        recorded = holdings.record_digest(connection, source.asset_id, source.commit.number)
    return recorded == source.commit.files["record.json"].sha256


def has_catalogued_links(repository: Repository, source: Source) -> bool:
    """Whether the catalogue also knows what those files were made from."""
    with repository.catalogue.reading() as connection:
        is_unread = rights.unread(connection, source.asset_id)
    return not is_unread and is_catalogued(repository, source)


def locate(repository: Repository, source: Source, path: str) -> FileRecord | Spool[FileRecord] | None:
    """One file, or all in a folder, by its path with or without `content/`.

    For a file, the catalogue spares us reading a long file list.
    """
    spellings = names.meant_by(path)
    is_in_step = has_catalogued_links(repository, source)
    with repository.catalogue.reading() as connection:
        for spelling in spellings if is_in_step and path.isprintable() and not names.has_escapes(path) else []:
            if known := holdings.file_named(connection, source.asset_id, source.commit.version, spelling):
                return known
    listing = salvage.files(source.reader, source.commit)
    for wanted in map(names.nfc, spellings):
        if found := next((f for f in listing if f.role == "content" and names.nfc(f.path) == wanted), None):
            return found
    for wanted in map(names.nfc, spellings):
        content = (file for file in listing if file.role in ("content", "folder") or file.special)
        if within := Spool(file for file in content if f"{names.nfc(file.path)}/".startswith(f"{wanted}/")):
            return within
    return None


def copy_one(source: Source, file: FileRecord, folder: Path, *, is_for_a_disk: bool = False) -> Path:
    """A download and a bucket need a name that is UTF-8, and so get it as it is spelt."""
    spelt = names.end_of(names.basename(file.path))
    name = names.basename(file.raw_path)
    target = folder / (name if is_for_a_disk or names.is_utf8(name) else spelt)
    source.reader.fetch_file(source.commit, file, partial(_write, target, file.mtime_ns))
    return target


def copy_part(source: Source, file: FileRecord, folder: Path, wanted: ByteRange) -> Path:
    if wanted.first >= file.size:
        raise unknown(f"The range starts past the end of this file, which has {count(file.size, 'byte')}.", file.path)
    last = file.size - 1 if wanted.last is None else min(wanted.last, file.size - 1)
    name = names.basename(file.path).encode()[:200].decode(errors="ignore")
    target = folder / f"{name}.bytes-{wanted.first}-{last}"
    within_tar = source.commit.within_tar(file)
    part = wanted.first, last + 1 - wanted.first
    source.reader.fetch_part(within_tar, partial(_write, target, None), (file.offset, file.size), part)
    return target
