"""Splits text into the tokens that are indexed and searched for.

The index holds these tokens, so a change to them needs a migration that calls `reindexing`.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from types import ModuleType

Tokens = tuple[str, ...]

_ASCII = re.compile(r"[a-z0-9]{1,128}")
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+(?:['`][A-Za-z0-9]+)*")
# An apostrophe that stands for a sound, as in Qur'an. English endings and French elisions are words of their own.
_INNER_APOSTROPHE = re.compile(r"['`](?<=\w.)(?<!\b[cdjlmnst].)(?<!qu.)(?=\w)(?!(?:s|t|m|ll|re|ve)\b)")


def tokens(text: str) -> Tokens:
    """In the plain spelling: `Müller` is `muller`, and `Qur'an` is `qur` and `an`."""
    return spellings(text)[0]


def spellings(text: str) -> tuple[Tokens, ...]:
    """The plain spelling and, if it differs, the one without umlauts and apostrophes: `mueller` and `quran`.

    Two texts meet if they share one. A single spelling could join Müller with both Muller and Mueller only by joining
    every `ue`, `oe` and `ae` with its first letter, and `poet` would find `pot`.
    """
    if text.isascii():
        plain = other = text.lower()
    else:
        plain, other = _folding().folded(text)
    split = _ASCII.findall if plain.isascii() else _folding().split
    other = _INNER_APOSTROPHE.sub("", other)
    return (tuple(split(plain)),) if other == plain else (tuple(split(plain)), tuple(split(other)))


def needle(phrase: Tokens, *, prefix: bool = False) -> str:
    """What to look for in tokens that each have a space on both sides."""
    return f" {' '.join(phrase)}{'' if prefix else ' '}"


def places(text: str, phrases: Iterable[Tokens], *, prefix: bool = False) -> Iterator[tuple[int, int]]:
    """Where any of the phrases starts and ends in the text as it is written. They come in no order."""
    needles = [needle(phrase, prefix=prefix) for phrase in phrases if phrase]
    for spans, joined in _located(text):
        for sought in needles:
            at = -1
            while (at := joined.find(sought, at + 1)) >= 0:
                first = joined.count(" ", 0, at)
                yield spans[first][0], spans[first + len(sought.split()) - 1][1]


@cache
def _folding() -> ModuleType:
    """Loaded on first use, since its libraries would slow the start of every search."""
    from gumleaf.catalogue import folding

    return folding


@lru_cache(maxsize=1)  # A snippet is searched for each word of the query in turn.
def _located(text: str) -> list[tuple[list[tuple[int, int]], str]]:
    """For both spellings: the place of each token's word, and the tokens."""
    written = (_ASCII_WORD if text.isascii() else _folding().WRITTEN_WORD).finditer(text)
    found = [(word.span(), spellings(word[0])) for word in written]
    both = ([(span, token) for span, spelled in found for token in spelled[which]] for which in (0, -1))
    return [([span for span, _ in one], needle(tuple(token for _, token in one))) for one in both]
