"""The search for packed parts, in windows and with its prefilter, finds what one plain pattern finds in the whole."""

import io
import random
import re
from itertools import accumulate

from gumleaf.checks.nested import signatures
from gumleaf.checks.nested.blob import Blob

PLAIN = re.compile(signatures._any_of(signatures._ANYWHERE), re.DOTALL)
STARTS = [start for start, _, _ in signatures._ANYWHERE]
WHOLE = [
    b"PK\3\4",
    b"\x1f\x8b\x08\0",
    b"BZh91AY&SY",
    b"stream\r\n",
    b"-Transfer-Encoding:" + b" " * 99 + b"base64",
    b"begin 644 " + b"n" * 255 + b"\nM" + b"A" * 60 + b"\n",
    b"UEsDB" + b"A" * 60,
    b"\xef\xbe\xad\xdeNullsoftInst",
]
BORDERS = list(accumulate(4096 << n for n in range(5)))


def told(at, match):
    return at, match.lastindex, match.end(match.lastindex) - match.start()


def assert_found_alike(data):
    blob, at = Blob(io.BytesIO(b"PK\3\4P" + data + b"K\3\4"), 5, len(data)), 0
    while match := PLAIN.search(data, at):
        assert told(*blob.first(signatures._search, at)) == told(match.start(), match)
        at = match.start() + 1
    assert blob.first(signatures._search, at) is None


def test_a_signature_is_found_across_each_border_and_at_the_very_end():
    for whole in WHOLE:
        assert PLAIN.match(whole)
        for border in BORDERS:
            for before in (0, 1, 2, len(whole) - 1, len(whole)):
                blob = Blob(io.BytesIO(data := bytes(border - before) + whole + bytes(40_000)), 0, len(data))
                assert told(*blob.first(signatures._search, 0)) == told(border - before, PLAIN.match(whole))
        assert_found_alike(bytes(100_001) + whole)
    assert_found_alike(bytes(100_000) + b"P")


def test_signatures_are_found_among_noise_and_false_starts():
    chance = random.Random(1)
    for _ in range(12):
        data = bytearray(chance.randbytes(chance.randrange(70_000, 140_000)))
        false_starts = [start[: chance.randrange(2, len(start) + 1)] for start in STARTS]
        for piece in [one for one in false_starts if not PLAIN.match(one)] * 5 + chance.sample(WHOLE, 2):
            at = chance.randrange(len(data))
            data[at : at + len(piece)] = piece
        assert_found_alike(bytes(data))


def test_the_prefilter_passes_the_start_of_every_signature(monkeypatch):
    for start in STARTS:
        monkeypatch.setattr(signatures, "_SEARCH", re.compile(re.escape(start)))
        for at in (40_000, 40_001):
            assert signatures._search(bytes(at) + start).start() == at
