"""Streams each member of a container to clamd, before anything is unpacked."""

import hashlib
import tempfile
import time
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import field, frozen

from gumleaf.base.problems import Code, ContentError, Problem, SystemFault
from gumleaf.base.progress import Meter
from gumleaf.base.settings import ClamavSettings, Settings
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
from gumleaf.sip.extract import Entry, Tree, checked_members

_IN_FLIGHT = 8
_NEAR_MAX_SCAN_TIME = 100  # clamd gives up after 120 seconds by default.
_WORST_FIRST = ("infected", "not_scanned", "clean")


@frozen(repr=False)
class Scan:
    replies: Mapping[str, Reply] = field(factory=dict)
    """By path in the container."""
    digests: Mapping[str, str] = field(factory=dict)
    engine: str = ""
    skipped: str = ""
    """Why there was no scan."""
    warnings: tuple[Problem, ...] = ()

    @property
    def verdict(self) -> VirusScan:
        verdicts = {reply.verdict for reply in self.replies.values()}
        if "infected" in verdicts:
            return "infected"
        return "not_scanned" if "clean" not in verdicts else "clean" if len(verdicts) == 1 else "partial"

    @property
    def summary(self) -> str:
        clean = sum(reply.verdict == "clean" for reply in self.replies.values())
        return (
            f"Not scanned: {self.skipped}" if self.skipped else f"{clean:,} of {count(len(self.replies), 'file')} clean"
        )

    def of(self, entry: Entry) -> tuple[str, str]:
        """A verdict holds only for the very bytes that were scanned."""
        if self.digests.get(entry.path) != entry.sha256:
            return "not_scanned", ""
        return self.replies[entry.path].verdict, self.replies[entry.path].note

    def problems(self, settings: ClamavSettings) -> list[Problem]:
        found = [
            Problem(Code.VIRUS_FOUND, path, f"The virus scanner found {reply.note}. Remove or clean this file.")
            for path, reply in self.replies.items()
            if reply.verdict == "infected"
        ]
        return found + list(self.warnings if settings.require_complete else ())

    def require_same(self, tree: Tree, name: str) -> None:
        """The container was read twice, and could have been swapped in between."""
        if not self.skipped and self.digests != {path: entry.sha256 for path, entry in tree.files.items()}:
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
    replies: dict[str, Reply] = {}
    digests: dict[str, str] = {}
    engine = ""
    try:
        engine = clamd.Connection(clamav).engine()
        for path, digest, reply in _scanned(container, settings, work):
            replies[path], digests[path] = reply, digest
    except (SystemFault, ContentError) as error:
        if any(reply.verdict == "infected" for reply in replies.values()):
            return Scan(replies, digests, engine)
        outage = error.problems[0].code == Code.SCANNER_UNAVAILABLE
        if not (outage and clamav.continue_on_error and not clamav.require_complete):
            raise
        warning = Problem(Code.NOT_SCANNED, "", f"The package was not scanned. {error}")
        return Scan(skipped="clamd was unreachable", warnings=(warning,))
    advice = " Scan it by other means." if not clamav.require_complete else " This archive takes only what it can scan."
    warnings = tuple(
        Problem(Code.NOT_SCANNED, path, f"Not scanned for viruses: {reply.note}.{advice}")
        for path, reply in replies.items()
        if reply.verdict == "not_scanned"
    )
    return Scan(replies, digests, engine, warnings=warnings)


def _size_limit(settings: ClamavSettings, limits: ClamdLimits) -> tuple[int, str]:
    """The size of the largest file that can be clean, and what to say of a larger one."""
    cap = settings.max_file_size
    if cap is not None and cap < (limits.file_size or clamd_limits.ENGINE_LIMIT):
        return cap, f"it is larger than clamav.max_file_size ({size(cap)})"
    if limits.file_size is None:
        return 0, "this clamd gives no sign of what it reads (`gumleaf doctor` says what to set)"
    return limits.file_size, f"it is larger than clamd reads ({size(limits.file_size)})"


def _scanned(container: Container, settings: Settings, work: Path) -> Iterator[tuple[str, str, Reply]]:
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
            if member.type == "file":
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
