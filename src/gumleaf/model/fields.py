"""Descriptive fields. Dublin Core is the common ground, and any other name is a field of its own."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from gumleaf.base.problems import UsageError

Fields = dict[str, list[str]]
"""Each field's values, in order."""

DUBLIN_CORE = (
    "title", "creator", "subject", "description", "publisher", "contributor", "date", "type", "format", "identifier",
    "source", "language", "relation", "coverage", "rights",
)  # fmt: skip
_PREFIX = re.compile(r"^(dc|dcterms) ?[.:_ ] ?(?=\w)")


def field_name(written: str) -> str:
    """`DC.Title`, `dc:title` and ` title ` are one name."""
    return _PREFIX.sub("", " ".join(unicodedata.normalize("NFC", written).lower().split()))


def tidied(given: Mapping[str, str | Iterable[str]]) -> Fields:
    """As a person gives them. An empty value is none, and leaves its field without values."""
    fields: Fields = {}
    for written, values in given.items():
        if not (name := field_name(written)):
            raise UsageError("A field needs a name, as in creator=Broham.")
        known = fields.setdefault(name, [])
        for value in [values] if isinstance(values, str) else values:
            if value.strip() and value.strip() not in known:
                known.append(value.strip())
    return fields
