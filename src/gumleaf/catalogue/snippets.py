"""The few words around a hit, and which of them were searched for."""

import re
from collections.abc import Iterator

from gumleaf.catalogue import words
from gumleaf.catalogue.query import Term

_WORDS = 24
_CHARACTERS = 400


def around(term: Term, text: str) -> str:
    """From the first line of a row of the index that has the term."""
    value = next((line for line in text.split("\n") if has(line, term)), "")
    value = " ".join(value.split())
    at, _ = min(words.places(value, term.spellings, prefix=term.prefix), default=(0, 0))
    parts = value.split(" ")
    first = max(0, min(value.count(" ", 0, at) - _WORDS // 3, len(parts) - _WORDS))
    start = sum(len(part) + 1 for part in parts[:first])
    end = start + len(" ".join(parts[first : first + _WORDS]))
    if end - start > _CHARACTERS:  # In a script without spaces, one part may be a whole page.
        start = max(start, at - _CHARACTERS // 3)
        end = min(end, start + _CHARACTERS)
    return f"{'… ' * (start > 0)}{value[start:end]}{' …' * (end < len(value))}"


def marked(snippet: str, query: str) -> Iterator[tuple[str, bool]]:
    """Its pieces, and whether each is a word of the query."""
    asked = re.findall(r'([^\s"“”„()*]+)(["“”]?\*)?', re.sub(r'[^\s("]+:|\b(AND|OR|NOT)\b', " ", query))
    found = {place for word, star in asked for place in words.places(snippet, words.spellings(word), prefix=bool(star))}
    done = 0
    for start, end in sorted(found):
        if end > done:
            yield snippet[done:start], False
            yield snippet[max(start, done) : end], True
            done = end
    yield snippet[done:], False


def has(value: str, term: Term) -> bool:
    return any(needle in words.needle(tokens) for tokens in words.spellings(value) for needle in term.needles)
