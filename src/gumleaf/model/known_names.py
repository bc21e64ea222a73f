"""Finds the names of many files in many texts, without comparing each with each."""

import re
from collections.abc import Iterable

from gumleaf.base.spill import DiskDict
from gumleaf.model import names

_WORD = re.compile(r"\w+")


class KnownNames:
    """A text that has a name has that name's words in a row. Only those names are then looked for."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_words: DiskDict[frozenset[str]] = DiskDict()
        self._lengths: set[int] = set()
        for name in (names.basename(path.rstrip("/")) for path in paths):
            key = " ".join(words := _words(name))
            self._by_words[key] = self._by_words.get(key, frozenset()) | {name}
            self._lengths.add(len(words))

    def are_in(self, text: str) -> bool:
        words = _words(text) if self._lengths else []
        runs = {" ".join(words[at : at + length]) for length in self._lengths for at in range(len(words) - length + 1)}
        return bool(names.naming_any([text], (name for run in runs for name in self._by_words.get(run, ()))))


def _words(text: str) -> list[str]:
    return _WORD.findall(names.nfc(text).casefold())
