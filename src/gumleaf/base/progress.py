"""Long steps say how far they are; whoever runs them may listen."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from gumleaf.base import stopping

Listener = Callable[[str, int, int | None], None]
"""Called with a label, the amount done, and the total where it is known. It may raise to stop the work."""

_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("gumleaf_progress", default=())


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


class Meter:
    def __init__(self, label: str, total: int | None = None) -> None:
        self._label, self._total, self._done = label, total, 0
        self._listeners, self._watch = _listeners.get(), stopping.current()
        self.add(0)

    def add(self, amount: int) -> None:
        self._watch.check()
        self._done += amount
        for listener in self._listeners:
            listener(self._label, self._done, self._total)

    def counting(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.add(len(chunk))
            yield chunk
