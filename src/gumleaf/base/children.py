"""Processes that gumleaf starts, of which none outlives its parent.

The parent holds the other end of a child's standard input. A byte on it asks the child to stop, and the parent then
waits. The end of the input means that the parent has died, so the child ends itself and all that it has started.
"""

import atexit
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, Protocol, Self

from gumleaf.base import telemetry

SECONDS_AS_AN_ORPHAN = 3


class Process(Protocol):
    pid: int
    stdin: IO[bytes] | None
    stdout: IO[bytes] | None

    def poll(self) -> int | None: ...
    def wait(self, timeout: float | None = None) -> int: ...


class Child:
    def __init__(
        self,
        command: list[str],
        environment: Mapping[str, str] | None = None,
        log: IO[bytes] | None = None,
        *,
        capture: bool = False,
        descriptors: Sequence[int] = (),
    ) -> None:
        # A child's flow runs are its own, not parts of the deployment run that started it.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT__")}
        self._parent = os.getpid()
        self._module = command[0]
        variables = inherited | telemetry.OFF | dict(environment or {})
        self.process = self._start(command, variables, log, capture, descriptors)

    def _start(
        self,
        command: list[str],
        environment: dict[str, str],
        log: IO[bytes] | None,
        capture: bool,
        descriptors: Sequence[int],
    ) -> Process:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", *command],
            env=environment,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE if capture else log,
            stderr=log,
            pass_fds=descriptors,
            start_new_session=True,  # Ctrl-C reaches the parent, which stops its children in order.
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def is_alive(self) -> bool:
        return self.process.poll() is None

    def output(self) -> str:
        """Waits for the child to end by itself."""
        assert self.process.stdout
        with self.process.stdout as stream:
            text = stream.read().decode()
        status = self.process.wait()
        self.stop()  # Now, because its id may soon be another process's.
        if status:
            raise ChildProcessError(f"{self._module} ended with status {status}")
        return text

    def ask_to_stop(self) -> None:
        assert self.process.stdin
        if not self.process.stdin.closed:
            with suppress(BrokenPipeError):
                self.process.stdin.write(b"\n")

    def stop(self, patience: float = 20) -> None:
        """Also ends what the child has started and left running. In a fork of the parent, it does nothing."""
        assert self.process.stdin
        if self.process.stdin.closed or os.getpid() != self._parent:
            return
        self.ask_to_stop()
        with self.process.stdin:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(patience)
            with suppress(ProcessLookupError, PermissionError):  # Its group is empty.
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def stop_all(children: Sequence[Child]) -> None:
    """They have their time to finish side by side."""
    threads = [threading.Thread(target=child.stop) for child in children]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def when_asked_to_stop(action: Callable[[], object]) -> None:
    """For the child's side. If the parent dies, the child has a few seconds from when `action` returns."""

    def watch() -> None:
        if not os.read(0, 1):
            atexit.register(_kill_own_group)
        try:
            action()
        finally:
            while os.read(0, 1):
                pass
            atexit.register(_kill_own_group)
            time.sleep(SECONDS_AS_AN_ORPHAN)
            _kill_own_group()

    threading.Thread(target=watch, daemon=True).start()


def _kill_own_group() -> None:
    """A process that was started by hand may share its group with others, and then ends alone."""
    own = os.getpid()
    (os.killpg if os.getsid(0) == own else os.kill)(own, signal.SIGKILL)
