"""Finds out how large a file clamd reads, and whether it says so when it skips one. No command reveals either.

The probe is a file of under 1 kB in Microsoft's SZDD compression, whose header claims a size. clamd compares the claim
with MaxFileSize and MaxScanSize, and unpacks the file only if it fits. Inside lies a harmless zip with overlapping
members, which the engine reports without any signature. So the reply changes at the limit, whatever the database.
"""

import io
import struct
import zipfile
from bisect import bisect_left
from functools import cache

from attrs import frozen

from gumleaf.base.settings import ClamavSettings
from gumleaf.checks import clamd

ENGINE_LIMIT = 2**31 - 3
"""No setting makes ClamAV read more."""
_SMALLEST_CLAIM = 1024
_last_found: dict[str, int] = {}


@frozen
class ClamdLimits:
    file_size: int | None
    """None if this clamd gives no sign of what it reads."""
    reports_limits: bool
    reports_encryption: bool


def probe(settings: ClamavSettings) -> ClamdLimits:
    """The last limit is tried first. That takes a few tiny scans, and notices any change to clamd."""
    ask = cache(lambda claim: clamd.scan_bytes(settings, _claiming(claim)))

    def fits(claim: int) -> bool:
        return ask(claim) == ask(_SMALLEST_CLAIM)

    address = clamd.address(settings)
    limit = _last_found.get(address)
    if limit is None or not fits(limit) or fits(limit + 1):
        claims = range(_SMALLEST_CLAIM, ENGINE_LIMIT + 2)
        limit = _last_found[address] = claims[bisect_left(claims, True, key=lambda claim: not fits(claim)) - 1]
    reports_limits = ask(limit + 1).verdict == "not_scanned"
    gives_a_sign = ask(_SMALLEST_CLAIM).verdict == "infected" or (reports_limits and not fits(limit + 1))
    return ClamdLimits(
        file_size=min(limit, ENGINE_LIMIT) if gives_a_sign else None,
        reports_limits=reports_limits,
        reports_encryption=clamd.scan_bytes(settings, _encrypted_zip()).verdict == "not_scanned",
    )


def stream_limit(settings: ClamavSettings) -> int:
    """StreamMaxLength. A scan need not know it, because clamd always says when a stream is too long."""
    lengths = range(1, ENGINE_LIMIT + 1)
    return bisect_left(lengths, True, key=lambda length: clamd.Connection(settings).refuses(length))


def _claiming(size: int) -> bytes:
    content = _overlapping_zip()
    literals = b"".join(b"\xff" + content[at : at + 8] for at in range(0, len(content), 8))
    return b"SZDD\x88\xf0\x27\x33A\0" + struct.pack("<L", size) + literals


@cache
def _overlapping_zip() -> bytes:
    """Eight stored members, each of which claims the ones behind it as its content."""
    members = directory = b""
    for number in range(8):
        size = (7 - number) * 31 + 64
        fields = struct.pack("<5H3L2H", 10, 0, 0, 0, 0, 0, size, size, 1, 0)
        directory += b"PK\1\2\x0a\0" + fields + struct.pack("<3H2L", 0, 0, 0, 0, len(members)) + b"%d" % number
        members += b"PK\3\4" + fields + b"%d" % number
    members += bytes(64)
    return members + directory + b"PK\5\6" + struct.pack("<4H2LH", 0, 0, 8, 8, len(directory), len(members), 0)


@cache
def _encrypted_zip() -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("probe", bytes(range(64)))
    marked = bytearray(buffer.getvalue())
    for flags in (6, marked.rindex(b"PK\1\2") + 8):
        marked[flags] |= 1
    return bytes(marked)
