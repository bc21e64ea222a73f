"""WARC, plain or gzipped: every record is as long as it says, and has the digests that it states.

The digest of a chunked payload may be of the chunks or of what they hold. Whole records may be missing at the end.
"""

import base64
import gzip
import hashlib
import io
import zlib
from contextlib import suppress
from typing import Any

from gumleaf.parsers.validity import Damaged, Properties, Sample, cut_short, damaged_if, mapped

EXTENSIONS = (".warc",)
LIBRARIES = ("warcio", "gumleaf")
_GZIP, _PIECE = b"\x1f\x8b", 1 << 20


def is_for(sample: Sample) -> bool:
    start = sample.start
    if start.startswith(_GZIP):
        with suppress(zlib.error):
            start = zlib.decompressobj(31).decompress(start, 16)
    return start.startswith((b"WARC/1.", b"WARC/0."))


def check(path: str, properties: Properties) -> None:
    from warcio.archiveiterator import WARCIterator
    from warcio.exceptions import ArchiveLoadFailed
    from warcio.statusandheaders import StatusAndHeadersParserException

    errors = ArchiveLoadFailed, StatusAndHeadersParserException, EOFError, gzip.BadGzipFile, zlib.error
    # warcio passes over a gzip member that is cut short, so the standard library unpacks.
    with damaged_if(*errors), gzip.open(path) if mapped(path)[:2] == _GZIP else open(path, "rb") as file:
        records = WARCIterator(watched := _Watched(file), check_digests=True)
        for number, record in enumerate(records, 1):
            wrong_digests = _wrong_digests(record)
            if record.length is None or record.raw_stream.limit:
                raise Damaged(f"Record {number:,} is shorter than it says. The file may be cut short")
            if wrong_digests:
                raise Damaged(f"Record {number:,} is not as its digests say ({wrong_digests[0]})")
            properties["records"] = number
        if records.err_count:
            raise Damaged("A record is longer or shorter than it says")
        if not watched.last.endswith(b"\r\n\r\n"):
            raise cut_short()


def _wrong_digests(record: Any) -> list[str]:
    """Reads the record to its end.

    By the standard, the payload of a response that was sent in chunks is what they hold. Many crawlers take its digest
    of the chunks as they were sent, and warcio knows only that. Either is right.
    """
    from warcio.bufferedreaders import ChunkedDataReader

    algorithm, _, stated = record.rec_headers.get_header("WARC-Payload-Digest", "").partition(":")
    coding = record.http_headers.get_header("Transfer-Encoding", "") if record.http_headers else ""
    is_right_unchunked = False
    if (
        "chunked" in coding.lower()
        and (algorithm := algorithm.lower().replace("-", "")) in hashlib.algorithms_available
    ):
        payload, digest = ChunkedDataReader(record.raw_stream), hashlib.new(algorithm)
        while piece := payload.read(_PIECE):
            digest.update(piece)
        forms = (base64.b16encode, base64.b32encode, base64.b64encode, base64.urlsafe_b64encode)
        is_right_unchunked = stated.upper().rstrip("=") in (
            form(digest.digest()).decode().upper().rstrip("=") for form in forms
        )
    while record.raw_stream.read(_PIECE):
        pass
    return [one for one in record.digest_checker.problems if not (is_right_unchunked and one.startswith("payload"))]


class _Watched:
    """Remembers the last bytes that were read."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file, self.last = file, b""

    def read(self, size: int) -> bytes:
        try:
            data = self._file.read(size)
        except EOFError:  # warcio would take it for the end of the records.
            raise cut_short() from None
        self.last = (self.last + data[-4:])[-4:]
        return data

    def tell(self) -> int:
        return self._file.tell()
