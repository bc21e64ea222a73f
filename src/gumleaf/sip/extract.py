"""Unpacks a container into a private folder, taking digests on the way.

Files are unpacked under numbers. No name from a package ever reaches the file system, so none can escape, clash or
be altered by it.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from attrs import frozen

from gumleaf.base import digests
from gumleaf.base.problems import Code, ContentError, Problem, fault
from gumleaf.base.progress import Meter
from gumleaf.base.settings import Limits
from gumleaf.base.streams import WORTH_A_THREAD, ahead, read_file, tap, write_file
from gumleaf.base.text import size
from gumleaf.containers import Container, Member
from gumleaf.containers.member import within
from gumleaf.model import names
from gumleaf.sip.sniffing import Hint, Sniffer

_CHECKSUM_TYPE = re.compile(rb"""CHECKSUMTYPE\s*=\s*["']([\w -]+)""")
_EXTENSION = re.compile(r"\.[A-Za-z0-9_+$#~-]{1,24}$")
_EARLIEST, _LATEST = -(2**31) * 10**9, (2**33 - 1) * 10**9


@frozen
class Entry:
    """An unpacked file."""

    path: str
    """Its path in the container."""
    size: int
    mtime_ns: int
    blob: str
    """Where its bytes lie in the work folder."""
    digests: dict[str, str]
    hint: Hint = ""
    """Whether its first bytes suggest that it states checksums."""

    @property
    def sha256(self) -> str:
        return self.digests["sha256"]


@frozen
class Tree:
    """Files, and folders with their dates, by their paths below some root."""

    files: Mapping[str, Entry]
    folders: Mapping[str, int]

    def below(self, folder: str) -> "Tree":
        prefix = f"{folder}/"
        return Tree(
            {path[len(prefix) :]: entry for path, entry in self.files.items() if path.startswith(prefix)},
            {path[len(prefix) :]: mtime for path, mtime in self.folders.items() if path.startswith(prefix)},
        )


def checked_members(container: Container, limits: Limits) -> Iterator[tuple[str, Member]]:
    """Files and folders with their tidy paths. Raises after the last with everything that was wrong."""
    problems: list[Problem] = []
    files: dict[str, None] = {}
    folders: set[str] = set()
    total = 0
    try:
        for number, member in enumerate(container.members(), 1):
            total += member.size
            within(limits, number, total)
            try:
                path = names.checked(member.name, limits.max_depth)
            except ContentError as error:
                problems += error.problems
                continue
            if problem := _refused(path, member, path in files, limits):
                problems.append(problem)
            elif path:
                files.setdefault(path) if member.type == "file" else folders.add(path)
                if not problems:
                    yield path, member
    except ContentError as error:
        problems += error.problems
    if problems := problems + list(names.clashes(files, folders)):
        raise ContentError(problems)


def _refused(path: str, member: Member, repeated: bool, limits: Limits) -> Problem | None:
    if member.type == "other":
        return Problem(Code.LINK_OR_DEVICE, path, "This is a link or a device. Put the file itself in its place.")
    if member.type == "file" and not path:
        return Problem(Code.UNSAFE_PATH, member.name, "A file has no name. Pack it again.")
    if member.type == "file" and repeated:
        return Problem(Code.REPEATED_NAME, path, "The container holds this name more than once. Pack it afresh.")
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
    meter = Meter("Unpacking", total)
    files: dict[str, Entry] = {}
    folders: dict[str, int] = {}
    wanted = {"sha256"}
    for path, member in checked_members(container, limits):
        mtime = min(max(member.mtime_ns, _EARLIEST), _LATEST)
        if member.type == "folder":
            folders[path] = mtime
            continue
        if only and not only(path):
            files[path] = Entry(path, member.size, mtime, "", {})
            continue
        if member.size >= WORTH_A_THREAD:
            require_space(folder, member.size)
        extension = _EXTENSION.search(path)  # Identification weighs it.
        blob = f"{folder}/{len(files)}{extension[0] if extension else ''}"
        hashes, sniffer = {name: digests.new(name) for name in wanted}, Sniffer()
        chunks = tap(member.read(), sniffer.update, *(h.update for h in hashes.values()))
        write_file(blob, meter.counting(ahead(chunks, member.size)))
        taken = {name: h.hexdigest() for name, h in hashes.items()}
        files[path] = Entry(path, member.size, mtime, blob, taken, sniffer.hint())
        if names.describes_package(path):
            wanted.update(_algorithms_named(path, blob))
    return Tree(files, folders)


def require_space(folder: Path, needed: int) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise fault(Code.DISK_FULL, f"This needs {size(needed)}, but only {size(free)} is free.", str(folder))


def _algorithms_named(path: str, blob: str) -> set[str]:
    """A hint at the digests that the files still to come will need. `add_digests` makes up for a miss."""
    if manifest := names.MANIFEST.fullmatch(names.basename(path)):
        labels = {manifest[2]}
    else:
        labels = {label.decode() for chunk in read_file(blob) for label in set(_CHECKSUM_TYPE.findall(chunk))}
    return {name for label in labels if (name := digests.algorithm(label))}


def add_digests(needs: Iterable[tuple[Entry, Collection[str]]]) -> None:
    """Reads files again for digests that were not known to be needed, as when a tar's METS comes last."""

    def add(blob: str) -> None:
        entry, algorithms = lacking[blob]
        entry.digests.update(digests.of(algorithms, read_file(blob)))

    lacking: dict[str, tuple[Entry, set[str]]] = {}
    for entry, algorithms in needs:
        if wanted := [name for name in algorithms if name not in entry.digests]:
            lacking.setdefault(entry.blob, (entry, set()))[1].update(wanted)
    large = []
    for blob, (entry, _) in lacking.items():
        if entry.size < WORTH_A_THREAD:
            add(blob)
        else:
            large.append(blob)
    if large:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
            list(pool.map(add, large))


def keep(folder: Path, name: str, chunks: Iterable[bytes], mtime_ns: int) -> Entry:
    """A file that gumleaf makes itself, as an entry like any other."""
    digest = hashlib.sha256()
    blob = str(folder / name)
    written = write_file(blob, tap(chunks, digest.update))
    return Entry(name, written, mtime_ns, blob, {"sha256": digest.hexdigest()})
