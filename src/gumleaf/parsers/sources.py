"""A file as it is handed to a helper."""

from functools import cache
from importlib import metadata
from typing import NamedTuple


class Source(NamedTuple):
    place: str
    offset: int | None
    """Where its bytes start, if it shares its place with other files. In a helper it never does."""
    size: int


def path_of(source: Source) -> str:
    """By position, since it comes to a helper as JSON."""
    return source[0]


@cache
def with_version(library: str) -> str:
    """Empty if it is not installed."""
    try:
        return f"{library} {metadata.version(library)}"
    except metadata.PackageNotFoundError:
        return ""
