"""Unpacks a container into a private folder, taking digests on the way.

Files are unpacked under numbers. No name from a package ever reaches the file system, so none can escape, clash or
be altered by it. Small ones share one file, since making and deleting a million takes a file system minutes.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import BinaryIO

from gumleaf.base import digests
from gumleaf.base.problems import Code, ContentError, Problem, fault
from gumleaf.base.progress import Meter
from gumleaf.base.settings import Limits
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import CHUNK, WORTH_A_THREAD, ahead, read_file, tap, write_file
from gumleaf.base.text import size
from gumleaf.containers import Container, Member
from gumleaf.containers.member import within
from gumleaf.model import names
from gumleaf.sip.files import Files, FileTable, PackageFile, Tree
from gumleaf.sip.sniffing import Sniffer

_CHECKSUM_TYPE = re.compile(rb"""CHECKSUMTYPE\s*=\s*["']([\w -]+)""")
_EARLIEST, _LATEST = -(2**31) * 10**9, (2**33 - 1) * 10**9


_BLOBS_PER_FOLDER = 4096
_SMALL = 64 << 10


def checked_members(container: Container, limits: Limits) -> Iterator[tuple[str, Member]]:
    """Files and folders with their tidy paths. Raises after the last with everything that was wrong."""
    problems: Spool[Problem] = Spool()
    seen = _Names()
    total = 0
    try:
        for number, member in enumerate(container.members(), 1):
            total += member.size
            within(limits, number, total)
            try:
                path = names.checked(member.name, limits.max_depth)
            except ContentError as error:
                problems.extend(error.problems)
                continue
            if problem := _refused(path, member, limits) or seen.add(path, is_file=member.type == "file"):
                problems.append(problem)
            elif path and not problems:
                yield path, member
    except ContentError as error:
        problems.extend(error.problems)
    problems.extend(seen.files_that_are_folders())
    if problems:
        raise ContentError(problems)


class _Names:
    """Finds names that no file system, or no METS, could tell apart."""

    def __init__(self) -> None:
        self._files: DiskDict[str] = DiskDict()
        self._folders: DiskDict[None] = DiskDict()
        self._last_folder = ""

    def add(self, path: str, *, is_file: bool) -> Problem | None:
        folder = path.rpartition("/")[0] if is_file else path
        if folder != self._last_folder:
            self._last_folder = folder
            while folder and self._folders.add(folder, None):
                folder = folder.rpartition("/")[0]
        if not is_file or self._files.add(names.nfc(path), path):
            return None
        if self._files[names.nfc(path)] == path:
            return Problem(Code.REPEATED_NAME, path, "The container holds this name more than once. Pack it afresh.")
        message = "Two names differ only in how their accents are encoded (Unicode form). Rename one of them."
        return Problem(Code.UNICODE_TWINS, path, message)

    def files_that_are_folders(self) -> Iterator[Problem]:
        for path in self._folders:
            if self._files.get(names.nfc(path)) == path:
                yield Problem(Code.REPEATED_NAME, path, "This is both a file and a folder. Rename one of them.")


def _refused(path: str, member: Member, limits: Limits) -> Problem | None:
    if member.type == "other":
        return Problem(Code.LINK_OR_DEVICE, path, "This is a link or a device. Put the file itself in its place.")
    if member.type == "file" and not path:
        return Problem(Code.UNSAFE_PATH, member.name, "A file has no name. Pack it again.")
    if member.size > limits.max_mets_size and names.describes_package(path):
        message = f"Package metadata may have {size(limits.max_mets_size)} (limits.max_mets_size). Split the package."
        return Problem(Code.METS_TOO_LARGE, path, message)
    return None


def extract(container: Container, folder: Path, limits: Limits, only: Callable[[str], bool] | None = None) -> Tree:
    """Unpacks into `folder`. Files that `only` passes over are listed without bytes or digests."""
    folder.mkdir(parents=True)
    total = container.survey()
    if only is None:
        require_space(folder, total or 0)
    meter, table = Meter("Unpacking", total), FileTable()
    wanted = {"sha256"}

    def unpacked(shared: BinaryIO) -> Iterator[PackageFile]:
        numbers = count()
        for path, member in checked_members(container, limits):
            mtime = min(max(member.mtime_ns, _EARLIEST), _LATEST)
            if member.type == "folder":
                table.add_folder(path, mtime)
                continue
            if only and not only(path):
                yield PackageFile(path, member.size, mtime, "", {})
                continue
            hashes, sniffer = {name: digests.new(name) for name in wanted}, Sniffer()
            chunks = tap(member.read(), sniffer.update, *(h.update for h in hashes.values()))
            describes_package = names.describes_package(path)
            if member.size <= _SMALL and not describes_package:
                place, offset = shared.name, shared.tell()
                shared.writelines(meter.counting(chunks))
            else:
                place, offset = _place_for(folder, next(numbers), path, member.size), None
                write_file(place, meter.counting(ahead(chunks, member.size)))
            taken = {name: h.hexdigest() for name, h in hashes.items()}
            yield PackageFile(path, member.size, mtime, place, taken, sniffer.hint(), offset=offset)
            if describes_package:
                wanted.update(_algorithms_named(path, place))

    with open(folder / "small", "xb", buffering=CHUNK) as shared:
        table.add_files(unpacked(shared))
    return Tree(Files(table))


def _place_for(folder: Path, number: int, path: str, size: int) -> str:
    """The first few thousand lie in the folder itself, and later ones in subfolders of that many."""
    if size >= WORTH_A_THREAD:
        require_space(folder, size)
    group, place = divmod(number, _BLOBS_PER_FOLDER)
    parent = f"{folder}/from-{group}" if group else str(folder)
    if group and not place:
        os.mkdir(parent)
    return f"{parent}/{number}{names.safe_extension(path)}"  # Identification weighs it.


def require_space(folder: Path, needed: int) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise fault(Code.DISK_FULL, f"This needs {size(needed)}, but only {size(free)} is free.", str(folder))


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
