"""What a reader of text gives: pieces of text, and between them a note of each part that it could not read."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gumleaf.parsers.validity import Refusal


class Gap(NamedTuple):
    cause: str
    """It names parts by number. A warning goes to places from which a deletion could not erase a name."""


Pieces = Iterator[str | Gap]


def within(part: str, pieces: Iterable[str | Gap]) -> Pieces:
    """The pieces of one page, message or attachment. If reading it fails, that costs no other part its text."""
    try:
        for piece in pieces:
            yield Gap(f"{part}: {piece.cause}") if isinstance(piece, Gap) else piece
    except Refusal as refusal:
        yield Gap(f"{part}: {refusal}")
    except Exception as error:
        yield Gap(f"{part}: it cannot be read ({type(error).__name__})")


class PageEnd(str):
    """An empty piece of text, after each page of a PDF."""
