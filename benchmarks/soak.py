"""A part of `make soak`: kills real workers, audits, edits and deletions, flips stored bits, and looks for harm."""

import argparse
import multiprocessing
import os
import random
import re
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from operator import methodcaller

from benchmarks.rig import rig
from gumleaf.base import progress
from gumleaf.model import ids
from gumleaf.storage import attempts, ocfl
from gumleaf.storage.backend import get, put
from tests.support import prefect_api, servers
from tests.support.packages import native, update

KILLS_PER_ARCHIVE = 100
# Victims are forked with their imports done. Starting each afresh would take most of the time.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "gumleaf.service.inbox_worker",
        "gumleaf.flows.audit",
        "gumleaf.flows.deletion",
        "gumleaf.flows.edit",
        "gumleaf.api",
        "gumleaf.storage.s3",
        "fastapi",
        "graphviz",
        "psycopg",
    ]
)


def without_prefect():
    """Prefect must not be imported before the rig has set its variables."""
    from gumleaf.flows.runtime.engine import replaced_by
    from tests.support.plain_engine import PlainEngine

    return replaced_by(PlainEngine())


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


class Archivist:
    """Edits and deletes in assets of their own, and repeats each operation that was killed until it is done."""

    def __init__(self, site, name, seed):
        self.site, self.name, self.chance = site, name, random.Random(seed)
        self.assets, self.erased, self.counts = {}, [], Counter()  # id: the files of each version; none once deleted
        self.id = self.operation = self.kind = self._outcomes = None

    def _new_bytes(self):
        return self.chance.randbytes(self.chance.choice([64, 5000, 300_000]))

    def begin(self):
        """Chooses the next operation, and notes what must come of it."""
        site, chance = self.site, self.chance
        if not self.assets.get(self.id):
            self.id = f"{self.name}-{len(self.assets)}"
            self.assets[self.id] = [{f"{n}.bin": self._new_bytes() for n in range(3)}]
            site.store(native(self.assets[self.id][0], self.id), "sip.tar")
        versions = self.assets[self.id]
        if len(versions) < 5 and (len(versions[-1]) < 3 or chance.random() < 0.5):
            path, data = f"{chance.randrange(1, 6)}.bin", self._new_bytes()
            versions.append(versions[-1] | {path: data})
            self.operation = methodcaller("edit", self.id, add={path: site.package({path: data}, "added") / path})
            self.kind, self._outcomes = "an edit", ("migrated", "duplicate")
            return
        path = chance.choice(sorted(versions[-1].keys() - {"0.bin"})) if len(versions) < 5 else None
        self.erased += [data for files in versions for name, data in files.items() if path in (None, name)]
        self.assets[self.id] = [
            {name: data for name, data in files.items() if name != path} for files in versions if path
        ]
        request = site.request_deletion(self.id, "The soak", file=path).request_id
        self.operation, self.kind, self._outcomes = (
            methodcaller("approve_deletion", request),
            "a deletion",
            ("deleted",),
        )

    def finish(self):
        if self.operation:
            result = self.operation(self.site)
            assert result.outcome in self._outcomes, result
            self.counts["edits" if self.kind == "an edit" else "deletions"] += 1
            self.operation = None

    def check(self):
        for id, versions in self.assets.items():
            if not versions:
                assert self.site.retrieve(id).outcome == "deleted", id
                continue
            assert [one.version for one in self.site.show(id).versions] == list(range(1, len(versions) + 1)), id
            assert [self.site.content(id, "tar", version=n + 1) for n in range(len(versions))] == versions, id
        for backend in self.site.repository.backends:
            for root in (ocfl.object_root(ids.asset_id(id)) for id in self.assets):
                stored = b"".join(get(backend, f"{root}/{path}") for path in backend.walk(root))
                assert not any(data[:64] in stored for data in self.erased), f"Deleted bytes are left in {root}"


