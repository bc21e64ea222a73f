"""Helper processes that parse files, under limits of time and memory. They stay warm from one run to the next."""

import json
import os
import queue
import select
import signal
import subprocess
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from attrs import frozen

from gumleaf.base.settings import ParserSettings
from gumleaf.base.text import size

WORKERS = min(os.cpu_count() or 1, 8)
_BYTES_PER_PERIOD = 100_000_000
_GRACE_SECONDS = 30
# A parser gets no token, key or proxy.
_PASSED_ON = ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "LANG", "LC_ALL")
_OWN = {"OPENBLAS_NUM_THREADS": "1", "VIPS_CONCURRENCY": "1", "RAYON_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}


class ParserFailed(Exception):
    """It has hung, died or raised an error. That says nothing about the file."""


@frozen
class Allowance:
    seconds: float
    memory: int

    @classmethod
    def for_a_file(cls, settings: ParserSettings, size: int, times: int = 1) -> "Allowance":
        """The time counts for each 100 MB, or part of that."""
        return cls(settings.max_seconds * times * (1 + size // _BYTES_PER_PERIOD), settings.max_memory)


class _Helper:
    def __init__(self) -> None:
        self.owner = os.getpid()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gumleaf.parsers.helper"],
            env={name: os.environ[name] for name in _PASSED_ON if name in os.environ} | _OWN,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.stop = weakref.finalize(self, _stop, self.process, self.owner)

    def ask(self, request: dict[str, object], seconds: float) -> dict[str, Any] | None:
        """None if there is no answer. The helper keeps the time itself, so this deadline is for one that cannot."""
        assert self.process.stdin and self.process.stdout
        with suppress(OSError, ValueError):
            self.process.stdin.write(f"{json.dumps(request)}\n".encode())
            self.process.stdin.flush()
            (waiting := select.poll()).register(self.process.stdout, select.POLLIN)
            if waiting.poll(min((seconds + _GRACE_SECONDS) * 1000, 2**31 - 1)):
                answer: dict[str, Any] = json.loads(self.process.stdout.readline())
                return answer
        return None


def _stop(process: subprocess.Popen[bytes], owner: int) -> None:
    """With all that it has started."""
    if os.getpid() == owner:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(OSError), process:
            pass


_idle: queue.LifoQueue[_Helper] = queue.LifoQueue(WORKERS)


def run(job: Callable[..., object], allowance: Allowance, *arguments: object) -> Any:
    """Calls a function of this package in a helper. Its arguments and its result travel as JSON."""
    helper = _idle_or_new()
    request = {"module": job.__module__, "function": job.__name__, "arguments": arguments}
    try:
        answer = helper.ask(request | {"seconds": allowance.seconds, "memory": allowance.memory}, allowance.seconds)
    except BaseException:
        helper.stop()
        raise
    if answer is None or answer["is_spent"]:
        helper.stop()
    else:
        with suppress(queue.Full):
            _idle.put_nowait(helper)
    if answer is None and helper.process.returncode == -signal.SIGALRM:
        raise ParserFailed(f"it took more than {allowance.seconds:g} seconds")
    if answer is None:
        raise ParserFailed(f"its parser ended, perhaps for needing more than {size(allowance.memory)} of memory")
    if "error" in answer:
        raise ParserFailed(answer["error"] or f"it needs more than {size(allowance.memory)} of memory")
    return answer["result"]


def _idle_or_new() -> _Helper:
    with suppress(queue.Empty):
        while True:
            if (helper := _idle.get_nowait()).owner == os.getpid() and helper.process.poll() is None:
                return helper
    return _Helper()
