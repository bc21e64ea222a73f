"""Makes again what an asset's commits hold, without some files, or without the earlier values of a field."""

import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from copy import copy
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple
from zipfile import ZipFile

from attrs import evolve

from gumleaf.aip import bagging, curation_file, file_list, findings, ranged
from gumleaf.aip.build import FilePayload
from gumleaf.aip.deleted_litter import DeletedLitter
from gumleaf.aip.earlier_values import EarlierValues
from gumleaf.aip.history import ATTACHMENTS, CURATION, FINDINGS, Commit, History
from gumleaf.aip.reader import Reader
from gumleaf.aip.tarball import Tarball
from gumleaf.base import durable
from gumleaf.base.problems import Damage
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import CHUNK, read_file
from gumleaf.metadata.premis import premis
from gumleaf.metadata.removing import Removal, Traces
from gumleaf.model import records
from gumleaf.model.curation import Curation
from gumleaf.model.deletions import Deletion, without_names
from gumleaf.model.files import OWN_TAR, FileRecord
from gumleaf.model.names import basename, is_litter, readable
from gumleaf.model.records import Record
from gumleaf.sip import extract
from gumleaf.sip.files import PackageFile
from gumleaf.sip.model import content_fingerprint
from gumleaf.storage.commits import Payload, Written

PREMIS = "data/provenance/premis.xml"


def seen_by(deletion: Deletion, history: History) -> list[Commit]:
    """The versions and revisions that it may act on."""
    return [one for one in history.commits if one.is_a_change and deletion.has_seen(one.version, one.at)]


def versions_seen_by(deletion: Deletion, history: History) -> list[Commit]:
    return [one for one in seen_by(deletion, history) if one.is_a_version]


def is_covered(deletion: Deletion, history: History, commit: Commit, file: FileRecord) -> bool:
    """A deletion is about bytes that were stored by then. Later ones stay, even if they are the same."""
    if not file.has_bytes:
        version = file.special.since if file.special else commit.version
        first = next(one for one in history.commits if one.version >= version and one.kind != "note")
        is_its = deletion.is_about(file) if file.special else deletion.covers_folder(f"{file.path}/", version)
        return is_its and deletion.has_seen(first.version, first.at)
    return deletion.is_about(file) and deletion.has_seen((writer := history.writer_of(commit, file)).version, writer.at)


def covered(reader: Reader, deletion: Deletion) -> Iterator[FileRecord]:
    """In every version."""
    for commit in versions_seen_by(deletion, reader.history):
        yield from filter(deletion.is_about, reader.files(commit))


def empty_folders(reader: Reader, deletion: Deletion) -> Iterator[str]:
    """Those that it covers, in every version."""
    for commit in versions_seen_by(deletion, reader.history) if deletion.is_of_a_folder else ():
        paths = (f"{file.path}/" for file in reader.listed(commit) if file.role == "folder")
        yield from (path for path in paths if deletion.covers_folder(path, commit.version))


def rehearse(reader: Reader, deletion: Deletion, work: Path) -> None:
    """Raises unless all that is to stay can be read."""
    rewriter = Rewriter(reader, deletion, Curation(), work)
    for commit in reader.history.commits:
        if commit.is_a_change and not rewriter.leaves_nothing(commit):
            rewriter.payloads(commit)


class _Parted(NamedTuple):
    """The files of one commit."""

    listing: Spool[FileRecord]
    kept: Spool[FileRecord]
    gone: Spool[FileRecord]


