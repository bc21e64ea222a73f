"""Builds what one commit stores."""

import heapq
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from attrs import frozen

from gumleaf.aip import bagging, file_list
from gumleaf.aip.history import ATTACHMENTS
from gumleaf.aip.lineage import Lineage
from gumleaf.aip.sources import Sources, read_exactly
from gumleaf.aip.tarball import Tarball
from gumleaf.aip.vacated_names import VacatedNames
from gumleaf.base.spill import Spool
from gumleaf.base.streams import read_file, sha256
from gumleaf.checks.viruses import Scan
from gumleaf.containers import Member
from gumleaf.containers.writing import write_container
from gumleaf.metadata.content import Content, PlacedMets
from gumleaf.metadata.premis import premis
from gumleaf.model import names, records, symlinks
from gumleaf.model.files import OWN_TAR, Derivation, FileRecord, Original, Role
from gumleaf.model.records import Record
from gumleaf.sip import extract
from gumleaf.sip.files import PackageFile
from gumleaf.sip.model import Sip
from gumleaf.storage.commits import Payload


@frozen(repr=False)
class Aip:
    record: Record
    payloads: Mapping[str, Payload]
    """By logical name in the OCFL object."""
    files: Iterable[FileRecord]


class FilePayload:
    def __init__(self, entry: PackageFile) -> None:
        self._entry, self._sources = entry, Sources(lambda: [entry])
        self.size = entry.size

    def chunks(self) -> Iterator[bytes]:
        entry = self._entry
        return self._sources.watched(read_exactly(entry.path, entry.place, entry.offset, entry.size))

    def matches(self, stored: Iterable[bytes]) -> bool:
        if sha256(stored) == self._entry.sha256:
            return True
        self._sources.require_unchanged()
        return False


def revision(sip: Sip, made: Record, folder: Path) -> Aip:
    """A metadata update: the new METS, its record, and whatever else came with it."""
    folder.mkdir()
    payloads = _mets_and_record(sip, made, folder)
    if sip.attachments:
        members = (
            Member(names.raw(path), "file", file.size, file.mtime_ns, file.verified_chunks)
            for path, file in sip.attachments.pairs()
        )
        write_container(members, 0, packed := folder / "packed.zip", "zip")
        payloads[ATTACHMENTS] = FilePayload(extract.keep(folder, ATTACHMENTS, read_file(packed), time.time_ns()))
    return Aip(made, payloads, [])


def _mets_and_record(sip: Sip, made: Record, folder: Path) -> dict[str, Payload]:
    written = extract.keep(folder, "record.json", [records.dump(made)], time.time_ns())
    return {"mets.xml": FilePayload(sip.mets), "record.json": FilePayload(written)}


def version(
    sip: Sip,
    scan: Scan,
    made: Record,
    folder: Path,
    kept: Iterable[FileRecord] = (),
    derivations: Mapping[str, Derivation] = {},
    earlier_copies: Iterable[FileRecord] = (),
) -> Aip:
    """An edit has only its new files in `sip`. Those that are `kept` lie in earlier tars, and are only listed."""
    folder.mkdir()
    tarball = Tarball()
    listed: Spool[FileRecord] = Spool()
    lineage, vacated = Lineage(earlier_copies), VacatedNames(kept)

    def add(role: Role, path: str, stored_as: str, file: PackageFile) -> None:
        offset = tarball.add(stored_as, file, file.mtime_ns)
        place = role, path, stored_as, file.mtime_ns, file.size, offset, file.digests
        if role == "content":
            found = file.format, file.declared_format, *scan.of(file)
            listed.append(new := FileRecord(*place, *found, OWN_TAR, file.validation, derivations.get(path)))
            if original := new.derived_from:
                lineage.add(new.identity, [Original(original.path, original.sha256)])
        else:
            listed.append(FileRecord(*place, None, "", *scan.of(file)))

    def is_taken(path: str) -> bool:
        return sip.has_path(path) or any(f"{file.stored_as}/".startswith(f"data/content/{path}/") for file in kept)

    add("mets", "mets.xml", "data/mets.xml", sip.mets)
    for path, file in sip.content.pairs():
        add("content", path, vacated.avoided(f"data/content/{bagging.safe_name(path, is_taken)}"), file)
    for path, mtime in sip.empty_folders:
        stored_as = vacated.avoided(f"data/content/{bagging.safe_name(path, is_taken)}", is_a_folder=True)
        tarball.add(stored_as, None, mtime)
        listed.append(FileRecord("folder", path, stored_as, mtime))
    for one in sip.special_files():
        assert one.special
        since = one.special.since if one.special.since > 0 else made.version
        listed.append(one._replace(special=one.special._replace(since=since)))
    for path, file in sip.attachments.pairs():
        add("provenance", path, f"data/provenance/{bagging.safe_name(path, sip.attachments.__contains__)}", file)
    content = (file for file in listed if file.role == "content")
    document = premis(made.asset_id, made.external_id, content, made.events, made.derived_from)
    written = extract.keep(folder, "premis.xml", document, time.time_ns())
    add("provenance", "premis.xml", "data/provenance/premis.xml", written)
    for name, file in bagging.tag_files(listed, made.external_id, folder).items():
        tarball.add(name, file, file.mtime_ns)
    whole = Spool(heapq.merge(listed, kept, key=_place_in_list)) if made.kind == "edit" else listed
    whole = symlinks.with_their_ends(whole)
    whole = lineage.for_a_new_commit(PlacedMets(sip.document, Content(whole.__iter__, sip.xml_file)), whole)
    listing = extract.keep(folder, "files.jsonl", file_list.dump(whole), time.time_ns())
    return Aip(
        made, {"aip.tar": tarball, "files.jsonl": FilePayload(listing), **_mets_and_record(sip, made, folder)}, whole
    )


def _place_in_list(file: FileRecord) -> tuple[int, str]:
    """The METS comes first, then the content in the order of its paths, and then all else as it lies in the tar."""
    if file.role == "content":
        return 1, file.path
    return 0 if file.role == "mets" else 2, ""
