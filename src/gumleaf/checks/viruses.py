"""Streams each file to clamd, before any parser sees it."""

import io
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from attrs import field, frozen

from gumleaf.base.problems import Code, Problem, SystemFault
from gumleaf.base.progress import Meter
from gumleaf.base.settings import ClamavSettings, Settings
from gumleaf.base.spill import DiskDict, Spool, batched
from gumleaf.base.text import count, size
from gumleaf.checks import clamd, clamd_limits
from gumleaf.checks.clamd import Reply
from gumleaf.checks.clamd_limits import ClamdLimits
from gumleaf.checks.nested.blob import Blob
from gumleaf.checks.nested.inspection import Inspection
from gumleaf.model.results import VirusScan
from gumleaf.sip.files import Files, PackageFile

_IN_FLIGHT = 8
_SMALL, _SMALL_AT_ONCE = 64 << 10, 32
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


def reason_to_skip(settings: ClamavSettings, has_scanned_before: bool) -> str | None:
    """A stopped clamd removes its socket, so an archive that has scanned before treats its absence as an outage."""
    if settings.enabled == "false":
        return "clamav.enabled is false"
    if settings.enabled == "auto" and not (has_scanned_before or settings.require_complete or clamd.is_there(settings)):
        return "no clamd was found"
    return None


def scan(
    unpack: Callable[[], Files], settings: Settings, work: Path, on_clean: Callable[[PackageFile], None] | None = None
) -> Scan:
    """clamd is asked for its version first, so that an outage shows before anything is unpacked."""
    clamav = settings.clamav
    advice = "This archive takes only what it can scan." if clamav.require_complete else "Scan it by other means."
    result = Scan()
    try:
        result = Scan(engine=clamd.Connection(clamav).engine())
        for file, reply in _scanned(unpack(), clamav, work):
            path = file.path
            result.files[path] = Scanned(file.sha256, reply.verdict, reply.note)
            result.counts[reply.verdict] += 1
            if reply.verdict == "infected":
                message = f"The virus scanner found {reply.note}. Remove or clean this file."
                result.viruses.append(Problem(Code.VIRUS_FOUND, path, message))
            elif reply.verdict == "not_scanned":
                message = f"Not scanned for viruses: {reply.note}. {advice}"
                result.unscanned.append(Problem(Code.NOT_SCANNED, path, message))
            elif on_clean:
                on_clean(file)
    except SystemFault as error:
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
        return 0, "this clamd gives no sign of what it reads"
    return limits.file_size, f"it is larger than clamd reads ({size(limits.file_size)})"


class _Sent(NamedTuple):
    """One large file or several small ones, which clamd is working on."""

    files: list[PackageFile]
    connection: clamd.Connection
    of_parts: list[Reply]
    """For each file, the reply for what is packed in it."""
    started: float

    def viruses_so_far(self) -> Iterable[tuple[PackageFile, Reply]]:
        """What clamd had found before it failed. With `continue_on_error`, the package would be stored otherwise."""
        replies = (*enumerate(self.of_parts), *self.connection.replies_so_far(len(self.files)).items())
        found = {index: reply for index, reply in replies if reply.verdict == "infected"}
        return [(self.files[index], reply) for index, reply in found.items()]


def _scanned(files: Files, clamav: ClamavSettings, work: Path) -> Iterator[tuple[PackageFile, Reply]]:
    meter = Meter("Scanning", files.total_size())
    limits = clamd_limits.probe(clamav)
    max_size, too_large = _size_limit(clamav, limits)
    waiting: deque[_Sent] = deque()

    def inspected(blob: Blob) -> Reply:
        return Inspection(clamav, limits, max_size, work).of(blob)

    def send(some: list[PackageFile], connection: clamd.Connection) -> Iterator[Reply]:
        """The parts of the files are inspected while clamd scans the whole."""
        if len(some) > 1:
            contents = [b"".join(meter.counting(file.verified_chunks())) for file in some]
            connection.send_several(contents)
            yield from (inspected(Blob(io.BytesIO(data), 0, len(data))) for data in contents)
            return
        [file] = some
        chunks = meter.counting(file.verified_chunks())
        connection.send(chunks)
        for _ in chunks:  # clamd may have hung up early.
            pass
        if file.size > max_size:
            yield Reply("not_scanned", too_large)
            return
        with open(file.place, "rb") as place:
            yield inspected(Blob(place, file.offset or 0, file.size))

    def collect() -> Iterator[tuple[PackageFile, Reply]]:
        of_wholes = waiting[0].connection.replies(len(waiting[0].files))
        some, _, of_parts, started = waiting.popleft()
        doubts = []
        if not limits.reports_limits and time.monotonic() - started >= _NEAR_MAX_SCAN_TIME:
            doubts.append(Reply("not_scanned", "clamd took so long that it may have given up (set AlertExceedsMax)"))
        for file, *replies in zip(some, of_wholes, of_parts, strict=True):
            yield file, min((*replies, *doubts), key=lambda reply: _WORST_FIRST.index(reply.verdict))

    try:
        for some in _grouped(files, _small_size(clamav, max_size)):
            waiting.append(latest := _Sent(some, clamd.Connection(clamav), [], time.monotonic()))
            latest.of_parts.extend(send(some, latest.connection))
            while len(waiting) > 1 and sum(len(sent.files) for sent in waiting) >= _IN_FLIGHT:
                yield from collect()
        while waiting:
            yield from collect()
    except SystemFault:
        for sent in waiting:
            yield from sent.viruses_so_far()
        raise
    finally:
        for sent in waiting:
            sent.connection.close()


def _small_size(clamav: ClamavSettings, max_size: int) -> int:
    """One file above StreamMaxLength would end a session without the verdicts on the others."""
    small = min(_SMALL, max_size)
    return small if clamd.scan_bytes(clamav, bytes(small)).verdict == "clean" else 0


def _grouped(files: Files, small: int) -> Iterator[list[PackageFile]]:
    for is_small, neighbours in groupby((file for _, file in files.pairs()), lambda file: file.size <= small):
        yield from batched(neighbours, _SMALL_AT_ONCE if is_small else 1)
