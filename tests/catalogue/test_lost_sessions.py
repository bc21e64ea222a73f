"""PostgreSQL ends sessions: when it restarts, and when they have been idle."""

import itertools
import os
import signal
import socket
from contextlib import contextmanager
from contextvars import Context

import psutil
import psycopg
import pytest

from gumleaf.base import progress
from gumleaf.catalogue import index
from gumleaf.preservation import recovery
from gumleaf.storage import ocfl
from tests.preservation.test_interruptions import at_each_write
from tests.sequences.world import Place
from tests.support.effort import effort
from tests.support.inbox import sweep
from tests.support.packages import native
from tests.support.servers import wait_for

SECOND, THIRD = {"second.txt": b"2"}, {"third.txt": b"3"}
_END_SESSIONS_WITH_LOCKS = """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
WHERE datname = current_database() AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory')"""


@pytest.fixture
def url(site, new_database, receiver):
    site.configure(catalogue__url=(url := new_database()), callback_url=receiver.url)
    site.configure(inbox__settle_seconds=0, inbox__retry_seconds=0)
    return url


def answers(url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


def restart(url):
    """PostgreSQL restarts when one of its processes crashes. Returns once every session has ended."""
    with psycopg.connect(url, autocommit=True) as connection:
        sessions = [pid for (pid,) in connection.execute("SELECT pid FROM pg_stat_activity")]
        os.kill(connection.info.backend_pid, signal.SIGKILL)
        wait_for(lambda: not any(map(psutil.pid_exists, sessions)), "the sessions to end", pause=0.001)


@contextmanager
def once_at(step, action):
    waiting = [action]
    with progress.listen(lambda label, *_: label == step and waiting and waiting.pop()()):
        yield
    assert not waiting


@contextmanager
def on_another_machine():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "gethostname", lambda: "another")
        yield


def outcomes(receiver):
    return [call["outcome"] for call in receiver.calls]


@pytest.mark.parametrize("meanwhile", ["nothing", "another worker"])
def test_an_ingest_outlasts_a_restart(site, url, receiver, meanwhile):
    site.store(native())
    site.drop(native(SECOND), "second.zip")

    def restart_and_go_on():
        restart(url)
        if meanwhile == "another worker":
            wait_for(lambda: answers(url))
            assert recovery.recover(site.repository) == set()
            sweep(site)

    with once_at("Identifying formats", restart_and_go_on):
        sweep(site)
    assert outcomes(receiver) == ["stored", "migrated"]
    assert site.content() == SECOND


def test_a_run_that_was_taken_for_dead_does_not_call_back_after_its_retry(site, url, receiver, out_of_reach):
    site.store(native())
    site.drop(native(SECOND), "second.zip")

    def restart_and_take_over():
        restart(url)
        wait_for(lambda: answers(url))
        with on_another_machine():
            assert sweep(site) == 1

    with once_at("Identifying formats", restart_and_take_over):
        sweep(site)
    assert outcomes(receiver) == ["stored", "migrated"]


def test_locks_hold_where_idle_sessions_time_out(site, url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET idle_session_timeout = '500ms'")
    found_dead = []

    def idle_and_recover():
        with psycopg.connect(url, autocommit=True) as witness:
            pid = witness.info.backend_pid
            wait_for(lambda: not psutil.pid_exists(pid), "an idle session to be ended")
        with on_another_machine():
            found_dead.extend(recovery.recover(site.repository))

    with once_at("Identifying formats", idle_and_recover):
        result = site.send(native())
    assert (result.outcome, found_dead) == ("stored", [])


def test_a_restart_just_after_the_commit_does_not_make_a_stored_sip_an_error(site, url, receiver, monkeypatch):
    add, restarts = index.add, [restart]
    monkeypatch.setattr(index, "add", lambda *given: (restarts and restarts.pop()(url), add(*given)))
    assert (site.send(native()).outcome, outcomes(receiver), len(site.search("letters"))) == ("stored", ["stored"], 1)


@pytest.mark.parametrize(
    ("location", "write"),
    effort([("disk", 0), ("s3", 3), ("disk", 6), ("disk", 9)], [*itertools.product(("disk", "s3"), (0, 3, 6, 9))]),
    indirect=["location"],
)
def test_a_writer_that_has_lost_its_lock_changes_nothing_more(site, url, location, write, out_of_reach):
    """It is cut off at one of its writes, another machine stores a later version, and then it goes on unawares."""
    site.configure(catalogue__lock_timeout=5).store(native())
    writes, later = itertools.count(), {}

    def everything():
        return Place(site.repository.backends[0]).read(ocfl.object_root(site.show("asset-1").asset_id))

    def on_the_other_machine():
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(_END_SESSIONS_WITH_LOCKS)
        with on_another_machine():
            site.store(native(THIRD), replace=True)
        later.update(everything())

    def cut_off(name):
        if name != "catalogue" and next(writes) == write:
            Context().run(on_the_other_machine)

    with at_each_write(cut_off):
        result = site.send(native(SECOND), replace=True)
    assert everything() == later and site.content() == THIRD
    assert (result.outcome, len(site.show("asset-1").versions)) in (("error", 2), ("migrated", 3))
    assert [one.outcome for one in site.audit()] == ["good"]
