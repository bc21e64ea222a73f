"""What validators and converters are given, and what they say."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

Properties = dict[str, int | float | str]
"""Such as `width`, `height`, `pages` and `seconds`."""
SAMPLE_BYTES = 1024


class Sample(NamedTuple):
    """PRONOM knows many formats by their last bytes too, and so does not know a file that is cut short."""

    start: bytes
    extension: str
    mime: str


class Verdict(Exception):
    """Its text is the reason."""

    validity: str


class Damaged(Verdict):
    validity = "damaged"


class Encrypted(Verdict):
    validity = "encrypted"


class Unchecked(Verdict):
    validity = "unchecked"


class Refusal(Exception):
    """A converter cannot do this, or its copy differs. The text says why."""


def cut_short(lacking: int | None = None) -> Damaged:
    return Damaged("It is cut short" + (f": at least {lacking:,} bytes are missing" if lacking else ""))


@contextmanager
def damaged_if(*errors: type[Exception]) -> Iterator[None]:
    """For the errors by which a library says that a file is bad. One of the system says nothing about the file."""
    try:
        yield
    except errors as error:
        if isinstance(error, MemoryError | Verdict) or (isinstance(error, OSError) and error.errno):
            raise
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise Damaged(f"It cannot be read through ({cause})") from None


def mapped(path: str) -> mmap.mmap:
    """Its bytes, which count against no limit of memory."""
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
