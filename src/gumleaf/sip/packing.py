"""Writes a native SIP as a zip, a tar or a folder. `gumleaf pack` and DIPs both use this."""

import hashlib
import os
import stat
import struct
import tarfile
import time
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from zlib_ng import gzip_ng, zlib_ng

from gumleaf import durable, ids
from gumleaf.metadata import writing
from gumleaf.problems import Code, ContentError, Problem, UsageError, rejection
from gumleaf.progress import Meter
from gumleaf.results import DipFormat
from gumleaf.settings import Settings
from gumleaf.sip import checksums, extract
from gumleaf.sip.containers import Member
from gumleaf.sip.containers.folder import Folder, changed
from gumleaf.sip.containers.member import nothing
from gumleaf.sip.containers.zip import WINDOWS_EPOCH_TICKS
from gumleaf.sip.sniffing import Sniffer
from gumleaf.streams import ahead, coalesced, sha256, tap, write_file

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
        raise rejection(Code.NO_CONTENT, str(folder), "The folder holds no file.")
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
        write(packed, temporary, form)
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


def write(members: list[Member], target: Path, form: DipFormat) -> None:
    meter = Meter("Packing", sum(member.size for member in members))
    if form == "unpacked":
        write_folder(members, target)
    elif form == "zip":
        _write_zip(members, target, meter)
    else:
        with gzip_ng.open(target, "xb", compresslevel=3) if form == "tar.gz" else target.open("xb") as file:
            for chunk in meter.counting(ahead(coalesced(_tar(members)), None)):
                file.write(chunk)


def write_folder(members: Iterable[Member], target: Path) -> None:
    made: set[str] = set()
    dated = []
    for member in members:
        path = f"{target}/{member.name}"
        folder = path if member.type == "folder" else path.rpartition("/")[0]
        if folder not in made:
            os.makedirs(folder, exist_ok=True)
            made.add(folder)
        if member.type == "folder":
            dated.append((path, member.mtime_ns))
        else:
            write_file(path, member.read(), member.mtime_ns)
    for path, mtime in dated:
        os.utime(path, ns=(mtime, mtime))


def tar_header(name: str, size: int | None, mtime_ns: int, *, exact_date: bool = True) -> bytes:
    """A pax header; a `size` of None makes a folder. Fractions of a second cost a further 1,024 bytes."""
    info = tarfile.TarInfo(name)
    info.type, info.mode, info.size = (tarfile.DIRTYPE, 0o755, 0) if size is None else (tarfile.REGTYPE, 0o644, size)
    info.mtime = mtime_ns // 10**9
    if exact_date and mtime_ns % 10**9:
        seconds, fraction = divmod(abs(mtime_ns), 10**9)
        info.pax_headers = {"mtime": f"{'-' if mtime_ns < 0 else ''}{seconds}.{fraction:09}"}
    return info.tobuf(tarfile.PAX_FORMAT, "utf-8", "strict")


def _tar(members: list[Member]) -> Iterator[bytes]:
    for member in members:
        yield tar_header(member.name, None if member.type == "folder" else member.size, member.mtime_ns)
        yield from member.read()
        yield bytes(-member.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _write_zip(members: list[Member], target: Path, meter: Meter) -> None:
    with zipfile.ZipFile(target, "x") as archive:
        for member in members:
            info = _zip_info(member)
            if member.type == "folder":
                archive.writestr(info, b"")
                continue
            chunks = meter.counting(member.read())
            first = next(chunks, b"")
            # Most large files are compressed already, and deflating them again costs minutes per gigabyte.
            if len(zlib_ng.compress(sample := first[: 1 << 16], 1)) < 0.9 * len(sample):
                info.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(info, "w") as file:
                file.write(first)
                for chunk in chunks:
                    file.write(chunk)


def _zip_info(member: Member) -> zipfile.ZipInfo:
    seconds = member.mtime_ns // 10**9
    folder = member.type == "folder"
    date = min(max(time.localtime(seconds)[:6], (1980, 1, 1, 0, 0, 0)), (2107, 12, 31, 23, 59, 58))
    info = zipfile.ZipInfo(member.name + "/" * folder, date)
    info.create_system, info.file_size = 3, member.size
    info.external_attr = (stat.S_IFDIR | 0o755) << 16 | 0x10 if folder else (stat.S_IFREG | 0o644) << 16
    ticks = max(member.mtime_ns // 100 + WINDOWS_EPOCH_TICKS, 0)
    info.extra = struct.pack("<HH4xHHQQQ", 0x000A, 32, 1, 24, ticks, ticks, ticks)
    if -(2**31) <= seconds < 2**31:
        info.extra += struct.pack("<HHBl", 0x5455, 5, 1, seconds)
    return info
