"""Whether a few words of prose say that everyone may see something. Words that are not understood do not."""

import re

CLOSING = re.compile(r"embargo|(?<!un)restricted|(?<![a-z])closed|confidential")
_NOT_CLOSING = re.compile(r"\b(no|not|without)( known| access| special)? (embargo|restrict|closed|confidential)\w*")
_OPENING = {"open", "openaccess", "public", "unrestricted", "free", "available", "everyone", "anyone", "c_abf2"}
"""The last is open access in the vocabulary of COAR."""
_HARMLESS = {
    "a", "access", "accessible", "all", "and", "any", "apply", "are", "collection", "consultation", "currently", "data",
    "dataset", "domain", "entire", "file", "files", "for", "freely", "fully", "general", "has", "have", "in", "is",
    "it", "item", "items", "material", "materials", "of", "on", "online", "or", "papers", "publicly", "record",
    "records", "research", "researchers", "series", "the", "there", "these", "this", "to", "use", "users", "work",
}  # fmt: skip
_NAME_OF_A_COLLECTION = re.compile(
    r"^The (?:(?:[^\sa-z]\S*|of|and|family) ){1,12}(?i:collection|papers|records|archives?|fonds) (?=is|are|has|have)"
)
_LIMITING = re.compile(r"(?i)\b(only|staff|private|sealed|sensitive|non)\b")
"""Even in the name of a collection."""
_OPEN_LICENCE = re.compile(r"\bcc[ -]?(0|by)\b([ -](nc|nd|sa))*( \d\.\d)?")
_BEFORE_THE_TERM = re.compile(r"^(https?|info):\S*[/#](?=\w+$)")


def speaks_of_closing(prose: str) -> bool:
    return bool(CLOSING.search(_NOT_CLOSING.sub("", prose.lower())))


def is_plainly_open(prose: str) -> bool:
    """It says so, and nothing else."""
    said = _BEFORE_THE_TERM.sub("", _NAME_OF_A_COLLECTION.sub("", prose.strip(" ./")).lower())
    said = _NOT_CLOSING.sub("open", _OPEN_LICENCE.sub("", said)).replace("open_access", "open")
    words = set(re.findall(r"\w+", said)) - _HARMLESS
    return bool(words) and words <= _OPENING and not (speaks_of_closing(prose) or _LIMITING.search(prose))
