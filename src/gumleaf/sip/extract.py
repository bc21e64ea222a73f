"""Unpacks a container into a private folder, taking digests on the way.

Files are unpacked under numbers. No name from a package ever reaches the file system, so none can escape, clash or
be altered by it. Small ones share one file, since making and deleting a million takes a file system minutes.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import BinaryIO

from attrs import evolve

from gumleaf.base import digests
from gumleaf.base.problems import Code, ContentError, Problem
from gumleaf.base.progress import Meter
from gumleaf.base.settings import Limits
from gumleaf.base.space import require_space
from gumleaf.base.spill import DiskDict, Spool, batched_by_size
from gumleaf.base.streams import CHUNK, WORTH_A_THREAD, ahead, read_file, tap, write_file
from gumleaf.base.text import size
from gumleaf.containers import Container, Member
from gumleaf.containers.member import MemberType, Unreadable, within
from gumleaf.model import names
from gumleaf.model.files import FileRecord, special_file
from gumleaf.sip import twins
from gumleaf.sip.files import Files, FileTable, PackageFile, Tree
from gumleaf.sip.sniffing import Sniffer

_CHECKSUM_TYPE = re.compile(rb"""CHECKSUMTYPE\s*=\s*["']([\w -]+)""")
_EARLIEST, _LATEST = -(2**31) * 10**9, (2**33 - 1) * 10**9
_BLOBS_PER_FOLDER = 4096
_SMALL = 64 << 10
_BATCH, _BATCH_BYTES = 500, 16 << 20


def checked_members(container: Container, limits: Limits) -> Iterator[tuple[str, Member]]:
    """The members with their tidy, readable paths. Raises after the last with everything that was wrong.

    A hard link has the size of its file, and that file's tidy path as its target.
    """
    problems: Spool[Problem] = Spool()
    seen = _Names()
    total = 0
    try:
        for number, member in enumerate(map(seen.resolved, container.members()), 1):
            total += member.size
            within(limits, number, total)
            try:
                path = names.checked(member.name, limits.max_depth)
            except ContentError as error:
                problems.extend(error.problems)
                continue
            if problem := _refused(path, member, limits) or seen.add(path, member):
                problems.append(problem)
            elif path and not problems:
                yield path, member
    except ContentError as error:
        problems.extend(error.problems)
    if problems:
        raise ContentError(problems)


class _Names:
    """Finds names that no file system could tell apart."""

    def __init__(self) -> None:
        self._files: DiskDict[tuple[MemberType, int, str, str]] = DiskDict()
        """All but folders, each with its type, size, target and kind."""
        self._folders: DiskDict[None] = DiskDict()
        self._last_folder = ""

    def resolved(self, member: Member) -> Member:
        """A hard link is left without a target unless that came earlier. One to a link or a device is another such."""
        if member.type != "hard link":
            return member
        path = names.readable(names.tidy(member.target))
        if member.target.startswith("/") or path not in self._files:
            return evolve(member, target="")
        type_, size, target, kind = self._files[path]
        if type_ == "file":
            return evolve(member, size=size, target=path)
        return evolve(member, type=type_, size=size, target=target, kind=kind)

    def add(self, path: str, member: Member) -> Problem | None:
        is_file = member.type != "folder"
        folder = path.rpartition("/")[0] if is_file else path
        if folder != self._last_folder:
            self._last_folder = folder
            while folder and self._folders.add(folder, None):
                if folder in self._files:
                    return _also_a_folder(folder)
                folder = folder.rpartition("/")[0]
        if is_file and not self._files.add(path, (member.type, member.size, member.target, member.kind)):
            return Problem(Code.REPEATED_NAME, path, "The container holds this name more than once. Pack it afresh.")
        return _also_a_folder(path) if is_file and path in self._folders else None


def _also_a_folder(path: str) -> Problem:
    return Problem(Code.REPEATED_NAME, path, "This is both a folder and a file or a link. Rename one of them.")


def _refused(path: str, member: Member, limits: Limits) -> Problem | None:
    if member.type == "hard link" and not member.target:
        message = "This is a hard link to something that is no file of the package. Put the file itself in its place."
        return Problem(Code.LINK_OR_DEVICE, path, message)
    if member.type != "folder" and not path:
        return Problem(Code.UNSAFE_PATH, member.name, "A file has no name. Pack it again.")
    if member.size > limits.max_mets_size and names.describes_package(path):
        message = f"Package metadata may have {size(limits.max_mets_size)} (limits.max_mets_size). Split the package."
        return Problem(Code.METS_TOO_LARGE, path, message)
    return None


