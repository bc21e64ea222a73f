"""A file as it is handed to a helper."""

import os
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from typing import Any

Source = Sequence[Any]
"""The file that holds its bytes, their offset if it shares that file with others, and their size."""


def path_of(source: Source) -> str:
    """Parsers take whole files. A small one is copied, over the copy before it."""
    place, offset, size = source
    if offset is None:
        return str(place)
    with open(place, "rb") as shared, open(copy := f"{place}-parsed-{os.getpid()}", "wb") as own:
        own.write(os.pread(shared.fileno(), size, offset))
    return copy


@cache
def with_version(library: str) -> str:
    """Empty if it is not installed."""
    try:
        return f"{library} {metadata.version(library)}"
    except metadata.PackageNotFoundError:
        return ""
