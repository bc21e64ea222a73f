"""Builds what one commit stores."""

import time
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from attrs import frozen

from gumleaf.aip import bagging, file_list
from gumleaf.aip.history import ATTACHMENTS
from gumleaf.aip.tarball import Tarball
from gumleaf.base.streams import read_file, sha256
from gumleaf.checks.viruses import Scan
from gumleaf.containers import Member
from gumleaf.containers.writing import write_container
from gumleaf.metadata.premis import premis
from gumleaf.model import records
from gumleaf.model.files import FileRecord, Format, Role
from gumleaf.model.records import Record
from gumleaf.sip import extract
from gumleaf.sip.extract import Entry
from gumleaf.sip.model import Sip
from gumleaf.storage.commits import Payload
from gumleaf.storage.reading import verified


@frozen(repr=False)
class Aip:
    record: Record
    payloads: Mapping[str, Payload]
    """By logical name in the OCFL object."""
    files: list[FileRecord]


@frozen
class _File:
    entry: Entry

    @property
    def size(self) -> int:
        return self.entry.size

    def chunks(self) -> Iterator[bytes]:
        return read_file(self.entry.blob)

    def matches(self, stored: Iterable[bytes]) -> bool:
        return sha256(stored) == self.entry.sha256


def revision(sip: Sip, made: Record, folder: Path) -> Aip:
    """A metadata update: the new METS, its record, and whatever else came with it."""
    folder.mkdir()
    payloads = _mets_and_record(sip, made, folder)
    if sip.attachments:
        members = [
            Member(path, "file", entry.size, entry.mtime_ns, partial(_verified, entry))
            for path, entry in sip.attachments.items()
        ]
        write_container(members, packed := folder / "packed.zip", "zip")
        payloads[ATTACHMENTS] = _File(extract.keep(folder, ATTACHMENTS, read_file(packed), time.time_ns()))
    return Aip(made, payloads, [])


def _verified(entry: Entry) -> Iterator[bytes]:
    return verified(read_file(entry.blob), entry.sha256)


def _mets_and_record(sip: Sip, made: Record, folder: Path) -> dict[str, Payload]:
    written = extract.keep(folder, "record.json", [records.dump(made)], time.time_ns())
    return {"mets.xml": _File(sip.mets), "record.json": _File(written)}


def version(sip: Sip, formats: Mapping[str, Format], scan: Scan, made: Record, folder: Path) -> Aip:
    folder.mkdir()
    tarball = Tarball()
    payload: dict[str, Entry] = {}
    listed: list[FileRecord] = []

    def add(role: Role, path: str, stored_as: str, entry: Entry) -> None:
        payload[stored_as] = entry
        offset = tarball.add(stored_as, entry, entry.mtime_ns)
        found, declared = (formats.get(path), sip.declared_formats.get(path, "")) if role == "content" else (None, "")
        verdict = scan.of(entry)
        listed.append(
            FileRecord(
                role, path, stored_as, entry.mtime_ns, entry.size, offset, entry.digests, found, declared, *verdict
            )
        )

    add("mets", "mets.xml", "data/mets.xml", sip.mets)
    safe = bagging.safe_names([*sip.content, *sip.empty_folders])
    for path, entry in sip.content.items():
        add("content", path, f"data/content/{safe[path]}", entry)
    for path, mtime in sip.empty_folders.items():
        tarball.add(f"data/content/{safe[path]}", None, mtime)
        listed.append(FileRecord("folder", path, f"data/content/{safe[path]}", mtime))
    for path, stored_as in bagging.safe_names(sip.attachments).items():
        add("provenance", path, f"data/provenance/{stored_as}", sip.attachments[path])
    content = (file for file in listed if file.role == "content")
    document = premis(made.asset_id, made.external_id, content, made.events, made.derived_from)
    add(
        "provenance",
        "premis.xml",
        "data/provenance/premis.xml",
        extract.keep(folder, "premis.xml", document, time.time_ns()),
    )
    for name, entry in bagging.tag_files(payload, made.external_id, folder).items():
        tarball.add(name, entry, entry.mtime_ns)
    listing = extract.keep(folder, "files.jsonl", file_list.dump(listed), time.time_ns())
    return Aip(made, {"aip.tar": tarball, "files.jsonl": _File(listing), **_mets_and_record(sip, made, folder)}, listed)
