"""Folders that gumleaf makes and later deletes.

`work/` and `downloads/` may lead to disks that others use too. So each such folder holds a mark, and no folder is
deleted because of how it is named.
"""

import hashlib
import logging
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from gumleaf.base import durable
from gumleaf.base.home import Home
from gumleaf.base.problems import Problem, isolated

STAGING_LINK = "staging"
"""In a work folder: leads to what the run is building elsewhere, so that recovery can find it."""
MARK = ".gumleaf-made"
Purpose = Literal["run", "download", "report", "preview"]
"""Each has a cleaner of its own, and one disk may hold folders of several."""
_PREFIX = ".gumleaf-"


def beside(parent: Path, run_id: str) -> Path:
    """Where a run builds or dismantles something, on the file system of its destination."""
    return parent / f"{_PREFIX}{run_id}"


def run_of(folder: Path) -> str:
    return folder.name.removeprefix(_PREFIX)


def make(folder: Path, home: Home, purpose: Purpose, mode: int = 0o777) -> Path:
    folder.mkdir(mode)
    mark(folder, home, purpose)
    return folder


def mark(folder: Path, home: Home, purpose: Purpose) -> None:
    (folder / MARK).write_bytes(purpose.encode() + b" " + _owner(home))


def marked_in(parent: Path, home: Home, purpose: Purpose) -> Iterator[Path]:
    """What this archive made. Outside the home another archive may share the disk, so the mark must be this home's."""
    is_in_home = parent.resolve().is_relative_to(home.path)
    for name in os.listdir(parent):
        with suppress(OSError):
            made_for, _, owner = (parent / name / MARK).read_bytes().partition(b" ")
            if made_for == purpose.encode() and (is_in_home or owner == _owner(home)):
                yield parent / name


def scratch_in(parent: Path, home: Home) -> Iterator[Path]:
    """The folders that `beside` names."""
    if any(name.startswith(_PREFIX) for name in os.listdir(parent)):
        yield from (folder for folder in marked_in(parent, home, "run") if folder.name.startswith(_PREFIX))


def remove(folder: Path) -> None:
    """The mark goes last, so that a removal that is interrupted can be finished."""
    with suppress(FileNotFoundError):
        for name in os.listdir(folder):
            if name != MARK:
                durable.remove(folder / name)
    durable.remove(folder)


def remove_older(parent: Path, home: Home, purpose: Purpose, seconds: float) -> int:
    oldest = time.time() - seconds
    removed, problems = 0, list[Problem]()
    for folder in marked_in(parent, home, purpose):
        with isolated(problems):
            if folder.stat().st_mtime <= oldest:
                remove(folder)
                removed += 1
    for problem in problems:
        logging.getLogger(__name__).warning("An expired %s could not be removed: %s", purpose, problem)
    return removed


def _owner(home: Home) -> bytes:
    # A digest, because a web server may show the mark in a download's folder.
    return f"{hashlib.sha256(bytes(home.path)).hexdigest()}\n".encode()
