"""Files written as text: mail parts, data URLs, uuencode and the objects of RTF.

A mail part is known by its own header, so mailboxes, forwarded mail and broken mail need no parser, and no memory.
"""

import binascii
import re
import string
from collections.abc import Callable, Iterator
from contextlib import suppress

from gumleaf.checks.nested.blob import Blob
from gumleaf.checks.nested.host import Host

_NOT_BASE64 = bytes(set(range(256)) - set(f"{string.ascii_letters}{string.digits}+/=".encode()))
_NOT_HEX = bytes(set(range(256)) - set(string.hexdigits.encode()))
_END_OF_HEADERS = re.compile(rb"(?P<blank_line>\n\r?\n)|-(?i:transfer-encoding\s{0,9}:\s{0,99}(?:base64|quoted))")
_END_OF_BASE64 = re.compile(rb"[^A-Za-z0-9+/=\s]")
_END_OF_MAIL_PART = re.compile(rb"\n(?:--|From |(?i:content-transfer-encoding))")
_NEXT_MAIL = rb"\nFrom \S+ +\w{3},? "
_DELIMITER = re.compile(rb"\n(--[^\r\n]{1,200})\r?\n(?i:content-)")
_END_OF_UUENCODE = re.compile(rb"\n(?:end\b|begin )")
_END_OF_GROUP = re.compile(rb"\}|\\objdata")


def read_base64_part(host: Host, _at: int, end: int) -> int:
    """Mail programs skip stray characters, so the part goes on past them. The search does not."""
    if (body := _skip_headers(host, end)) is None:
        return end
    part_end = host.blob.find(_END_OF_MAIL_PART, body - 1)
    host.holds(_from_base64(host.blob.cut(body, part_end)))
    return host.blob.cut(0, part_end).find(_END_OF_BASE64, body)


def read_quoted_printable_part(host: Host, _at: int, end: int) -> int:
    if (body := _skip_headers(host, end)) is None:
        return end
    delimiters = [b"\n" + re.escape(line) for line in _DELIMITER.findall(host.blob.before(end, 16384))[-1:]]
    part_end = host.blob.find(re.compile(b"|".join([_NEXT_MAIL, *delimiters])), body - 1)
    host.holds(map(binascii.a2b_qp, _in_units(host.blob.cut(body, part_end).chunks(), _before_last_escape)))
    return part_end


def _skip_headers(host: Host, at: int) -> int | None:
    """Where the body starts, or None if another such header comes first. What is skipped is still searched."""
    found = host.blob.search(_END_OF_HEADERS, at)
    if not found or not found[1]["blank_line"]:
        return None
    host.inspector.inspect(host.blob.cut(at, found[0]), opened_by_clamd=True)
    return found[0] + len(found[1][0])


def read_base64_behind(host: Host, _at: int, end: int) -> int:
    run_end = host.blob.find(_END_OF_BASE64, end)
    host.holds(_from_base64(host.blob.cut(end, run_end)))
    return run_end


def read_base64(host: Host, at: int, end: int) -> int:
    """The signature is that of an archive or program, as base64 spells it."""
    within_other_base64 = host.blob.before(at, 1).strip(b"=").translate(None, _NOT_BASE64)
    return end if within_other_base64 else read_base64_behind(host, at, at)


def read_uuencoded(host: Host, _at: int, end: int) -> int:
    body_end = host.blob.find(_END_OF_UUENCODE, end)
    whole_lines = _in_units(host.blob.cut(end, body_end).chunks(), lambda text: text.rfind(b"\n") + 1 or len(text))
    host.holds(b"".join(map(_from_uuencoded, lines.splitlines())) for lines in whole_lines)
    return end


def read_rtf_object(host: Host, _at: int, end: int) -> int:
    group = host.blob.cut(end, host.blob.find(_END_OF_GROUP, end))
    digits = (chunk.translate(None, _NOT_HEX) for chunk in group.chunks())
    host.holds(binascii.a2b_hex(pairs) for pairs in _in_units(digits, lambda text: len(text) & ~1) if pairs[1:])
    return end


def _in_units(chunks: Iterator[bytes], whole_units: Callable[[bytes], int]) -> Iterator[bytes]:
    """Cuts the text anew, so that each piece can be decoded by itself."""
    rest = b""
    for chunk in chunks:
        text = rest + chunk
        cut = whole_units(text)
        yield text[:cut]
        rest = text[cut:]
    yield rest


def _before_last_escape(text: bytes) -> int:
    escape = text.find(b"=", -2)
    return len(text) if escape < 0 else escape


def _from_base64(blob: Blob) -> Iterator[bytes]:
    letters = (chunk.translate(None, _NOT_BASE64) for chunk in blob.chunks())
    for text in _in_units(letters, lambda text: len(text) - (len(text) - text.rfind(b"=") - 1) % 4):
        # Some mail programs pad in the middle, and a decoder would stop there.
        for run in filter(None, text.split(b"=")):
            yield binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==")


def _from_uuencoded(line: bytes) -> bytes:
    with suppress(binascii.Error, IndexError):
        length = (line[0] - 32) & 63
        return binascii.a2b_uu(line[: 1 + (4 * length + 2) // 3])
    return b""
