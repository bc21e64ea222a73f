"""No process outlives the one that started it, whatever it is doing."""

import os
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from gumleaf.base.children import Child
from tests.support.servers import wait_for

BUSY = """
import subprocess, sys, threading
from gumleaf.base.children import when_asked_to_stop
asked = threading.Event()
when_asked_to_stop(asked.set)
subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL)
print("started", flush=True)
(asked if "obeys" in sys.argv else threading.Event()).wait()
"""
PARENT = """
import sys
from gumleaf.base.children import Child
child = Child(["busy", sys.argv[1]], capture=True)
child.process.stdout.readline()
if sys.argv[1] == "was asked before":
    child.ask_to_stop()
print("started", flush=True)
sys.stdin.read()
"""
FORKING = """
import os, subprocess, sys
from contextlib import suppress
from gumleaf.base.children import Child
with Child(["busy", "obeys"], capture=True) as child:
    child.process.stdout.readline()
    if not os.fork():
        sys.exit()
    os.wait()
    with suppress(subprocess.TimeoutExpired):
        child.process.wait(0.5)
    assert child.is_alive
"""


@pytest.fixture
def family(tmp_path, monkeypatch):
    (tmp_path / "busy.py").write_text(BUSY)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    yield (processes := [])
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def living(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] if process.status() != psutil.STATUS_ZOMBIE else []
    return found


@pytest.mark.parametrize("child", ["obeys", "is stuck", "was asked before"])
def test_a_child_and_what_it_has_started_end_when_the_parent_is_killed(family, child):
    with subprocess.Popen(
        [sys.executable, "-c", PARENT, child], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        parent.stdout.readline()
        family += psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert len(family) == 2
    wait_for(lambda: not living(family), "both to end", timeout=20)


def test_what_a_dead_child_has_started_is_ended_too(family):
    with Child(["busy"], capture=True) as child, child.process.stdout as said:
        said.readline()
        family += psutil.Process(child.process.pid).children()
        child.process.kill()
    assert len(family) == 1
    wait_for(lambda: not living(family), "it to end", timeout=20)


def test_the_id_of_a_child_that_has_given_its_output_is_not_used_again(monkeypatch):
    """By then it may be another process's."""
    killed = []
    with Child(["platform"], capture=True) as child:
        assert child.output()
        monkeypatch.setattr(os, "killpg", lambda *call: killed.append(call))
    assert killed == []


def test_a_fork_that_ends_leaves_its_parents_child_running(family):
    subprocess.run([sys.executable, "-c", FORKING], check=True, timeout=60)
