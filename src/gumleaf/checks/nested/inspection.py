"""Walks through the parts of one file."""

import re
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from gumleaf.base.settings import ClamavSettings
from gumleaf.base.streams import CHUNK
from gumleaf.base.text import size
from gumleaf.checks import clamd
from gumleaf.checks.clamd import Reply
from gumleaf.checks.clamd_limits import ClamdLimits
from gumleaf.checks.nested import signatures
from gumleaf.checks.nested.blob import Blob
from gumleaf.checks.nested.host import Host

_MAX_DEPTH = 16
_MAX_GROWTH = 16
_COST_OF_A_PART = 512

# clamd does not scan audio and database files that begin like this at all. Of HTML it scans only a tidied copy.
_PASSED_OVER = re.compile(
    rb"ID3|OggS|\xff\xfb\x90|\.RMF|SQLite format 3\0|\x37\x7f\x06[\x82\x83]|\xd9\xd5\x05\xf9|SIP-HIT|SYMC\x01\0"
)
_PASSED_OVER_IN_PART = re.compile(rb"<(?i:html|head|a\s+href|img|script|object|iframe|table|%@)|/RGB\nID\n")
_TYPED_BY = 1100
"""clamd tells a file's type from fewer bytes than this, so that many zeros in front make it read any file as it is."""


class _Settled(Exception):
    """Nothing that the other parts hold can change the reply, or it would cost too much to go on."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class Inspection:
    def __init__(self, settings: ClamavSettings, limits: ClamdLimits, max_size: int, work: Path) -> None:
        self.limits = limits
        self._settings, self._max_size, self._work = settings, max_size, work
        self._budget = _MAX_GROWTH * max_size
        self._deadline = time.monotonic() + (settings.timeout or float("inf"))
        self._batch = bytearray()
        self._depth = 0
        self._doubt = ""

    def of(self, file: Blob) -> Reply:
        """The reply for the parts of a file that clamd has been sent as a whole."""
        try:
            self.inspect(file, opened_by_clamd=True)
            self._scan_batch()
        except _Settled as settled:
            return settled.reply
        return Reply("not_scanned", self._doubt) if self._doubt else Reply("clean")

    def doubt(self, reason: str) -> None:
        self._doubt = self._doubt or reason

    @contextmanager
    def unpacked(self, chunks: Iterable[bytes]) -> Iterator[Blob]:
        self._mind_the_time()
        with tempfile.SpooledTemporaryFile(CHUNK, dir=str(self._work)) as copy:
            length = 0
            for chunk in chunks:
                length += copy.write(chunk)
                if length > self._max_size:
                    raise _Settled(self._too_large())
            self._budget -= length + _COST_OF_A_PART
            if self._budget < 0:
                raise _Settled(Reply("not_scanned", f"it unpacks to more than {size(_MAX_GROWTH * self._max_size)}"))
            yield Blob(copy, 0, length)

    def inspect(self, part: Blob, opened_by_clamd: bool = False) -> None:
        self._mind_the_time()
        if not part.size:
            return
        if self._depth > _MAX_DEPTH:
            self.doubt("its parts are nested too deeply")
            return
        if not opened_by_clamd:
            self._scan(part.chunks(), part.size)
        head = part.read(0, _TYPED_BY)
        if _PASSED_OVER.match(head) or _PASSED_OVER_IN_PART.search(head):
            self.scan_as_bytes(part)
        self._depth += 1
        signatures.read_parts(Host(part, self))
        self._depth -= 1

    def scan_as_bytes(self, part: Blob) -> None:
        """Small parts share one scan, since a PDF may have thousands."""
        room = min(CHUNK, self._max_size - _TYPED_BY)
        if part.size > room:
            self._scan(chain([bytes(_TYPED_BY)], part.chunks()), _TYPED_BY + part.size)
            return
        if len(self._batch) + part.size > room:
            self._scan_batch()
        self._batch += part.read(0, part.size)

    def _scan_batch(self) -> None:
        if self._batch:
            self._scan([bytes(_TYPED_BY) + self._batch], _TYPED_BY + len(self._batch))
            self._batch.clear()

    def _scan(self, chunks: Iterable[bytes], length: int) -> None:
        if length > self._max_size:
            raise _Settled(self._too_large())
        reply = clamd.scan_chunks(self._settings, chunks)
        if reply.verdict == "infected":
            raise _Settled(reply)
        if reply.verdict == "not_scanned":
            self.doubt(reply.note)

    def _mind_the_time(self) -> None:
        """A file may hold any number of false starts, each of which is read far before it fails."""
        if time.monotonic() > self._deadline:
            raise _Settled(Reply("not_scanned", "its parts could not be read within clamav.timeout"))

    def _too_large(self) -> Reply:
        return Reply("not_scanned", f"it holds a part that is larger than clamd reads ({size(self._max_size)})")
