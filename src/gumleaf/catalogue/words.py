"""Splits text into the tokens that are indexed and searched for, without regard to case or accents."""

import re
import unicodedata

_ASCII = re.compile(r"[a-z0-9]{1,128}")
# Scripts without spaces are indexed by the character, and a query in them is a phrase.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_TOKEN = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]{{1,128}}")
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "\xad": ""}
)


def tokens(text: str) -> list[str]:
    if text.isascii():
        return _ASCII.findall(text.lower())
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return _TOKEN.findall("".join(c for c in folded if not unicodedata.combining(c)).translate(_PLAIN))
