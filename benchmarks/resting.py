"""What it costs to start a command, and to keep `gumleaf serve` up."""

import itertools
import os
import subprocess
import sys
import time
from functools import partial

import psutil

from benchmarks.inbox import small_sip
from benchmarks.rig import row, sh, shown
from tests.support.servers import wait_for

_KEEP_WARM = 3
_HEARD = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}


def _without_a_server():
    return {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_API_")}


def start_up(rig):
    """Each ingest is of a new SIP."""
    served, alone, numbers = rig.site(), rig.site(), itertools.count()

    def ingest(site, environment=None):
        command = f"gumleaf --home {site.home} ingest {site.package(small_sip(next(numbers)))} | grep ^stored"
        return partial(sh, command, env=environment, cwd=site.folder)

    ingests = partial(ingest, served), partial(ingest, alone, _without_a_server())
    very_first = rig.medians(*ingests, runs=1, clear=False)
    others = (
        f'{sys.executable} -c "from prefect import flow, task"',
        "gumleaf --help",
        f"gumleaf --home {served.home} search letters 2>&1",
    )
    commands = (partial(partial, sh, command) for command in others)
    running, temporary, importing, helping, searching = rig.medians(*ingests, *commands, runs=3 * rig.runs, clear=False)
    row("gumleaf --help", helping, importing, "importing Prefect", 0.3)
    row("gumleaf search", searching, importing, "importing Prefect", 0.7)
    row("A small gumleaf ingest, with a server running", running, importing, "importing Prefect", 1.0)
    row("The same without one", temporary, running, "with one", 1.3)

    def cold(site, prepare):
        site.cli("cool-down", check=True)
        return prepare()

    first = rig.medians(*map(partial(partial, cold), (served, alone), ingests), clear=False)
    print(f"The first after a pause: {shown(first[0])} with a server, and {shown(first[1])} without")
    print(f"The first without a server in a new archive: {shown(very_first[1])}")
    for site in (served, alone):
        site.cli("cool-down", check=True)


def idle_serve(rig):
    """The proportional set size of all its processes, which counts what they share once."""
    site = rig.site(inbox__settle_seconds=0, keep_warm_seconds=_KEEP_WARM)
    command = ["gumleaf", "--home", site.home, "serve", "--port", "0", "--desk-port", "0"]

    def megabytes():
        family = [top := psutil.Process(serve.pid), *top.children(recursive=True)]
        return sum(one.memory_full_info().pss for one in family) / 1e6

    with subprocess.Popen(command, env=_without_a_server(), **_HEARD) as serve:
        try:
            assert any(line.startswith("Stop with") for line in serve.stdout)
            time.sleep(6)
            before = megabytes()
            for number in range(50):
                site.drop(small_sip(number), f"{number}.zip")
            wait_for(lambda: site.list().total == 50, "the inbox", pause=0.5)
            busy = megabytes()
            time.sleep(_KEEP_WARM + 10)
            after = megabytes()
        finally:
            serve.terminate()
    verdicts = ["met" if one <= 450 else "MISSED" for one in (before, after)]
    print(
        f"An idle gumleaf serve: {before:.0f} MB, at most 450: {verdicts[0]}. "
        f"After 50 SIPs {busy:.0f} MB, and once it has rested {after:.0f} MB: {verdicts[1]}"
    )
