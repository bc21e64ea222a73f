"""Keeps a writer from changing storage once another has taken over its lock, of which it may know nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from attrs import frozen

_is_lifted: ContextVar[bool] = ContextVar("gumleaf_fence_is_lifted", default=False)


@frozen
class Fence:
    _require_locks: Callable[[], None] = lambda: None

    def check(self) -> None:
        """For a backend, as late as it can be before a write takes effect."""
        if not _is_lifted.get():
            self._require_locks()


NO_FENCE = Fence()


@contextmanager
def lifted() -> Iterator[None]:
    """For what is safe without any lock."""
    token = _is_lifted.set(True)
    try:
        yield
    finally:
        _is_lifted.reset(token)
