"""Warm processes, so that many small flow runs do not each pay for starting one.

`service/warm_process.py` is their other side.
"""

import socket
import threading
import time
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from typing import TypeVar, cast

from gumleaf.base.children import Child, stop_all
from gumleaf.base.home import Home
from gumleaf.base.problems import ContentError, SystemFault, process_ended

T = TypeVar("T")


class Pool:
    """It has as many processes as have been needed at once."""

    def __init__(self, home: Home, environment: Mapping[str, str]) -> None:
        self._home, self._environment, self._starting = home, environment, threading.Lock()
        self._children: list[Child] = []
        self._idle: list[tuple[Child, Connection, float]] = []
        """Each with the time since when."""
        self._is_stopped = False

    def do(self, call: Callable[[], T]) -> T:
        """The call must be fit to be pickled. One that kills its process costs only itself."""
        child, pipe = self._idle_or_new()
        try:
            pipe.send(call)
            result, is_content_error, problems = pipe.recv()
        except (EOFError, OSError):
            pipe.close()
            child.stop()
            raise process_ended() from None
        with self._starting:
            self._idle.append((child, pipe, time.monotonic()))
        if problems:
            raise (ContentError if is_content_error else SystemFault)(problems)
        return cast(T, result)

    def stop(self) -> None:
        with self._starting:
            self._is_stopped = True
        stop_all(self._children)
        for _, pipe, _ in self._idle:
            pipe.close()

    def stop_idle(self, seconds: float) -> None:
        """The processes that have had no call for so long."""
        with self._starting:
            unused = [one for one in self._idle if time.monotonic() - one[2] >= seconds]
            for one in unused:
                self._idle.remove(one)
                self._children.remove(one[0])
        for child, pipe, _ in unused:
            child.stop()
            pipe.close()

    def _idle_or_new(self) -> tuple[Child, Connection]:
        with self._starting:
            if self._is_stopped:
                raise process_ended()
            if self._idle:
                return self._idle.pop()[:2]
            ours, theirs = socket.socketpair()
            with theirs:
                command = ["gumleaf.service.warm_process", str(self._home.path), str(theirs.fileno())]
                self._children.append(child := Child(command, self._environment, descriptors=[theirs.fileno()]))
            return child, Connection(ours.detach())