class Rot:
    """Flips bits in what is committed: one for each commit and copy, and one among an object's inventories."""

    def __init__(self, site, chance):
        self.backends, self.chance, self.struck = site.repository.backends, chance, set()

    def sow(self, id):
        asset_id, backend = ids.asset_id(id), self.chance.choice(self.backends)
        paths = sorted(backend.walk(root := ocfl.object_root(asset_id)))
        if attempts.unfinished(self.backends[0], asset_id):
            return False
        places = {
            path: (backend.name, id, path.partition("/")[0] if "/content/" in path else "inventories")
            for path in paths
            if f"{path.partition('/')[0]}/{ocfl.SIDECAR}" in paths or re.match("inventory|0=", path)
        }
        if not (untouched := [path for path, place in places.items() if place not in self.struck]):
            return False
        path = self.chance.choice(untouched)
        if not (data := bytearray(get(backend, f"{root}/{path}") or b"")):
            return False
        data[self.chance.randrange(len(data))] ^= 1 << self.chance.randrange(8)
        put(backend, f"{root}/{path}", bytes(data))
        self.struck.add(places[path])
        return True


def live(home, log, parent, operation, cue, skipped):
    """In the victim. It tells its parent when it starts the step `cue`, and goes on."""
    from gumleaf import Archive
    from gumleaf.base.home import Home
    from gumleaf.service import inbox_worker

    def tell(label, done, _total):
        nonlocal skipped
        if label == cue and not done and (skipped := skipped - 1) == -1:
            parent.send(label)

    os.setsid()
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    os.dup2(parent.fileno(), 0)
    with progress.listen(tell):
        if operation:
            operation(Archive(home))
        else:
            inbox_worker.main(Home.at(home), until_idle=False, announces=False)


