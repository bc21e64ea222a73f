"""Many small SIPs through the inbox, against what Prefect itself can do."""

import statistics
import time
from contextlib import ExitStack
from functools import partial

from benchmarks.rig import row
from gumleaf.base.children import Child
from gumleaf.base.home import Home
from gumleaf.service.server import Server
from tests.support import packages, prefect_api, servers
from tests.support.packages import native

SIPS = 200


def _count(server, what, **query):
    with prefect_api.client(server.api_url, server.endpoint.key) as client:
        return client.post(f"/{what}/count", json=query).raise_for_status().json()


def _rate(server, command, tasks_each):
    """From the workers' start until Prefect has recorded their last task run."""
    done = {"task_runs": {"state": {"type": {"any_": ["COMPLETED"]}}}}
    expected = _count(server, "task_runs", **done) + SIPS * tasks_each
    started = time.perf_counter()
    environment = server.endpoint.variables | {"PYTHONPATH": str(servers.ROOT)}
    with ExitStack() as stack, open("/dev/null", "wb") as log:
        workers = [stack.enter_context(Child(command, environment, log, capture=True)) for _ in range(2)]
        assert sum(int(worker.output()) for worker in workers) == SIPS
    servers.wait_for(
        lambda: _count(server, "task_runs", **done) >= expected, "Prefect to record the task runs", pause=0.5
    )
    return SIPS / (time.perf_counter() - started)


def _compare(rig, name, prefect_database, new_catalogue):
    server = Server(Home.at(rig.scratch()), environment=prefect_database)
    try:
        server.wait_until_ready()
        ours, theirs = [], []
        for _ in range(rig.runs):
            site = rig.site(inbox__settle_seconds=0, **new_catalogue())
            for number in range(SIPS):
                site.drop(small_sip(number), f"{number}.zip")
            ours.append(_rate(server, ["gumleaf.service.inbox_worker", str(site.home), "--until-idle"], 11))
            assert site.list().total == SIPS
            theirs.append(_rate(server, ["benchmarks.empty_flows", str(site.home), str(SIPS // 2)], 12))
        failed = _count(server, "flow_runs") - _count(
            server, "flow_runs", flow_runs={"state": {"type": {"any_": ["COMPLETED"]}}}
        )
    finally:
        server.stop()
    mine, ceiling = statistics.median(ours), statistics.median(theirs)
    verdict = "met" if mine / ceiling >= 0.8 and not failed else "MISSED"
    print(
        f"{SIPS} SIPs on {name}: {mine:.2f}/s; empty flows: {ceiling:.2f}/s; {mine / ceiling:.0%}, at least 80%; {failed} failed: {verdict}"
    )


def batch(rig):
    """The same packages both ways, each as a whole command, until Prefect has recorded the last task run."""

    def prepared(is_batch):
        site = rig.site(inbox__settle_seconds=0)
        folder = site.folder / "delivery" if is_batch else site.home / "inbox"
        for number in range(SIPS):
            packages.write(folder / f"{number}.zip", small_sip(number))
        command = ["gumleaf.service.inbox_worker", str(site.home), "--until-idle"]
        done = {"task_runs": {"state": {"type": {"any_": ["COMPLETED"]}}}}
        expected = _count(rig.server, "task_runs", **done) + SIPS * 11

        def work():
            if is_batch:
                site.cli("batch", folder, check=True)
                servers.wait_for(lambda: _count(rig.server, "task_runs", **done) >= expected, pause=0.5)
            else:
                _rate(rig.server, command, 11)
            assert site.list().total == SIPS

        return work

    ours, theirs = rig.medians(partial(prepared, True), partial(prepared, False))
    row(f"A batch of {SIPS} small items", ours, theirs, "the inbox", 1)


def small_sip(number):
    return native({f"{n}.txt": b"file %d of %d\n" % (n, number) * 50 for n in range(5)}, f"sip-{number}")


def inbox_sqlite(rig):
    _compare(rig, "SQLite", {}, dict)


def inbox_postgresql(rig):
    with servers.postgres(durable=True) as new_database:
        url = new_database().replace("postgresql:", "postgresql+asyncpg:")
        _compare(
            rig,
            "PostgreSQL",
            {"PREFECT_SERVER_DATABASE_CONNECTION_URL": url},
            lambda: {"catalogue__url": new_database()},
        )
