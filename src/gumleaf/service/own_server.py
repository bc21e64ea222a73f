"""Finds out why a Prefect server that gumleaf has started fails. Its clients hear only that it does."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from gumleaf.base.home import Home
from gumleaf.base.problems import Code, SystemFault, fault
from gumleaf.base.space import require_room

_SECONDS_TO_CHECK = 5


@contextmanager
def explained(home: Home) -> Iterator[None]:
    """Replaces a failure of Prefect with its cause, if that lies in the home."""
    try:
        yield
    except SystemFault as error:
        if error.problems[0].code == Code.PREFECT_UNAVAILABLE:
            require_room(home.prefect)
            require_sound_database(home)
        raise


def require_sound_database(home: Home) -> None:
    """Reads as much of it as a few seconds allow."""
    path, deadline = home.prefect / "prefect.db", time.monotonic() + _SECONDS_TO_CHECK
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            database.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
            is_sound = database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
    except sqlite3.OperationalError:  # It is absent, closed to this user, or too large to read in time.
        return
    except sqlite3.DatabaseError:
        is_sound = False
    if not is_sound:
        message = (
            "Prefect's database is damaged. Stop `gumleaf serve`, and restore this file or move prefect.db* away. "
            "That loses the history of runs and any saved blocks, but nothing that is stored."
        )
        raise fault(Code.PREFECT_UNAVAILABLE, message, str(path))
