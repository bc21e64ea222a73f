"""Work that someone may cancel or pause. It stops at its next meter, unless it is past its point of no return."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from typing import Literal, Self

from attrs import frozen

LOOK_EVERY = 1.5
"""Seconds."""


@frozen
class Stop:
    kind: Literal["cancel", "pause"]
    message: str


CTRL_C = Stop("cancel", "It was interrupted with Ctrl-C.")
Look = Callable[[], Stop | None]


class Stopped(BaseException):
    """It is no `Exception`, so that nothing takes it for the failure of one file or asset, and goes on."""

    def __init__(self, stop: Stop) -> None:
        super().__init__(stop.message)
        self.stop = stop


class Watch:
    """Over the work within it, which also obeys the watches around it."""

    def __init__(self, look: Look | None = None, *, is_one_of_many: bool = False) -> None:
        """With `is_one_of_many`, the work around it can be stopped however far this has come."""
        self._look, self._is_one_of_many = look, is_one_of_many
        self._outer, self._ended, self._looked = _current.get(), threading.Event(), time.monotonic()
        self._is_too_late = False
        self.asked: Stop | None = None
        self.obeyed: Stop | None = None

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        if self._look:
            threading.Thread(target=copy_context().run, args=(self._keep_looking,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        _current.reset(self._token)

    @property
    def heard(self) -> Stop | None:
        return self.asked or (self._outer.heard if self._outer else None)

    def check(self) -> None:
        """It raises once, so that the work can clear up."""
        if not self._is_too_late and (stop := self.heard):
            self.carry_through(stop)
            raise Stopped(stop)

    def carry_through(self, obeyed: Stop | None = None) -> None:
        """From here on, the work goes on to its end."""
        self._is_too_late, self.obeyed = True, self.obeyed or obeyed
        if self._outer and not self._is_one_of_many:
            self._outer.carry_through(obeyed)

    def look(self) -> None:
        self._looked = time.monotonic()
        if self._look:
            with suppress(Exception):  # Whoever cannot be asked has not asked for anything.
                self.asked = self.asked or self._look()

    def look_around(self) -> None:
        self.look()
        if self._outer:
            self._outer.look_around()

    def look_unless_just_done(self) -> None:
        if time.monotonic() - self._looked > LOOK_EVERY / 2:
            self.look()
        if self._outer:
            self._outer.look_unless_just_done()

    def _keep_looking(self) -> None:
        while not (self._ended.wait(LOOK_EVERY) or self.asked):
            self.look()


_current: ContextVar[Watch | None] = ContextVar("gumleaf_watch", default=None)


def current() -> Watch:
    return _current.get() or Watch()


def point_of_no_return() -> None:
    """The last chance to stop."""
    (watch := current()).look_unless_just_done()
    watch.check()
    watch.carry_through()


@contextmanager
def unheeded() -> Iterator[None]:
    token = _current.set(None)
    try:
        yield
    finally:
        _current.reset(token)
