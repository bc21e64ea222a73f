"""Today's code against release 0.2.0, each in a process of its own with its own Prefect server. It needs git's history."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.rig import Seconds, row, sh
from tests.support.servers import ROOT

_RELEASE = "3ee4b5b"


class _Side:
    def __init__(self, process):
        self._process = process

    def tell(self, *words):
        print(*words, file=self._process.stdin, flush=True)

    def seconds(self):
        return float(self._process.stdout.readline())


@contextmanager
def _sides(rig):
    sh(f"git -C {ROOT} archive {_RELEASE} | tar -x", cwd=(released := rig.scratch()))
    with ExitStack() as stack:
        sides = []
        for tree in (ROOT, released):
            command = [sys.executable, "-P", Path(__file__).with_name("release_side.py"), rig.scratch()]
            environment = os.environ | {"PYTHONPATH": f"{tree}/src{os.pathsep}{tree}"}
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            sides.append(_Side(stack.enter_context(subprocess.Popen(command, env=environment, cwd=tree, **pipes))))
        yield sides


def _prepared(sides, *words):
    for side in sides:
        side.tell(*words)
    for side in sides:
        side.seconds()


def _timed(rig, sides, *works):
    """For each work, the seconds of each side. The works take turns, so that each examination is the first."""
    times = [[[] for _ in sides] for _ in works]
    for _ in range(rig.runs):
        for work, of_the_work in zip(works, times, strict=True):
            for side, taken in zip(sides, of_the_work, strict=True):
                side.tell(work)
                taken.append(side.seconds())
    return [list(map(Seconds, of_the_work)) for of_the_work in times]


def against_the_release(rig):
    with _sides(rig) as sides:
        _prepared(sides, "fill", 1000)
        rebuilt, examined = _timed(rig, sides, "rebuild", "examine")
        row("Rebuild of 1,000 small assets", *rebuilt, "0.2.0", 0.3)
        row("Examination of those", *examined, "0.2.0", 0.3)
        _prepared(sides, "ingest", rig.sip(rig.texts(10_000)))
        row("Adding a file to an asset of 10,000", *_timed(rig, sides, "add")[0], "0.2.0", 0.4)
        row("200 small SIPs through the inbox", *_timed(rig, sides, "inbox")[0], "0.2.0", 0.65)
