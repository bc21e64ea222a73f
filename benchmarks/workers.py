"""Four workers against one, where waiting for S3 is the limit. Each takes one item at a time. It runs once."""

import os
import sys
import time
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import psutil

from benchmarks.inbox import small_sip
from tests.support import packages, prefect_api, servers

ITEMS, ROUND_TRIP_MS = 72, 200


@contextmanager
def _far_bucket():
    with servers.moto() as near:
        port = servers.free_port()
        relay = [sys.executable, "-m", "benchmarks.latency", port, urlsplit(near).port, ROUND_TRIP_MS]
        with servers.running(relay, lambda: servers.answers(port)):
            os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{port}"
            yield f"s3://{servers.new_bucket(near)}/archive", near


def _cpu_seconds(process):
    return sum(sum(one.cpu_times()[:4]) for one in (process, *process.children()))


def workers(rig):
    from gumleaf.flows.runtime.history import tag_of
    from gumleaf.service import deployments

    with ExitStack() as stack:
        url = stack.enter_context(servers.postgres(durable=True))()
        [postgres] = (one for one in psutil.Process().children() if one.name() == "postgres")
        watched = {"Prefect's server": psutil.Process(rig.server.pid), "PostgreSQL": postgres}
        bucket, near = stack.enter_context(_far_bucket())
        site = rig.site(catalogue__url=url, storage__locations=[bucket], inbox__workers=1)
        api = prefect_api.Api(stack.enter_context(prefect_api.client(rig.server.api_url, rig.server.endpoint.key)))
        deployments.deploy()
        stack.callback(api.delete_deployments)
        api.delete_schedules()

        def add_worker(number):
            command = [servers.BIN / "gumleaf", "--home", site.home, "worker"]
            stack.enter_context(servers.running(command, lambda: len(api.workers(tag_of(site._home))) == 3 * number))

        def timed(name, items, outcome, **parameters):
            """From the press of the button until the run has ended."""
            time.sleep(10)
            before, started = {who: _cpu_seconds(one) for who, one in watched.items()}, time.perf_counter()
            run_id = api.start(name, **parameters)
            servers.wait_for(lambda: api.get(f"/flow_runs/{run_id}")["end_time"], name, 3600, pause=0.5)
            taken, job = time.perf_counter() - started, site.jobs()[0]
            assert job.summary == f"{items} {outcome}", job.summary
            used = (f"{who} {(_cpu_seconds(one) - before[who]) / items * 1000:.0f} ms" for who, one in watched.items())
            print(f"   {name} on {len(job.workers)}: {taken:.0f} s; CPU for an item: {', '.join(used)}", flush=True)
            return taken

        def delivery(first):
            for number in range(first, first + ITEMS):
                packages.write(site.folder / f"{first}/{number}.zip", small_sip(number))
            return str(site.folder / str(first))

        def batch(first):
            return timed("batch", ITEMS, "stored", folder=delivery(first))

        def audit(ids):
            return timed("audit", len(ids), "good", ids=ids)

        # An audit takes less for an item, and gets twice as many.
        site.cli("batch", delivery(0), environment=os.environ | {"AWS_ENDPOINT_URL": near}, check=True)
        add_worker(1)
        alone = batch(ITEMS), audit(ids := [f"sip-{number}" for number in range(2 * ITEMS)])
        for number in (2, 3, 4):
            add_worker(number)
        together = batch(2 * ITEMS), audit(ids)
    for work, one, four in zip(("A batch", "An audit"), alone, together, strict=True):
        verdict = "met" if one / four >= 3.3 else "MISSED"
        print(
            f"{work}: {one:.0f} s on one worker, {four:.0f} s on four; {one / four:.2f} times, at least 3.3: {verdict}"
        )
