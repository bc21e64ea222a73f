"""The page of settings."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, get_args, get_origin

from pydantic import BaseModel, ByteSize

from gumleaf.base.settings import Settings, keys
from tools.reference.attributes import explanations
from tools.reference.markdown import codes, prose, table

_OPENING = """# Settings

Settings come from `gumleaf.toml` in the archive's home, saved as UTF-8, and from variables, which win:
`clamav.enabled` is `GUMLEAF_CLAMAV__ENABLED`. In a variable, a list is JSON or has commas between its entries. Sizes
may have units, such as `"25 MB"`. Relative paths start at the home. Spaces and newlines around a value are dropped,
here and in blocks. A misspelt key or an empty path is an error. `GUMLEAF_TOKEN` is no setting: it names the
[account](../operators/accounts.md) that acts.

Each run reads the settings afresh. The numbers of workers, `desk.url`, the lengths of sessions and the connection to
Temporal need a restart."""


def paragraphs() -> Iterator[str]:
    yield _OPENING
    for section, its_keys in groupby(keys(), lambda key: key.partition(".")[0].removesuffix("_url")):
        yield f"## {section}"
        yield table(["Key", "Default", "Meaning"], map(_row, its_keys))


def _row(key: str) -> tuple[str, str, str]:
    section, _, name = key.rpartition(".")
    owner: type[BaseModel] = type(Settings.model_fields[section].default) if section else Settings
    field = owner.model_fields[name]
    choices = f" One of {codes(get_args(field.annotation))}." if get_origin(field.annotation) is Literal else ""
    return f"`{key}`", _default(field.default), prose(explanations(owner)[name]) + choices


def _default(value: object) -> str:
    if isinstance(value, ByteSize):
        return value.human_readable(decimal=True, separator=" ").replace(".0 ", " ")
    return "none" if value in (None, (), {}) else f"`{json.dumps(value)}`"
