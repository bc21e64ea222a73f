"""`make soak`: kills real inbox workers with SIGKILL at random while they work, then checks that nothing was harmed."""

import argparse
import os
import random
import time
from collections import Counter
from contextlib import suppress
from datetime import timedelta

from benchmarks.rig import rig
from gumleaf.base.children import Child
from tests.support import prefect_api, servers
from tests.support.packages import native, update


class Producer:
    """Sends new assets, migrations, metadata updates and resends, and remembers what must come of them."""

    def __init__(self, site, chance):
        self.site, self.chance, self.sent = site, chance, 0
        self.assets = {}  # id: a list of [files, revisions], one per version

    def send(self):
        self.sent += 1
        id = self.chance.choice([f"asset-{self.sent}", *list(self.assets)[-3:]])
        versions = self.assets.setdefault(id, [])
        action = self.chance.choice(["version", "version", "update", "resend"]) if versions else "version"
        if action == "version":
            files = {f"{n}.bin": self.chance.randbytes(self.chance.choice([10, 5000, 1_500_000])) for n in range(3)}
            versions.append([files, 1])
        elif action == "update":
            versions[-1][1] += 1
        files = versions[-1][0]
        self.site.drop(
            update(files, id, f"Title {self.sent}") if action == "update" else native(files, id), f"{self.sent}.tar"
        )
        time.sleep(0.012)


def kill_at_random(site, producer, kills, log):
    """Each kill waits for the victim to be inside an ingest. Returns where in its work each one struck."""
    command = ["gumleaf.service.inbox_worker", str(site.home)]
    workers, struck = [Child(command, log=log) for _ in range(2)], Counter()

    def is_loading(worker):
        with suppress(OSError), os.scandir(f"/proc/{worker.process.pid}/fd") as descriptors:
            links = [os.readlink(entry.path) for entry in descriptors]
            return sum("/locks/" in link for link in links) >= 4  # Its slot, the ticket, the run and the asset.

    for number in range(kills):
        chance = producer.chance
        time.sleep(chance.uniform(0, 2))
        while len(os.listdir(site.home / "inbox")) + len(os.listdir(site.home / "claimed")) < 6:
            producer.send()
        if marker := chance.choice([None, "open", "verdict"]):  # A commit is too short to be hit by chance alone.
            servers.wait_for(lambda m=marker: any((site.home / "storage").glob(f"*.{m}")), "a commit", pause=0.0005)
        victim = servers.wait_for(lambda: next(filter(is_loading, workers), None), "a worker to load", pause=0.001)
        time.sleep(chance.expovariate(1 / (0.002 if marker else 0.05)))
        victim.process.kill()
        victim.stop()
        markers = {path.suffix for path in (site.home / "storage").glob("gumleaf-attempt*")}
        struck[
            "a commit decided" if ".verdict" in markers else "content being written" if markers else "no commit open"
        ] += 1
        workers[workers.index(victim)] = Child(command, log=log)
        if number % 10 == 9:
            print(f"{number + 1} kills, {producer.sent} SIPs sent", flush=True)
    servers.wait_for(lambda: not [*site.home.glob("inbox/*"), *site.home.glob("claimed/*")], "the inbox to drain", 600)
    for worker in workers:
        worker.stop()
    return struck


def check(site, producer, server):
    from gumleaf.flows.runtime import history
    from gumleaf.service.connection import connected
    from tests.support.judges import assert_valid_ocfl

    assert {result.outcome for result in site.audit(all=True)} == {"good"}
    for id, versions in producer.assets.items():
        expected = [
            (number, revision + 1) for number, (_, revisions) in enumerate(versions, 1) for revision in range(revisions)
        ]
        assert [(v.version, v.revision) for v in site.show(id).versions] == expected, id
        assert [site.content(id, "tar", version=n + 1) for n in range(len(versions))] == [
            files for files, _ in versions
        ], id
    for location in ("storage", "second"):
        assert_valid_ocfl(site.home / location, objects=len(producer.assets))
    leftovers = ("quarantine/*", "held/*", "claimed/*", "work/*", "storage/*gumleaf-*", "second/*gumleaf-*")
    assert not [path for pattern in leftovers for path in site.home.glob(pattern)]
    with connected(site._home):  # What the workers do every 15 seconds, without the minute's patience.
        history.mark_crashed(site._home, history.dead_runs(site.repository, timedelta(0)))
    still = {"flow_runs": {"state": {"type": {"any_": ["RUNNING", "PENDING"]}}}}
    with prefect_api.client(server.api_url, server.endpoint.key) as client:
        assert client.post("/flow_runs/count", json=still).json() == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=120)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with rig(1) as made, (made.folder / "workers.log").open("wb") as log:
        site = made.site(storage__locations=["./storage", "./second"], inbox__settle_seconds=0, inbox__retry_seconds=0)
        producer, started = Producer(site, random.Random(arguments.seed)), time.monotonic()
        struck = kill_at_random(site, producer, arguments.kills, log)
        minutes = (time.monotonic() - started) / 60
        check(site, producer, made.server)
    versions = [version for versions in producer.assets.values() for version in versions]
    print(f"{arguments.kills} kills in {minutes:.1f} minutes, with {dict(struck)}")
    print(
        f"{producer.sent} SIPs made {len(producer.assets)} assets, {len(versions)} versions and {sum(r for _, r in versions)} commits."
    )
    print(
        "Each is there once, in order and byte for byte. Both copies are valid OCFL, and nothing is left over or Running."
    )


if __name__ == "__main__":
    main()
