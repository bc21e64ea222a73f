"""What an edit asks for."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from gumleaf.base.problems import UsageError
from gumleaf.model.fields import Fields
from gumleaf.model.files import Derivation

_StrPath = str | os.PathLike[str]
MAX_SELECTED = 1000
"""How many files and folders one edit, restriction or request may name."""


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
    move: dict[str, str] = {}
    """For each file or folder, its new path."""
    described: tuple[str, ...] = ()
    """Files and folders, by the paths that they have after the edit."""
    their_fields: Fields = {}

    @property
    def changes_files(self) -> bool:
        return bool(self.add or self.remove or self.move)


def selection(paths: Iterable[str]) -> list[str]:
    """Each once."""
    if len(named := list(dict.fromkeys(paths))) > MAX_SELECTED:
        raise UsageError(f"Name at most {MAX_SELECTED:,} files and folders at once. A folder counts as one.")
    return named


def first_and_others(paths: Iterable[str] | str | None) -> tuple[str | None, list[str] | None]:
    """Of a selection. An empty one must not pass for the whole."""
    if paths is None or isinstance(paths, str):
        return paths, None
    if not (named := selection(paths)) or not all(path.strip() for path in named):
        raise UsageError("Name a file or a folder.")
    return named[0], named[1:] or None


def by_path(add: Mapping[str, _StrPath] | Iterable[_StrPath] | _StrPath) -> dict[str, _StrPath]:
    if isinstance(add, Mapping):
        return placed(add.items())
    return placed(("", source) for source in ([add] if isinstance(add, str | os.PathLike) else add))


def by_old_path(moves: Iterable[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for old, new in moves:
        if found.setdefault(old, new) != new:
            raise UsageError(f"{old} can be moved to only one place.")
    return found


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
