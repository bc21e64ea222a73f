"""Helper processes that parse files, confined and under limits of time and memory. They stay warm between runs."""

import json
import os
import select
import signal
import subprocess
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import frozen

from gumleaf.base.text import size
from gumleaf.base.warm import Idle
from gumleaf.parsers import cells

if TYPE_CHECKING:  # Some helpers import this module, and the settings would double the time that they take to start.
    from gumleaf.base.settings import ParserSettings

WORKERS = min(os.cpu_count() or 1, 8)
_BYTES_PER_PERIOD = 100_000_000
_GRACE_SECONDS = 30
# A parser gets no token, key or proxy.
_PASSED_ON = ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "LANG", "LC_ALL")
# The helpers are what runs side by side. Threads within one would only wake each other, and each reserve memory.
_OWN = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "VIPS_CONCURRENCY", "RAYON_NUM_THREADS", "GOMAXPROCS", "MALLOC_ARENA_MAX"), "1"
)


class ParserFailed(Exception):
    """It has hung, died or raised an error. That says nothing about the file."""


class ParserStopped(ParserFailed):
    """For want of time or memory, so another try may get further."""


@frozen
class Allowance:
    seconds: float
    memory: int

    @classmethod
    def for_a_file(cls, settings: "ParserSettings", size: int, times: int = 1) -> "Allowance":
        """The time counts for each 100 MB, or part of that."""
        return cls(settings.max_seconds * times * (1 + size // _BYTES_PER_PERIOD), settings.max_memory)


class _Helper:
    idle_since = 0.0

    def __init__(self, module: str, folder: Path | None) -> None:
        self.owner, self.module, self.cell = os.getpid(), module, cells.Cell(folder)
        passed_on = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        if "PYTHONPATH" in passed_on:
            passed_on["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, passed_on["PYTHONPATH"].split(os.pathsep)))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gumleaf.parsers.helper", module, self.cell.given, self.cell.own],
            env=passed_on | _OWN | {"HOME": self.cell.own, "TMPDIR": self.cell.own},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd="/",  # It may outlast the command that was run on a removable disk.
            start_new_session=True,
        )
        self.stop = weakref.finalize(self, _stop, self.process, self.cell, self.owner)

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


def _stop(process: subprocess.Popen[bytes], cell: cells.Cell, owner: int) -> None:
    """With all that it has started."""
    if os.getpid() == owner:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(OSError), process:
            pass
        cell.remove()


_idle = Idle[_Helper](maxlen=2 * WORKERS)
"""The one that has waited longest drops out, and so is stopped."""
stop_idle = _idle.stop_after


def run(
    job: Callable[..., object],
    allowance: Allowance,
    *arguments: object,
    folder: Path | None = None,
    tidies_itself: bool = False,
) -> Any:
    """Calls a function in a helper, which can reach no file but those among the arguments.

    A `Source`, or a `Path` that exists, is a file to read. So are `bytes`. Any other `Path` is a file or a folder that
    the function must write. For a `Path` and for `bytes` it gets a path as a string. Other arguments and the result
    travel as JSON. A job that needs much room names a `folder` of its run to work in. What it leaves in the helper's
    temporary folder is removed, unless it has succeeded and `tidies_itself`.
    """
    helper = _idle_or_new(job.__module__, folder or cells.folder_for(arguments))
    request = {"function": job.__name__, "seconds": allowance.seconds, "memory": allowance.memory}
    try:
        with helper.cell.holding(arguments) as visit:
            answer = helper.ask(request | {"arguments": visit.arguments}, allowance.seconds)
            if answer and "result" in answer:
                visit.take_results()
                visit.is_tidy = tidies_itself
    except BaseException:
        helper.stop()
        raise
    if answer is None or answer["is_spent"]:
        helper.stop()
    else:
        _idle.put(helper)
    if answer is None and helper.process.returncode == -signal.SIGALRM:
        raise ParserStopped(f"it took more than {allowance.seconds:g} seconds")
    if answer is None:
        raise ParserStopped(f"its parser ended, perhaps for needing more than {size(allowance.memory)} of memory")
    if "error" in answer:
        cause = visit.as_outside(answer["error"])
        raise ParserFailed(cause) if cause else ParserStopped(f"it needs more than {size(allowance.memory)} of memory")
    return answer["result"]


def _idle_or_new(module: str, folder: Path | None) -> _Helper:
    """Each module has helpers of its own, so that none loads the libraries of all."""
    for helper in _idle.latest_first():
        fits = (helper.module, helper.cell.folder) == (module, folder)
        if (fits or (helper.cell.folder and not helper.cell.exists())) and _idle.take(helper):
            if fits and helper.owner == os.getpid() and helper.process.poll() is None and helper.cell.exists():
                return helper
            helper.stop()
    return _Helper(module, folder)