class Victim:
    def __init__(self, site, operation=None, cue=None, skipped=0):
        self.pipe, theirs = FORKS.Pipe()
        log = site.folder.parent / "workers.log"
        self.process = FORKS.Process(target=live, args=(site.home, log, theirs, operation, cue, skipped))
        self.process.start()
        theirs.close()

    def kill(self):
        """Whether it was still running."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.join()
        self.pipe.close()
        return self.process.exitcode == -signal.SIGKILL


class Soak:
    def __init__(self, site, chance, commit_seconds):
        self.site, self.chance, self.commit_seconds = site, chance, commit_seconds
        self.producer, self.rot = Producer(site, chance), Rot(site, chance)
        self.turn, self.struck = threading.Lock(), Counter()
        self.archivists = [Archivist(site, name, chance.random()) for name in ("curated", "appraised")]

    def waiting(self):
        return [*self.site.home.glob("inbox/*"), *self.site.home.glob("claimed/[!.]*")]

    def feed(self):
        with self.turn:
            while len(self.waiting()) < 6:
                self.producer.send()

    def kill_an_archivist(self, archivist):
        """Whether it was still at work. Half of the time, the next victim takes over what this one has left."""
        if not archivist.operation:
            with self.turn:
                if archivist.id:
                    self.rot.sow(archivist.id)
            archivist.begin()
        victim = Victim(self.site, archivist.operation, "Storing", archivist.chance.randrange(8))
        victim.pipe.poll(120)  # It also returns when a victim that had nothing left to store has ended.
        time.sleep(archivist.chance.uniform(0, self.commit_seconds * (1 if archivist.kind == "an edit" else 2)))
        if was_alive := victim.kill():
            self.struck[archivist.kind] += 1
        if not was_alive or archivist.chance.random() < 0.5:
            archivist.finish()
        return was_alive

    def kill(self, times, archivist):
        while times:
            if archivist.chance.random() < 0.35:
                times -= self.kill_an_archivist(archivist)
                continue
            self.feed()
            with self.turn:
                id = self.chance.choice(list(self.producer.assets)[-12:])
                is_audit = self.rot.sow(id) and self.chance.random() < 0.4
                cue = "Auditing" if is_audit else self.chance.choice(["Unpacking", "Storing", "Storing", "Storing"])
                skipped, pause = (
                    self.chance.randrange(3 if cue == "Unpacking" else 8),
                    self.chance.uniform(0, self.commit_seconds),
                )
            victim = Victim(self.site, methodcaller("audit", id) if is_audit else None, cue, skipped)
            servers.wait_for(lambda v=victim: v.pipe.poll(1) or self.feed(), f"a victim to start {cue}", pause=0)
            time.sleep(pause)
            if victim.kill():
                self.struck["an audit of a damaged asset" if is_audit else self.what_is_open()] += 1
                times -= 1

    def what_is_open(self):
        names = self.rot.backends[0].names("", "gumleaf-attempt")
        is_decided = any(name.endswith(".verdict") for name in names)
        return "a commit decided" if is_decided else "content being written" if names else "no commit open"

    def run(self, kills):
        with without_prefect(), ThreadPoolExecutor(2) as pool:  # The victims have the real engine.
            list(pool.map(self.kill, (kills // 2, kills - kills // 2), self.archivists))
            for archivist in self.archivists:
                archivist.finish()
        last = Victim(self.site)
        servers.wait_for(lambda: not self.waiting(), "the inbox to drain", 600)
        last.pipe.send_bytes(b"stop")
        last.process.join()


def check(site, producer, archivists, server):
    from gumleaf.flows.runtime import history
    from gumleaf.service.connection import connected
    from tests.support.judges import assert_valid_ocfl

    assert not (bad := [one for one in site.audit(all=True) if one.outcome not in ("good", "repaired")]), bad
    with without_prefect():
        for id, versions in producer.assets.items():
            expected = [(n, revision + 1) for n, (_, last) in enumerate(versions, 1) for revision in range(last)]
            assert [(v.version, v.revision) for v in site.show(id).versions] == expected, id
            delivered = [site.content(id, "tar", version=n + 1) for n in range(len(versions))]
            assert delivered == [files for files, _ in versions], id
        for archivist in archivists:
            archivist.check()
    for backend in site.repository.backends:
        assert_valid_ocfl(backend.name, objects=sum(len(one.assets) for one in (producer, *archivists)))
        assert not backend.names("", "gumleaf-")
    leftovers = ("quarantine/*", "held/*", "claimed/*", "work/*", "storage/.gumleaf-*", "second/.gumleaf-*")
    assert not (left := [path for pattern in leftovers for path in site.home.glob(pattern)]), left
    with connected(site._home):  # What the workers do every 15 seconds, without the minute's patience.
        history.mark_crashed(site._home, history.dead_runs(site.repository, timedelta(0)))
    still = {"flow_runs": {"state": {"type": {"any_": ["RUNNING", "PENDING"]}}}}
    with prefect_api.client(server.api_url, server.endpoint.key) as client:
        assert client.post("/flow_runs/count", json=still).json() == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, totals, started = random.Random(arguments.seed), Counter(), time.monotonic()
    per_archive = min(KILLS_PER_ARCHIVE, arguments.kills // 2)
    with rig(1) as made, servers.postgres() as new_database, servers.moto() as endpoint:
        os.environ["AWS_ENDPOINT_URL"] = endpoint
        for number in range(arguments.kills // per_archive):
            if is_remote := number % 2:
                where = {
                    "storage__locations": [f"s3://{servers.new_bucket(endpoint)}/a"],
                    "catalogue__url": new_database(),
                }
            else:
                where = {"storage__locations": ["./storage", "./second"]}
            site = made.site(inbox__settle_seconds=0, inbox__retry_seconds=0, deletion__second_person=False, **where)
            soak = Soak(site, chance, commit_seconds=0.6 if is_remote else 0.15)
            try:
                soak.run(per_archive)
                check(site, soak.producer, soak.archivists, made.server)
            except BaseException:
                print("The archive is kept in", made.folder.rename(f"{made.folder}-failed"), flush=True)
                raise
            versions = [version for versions in soak.producer.assets.values() for version in versions]
            totals += soak.struck + Counter({"flipped bits": len(soak.rot.struck), "SIPs": soak.producer.sent})
            totals += Counter(
                assets=len(soak.producer.assets), versions=len(versions), commits=sum(r for _, r in versions)
            )
            totals += sum((archivist.counts for archivist in soak.archivists), Counter())
            minutes = (time.monotonic() - started) / 60
            print(f"{(number + 1) * per_archive} kills in {minutes:.1f} minutes: {dict(totals)}", flush=True)
            made.clear()
    print("Each commit is there once, in order and byte for byte. Every copy is valid OCFL, and nothing is left over.")


if __name__ == "__main__":
    main()
