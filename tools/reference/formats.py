"""The page of what is checked and found in files, from the validators and the table of numbers."""

import inspect
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from gumleaf.parsers import validators
from gumleaf.preservation.examining.personal_data import NUMBERS
from tools.reference.markdown import codes, prose, table

_VALIDATORS = """## Validators

This is what [`intact`](../archivists/validation.md) proves. A file of no known format is damaged if its name has one of
these extensions."""
_NUMBERS = """## Personal numbers

These count as [personal data](../archivists/inside.md#personal-data) if they pass the check of python-stdnum. A form
that many other numbers have too counts only after one of the words."""


def paragraphs() -> Iterator[str]:
    yield "# Formats"
    yield _VALIDATORS
    checks = (
        (prose(inspect.getdoc(one)), codes(one.EXTENSIONS), ", ".join(one.LIBRARIES))
        for one in validators.by_name().values()
    )
    yield table(["Format, and its check", "Extensions", "Tools"], checks)
    yield _NUMBERS
    yield table(["`kind`", "Check", "Found by itself", "Words before it"], _numbers())


def _numbers() -> Iterator[tuple[str, str, str, str]]:
    for (kind, checker), grouped in groupby(NUMBERS, attrgetter("kind", "checker")):
        forms = list(grouped)
        words = [word.removesuffix(r"\b") for form in forms for word in form.names.split("|") if word]
        by_itself = "No" if not any(form.usual for form in forms) else "As it is usually written" if words else "Yes"
        yield f"`{kind}`", f"`{checker}`", by_itself, ", ".join(words)