class Rewriter:
    """Is asked about the commits in their order, since a later file list may point into an earlier tar."""

    def __init__(self, reader: Reader, deletion: Deletion, implied: Curation, work: Path) -> None:
        """`implied` is what format 1 has only in its files. It is written down, since that file may go."""
        self._reader, self._deletion, self._implied, self._work = reader, deletion, implied, work
        self._last: tuple[int, _Parted] | None = None
        going = Spool(covered(reader, deletion))
        self._paths = {file.path for file in going if file.role == "content"}
        self._digests = {file.sha256 for file in going if file.size and not _is_kept_litter(file)}
        self._own_paths = self._paths | {file.path for file in going if file.special}
        """Those that no other file has, in any version."""
        for commit in (commit for commit in reader.history.commits if commit.is_a_version):
            self._own_paths.difference_update(f.path for f in self._kept(commit) if f.role == "content" or f.special)
        self._values = EarlierValues(reader, deletion) if deletion.field or deletion.values else None
        self._traces = Traces()
        self._offsets: DiskDict[int] = DiskDict()
        """Where a file now starts, by the former path of its tar and its former offset."""

    def leaves_nothing(self, commit: Commit) -> bool:
        return not (self._deletion.field or any(file.role == "content" for file in self._kept(commit)))

    def payloads(self, commit: Commit) -> Mapping[str, Payload]:
        """In place of all that the commit wrote. Empty if it stays as it is. Valid until the next call."""
        first = self._reader.history.last_sip_before(commit)
        if not self._deletion.has_seen(first.version, first.at):
            return {}
        durable.remove(folder := self._work / "commit")
        folder.mkdir()
        listing, _, gone = self._parted(commit)
        attached = commit.files.get(ATTACHMENTS)
        loses_attachments = attached is not None and self._deletion.covers("", attached.sha256, 1)
        is_seen = self._deletion.has_seen(commit.version, commit.at)
        values = self._values if is_seen else None
        cleared = values.mets_without(commit) if values else None
        document = cleared or self._reader.mets(commit)
        former = self._paths.difference(file.path for file in self._kept(commit) if file.role == "content")
        paths = [file.path for file in gone if file.role == "content"]
        removal = Removal(document, paths, former, self._traces, partial(self._goes_with_it, commit))
        has_moved = commit.revision == 1 and any(self._key(commit, file) in self._offsets for file in listing)
        gains_curation = commit == self._reader.history.select() and not self._implied.is_empty
        curated = self._implied if gains_curation else curation_file.read(self._reader, commit)
        others = Spool(one for one in curated.restrictions if not self._goes_with_it(commit, one.path))
        loses_restrictions = len(others) < len(curated.restrictions)
        if not any((gone, removal, cleared, loses_attachments, has_moved, gains_curation, loses_restrictions)):
            return {}
        keep = partial(extract.keep, folder, mtime_ns=time.time_ns())
        mets, made = keep("mets.xml", removal.chunks() if removal else document.chunks()), self._record(commit)
        made = values.record_without(made) if values else made
        found: dict[str, Payload] = {
            "mets.xml": FilePayload(mets),
            "record.json": FilePayload(keep("record.json", [records.dump(made)])),
        }
        wrote = {basename(file.path) for file in self._reader.inventory.versions[commit.number - 1].added}
        if commit.revision == 1:
            found["aip.tar"], listed = self._tar(commit, made, mets, folder)
            found["files.jsonl"] = FilePayload(keep("files.jsonl", file_list.dump(listed)))
        if ATTACHMENTS in wrote and not loses_attachments:
            packed = self._reader.fetch(commit.files[ATTACHMENTS], partial(_keep_again, folder, ATTACHMENTS))
            found[ATTACHMENTS] = FilePayload(self._without_litter(commit, made, packed, folder) if is_seen else packed)
        found |= curation_file.payloads(evolve(curated, restrictions=others))
        return {name: payload for name, payload in found.items() if name in wrote or name == CURATION}

    def _without_litter(self, commit: Commit, made: Record, packed: PackageFile, folder: Path) -> PackageFile:
        """Of what came with a metadata update."""
        litter = DeletedLitter(self._deletion)
        with ZipFile(packed.on_its_own()) as old, ZipFile(fewer := folder / "fewer.zip", "w") as new:
            if any(map(is_litter, old.namelist())):
                litter.enter(commit, self._parted(commit).listing)
            kept = [one for one in old.infolist() if not litter.goes(readable(one.filename), made.package_kind)]
            if len(kept) == len(old.infolist()):
                return packed
            for member in kept:
                with old.open(member) as source, new.open(copy(member), "w") as target:
                    shutil.copyfileobj(source, target)
        return _keep_again(folder, ATTACHMENTS, read_file(fewer))

    def findings(self, commit: Commit) -> Mapping[str, Payload] | None:
        """In place of what an examination wrote. None if that stays as it is."""
        try:
            had = findings.read(self._reader, commit)
        except Damage:  # It may be about the file. The next examination finds the rest again.
            return {}
        kept = Spool(one for one in had if one.sha256 not in self._digests)
        if len(kept) == len(had):
            return None
        return {FINDINGS: Written(findings.dump(kept))} if kept else {}

    def _goes_with_it(self, commit: Commit, path: str) -> bool:
        """Of a restriction, or of a folder's description."""
        is_its_folder = path.endswith("/") and self._deletion.covers_folder(path, commit.version)
        return path in self._own_paths or (is_its_folder and self._deletion.has_seen(commit.version, commit.at))

    def _parted(self, commit: Commit) -> _Parted:
        if self._last is None or self._last[0] != commit.number:
            parted = _Parted(self._reader.files(commit), Spool(), Spool())
            for file in parted.listing:
                goes = is_covered(self._deletion, self._reader.history, commit, file)
                (parted.gone if goes else parted.kept).append(file)
            self._last = commit.number, parted
        return self._last[1]

    def _kept(self, commit: Commit) -> Spool[FileRecord]:
        return self._parted(commit).kept

    def _key(self, commit: Commit, file: FileRecord) -> str:
        return f"{commit.tar(file.tar).path} {file.offset}" if file.has_bytes else ""

    def _record(self, commit: Commit) -> Record:
        made, kept = self._reader.record(commit), self._kept(commit)
        content = Spool(file for file in kept if file.role == "content")
        folders = (file.path for file in kept if file.role == "folder")
        fingerprint = content_fingerprint(((file.path, file.sha256) for file in content), folders, kept)
        return made.model_copy(
            update={
                "files": len(content),
                "bytes": sum(file.size for file in content),
                "content_fingerprint": fingerprint,
                "sip": without_names(made.sip, self._own_paths),
                "events": tuple(
                    one.model_copy(update={"detail": without_names(one.detail, self._own_paths)}) for one in made.events
                ),
            }
        )

    def _tar(self, commit: Commit, made: Record, mets: PackageFile, folder: Path) -> tuple[Tarball, Spool[FileRecord]]:
        kept, tarball, listed = self._kept(commit), Tarball(), Spool[FileRecord]()
        copied = (f for f in kept if f.tar == OWN_TAR and f.has_bytes and f.role != "mets" and f.stored_as != PREMIS)
        unpacked = iter(_unpack(self._reader, commit, copied, folder / "files"))
        content = (file for file in kept if file.role == "content" and file.tar == OWN_TAR)
        events = extract.keep(
            folder, "premis.xml", premis(made.asset_id, made.external_id, content, made.events, made.derived_from), 0
        )
        for file in kept:
            if file.tar != OWN_TAR:
                listed.append(file._replace(offset=self._offsets.get(self._key(commit, file), file.offset)))
            elif file.special:
                listed.append(file)
            elif file.role == "folder":
                tarball.add(file.stored_as, None, file.mtime_ns)
                listed.append(file)
            else:
                source = mets if file.role == "mets" else events if file.stored_as == PREMIS else next(unpacked)
                self._offsets[self._key(commit, file)] = offset = tarball.add(file.stored_as, source, file.mtime_ns)
                listed.append(file._replace(offset=offset, size=source.size, digests=source.digests))
        own = Spool(file for file in listed if file.tar == OWN_TAR)
        for name, tag in bagging.tag_files(own, made.external_id, folder).items():
            tarball.add(name, tag, tag.mtime_ns)
        return tarball, listed


