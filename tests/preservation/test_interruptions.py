"""Interrupts each ingest path at every write, and stalls writers while others carry on."""

import itertools
import threading
from contextlib import contextmanager, suppress

import psycopg
import pytest

from gumleaf.base.problems import Code, fault
from gumleaf.catalogue.database import Catalogue
from gumleaf.flows.runtime.run import Run
from gumleaf.model import ids
from gumleaf.preservation import recovery
from gumleaf.service.inbox_worker import drain
from gumleaf.storage import attempts, ocfl
from gumleaf.storage.disk import Disk
from gumleaf.storage.s3 import S3
from tests.support.effort import effort
from tests.support.inbox import Killed
from tests.support.judges import assert_valid_ocfl
from tests.support.packages import FILES, native, update
from tests.support.site import codes, flip

SECOND = {"second.txt": b"version 2\n"}
PATHS = {
    "ingest": (lambda id: native(id=id), [(1, 1)], FILES),
    "migration": (lambda id: native(SECOND, id=id), [(1, 1), (2, 1)], SECOND),
    "update": (lambda id: update(id=id), [(1, 1), (1, 2)], FILES),
}
# Which share of the writes `make test` interrupts. The three paths have most of them in common, and take turns.
STEPS = {("disk", "killed"): 1, ("s3", "killed"): 7, ("two", "killed"): 3, ("two", "once"): 3, ("disk", "outage"): 3}


@contextmanager
def at_each_write(hook):
    """Calls `hook(name)` before each storage write and each catalogue commit."""

    def before(method):
        return lambda self, key, *rest: (hook(key), method(self, key, *rest))[1]

    @contextmanager
    def writing(self):
        with original(self) as connection:
            yield connection
            hook("catalogue")

    original = Catalogue.writing
    with pytest.MonkeyPatch.context() as patch:
        for backend, name in itertools.product((Disk, S3), ("create", "replace", "duplicate", "delete")):
            patch.setattr(backend, name, before(getattr(backend, name)))
        patch.setattr(Catalogue, "writing", writing)
        yield patch


def interrupted(site, point, how):
    """Drains the inbox with a fault at the given write. False once the ingest has fewer writes than that."""
    writes = itertools.count()
    struck = []

    def hook(name):
        if next(writes) == point or (struck and how != "once"):
            struck.append(name)
            raise (
                Killed
                if how == "killed"
                else fault(Code.DISK_FULL if how == "once" else Code.STORAGE_UNAVAILABLE, "Test")
            )

    class StopAfterOne(threading.Event):
        def is_set(self):
            return bool(struck)

    with at_each_write(hook) as patch:
        if how == "killed":  # A killed process clears nothing away.
            patch.setattr(Run, "clear", lambda run, clear=Run.clear: None if struck else clear(run))
        try:
            drain(site._home, StopAfterOne())
        except Killed:
            assert struck
    return bool(struck)


def assert_settled(site, id, history, files):
    assert [(v.version, v.revision) for v in site.show(id).versions] == history
    assert site.content(id, "unpacked") == files
    assert not attempts.unfinished(site.repository.locations().primary)
    assert not [*(site.home / "claimed").iterdir(), *(site.home / "work").iterdir(), *site.home.glob("locks/*")]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(("places", "how"), STEPS)
def test_after_a_fault_at_any_write_the_next_run_stores_the_sip_exactly_once(site, request, path, places, how):
    locations = {"disk": [site.home / "a"], "two": [site.home / "a", site.home / "b"]}.get(places) or [
        request.getfixturevalue("bucket")
    ]
    site.configure(storage__locations=locations, inbox__settle_seconds=0, inbox__retry_seconds=0)
    site.store(native(id="first"))
    make, history, files = PATHS[path]
    step, turn = effort(STEPS[places, how], 1), list(PATHS).index(path) * 2 + list(STEPS).index((places, how))
    for tried, point in enumerate(itertools.count(turn % step, step)):  # noqa: B007
        id = f"asset-{point}"
        if path != "ingest":
            site.store(native(id=id))
        site.drop(make(id), "sip.zip")
        if not interrupted(site, point, how):
            break
        if point % 2:  # Readers see the old state or the new, whole.
            seen = site.retrieve(id, "checkconsistency")
            assert seen.outcome in ("consistent", "not_found" if path == "ingest" else ""), (point, seen.problems)
        drain(site._home, threading.Event())
        assert_settled(site, id, history, files)
    assert point >= 13
    assert "duplicate" not in {ingest.outcome for ingest in site.status().recent}
    assert site.status().running == 0
    for location in locations:
        assert_valid_ocfl(location, objects=tried + 2)


