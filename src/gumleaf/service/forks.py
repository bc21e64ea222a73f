"""The processes of a service are forks of it. They share the memory of what it has imported, and start at once."""

import atexit
import contextvars
import gc
import importlib
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NoReturn

from gumleaf.base.children import Child, Process
from gumleaf.prefect_insides import read_settings_again


def share(*modules: str) -> None:
    """Imports what these need, for the forks that are to run them."""
    for name in modules:
        if name not in sys.modules:
            importlib.import_module(name)
            del sys.modules[name]  # A fork runs it afresh, as its main module.


class Fork(Child):
    """Where a fork would not be safe, it is a new Python."""

    def _start(
        self,
        command: list[str],
        environment: dict[str, str],
        log: IO[bytes] | None,
        capture: bool,
        descriptors: Sequence[int],
    ) -> Process:
        if sys.platform != "linux" or len(os.listdir("/proc/self/task")) > 1:
            return super()._start(command, environment, log, capture, descriptors)
        (told, tell), (hear, said) = os.pipe(), os.pipe()
        errors = log.fileno() if log else 2
        sys.stdout.flush()
        gc.freeze()  # A collection would write to every object, and so copy it.
        if not (pid := os.fork()):
            streams = told, said if capture else errors if log else 1, errors
            _become(command, environment, streams, descriptors)
        for descriptor in (told, said, *([] if capture else [hear])):
            os.close(descriptor)
        return _Forked(pid, os.fdopen(tell, "wb", 0), os.fdopen(hear, "rb", 0) if capture else None)


class _Forked:
    def __init__(self, pid: int, stdin: IO[bytes] | None, stdout: IO[bytes] | None) -> None:
        self.pid, self.stdin, self.stdout = pid, stdin, stdout
        self._status: int | None = None

    def poll(self) -> int | None:
        if self._status is None and (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
            self._status = os.waitstatus_to_exitcode(ended[1])
        return self._status

    def wait(self, timeout: float | None = None) -> int:
        started = time.monotonic()
        while (status := self.poll()) is None:
            if timeout is not None and time.monotonic() - started >= timeout:
                raise subprocess.TimeoutExpired(str(self.pid), timeout)
            time.sleep(0.02)
        return status


def _become(command: list[str], environment: dict[str, str], streams: Sequence[int], kept: Sequence[int]) -> NoReturn:
    """It never returns into the parent's code, which would clear up after the parent."""
    status = 1
    try:
        os.setsid()
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _keep_only(streams, kept)
        with suppress(OSError):  # `ps` and `top` show this. All forks have their parent's command line.
            Path("/proc/self/comm").write_text(name_of(command[0]))
        os.environ.clear()
        os.environ.update(environment)
        read_settings_again()
        sys.argv = command
        contextvars.Context().run(runpy.run_module, command[0], run_name="__main__")
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(BaseException):
            threading._shutdown()  # type: ignore[attr-defined]
            atexit._run_exitfuncs()
            sys.stdout.flush()
        os._exit(status)


def name_of(module: str) -> str:
    return f"gumleaf-{module.removesuffix('process').rstrip('._').rpartition('.')[2].partition('_')[0]}"


def _keep_only(streams: Sequence[int], kept: Sequence[int]) -> None:
    """The others lead nowhere from now on. If they were closed, the parent's objects would close their successors."""
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))) - {0, 1, 2, nowhere, *kept}:
        os.dup2(nowhere, descriptor, inheritable=False)
