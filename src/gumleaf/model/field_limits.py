"""How long the value of a field may be."""

from gumleaf.base.problems import UsageError

MAX_CHARACTERS = 200_000
MAX_LISTED_CHARACTERS, MAX_LISTED_VALUES = 20_000, 5000
"""How much of a value, and how many values of one description, are shown."""


def within_limit(name: str, value: str) -> str:
    if len(value) > MAX_CHARACTERS:
        raise UsageError(too_long(name))
    return value


def too_long(name: str) -> str:
    return f"The {name[:100]} may have {MAX_CHARACTERS:,} characters. Put a longer text into a file."
