"""Tells whether a SQLite catalogue is damaged, and makes way for a new one."""

import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

from gumleaf.base import durable
from gumleaf.base.clock import now

_SET_ASIDE = "damaged-catalogue-"


def is_damaged(file: Path) -> bool:
    """It reads every page. A file that is missing, busy or closed to this user is not damaged."""
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=rw", uri=True)) as connection:
            if connection.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
                return True
            # Before SQLite 3.44, that leaves the full-text index out. This statement writes nothing.
            connection.execute("INSERT INTO entries_words (entries_words) VALUES ('integrity-check')")
    except sqlite3.OperationalError:
        return False
    except (sqlite3.DatabaseError, UnicodeDecodeError):  # SQLite's message may quote the damaged bytes.
        return True
    return False


def set_aside(file: Path) -> Path:
    """With its write-ahead log, into a new folder beside it, which is returned. An empty file takes its place."""
    file = file.resolve()
    mode = stat.S_IMODE(file.stat().st_mode)
    (folder := file.with_name(f"{_SET_ASIDE}{now():%Y%m%dT%H%M%S%fZ}")).mkdir(0o700)
    parts = [part for ending in ("-wal", "-shm", "") if (part := file.with_name(file.name + ending)).exists()]
    for part in parts:  # All are kept before any goes, so that an interruption does not part them.
        durable.link(part, folder / part.name)
    durable.sync(file.parent)
    for part in parts:
        part.unlink()
    file.touch(mode)
    return folder


def remove_set_aside(file: Path) -> None:
    """Nothing can be erased from a damaged catalogue, so a deletion takes it whole."""
    for folder in file.resolve().parent.glob(f"{_SET_ASIDE}*"):
        shutil.rmtree(folder)
