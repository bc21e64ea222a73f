"""Folders that gumleaf makes and later deletes.

`work/` and `downloads/` may lead to disks that others use too. So each such folder holds a mark, and no folder is
deleted because of how it is named.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gumleaf import durable
from gumleaf.home import Home

MARK = ".gumleaf-made"
_PREFIX = ".gumleaf-"


def beside(parent: Path, run_id: str) -> Path:
    """Where a run builds or dismantles something, on the file system of its destination."""
    return parent / f"{_PREFIX}{run_id}"


def run_of(folder: Path) -> str:
    return folder.name.removeprefix(_PREFIX)


def make(folder: Path, home: Home, mode: int = 0o777) -> Path:
    folder.mkdir(mode)
    mark(folder, home)
    return folder


def mark(folder: Path, home: Home) -> None:
    (folder / MARK).write_bytes(_owner(home))


def marked_in(parent: Path, home: Home) -> Iterator[Path]:
    """What this archive made. Outside the home another archive may share the disk, so the mark must be this home's."""
    is_in_home = parent.resolve().is_relative_to(home.path)
    for name in os.listdir(parent):
        with suppress(OSError):
            if (parent / name / MARK).read_bytes() == _owner(home) or is_in_home:
                yield parent / name


def scratch_in(parent: Path, home: Home) -> Iterator[Path]:
    """The folders that `beside` names."""
    if any(name.startswith(_PREFIX) for name in os.listdir(parent)):
        yield from (folder for folder in marked_in(parent, home) if folder.name.startswith(_PREFIX))


def remove(folder: Path) -> None:
    """The mark goes last, so that a removal that is interrupted can be finished."""
    with suppress(FileNotFoundError):
        for name in os.listdir(folder):
            if name != MARK:
                durable.remove(folder / name)
    durable.remove(folder)


def _owner(home: Home) -> bytes:
    # A digest, because a web server may show the mark in a download's folder.
    return f"{hashlib.sha256(bytes(home.path)).hexdigest()}\n".encode()
