"""`gumleaf pack`: turns a folder into a native SIP."""

import hashlib
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from gumleaf.base import durable
from gumleaf.base.problems import Code, ContentError, Problem, UsageError, rejection
from gumleaf.base.progress import Meter
from gumleaf.base.settings import Settings
from gumleaf.base.streams import ahead, sha256, tap
from gumleaf.containers import Member
from gumleaf.containers.folder import Folder, changed
from gumleaf.containers.member import nothing
from gumleaf.containers.writing import write_container
from gumleaf.metadata import writing
from gumleaf.model import ids
from gumleaf.model.results import DipFormat
from gumleaf.sip import checksums, extract
from gumleaf.sip.sniffing import Sniffer

_SUFFIXES: dict[str, DipFormat] = {".zip": "zip", ".tar": "tar", ".tar.gz": "tar.gz", ".tgz": "tar.gz"}


def pack(folder: Path, output: Path, external_id: str, title: str | None = None, metadata_only: bool = False) -> Path:
    """Turns any folder into a native SIP. Every file is listed, so every file comes back."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    if output.exists():
        raise UsageError(f"{output} exists already. Remove it or choose another name.")
    if output.resolve().is_relative_to(folder.resolve()):
        raise UsageError(f"{output} would lie inside the folder that is being packed. Choose a place outside it.")
    named = [form for suffix, form in _SUFFIXES.items() if output.name.lower().endswith(suffix)]
    form: DipFormat = named[0] if named else "unpacked"
    if form == "unpacked" and output.suffix.lower() in (".7z", ".gz", ".bz2", ".xz", ".rar"):
        raise UsageError(
            f"gumleaf does not write {output.suffix}. Use .zip, .tar, .tar.gz, or no extension for a folder."
        )
    external_id, settings = ids.checked(external_id), Settings.model_construct()
    source = Folder(folder, settings)
    meter = Meter("Taking checksums", source.survey())
    members = dict(extract.checked_members(source, settings.limits))
    files = {path: _measured(folder, path, member, meter) for path, member in members.items() if member.type == "file"}
    if not files:
        raise rejection(Code.NO_CONTENT, "The folder holds no file.", str(folder))
    if not metadata_only:
        _refuse_damage(files)
    mets = b"".join(writing.generate(external_id, files, [writing.title_section(title)] if title else []))
    packed = [
        Member("mets.xml", "file", len(mets), time.time_ns(), lambda: iter([mets])),
        Member("content", "folder", 0, time.time_ns(), nothing),
        *(_in_content(path, member, files.get(path)) for path, member in members.items() if not metadata_only),
    ]
    output.parent.mkdir(parents=True, exist_ok=True)
    temporary = output.with_name(f".{uuid.uuid4().hex}.tmp")  # The inbox leaves such a name alone.
    try:
        write_container(packed, temporary, form)
        temporary.rename(output)
    finally:
        durable.remove(temporary)
    return output


def _measured(folder: Path, path: str, member: Member, meter: Meter) -> extract.Entry:
    sniffer = Sniffer()
    digest = sha256(meter.counting(ahead(tap(member.read(), sniffer.update), member.size)))
    return extract.Entry(path, member.size, member.mtime_ns, f"{folder}/{path}", {"sha256": digest}, sniffer.hint())


def _refuse_damage(files: dict[str, extract.Entry]) -> None:
    """Fresh checksums of a damaged file would vouch for it."""
    findings, _ = checksums.verify_enclosed(files)
    refused = [Problem(p.code, p.path, f"{p.message} Then pack again.") for p in findings.damage]
    advice = "Then pack again. Or ingest the folder itself with --id, and accept it in review."
    refused += [Problem(p.code, p.path, f"{p.message} {advice}") for p in findings.review]
    if refused:
        raise ContentError(refused)


def _in_content(path: str, member: Member, listed: extract.Entry | None) -> Member:
    def read() -> Iterator[bytes]:
        digest = hashlib.sha256()
        yield from tap(member.read(), digest.update)
        if listed and digest.hexdigest() != listed.sha256:
            raise changed(path)

    return Member(f"content/{path}", member.type, member.size, member.mtime_ns, read)
