"""The other side of `pool.py`: a request on each line of the input, and an answer on each line of the output."""

import importlib
import json
import os
import resource
import signal
import sys
from collections.abc import Callable
from typing import Any

from gumleaf.parsers import confinement
from gumleaf.parsers.validity import Refusal

_SPENT_ABOVE_KB = 400_000
"""A helper that has once grown to this ends after its job, and so gives the memory back."""
_MAX_MESSAGE = 300


def main(module: str, given: str, own: str) -> None:
    confinement.confine(given, own)
    # Libraries print and programs read, so the two pipes get descriptors of their own.
    with open(os.dup(0), "rb") as requests, open(os.dup(1), "w") as answers:
        for descriptor in (0, 1):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGALRM, signal.SIG_DFL)  # It ends the process, whatever that is stuck in.
        try:
            for line in requests:
                request = json.loads(line)
                job = getattr(importlib.import_module(module), request["function"])
                print(json.dumps(_answer(job, request)), file=answers, flush=True)
        finally:  # Its parent has died, and no copy of a file may stay behind.
            from gumleaf.parsers import cells

            cells.empty(given)
            cells.empty(own)


def _answer(job: Callable[..., object], request: dict[str, Any]) -> dict[str, object]:
    _, most = resource.getrlimit(resource.RLIMIT_DATA)
    memory = request["memory"] if most == resource.RLIM_INFINITY else min(request["memory"], most)
    resource.setrlimit(resource.RLIMIT_DATA, (memory, most))
    signal.setitimer(signal.ITIMER_REAL, request["seconds"])
    try:
        return {"result": job(*request["arguments"]), "is_spent": _peak_kb() > _SPENT_ABOVE_KB}
    except Refusal as refusal:
        return {"error": str(refusal)[:_MAX_MESSAGE], "is_spent": _peak_kb() > _SPENT_ABOVE_KB}
    except MemoryError:
        return {"error": "", "is_spent": True}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"[:_MAX_MESSAGE], "is_spent": True}
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))


def _peak_kb() -> int:
    """`getrusage` would count what the parent had before this program started."""
    try:
        with open("/proc/self/status") as status:
            return int(status.read().partition("VmHWM:")[2].split()[0])
    except OSError:
        return 0


if __name__ == "__main__":
    main(*sys.argv[1:])
