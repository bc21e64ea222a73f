"""`gumleaf pack`: turns a folder into a native SIP."""

import hashlib
import time
import uuid
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from gumleaf.base import durable, spill
from gumleaf.base.problems import Code, ContentError, Problem, UsageError, rejection
from gumleaf.base.progress import Meter
from gumleaf.base.settings import Settings
from gumleaf.base.spill import Spool
from gumleaf.base.streams import ahead, chunks_of, sha256, tap
from gumleaf.containers import Member
from gumleaf.containers.folder import Folder, changed
from gumleaf.containers.member import nothing
from gumleaf.containers.writing import write_container
from gumleaf.metadata import packed, writing
from gumleaf.model import ids, names
from gumleaf.model.fields import Fields
from gumleaf.model.results import DipFormat
from gumleaf.sip import checksums, extract, special_files, twins
from gumleaf.sip.files import Files, FileTable, PackageFile, Tree
from gumleaf.sip.sniffing import Sniffer
from gumleaf.sip.verify import Verification

_SUFFIXES: dict[str, DipFormat] = {".zip": "zip", ".tar": "tar", ".tar.gz": "tar.gz", ".tgz": "tar.gz"}


def pack(
    folder: Path, output: Path, external_id: str, fields: Fields | None = None, metadata_only: bool = False
) -> Path:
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
    table = FileTable()

    def measured() -> Iterator[PackageFile]:
        for path, member in extract.checked_members(source, settings.limits):
            if member.type == "file":
                yield _measured(folder, path, member, meter)
            elif member.type == "folder":
                table.add_folder(path, member.mtime_ns)
            else:
                table.add_special(extract.as_special(path, member))

    table.add_files(measured())
    twins.spell_apart(table)
    tree = Tree(Files(table))
    if omissions := Spool(special_files.omissions(tree, " Ingest the folder itself, and accept it in review.")):
        raise ContentError(omissions)
    if not tree.files:
        raise rejection(Code.NO_CONTENT, "The folder holds no file.", str(folder))
    if not metadata_only:
        _refuse_damage(tree.files)
    sections = packed.sections(fields or {})
    output.parent.mkdir(parents=True, exist_ok=True)
    temporary = output.with_name(f".{uuid.uuid4().hex}.tmp")  # The inbox leaves such a name alone.
    try:
        with spill.temporary_file() as mets:
            mets.writelines(writing.generate(external_id, tree.files.pairs(), len(tree.files), sections))
            head = [
                Member("mets.xml", "file", mets.tell(), time.time_ns(), partial(chunks_of, mets)),
                Member("content", "folder", 0, time.time_ns(), nothing),
            ]
            total = mets.tell() + (0 if metadata_only else tree.files.total_size())
            mets.seek(0)
            write_container(chain(head, [] if metadata_only else _content(tree)), total, temporary, form)
        temporary.rename(output)
    finally:
        durable.remove(temporary)
    return output


def _measured(folder: Path, path: str, member: Member, meter: Meter) -> PackageFile:
    sniffer = Sniffer()
    digest = sha256(meter.counting(ahead(tap(member.read(), sniffer.update), member.size)))
    place = f"{folder}/{member.name}"
    return PackageFile(path, member.size, member.mtime_ns, place, {"sha256": digest}, sniffer.hint())


def _refuse_damage(files: Files) -> None:
    """Fresh checksums of a damaged file would vouch for it."""
    verification = Verification(files)
    checksums.verify_enclosed(verification)
    findings = verification.findings
    refused = Spool(Problem(p.code, p.path, f"{p.message} Then pack again.") for p in findings.damage)
    advice = "Then pack again. Or ingest the folder itself with `--id`, and accept it in review."
    refused.extend(Problem(p.code, p.path, f"{p.message} {advice}") for p in findings.review)
    if refused:
        raise ContentError(refused)


def _content(tree: Tree) -> Iterator[Member]:
    for path, mtime_ns in tree.folders():
        yield Member(f"content/{names.raw(path)}", "folder", 0, mtime_ns, nothing)
    for path, file in tree.files.pairs():
        yield Member(f"content/{names.raw(path)}", "file", file.size, file.mtime_ns, partial(_read_again, file))
    yield from map(special_files.as_member, tree.special_files())


def _read_again(file: PackageFile) -> Iterator[bytes]:
    digest = hashlib.sha256()
    try:
        with open(file.place, "rb", buffering=0) as stream:
            yield from tap(chunks_of(stream, file.size), digest.update)
            has_grown = bool(stream.read(1))
    except FileNotFoundError:
        raise changed(file.path) from None
    if has_grown or digest.hexdigest() != file.sha256:
        raise changed(file.path)
