"""The streams of a PDF, which hold its pages, scripts and attachments."""

import re

from zlib_ng import zlib_ng

from gumleaf.checks.nested.compressed import Stream
from gumleaf.checks.nested.host import Host

_ESCAPE = re.compile(rb"#([0-9A-Fa-f]{2})")
_FILTER = re.compile(rb"/(\w+)Decode\b|/(Fl|LZW|A85|AHx|RL)\b")
_IMAGE = re.compile(rb"/Subtype\s*/Image\b")
_ATTACHMENT = re.compile(rb"/EmbeddedFile\b|/Params\b")
_END_OF_STREAM = re.compile(rb"endstream")
_UNREAD_ATTACHMENT = "it is a PDF with an attachment that is encrypted, damaged, or packed in an unusual way"


def read_stream(host: Host, at: int, end: int) -> int:
    blob, inspector = host.blob, host.inspector
    _, is_object, keys = blob.before(at, 4096).rpartition(b"obj")
    if not (is_object and keys.rstrip().endswith(b">>")):
        return end
    keys = _ESCAPE.sub(lambda escape: bytes([int(escape[1], 16)]), keys)
    filters = [long or short for long, short in _FILTER.findall(keys)]
    is_attachment = bool(_ATTACHMENT.search(keys))
    if is_attachment and not filters:
        stream_end = blob.find(_END_OF_STREAM, end)
        inspector.inspect(blob.cut(end, stream_end))
        return stream_end
    if filters not in ([b"Flate"], [b"Fl"]) or (is_attachment and b"/Predictor" in keys):
        if is_attachment:
            inspector.doubt(_UNREAD_ATTACHMENT)
        return end
    if _IMAGE.search(keys) and not is_attachment:
        return end
    stream = Stream(blob, end, zlib_ng.decompressobj())
    with inspector.unpacked(stream) as part:
        if not is_attachment:
            inspector.scan_as_bytes(part)
        inspector.inspect(part, opened_by_clamd=not is_attachment)
    if is_attachment and stream.end is None:
        inspector.doubt(_UNREAD_ATTACHMENT)
    return stream.end or end


def read_encryption(host: Host, _at: int, end: int) -> int:
    """Only clamd can tell whether it could decrypt a PDF."""
    if not host.inspector.limits.reports_encryption:
        host.inspector.doubt(
            "it is an encrypted PDF, and this clamd does not say if it could read it (set AlertEncrypted)"
        )
    return end
