"""Refuses a word that is not one of those on offer."""

from collections.abc import Sequence

from gumleaf.base.problems import UsageError


def require_one_of(choices: Sequence[str], given: object) -> None:
    if given not in choices:
        raise UsageError(f"{given!r} is none of {', '.join(choices)}.")
