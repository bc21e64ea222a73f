"""The processes that a service keeps running."""

import time
from collections.abc import Callable, Sequence
from typing import Self

from gumleaf.base.children import Child, stop_all

Starter = Callable[[], Child]
_SECONDS_BETWEEN_STARTS = 1


class Crew:
    def __init__(self) -> None:
        self._members: list[tuple[Starter, Callable[[], bool]]] = []
        self._running: dict[int, Child] = {}
        self._due = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        stop_all(self.running)

    @property
    def running(self) -> list[Child]:
        return list(self._running.values())

    def add(self, starters: Sequence[Starter], is_needed: Callable[[], bool] = lambda: True) -> None:
        """Each is started whenever it is needed and not running."""
        for start in starters:
            self._members.append((start, is_needed))
            if is_needed():
                self._running[len(self._members) - 1] = start()

    def revive(self) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _SECONDS_BETWEEN_STARTS
        for place, (start, is_needed) in enumerate(self._members):
            if (child := self._running.get(place)) and not child.is_alive:
                self._running.pop(place).stop()
            if place not in self._running and is_needed():
                self._running[place] = start()
