"""What the benchmarks share: a Prefect server, sample SIPs, fresh archives, and timing."""

import itertools
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import psutil

from gumleaf.base.home import Home
from gumleaf.service.server import Server
from tests.support import servers

MIB = 1 << 20
_WORDS = [
    "the",
    "of",
    "harbour",
    "lamp",
    "keeper",
    "wind",
    "barque",
    "oil",
    "tide",
    "letter",
    "north",
    "gale",
    "dawn",
    "supply",
    "boat",
    "rock",
    "fog",
    "signal",
]


class Seconds(float):
    """The median of some runs."""

    def __new__(cls, runs):
        made = super().__new__(cls, statistics.median(runs))
        made.runs = runs
        return made


def shown(seconds):
    runs = getattr(seconds, "runs", ())
    return f"{seconds:.3g} s" + (f" ({min(runs):.3g} to {max(runs):.3g})" if runs[1:] else "")


class Rig:
    def __init__(self, folder, server, runs):
        self.folder, self.server, self.runs = folder, server, runs
        self._numbers = itertools.count()
        self.texts, self.blobs, self.sip = cache(self.texts), cache(self.blobs), cache(self.sip)

    def scratch(self):
        (folder := self.folder / f"scratch-{next(self._numbers)}").mkdir()
        return folder

    def clear(self):
        for folder in self.folder.glob("scratch-*"):
            shutil.rmtree(folder)

    def site(self, **settings):
        from tests.support.site import Site

        made = Site(self.scratch()).configure(**{"clamav__enabled": False} | settings)
        made.repository.locations(set_up=True)
        return made

    def texts(self, count):
        """Text files of 4 KB, a thousand to a folder."""
        folder, chance = self.folder / f"texts-{count}", random.Random(count)
        for number in range(count):
            (folder / f"{number // 1000}").mkdir(parents=True, exist_ok=True)
            (folder / f"{number // 1000}/{number}.txt").write_text(
                " ".join(chance.choices(_WORDS, k=1200))[:4095] + "\n"
            )
        return folder

    def blobs(self, count, size):
        (folder := self.folder / f"blobs-{count}-{size}").mkdir()
        for number in range(count):
            with (folder / f"{number}.bin").open("wb") as file:
                for _ in range(size // MIB):
                    file.write(os.urandom(MIB))
        return folder

    def sip(self, folder):
        from gumleaf.sip.packing import pack

        return pack(folder, folder.with_name(f"{folder.name}.tar"), "bench")

    def rest(self):
        """Lets the disk and the Prefect server finish the last run's work, so that it is not charged to the next."""
        os.sync()
        process = psutil.Process(self.server.pid)
        while process.cpu_percent(0.5) > 15:
            pass

    def medians(self, *contenders, runs=None, clear=True):
        """Runs them in turn. Each prepares, and returns the function to time."""
        times = [[] for _ in contenders]
        for _ in range(runs or self.runs):
            for taken, prepare in zip(times, contenders, strict=True):
                work = prepare()
                self.rest()
                started = time.perf_counter()
                work()
                taken.append(time.perf_counter() - started)
                if clear:
                    self.clear()
        return [Seconds(taken) for taken in times]


@contextmanager
def rig(runs, folder=None):
    """Call it before Prefect is imported. Nothing here can reach a real archive, bucket or server."""
    for name in [name for name in os.environ if name.startswith(("GUMLEAF_", "PREFECT_", "AWS_"))]:
        if not name.startswith("GUMLEAF_TEST_"):
            del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="gumleaf-bench-", dir=folder) as scratch:
        server = Server(Home.at(f"{scratch}/server"))
        os.environ |= servers.AWS | server.endpoint.variables | {"PREFECT_HOME": f"{scratch}/client"}
        os.environ["PATH"] = f"{servers.BIN}{os.pathsep}{os.environ['PATH']}"
        try:
            server.wait_until_ready()
            yield Rig(Path(scratch), server, runs)
        finally:
            from gumleaf.prefect_insides import flush_queues

            flush_queues()
            server.stop()


def plainly():
    """Without Prefect."""
    from gumleaf.flows.runtime.engine import replaced_by
    from tests.support.plain_engine import PlainEngine

    return replaced_by(PlainEngine())


@contextmanager
def quickly():
    """For filling an archive: it does not wait for the disk either."""
    with plainly(), mock.patch("os.fsync"):
        yield


def sh(command, **options):
    subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL, **options)


def expect(result, outcome):
    assert result.outcome == outcome, result.problems
    return result


def evict(path):
    with open(path, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measured(site, *arguments, limit=None):
    """Runs the command, and returns its seconds, its peak resident memory in MB and its output."""
    cap = f"ulimit -d {limit // 1024}; " if limit else ""
    cap += "export GUMLEAF_KEEP_WARM_SECONDS=0; "  # So that the work is done in the process that is measured.
    command = ["sh", "-c", f'{cap}exec gumleaf "$@"', "sh", "--home", site.home, *map(str, arguments)]
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output, subprocess.Popen(command, stdout=output) as process:
        while process.poll() is None:  # The kernel's own high-water mark, which starts afresh at exec.
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(peak, int(status.partition("VmHWM:")[2].partition("kB")[0] or 0))
            time.sleep(0.02)
        output.seek(0)
        return time.perf_counter() - started, peak * 1024 / 1e6, output.read()


def row(work, ours, theirs, against, most):
    verdict = "met" if ours / theirs <= most else "MISSED"
    print(
        f"{work}: {shown(ours)}; {against}: {shown(theirs)}; ratio {ours / theirs:.2f}, at most {most:g}: {verdict}",
        flush=True,
    )
