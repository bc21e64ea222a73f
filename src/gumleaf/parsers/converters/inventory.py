"""The rule for "lossless": all that a look at the original finds, a look at the copy finds too.

An inventory leaves out only what is known to describe the encoding. So what gumleaf does not know counts as missing.
"""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from gumleaf.base.text import printable

_MAX_NAMED, _MAX_NAME = 20, 60


class Item(NamedTuple):
    """A stream, tag or property of a file."""

    name: str
    """For people."""
    value: Hashable
    """What another file must have, to have this item."""


Inventory = Iterator[Item]


def unread(name: str) -> Item:
    """A part that gumleaf cannot look into, and so finds in no other file."""
    return Item(name, object())


def verdict(original: Iterable[Item], copy: Iterable[Item], same: str, doubt: str = "") -> tuple[bool, str]:
    """`same` says how the samples were found to be equal. A `doubt` about them rules out "lossless" too."""
    kept = {item.value for item in copy}
    missing = list(dict.fromkeys(printable(item.name)[:_MAX_NAME] for item in original if item.value not in kept))
    named = ", ".join(missing[:_MAX_NAMED]) + (" and more" if missing[_MAX_NAMED:] else "")
    found = f"Missing from the copy: {named}." if missing else "No stream, tag or property is missing."
    return not (missing or doubt), f"{doubt or same} {found}"
