"""What an edit asks for."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from gumleaf.base.problems import UsageError
from gumleaf.model.files import Derivation

_StrPath = str | os.PathLike[str]


class Revision(NamedTuple):
    version: int
    revision: int

    @classmethod
    def parse(cls, text: str) -> "Revision":
        if not (found := re.fullmatch(r"v([0-9]{1,9})r([0-9]{1,9})", text.strip().lower())):
            raise UsageError(f"{text[:50]!r} is no revision. Version 2, revision 3 is written v2r3.")
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        """No spreadsheet takes this for a number or a date."""
        return f"v{self.version}r{self.revision}"


class Edit(BaseModel):
    """Its id and fields are given as those of a SIP are."""

    model_config = ConfigDict(frozen=True)

    add: dict[str, str] = {}
    """For each path in the asset, the file or folder that goes there."""
    remove: tuple[str, ...] = ()
    of: Revision | None = None
    """If it is not the latest, the edit is stale."""
    derivations: dict[str, Derivation] = {}
    """Of the added files that are preservation copies."""


def by_path(add: Mapping[str, _StrPath] | Iterable[_StrPath] | _StrPath) -> dict[str, _StrPath]:
    if isinstance(add, Mapping):
        return placed(add.items())
    return placed(("", source) for source in ([add] if isinstance(add, str | os.PathLike) else add))


def placed(pairs: Iterable[tuple[str, _StrPath]]) -> dict[str, _StrPath]:
    """A path that is empty, or ends in a slash, is a folder into which the source goes under its own name."""
    found: dict[str, _StrPath] = {}
    for given, source in pairs:
        is_folder = not given or given.endswith("/")
        path = given + os.path.basename(os.path.abspath(source)) if is_folder else given
        if path in found:
            raise UsageError(f"Two files would become {path}. Give one of them another path.")
        found[path] = source
    return found
