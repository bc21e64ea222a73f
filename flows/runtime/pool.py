"""Warm processes, so that many small flow runs do not each pay for starting one.

`service/warm_process.py` is their other side.
"""

import socket
import threading
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from typing import TypeVar, cast
from weakref import WeakSet

from gumleaf.base.children import Child, stop_all
from gumleaf.base.home import Home
from gumleaf.base.problems import ContentError, SystemFault, process_ended
from gumleaf.base.warm import Idle

T = TypeVar("T")


class _Process(Child):
    """Its pipe closes with this object, and so never under a thread that still reads it."""

    idle_since = 0.0

    def __init__(self, home: Home, environment: Mapping[str, str]) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = ["gumleaf.service.warm_process", str(home.path), str(theirs.fileno())]
            super().__init__(command, environment, descriptors=[theirs.fileno()])
            self.pipe = Connection(ours.detach())


class Pool:
    """It has as many processes as have been needed at once."""

    def __init__(self, home: Home, environment: Mapping[str, str]) -> None:
        self._home, self._environment, self._starting = home, environment, threading.Lock()
        self._all, self._idle = WeakSet[_Process](), Idle[_Process]()
        self._is_stopped = False
        self.stop_idle = self._idle.stop_after

    def do(self, call: Callable[[], T]) -> T:
        """The call must be fit to be pickled. One that kills its process costs only itself."""
        process = self._idle_or_new()
        try:
            process.pipe.send(call)
            result, is_content_error, problems = process.pipe.recv()
        except BaseException as error:
            process.stop()
            if isinstance(error, EOFError | OSError):
                raise process_ended() from None
            raise
        self._idle.put(process)
        if problems:
            raise (ContentError if is_content_error else SystemFault)(problems)
        return cast(T, result)

    def stop(self) -> None:
        with self._starting:
            self._is_stopped = True
        stop_all(list(self._all))
        self._idle.clear()

    def _idle_or_new(self) -> _Process:
        with self._starting:
            if self._is_stopped:
                raise process_ended()
            if idle := next(filter(self._idle.take, self._idle.latest_first()), None):
                return idle
            self._all.add(new := _Process(self._home, self._environment))
            return new