def test_a_first_use_that_is_killed_at_any_write_can_be_repeated(site, tmp_path):
    from tests.support.site import Site

    for point in range(0, 22, effort(3, 1)):
        fresh = Site(tmp_path / str(point)).configure(storage__locations=["./a", "./b"], inbox__settle_seconds=0)
        fresh.drop(native(), "sip.zip")
        assert interrupted(fresh, point, "killed")
        drain(fresh._home, threading.Event())
        assert_settled(fresh, "asset-1", [(1, 1)], FILES)
        assert_valid_ocfl(fresh.home / "b", objects=1)


def end_sessions(url):
    """What a lost connection does to a worker's locks."""
    with psycopg.connect(url, autocommit=True) as connection:
        others = "datname = current_database() AND pid <> pg_backend_pid() AND state = 'idle'"
        connection.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")


@pytest.mark.parametrize("meanwhile", ["recovery", "another writer"])
@pytest.mark.usefixtures("out_of_reach")
def test_a_writer_that_stalls_anywhere_and_loses_its_lock_does_no_harm(site, new_database, meanwhile):
    site.configure(catalogue__url=(url := new_database()), storage__locations=["./storage", "./second"])
    third = {"third.txt": b"3"}
    step = effort(5, 1)
    for tried, point in enumerate(itertools.count(2 * (meanwhile == "recovery") % step, step)):  # noqa: B007
        id, writes, stalled = f"asset-{point}", itertools.count(), []
        site.store(native(id=id))

        def stall(name, id=id, point=point, writes=writes, stalled=stalled):
            if name != "catalogue" and next(writes) == point:
                stalled.append(name)
                end_sessions(url)
                with (
                    pytest.MonkeyPatch.context() as patch
                ):  # The sleeper is on another machine, with its own work folder.
                    patch.setattr("socket.gethostname", lambda: "another")
                    patch.setattr(recovery, "_scratch_folders", lambda _: ())
                    recovery.recover(site.repository) if meanwhile == "recovery" else site.store(native(third, id=id))

        with at_each_write(stall):
            late = site.send(native(SECOND, id=id))
        if not stalled:
            break
        recovery.recover(site.repository)
        stored = [site.content(id, version=version.version) for version in site.show(id).versions]
        expected = [
            FILES,
            *([SECOND] if late.outcome == "migrated" else []),
            *([third] if meanwhile != "recovery" else []),
        ]
        assert stored == expected, (stalled, late.problems)
        assert late.outcome in ("migrated", "error")
        assert [result.outcome for result in site.audit(id)] == ["good"], stalled
    assert point >= 20
    for name in ("storage", "second"):
        assert_valid_ocfl(site.home / name, objects=tried + 1)


def test_damage_in_the_work_folder_is_caught_by_the_read_back(site):
    from gumleaf.base import progress

    def rot(label, done, total):
        if label == "Identifying formats" and done:
            blob = next(site.home.glob("work/*/files/small"))
            blob.write_bytes(blob.read_bytes().swapcase())

    with progress.listen(rot):
        result = site.send(native())
    assert (result.outcome, codes(result.problems), site.stored_files()) == ("error", ["work-damaged"], [])


def test_writers_of_one_asset_take_turns(site, database):
    sips = [site.package(native({"n": b"%d" % number})) for number in range(6)]
    threads = [threading.Thread(target=site.ingest, args=(sip,)) for sip in sips]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(site.content(version=number)["n"] for number in range(1, 7)) == [
        b"%d" % number for number in range(6)
    ]


@pytest.mark.parametrize("work", ["mending", "adding parity"])
def test_an_audit_that_is_killed_at_any_write_is_finished_by_the_next(site, work):
    site.configure(storage__locations=["./storage", "./second"])
    for tried, point in enumerate(itertools.count(0, effort(3, 1))):  # noqa: B007
        site.configure(storage__parity=work == "mending").store(native(id=f"asset-{point}"))
        site.configure(storage__parity=True)
        root = ocfl.object_root(ids.asset_id(f"asset-{point}"))
        for tar in site.home.glob(f"*/{root}/v1/content/*/aip.tar") if work == "mending" else ():
            flip(tar)
        writes = itertools.count()

        def hook(_, writes=writes, point=point):
            if next(writes) >= point:
                raise Killed

        with at_each_write(hook), suppress(Killed):
            site.audit(f"asset-{point}")
        assert site.content(f"asset-{point}") == FILES
        assert site.audit(f"asset-{point}")[0].outcome in ("good", "repaired")
        assert site.audit(f"asset-{point}")[0].outcome == "good"
        if next(writes) <= point:
            break
    assert point > 5 and site.status().safety.without_parity == 0
    assert not attempts.unfinished(site.repository.backends[0])
    for location in ("storage", "second"):
        assert_valid_ocfl(site.home / location, objects=tried + 1)
