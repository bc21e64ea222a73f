"""A run makes a few objects for each file, and next to no cycles. To look for some, Python would walk all Prefect."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_lock = threading.Lock()
_usual: list[int] = []
"""The threshold that the program had, once for each run that is going on."""


@contextmanager
def seldom_collected() -> Iterator[None]:
    """The program, which may be a notebook, has its own threshold back when the last run ends."""
    with _lock:
        _usual.append(usual := _usual[0] if _usual else gc.get_threshold()[0])
        gc.set_threshold(usual and max(usual, _OBJECTS_BETWEEN_COLLECTIONS))
    try:
        yield
    finally:
        with _lock:
            _usual.pop()
            if not _usual:
                gc.set_threshold(usual)
