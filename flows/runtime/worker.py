"""One warm process that does jobs for a flow, or for the desk. `service/job_worker.py` is its other side."""

import socket
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from typing import TypeVar, cast

from gumleaf.base.children import Child
from gumleaf.base.home import Home
from gumleaf.base.problems import Code, ContentError, SystemFault, fault

T = TypeVar("T")


class Worker:
    def __init__(self, home: Home, server: Mapping[str, str]) -> None:
        """`server` has Prefect's variables, where they are not those of this process."""
        self._home, self._server, self._is_stopped = home, server, False
        self._start()

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            command = ["gumleaf.service.job_worker", str(self._home.path), str(theirs.fileno())]
            self._child = Child(command, self._server, descriptors=[theirs.fileno()])
        self._pipe = Connection(ours.detach())

    def do(self, job: Callable[[], T]) -> T:
        try:
            self._pipe.send(job)
            result, is_content_error, problems = self._pipe.recv()
        except (EOFError, OSError):
            self._pipe.close()
            if not self._is_stopped:
                self._child.stop()
                self._start()
            raise fault(
                Code.INTERRUPTED, "The process that was at this ended, as for lack of memory. Try again."
            ) from None
        if problems:
            raise (ContentError if is_content_error else SystemFault)(problems)
        return cast(T, result)

    def stop(self) -> None:
        self._is_stopped = True
        self._child.stop()
