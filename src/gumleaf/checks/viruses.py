"""Streams each member of a container to clamd, before anything is unpacked."""

import hashlib
import tempfile
import time
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from attrs import field, frozen

from gumleaf.base.problems import Code, ContentError, Problem, SystemFault
from gumleaf.base.progress import Meter
from gumleaf.base.settings import ClamavSettings, Settings
from gumleaf.base.spill import DiskDict, Spool
from gumleaf.base.streams import CHUNK, tap
from gumleaf.base.text import count, size
from gumleaf.checks import clamd, clamd_limits
from gumleaf.checks.clamd import Reply
from gumleaf.checks.clamd_limits import ClamdLimits
from gumleaf.checks.nested.blob import Blob
from gumleaf.checks.nested.inspection import Inspection
from gumleaf.containers import Container, Member
from gumleaf.containers.folder import changed
from gumleaf.model.results import VirusScan
from gumleaf.sip.extract import checked_members
from gumleaf.sip.files import PackageFile, Tree

_IN_FLIGHT = 8
_NEAR_MAX_SCAN_TIME = 100  # clamd gives up after 120 seconds by default.
_WORST_FIRST = ("infected", "not_scanned", "clean")


class Scanned(NamedTuple):
    sha256: str
    verdict: str
    note: str


@frozen(repr=False)
class Scan:
    files: DiskDict[Scanned] = field(factory=DiskDict)
    """By path in the container."""
    counts: Counter[str] = field(factory=Counter)
    """Files by verdict."""
    engine: str = ""
    skipped: str = ""
    """Why there was no scan."""
    viruses: Spool[Problem] = field(factory=Spool)
    unscanned: Spool[Problem] = field(factory=Spool)

    @property
    def verdict(self) -> VirusScan:
        if self.counts["infected"]:
            return "infected"
        if not self.counts["clean"]:
            return "not_scanned"
        return "partial" if self.counts["not_scanned"] else "clean"

    @property
    def summary(self) -> str:
        if self.skipped:
            return f"Not scanned: {self.skipped}"
        return f"{self.counts['clean']:,} of {count(self.counts.total(), 'file')} clean"

    def of(self, file: PackageFile) -> tuple[str, str]:
        """A verdict holds only for the very bytes that were scanned."""
        scanned = self.files.get(file.path) if self.files else None
        return (scanned.verdict, scanned.note) if scanned and scanned.sha256 == file.sha256 else ("not_scanned", "")

    def require_same(self, tree: Tree, name: str) -> None:
        """The container was read twice, and could have been swapped in between."""
        if self.skipped:
            return
        pairs = ((self.files.get(path), file) for path, file in tree.files.pairs())
        if len(tree.files) != self.counts.total() or any(not s or s.sha256 != file.sha256 for s, file in pairs):
            raise changed(name)


def reason_to_skip(settings: ClamavSettings, has_scanned_before: bool) -> str | None:
    """A stopped clamd removes its socket, so an archive that has scanned before treats its absence as an outage."""
    if settings.enabled == "false":
        return "clamav.enabled is false"
    if settings.enabled == "auto" and not (has_scanned_before or settings.require_complete or clamd.is_there(settings)):
        return "no clamd was found"
    return None


def scan(container: Container, settings: Settings, work: Path) -> Scan:
    clamav = settings.clamav
    advice = "This archive takes only what it can scan." if clamav.require_complete else "Scan it by other means."
    result = Scan()
    try:
        result = Scan(engine=clamd.Connection(clamav).engine())
        for path, reply in _with_hard_links(container, settings, work, result.files):
            result.files[path] = reply
            result.counts[reply.verdict] += 1
            if reply.verdict == "infected":
                message = f"The virus scanner found {reply.note}. Remove or clean this file."
                result.viruses.append(Problem(Code.VIRUS_FOUND, path, message))
            elif reply.verdict == "not_scanned":
                message = f"Not scanned for viruses: {reply.note}. {advice}"
                result.unscanned.append(Problem(Code.NOT_SCANNED, path, message))
    except (SystemFault, ContentError) as error:
        if result.viruses:
            return result
        outage = error.problems[0].code == Code.SCANNER_UNAVAILABLE
        if not (outage and clamav.continue_on_error and not clamav.require_complete):
            raise
        warning = Problem(Code.NOT_SCANNED, "", f"The package was not scanned. {error}")
        return Scan(skipped="clamd was unreachable", unscanned=Spool([warning]))
    return result


def _size_limit(settings: ClamavSettings, limits: ClamdLimits) -> tuple[int, str]:
    """The size of the largest file that can be clean, and what to say of a larger one."""
    cap = settings.max_file_size
    if cap is not None and cap < (limits.file_size or clamd_limits.ENGINE_LIMIT):
        return cap, f"it is larger than clamav.max_file_size ({size(cap)})"
    if limits.file_size is None:
        return 0, "this clamd gives no sign of what it reads (`gumleaf doctor` says what to set)"
    return limits.file_size, f"it is larger than clamd reads ({size(limits.file_size)})"


def _with_hard_links(
    container: Container, settings: Settings, work: Path, so_far: Mapping[str, Scanned]
) -> Iterator[tuple[str, Scanned]]:
    """A hard link has the bytes of its file, and so its verdict."""
    links: Spool[tuple[str, str]] = Spool()
    for path, digest, reply in _scanned(container, settings, work, links):
        yield path, Scanned(digest, reply.verdict, reply.note)
    for path, target in links:
        yield path, so_far[target]


def _scanned(
    container: Container, settings: Settings, work: Path, links: Spool[tuple[str, str]]
) -> Iterator[tuple[str, str, Reply]]:
    clamav = settings.clamav
    meter = Meter("Scanning", container.survey())
    limits = clamd_limits.probe(clamav)
    max_size, too_large = _size_limit(clamav, limits)
    waiting: deque[tuple[str, str, clamd.Connection, Reply, float]] = deque()

    def send(member: Member, connection: clamd.Connection) -> tuple[str, Reply]:
        """Returns the digest, and the reply for the file's parts, which are inspected while clamd scans the whole."""
        digest = hashlib.sha256()
        fits = member.size <= max_size
        with tempfile.SpooledTemporaryFile(CHUNK, dir=str(work)) as copy:
            chunks = tap(meter.counting(member.read()), digest.update, *([copy.write] if fits else []))
            connection.send(chunks)
            for _ in chunks:  # clamd may have hung up early.
                pass
            if not fits:
                return digest.hexdigest(), Reply("not_scanned", too_large)
            return digest.hexdigest(), Inspection(clamav, limits, max_size, work).of(Blob(copy, 0, member.size))

    def collect() -> tuple[str, str, Reply]:
        path, digest, connection, of_parts, started = waiting.popleft()
        replies = [connection.reply(), of_parts]
        if not limits.reports_limits and time.monotonic() - started >= _NEAR_MAX_SCAN_TIME:
            replies.append(Reply("not_scanned", "clamd took so long that it may have given up (set AlertExceedsMax)"))
        return path, digest, min(replies, key=lambda reply: _WORST_FIRST.index(reply.verdict))

    try:
        for path, member in checked_members(container, settings.limits):
            if member.type == "hard link":
                links.append((path, member.target))
            elif member.type == "file":
                connection, started = clamd.Connection(clamav), time.monotonic()
                try:
                    digest, of_parts = send(member, connection)
                except BaseException:
                    connection.close()
                    raise
                waiting.append((path, digest, connection, of_parts, started))
                if len(waiting) >= _IN_FLIGHT:
                    yield collect()
        while waiting:
            yield collect()
    finally:
        for _, _, connection, _, _ in waiting:
            connection.close()
