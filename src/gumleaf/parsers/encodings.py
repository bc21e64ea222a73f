"""Reads text that does not say how it is encoded."""

import re
from collections import Counter
from contextlib import suppress

_ALPHABETS = {
    "cp1252": (
        "àâæçèéêëîïôœùûüÿ",
        "äöüß",
        "áéíñóúü",
        "àáâãçéêíóôõú",
        "àèéìòù",
        "åæøé",
        "åäöé",
        "áæðéíóöúýþ",
        "àçèéíïòóúü",
    ),
    "cp1250": ("áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "ąćęłńóśźż", "áéíóöőúüű", "čćđšž", "ăâîşţ"),
    "cp1254": ("âçğ\u0131İîöşüû",),
}
"""The letters beyond ASCII of one language each. Where several fit equally, the first and most common wins."""
_SIGNS = "\xa0€„…\u2018\u2019“”•\u2013—¡£§©«®°·»¿"
_MIN_FIT = 0.85
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
_SIGN_IN_A_WORD = re.compile(rb"[A-Za-z][\xa1\xa3\xbf]|\xa3[A-Za-z]")
"""Such as a pound sign, whose byte is a Polish letter in cp1250."""
_SAMPLE_BYTES = 1 << 20


def decoded(data: bytes) -> str:
    import charset_normalizer

    if b"\0" not in data[:_SAMPLE_BYTES] and b"\x1b" not in data[:_SAMPLE_BYTES] and not data.isascii():
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
        if encoding := _latin_code_page(data[:_SAMPLE_BYTES]):
            return data.decode(encoding, "replace")
    return str(charset_normalizer.from_bytes(data).best() or "")


def _latin_code_page(data: bytes) -> str | None:
    """charset-normalizer cannot tell these apart, and reads French, Danish or Italian as if it were Czech."""
    counts = Counter(_BEYOND_ASCII.findall(data))

    def fit(encoding: str) -> int:
        letters = ((one + one.upper() + _SIGNS).encode(encoding, "ignore") for one in _ALPHABETS[encoding])
        fitting = max(sum(number for byte, number in counts.items() if byte in known) for known in letters)
        return fitting if encoding == "cp1250" else fitting - len(_SIGN_IN_A_WORD.findall(data))

    best = max(_ALPHABETS, key=fit)
    return best if counts and fit(best) >= _MIN_FIT * counts.total() else None