def extract(
    container: Container,
    folder: Path,
    limits: Limits,
    only: Callable[[str], bool] | None = None,
    on_unpacked: Callable[[PackageFile], None] | None = None,
) -> Tree:
    """Unpacks into `folder`. Files that `only` passes over are listed without bytes or digests."""
    folder.mkdir(parents=True)
    total = container.survey()
    if only is None:
        require_space(folder, total or 0)
    meter, table = Meter("Unpacking", total), FileTable()
    files, wanted, numbers = Files(table), {"sha256"}, count()
    links: Spool[tuple[str, Member]] = Spool()

    def unpacked(members: Iterable[tuple[str, Member]], shared: BinaryIO, meter: Meter) -> Iterator[PackageFile]:
        for path, member in members:
            mtime = within_range(member.mtime_ns)
            if member.type == "folder":
                table.add_folder(path, mtime)
                continue
            if member.type in ("link", "other"):
                table.add_special(as_special(path, evolve(member, mtime_ns=mtime)))
                continue
            if only and not only(path):
                yield PackageFile(path, member.size, mtime, "", {})
                continue
            if member.type == "hard link":
                links.append((path, member))
                continue
            hashes, sniffer = {name: digests.new(name) for name in wanted}, Sniffer()
            chunks = tap(member.read(), sniffer.update, *(h.update for h in hashes.values()))
            describes_package = names.describes_package(path)
            try:
                if member.size <= _SMALL and not describes_package:
                    place, offset = shared.name, shared.tell()
                    shared.writelines(meter.counting(chunks))
                else:
                    place, offset = _place_for(folder, next(numbers), path, member.size), None
                    write_file(place, meter.counting(ahead(chunks, member.size)))
            except Unreadable:
                table.add_special(special_file(path, mtime, "unreadable file"))
                continue
            taken = {name: h.hexdigest() for name, h in hashes.items()}
            yield PackageFile(path, member.size, mtime, place, taken, sniffer.hint(), offset=offset)
            if describes_package:
                wanted.update(_algorithms_named(path, place))

    with open(folder / "small", "xb", buffering=CHUNK) as shared:
        arriving = unpacked(checked_members(container, limits), shared, meter)
        for batch in batched_by_size(arriving, lambda file: file.size, _BATCH_BYTES, _BATCH):
            table.add_files(batch)
            shared.flush()
            if on_unpacked:
                for file in batch:
                    on_unpacked(file)
        if only and (passed_over := DiskDict((link.target, None) for _, link in links if not only(link.target))):
            return extract(container, folder / "again", limits, lambda path: only(path) or path in passed_over)
        if links:  # Each becomes a copy of its unpacked file, since a compressed tar cannot be read backwards.
            require_space(folder, linked := sum(link.size for _, link in links))
            copies = ((path, evolve(link, type="file", read=files[link.target].chunks)) for path, link in links)
            table.add_files(unpacked(copies, shared, Meter("Copying hard links", linked)))
    twins.spell_apart(table)
    return Tree(files)


def as_special(path: str, member: Member) -> FileRecord:
    return special_file(path, member.mtime_ns, member.kind or "link", names.readable(member.target))


def within_range(mtime_ns: int) -> int:
    return min(max(mtime_ns, _EARLIEST), _LATEST)


def _place_for(folder: Path, number: int, path: str, size: int) -> str:
    """The first few thousand lie in the folder itself, and later ones in subfolders of that many."""
    if size >= WORTH_A_THREAD:
        require_space(folder, size)
    group, place = divmod(number, _BLOBS_PER_FOLDER)
    parent = f"{folder}/from-{group}" if group else str(folder)
    if group and not place:
        os.mkdir(parent)
    return f"{parent}/{number}{names.safe_extension(path)}"  # Identification weighs it.


def _algorithms_named(path: str, blob: str) -> set[str]:
    """A hint at the digests that the files still to come will need. `Files.add_digests` makes up for a miss."""
    if manifest := names.MANIFEST.fullmatch(names.basename(path)):
        labels = {manifest[2]}
    else:
        found = (label for chunk in read_file(blob) for label in set(_CHECKSUM_TYPE.findall(chunk)))
        labels = {label.decode() for label in islice(found, 10_000)}
    return {name for label in labels if (name := digests.algorithm(label))}


def keep(folder: Path, name: str, chunks: Iterable[bytes], mtime_ns: int) -> PackageFile:
    """A file that gumleaf makes itself, as an entry like any other."""
    digest = hashlib.sha256()
    blob = str(folder / name)
    written = write_file(blob, tap(chunks, digest.update))
    return PackageFile(name, written, mtime_ns, blob, {"sha256": digest.hexdigest()})
