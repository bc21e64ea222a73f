"""The long run of the model test, a part of `make soak`."""

import argparse
import multiprocessing
import os
import signal
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tests.support import ceph, servers

_SECONDS_A_STEP = 15


def _one(steps, postgres, endpoint, tape, seed):
    """Returns what it has found. Of eight seeds, two run on PostgreSQL and Ceph, two with a late location, and one
    with a cold one."""
    from gumleaf.flows.runtime.engine import replaced_by
    from tests.sequences.walk import walk, with_a_late_one
    from tests.support.plain_engine import PlainEngine
    from tests.support.site import Site

    locations, new_database = ["./storage", "./second"][: 1 + bool(seed % 3)], None
    with tempfile.TemporaryDirectory() as folder, replaced_by(PlainEngine()):
        site = Site(Path(folder))
        if postgres and seed % 4 == 3:
            os.environ["AWS_ENDPOINT_URL"] = endpoint
            steps //= 2  # Each costs several times as much there.
            new_database, locations[0] = partial(_new_database, postgres), f"s3://{servers.new_bucket(endpoint)}/a"
            site.configure(catalogue__url=new_database())
        site.configure(storage__locations=locations)
        if seed % 4 == 1:
            with_a_late_one(site)
        elif seed % 8 == 2:
            os.environ["AWS_ENDPOINT_URL"] = tape
            with_a_late_one(site, f"s3://{servers.new_bucket(tape)}/a")
        signal.signal(signal.SIGALRM, _give_up)
        signal.alarm(_SECONDS_A_STEP * steps)
        try:
            walk(site, seed, steps, new_database)
        except Exception:
            return traceback.format_exc(limit=-3)
        finally:
            signal.alarm(0)
    return None


def _give_up(*_):
    raise TimeoutError("The sequence does not end.")


def _new_database(url):
    import uuid

    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {(name := 'a' + uuid.uuid4().hex)}")
    return f"{url.rpartition('/')[0]}/{name}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--steps", type=int, default=24)
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    parser.add_argument("--every", type=int, default=1, help="With --first 1 --every 4, only late locations")
    parser.add_argument("--only-disks", action="store_true", help="Without PostgreSQL and Ceph")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.seeds * arguments.every, arguments.every)
    started, failures = time.monotonic(), 0
    os.environ["PREFECT_API_URL"] = "http://127.0.0.1:9/api"  # The plain engine asks no server, so none need start.
    with ExitStack() as stack:
        postgres = endpoint = None
        if not arguments.only_disks:
            postgres, endpoint = stack.enter_context(servers.postgres())(), stack.enter_context(ceph.gateway())
        os.environ |= servers.AWS
        one = partial(_one, arguments.steps, postgres, endpoint, stack.enter_context(servers.moto()))
        pool = stack.enter_context(multiprocessing.get_context("spawn").Pool(arguments.processes, maxtasksperchild=20))
        for done, found in enumerate(pool.imap_unordered(one, seeds), 1):
            failures += bool(found)
            if found or not done % 20:
                print(found or f"{done} seeds in {(time.monotonic() - started) / 60:.1f} minutes", flush=True)
    minutes = (time.monotonic() - started) / 60
    print(f"{len(seeds)} seeds of {arguments.steps} steps in {minutes:.1f} minutes: {failures} failed.")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