def _is_kept_litter(file: FileRecord) -> bool:
    """A file that stays may have the same bytes."""
    return file.role == "provenance" and is_litter(file.path)


def _keep_again(folder: Path, name: str, chunks: Iterator[bytes]) -> PackageFile:
    durable.remove(folder / name)  # What a damaged copy gave.
    return extract.keep(folder, name, chunks, time.time_ns())


def _unpack(reader: Reader, commit: Commit, files: Iterable[FileRecord], folder: Path) -> Spool[PackageFile]:
    """Only the files that stay are read, each by its own digest. On disk, small ones share a file."""

    def write(target: BinaryIO, start: int, chunks: Iterator[bytes]) -> None:
        if target.tell() != start:  # What a damaged copy gave.
            target.truncate(target.seek(start))
        target.writelines(chunks)

    folder.mkdir()
    unpacked = Spool[PackageFile]()
    with open(folder / "small", "wb") as small:
        for number, (file, fetch) in enumerate(ranged.fetches(reader, commit, files)):
            place, offset = (small.name, small.tell()) if file.size <= CHUNK else (str(folder / str(number)), None)
            with open(place, "wb") if offset is None else nullcontext(small) as target:
                fetch(partial(write, target, offset or 0))
            unpacked.append(PackageFile(file.path, file.size, file.mtime_ns, place, dict(file.digests), offset=offset))
    return unpacked
