"""Processes that gumleaf starts. Each stops when its standard input closes, so none outlives its parent."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Self

from gumleaf.base import telemetry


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
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", *command],
            env=inherited | telemetry.OFF | dict(environment or {}),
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
        if status := self.process.wait():
            raise ChildProcessError(f"{self.process.args[3]!s} ended with status {status}")  # type: ignore[index]
        return text

    def ask_to_stop(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def stop(self, patience: float = 20) -> None:
        self.ask_to_stop()
        try:
            self.process.wait(patience)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def when_asked_to_stop(action: Callable[[], object]) -> None:
    """For the child's side."""

    def watch() -> None:
        while os.read(0, 1):
            pass
        action()

    threading.Thread(target=watch, daemon=True).start()
