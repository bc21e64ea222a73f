"""A process that stays up gives back what its last work has needed."""

import ctypes
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from gumleaf.base import settings
from gumleaf.base.home import Home

_EVERY = 5


def seconds(home: Home) -> float:
    return settings.load(home).keep_warm_seconds


def tidy_now_and_then(*chores: Callable[[], object]) -> None:
    def tidy() -> None:
        while True:
            time.sleep(_EVERY)
            for chore in (*chores, _release_free_memory):
                with suppress(Exception):  # Such as settings that are being edited. The next round makes up for it.
                    chore()

    threading.Thread(target=tidy, daemon=True).start()


def _release_free_memory() -> None:
    """glibc keeps it otherwise."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
