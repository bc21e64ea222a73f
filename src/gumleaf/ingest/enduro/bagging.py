"""The SIP in Enduro's shared folder, and the bag that is left there for it."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gumleaf.aip import bagging
from gumleaf.base import durable, scratch
from gumleaf.base.problems import Code, fault, rejection
from gumleaf.base.progress import Meter
from gumleaf.base.scratch import STAGING_LINK
from gumleaf.base.spill import Spool
from gumleaf.base.streams import ahead, read_file, sha256, write_file
from gumleaf.checks.viruses import Scan
from gumleaf.ingest.enduro import premis
from gumleaf.model import names
from gumleaf.model.files import FileRecord, Role
from gumleaf.model.records import Event
from gumleaf.repository import Repository
from gumleaf.sip import extract
from gumleaf.sip.files import PackageFile
from gumleaf.sip.model import Sip


def shared_root(repository: Repository) -> Path:
    if (path := repository.settings.enduro.shared_path) is None:
        raise fault(Code.SETTINGS_INVALID, "Set enduro.shared_path to where this worker sees Enduro's sharedPath.")
    return repository.home.resolve(path).resolve()


def locate(root: Path, relative_path: str) -> Path:
    """Enduro does not check that a path stays inside the shared root, and a link could lead out of it too."""
    path = root if names.escapes(relative_path) else (root / relative_path).resolve()
    if root not in path.parents:
        raise fault(Code.UNSAFE_PATH, "RelativePath must lie inside enduro.shared_path.", relative_path[:1000])
    if not path.exists() and "\ufffd" in relative_path:  # Go writes that for each byte that is not UTF-8.
        raise rejection(Code.NAME_NOT_UTF8, "This name is not valid UTF-8. Rename the package.", relative_path)
    if not path.exists():
        message = "This is not in enduro.shared_path. Check that the worker sees the same storage as Enduro."
        raise fault(Code.SIP_NOT_FOUND, message, relative_path)
    return path


def place_for_bag(root: Path, sip: Path, sip_id: str) -> Path:
    """Alone in a fresh folder, since Enduro may upload the parent; inside the download folder, which Enduro removes."""
    download, *below = sip.relative_to(root).parts
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", sip.name.partition(".")[0])[:100] or "sip"
    return (root / download if below else root) / f"gumleaf-{sip_id}" / name


def make_bag(sip: Sip, scan: Scan, events: Sequence[Event], target: Path, work: Path) -> None:
    """The bag appears whole. One that an earlier try left is replaced."""
    (made := work / "bag").mkdir()
    staging = scratch.beside(target.parent.parent, work.name)
    (work / STAGING_LINK).symlink_to(staging)
    bag, meter = staging / target.name, Meter("Bagging", sip.bytes)
    listed: Spool[FileRecord] = Spool()

    def add(role: Role, path: str, stored_as: str, file: PackageFile) -> None:
        _put(file, bag / stored_as, meter)
        record = FileRecord(role, path, stored_as, file.mtime_ns, file.size, 0, file.digests, file.format)
        listed.append(record._replace(validation=file.validation))

    for path, file in sip.content.pairs():
        add("content", path, f"data/objects/{bagging.safe_name(path, sip.has_path)}", file)
    document = premis.document(sip, scan, listed, events)
    add("provenance", "", "data/metadata/premis.xml", extract.keep(made, "premis.xml", document, time.time_ns()))
    add("mets", "", "data/metadata/mets.xml", sip.mets)
    for path, file in sip.attachments.pairs():
        name = bagging.safe_name(path, sip.attachments.__contains__)
        add("provenance", path, f"data/metadata/submissionDocumentation/{name}", file)
    listed.extend(sip.special_files())
    for name, file in bagging.tag_files(listed, sip.external_id, made).items():
        _put(file, bag / name, meter)
    for path, _ in sip.empty_folders:
        (bag / "data/objects" / bagging.safe_name(path, sip.has_path)).mkdir(parents=True, exist_ok=True)
    durable.remove(target.parent)
    durable.move(staging, target.parent)


def _put(entry: PackageFile, target: Path, meter: Meter) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if entry.offset is None:
        with suppress(OSError):  # Another file system.
            os.link(entry.place, target)
    if not target.exists():
        write_file(target, entry.chunks())
    os.utime(target, ns=(entry.mtime_ns, entry.mtime_ns))
    if sha256(meter.counting(ahead(read_file(target), entry.size))) != entry.sha256:
        raise fault(Code.SYSTEM_ERROR, "This file read back differently than it was written.", entry.path)
