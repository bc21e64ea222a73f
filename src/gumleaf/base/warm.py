"""The processes of a pool that wait for their next job."""

import time
from collections import deque
from typing import Protocol, TypeVar


class Warm(Protocol):
    idle_since: float

    def stop(self) -> object: ...


W = TypeVar("W", bound=Warm)


class Idle(deque[W]):
    """Threads share it without a lock, since only one of them can take a process out."""

    def put(self, process: W) -> None:
        process.idle_since = time.monotonic()
        self.append(process)

    def latest_first(self) -> list[W]:
        return list(self)[::-1]

    def take(self, process: W) -> bool:
        """False if another thread has taken it."""
        try:
            self.remove(process)
        except ValueError:
            return False
        return True

    def stop_after(self, seconds: float) -> None:
        """Stops those that have had no job for so long."""
        for process in self.latest_first():
            if time.monotonic() - process.idle_since >= seconds and self.take(process):
                process.stop()
