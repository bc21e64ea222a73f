"""Commands leave a warm process for the next, and do just what they would do without it."""

import os
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import Connection

import psutil
import pytest

from gumleaf.cli import standby
from gumleaf.operations import Audit
from gumleaf.repository import asset_lock
from tests.service.test_serve import all_gone
from tests.support import packages, web
from tests.support.head_starts import give_prefect_its_database
from tests.support.packages import native
from tests.support.servers import BIN, wait_for
from tests.support.site import flip, without_a_server


def standbys(site):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] if {"gumleaf.cli.standby_process", str(site.home)} <= set(process.cmdline()) else []
    return found


@pytest.fixture
def as_a_command(monkeypatch):
    """The standby that a command would get. This process has imported Prefect, and so would look for none."""
    monkeypatch.setattr(standby, "_may_be_of_use", lambda: True)

    def reached(site):
        with standby.reached(site._home, Audit()) as found:
            return found

    return reached


def test_the_next_command_imports_no_prefect_and_works_in_its_own_folder_until_a_restore(live):
    cli = partial(live.cli, cwd=live.folder)  # The checkout has a file in which Prefect looks for settings.
    assert cli("ingest", live.package(native())).returncode == 0
    [first], elsewhere = standbys(live), packages.write(live.folder / "elsewhere", {"a.txt": b"tide"})
    command = [sys.executable, "-X", "importtime", "-m", "gumleaf", "--home", live.home, "ingest", "a.txt", "--id", "a"]
    ran = subprocess.run(command, cwd=elsewhere, env=os.environ, capture_output=True, text=True)
    assert ran.stdout.startswith("stored") and "sqlalchemy" in ran.stderr and "| prefect" not in ran.stderr
    assert live.cli("retrieve", "a", "--to", "out", cwd=elsewhere).returncode == 0
    assert packages.content(next(elsewhere.glob("out/*"))) == {"a.txt": b"tide"}
    refused, wrong = cli("audience", "nothing", "public"), cli("convert", "--format", "?", "--to", "tiff")
    assert (refused.returncode, wrong.returncode) == (3, 2) and "matches no format" in wrong.stderr
    assert standbys(live) == [first] and {one.cwd() for one in (first, *first.children())} == {"/"}
    live._home.restore_witness.unlink()
    wait_for(lambda: not standbys(live), "it to notice")


def test_commands_are_alike_only_with_the_same_variables_but_for_the_shells_own(site, monkeypatch):
    first = standby._fingerprint(site._home)
    monkeypatch.setenv("OLDPWD", "/elsewhere")
    assert standby._fingerprint(site._home) == first
    monkeypatch.setenv("GUMLEAF_LIMITS__MAX_FILES", "1")
    assert standby._fingerprint(site._home) != first


def test_a_command_with_other_rights_gets_its_own(live):
    live.store(native())
    for mask, mode in ((0o022, 0o644), (0o077, 0o600)):
        live.cli("retrieve", "asset-1", "--to", (out := live.folder / str(mask)), umask=mask, check=True)
        assert stat.S_IMODE(next(out.iterdir()).stat().st_mode) == mode
    [last] = wait_for(lambda: len(found := standbys(live)) == 1 and found)
    with socket.socket(socket.AF_UNIX) as link:  # As a parser might, which cannot read the home.
        link.connect(standby._address(live._home))
        with Connection(os.dup(link.fileno())) as pipe:
            pipe.send_bytes(bytes(32))
            with pytest.raises(EOFError):
                pipe.recv_bytes()
    wait_for(lambda: all_gone([last]))


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_the_work_ends_with_its_command(live, number, status):
    asset_id = live.store(native()).asset_id
    command = [BIN / "gumleaf", "--home", live.home, "edit", "asset-1", "--set", "title=Never"]
    hearing = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs ignore it.
    with live.repository.catalogue.lock(asset_lock(asset_id)):
        waiting = subprocess.Popen(command, preexec_fn=hearing)
        wait_for(lambda: live.jobs()[0].outcome == "running", "the edit")
        [busy] = standbys(live)
        if number == signal.SIGINT:  # Meanwhile another command does its own work.
            assert live.cli("retrieve", "asset-1").returncode == 0 and standbys(live) == [busy]
        waiting.send_signal(number)
        assert waiting.wait(60) == status
        wait_for(lambda: all_gone([busy]), "the standby")
    assert live.show("asset-1").title == "Letters"


def test_it_ends_when_idle(live):
    live.configure(keep_warm_seconds=1).cli("ingest", live.package(native()), check=True)
    assert (live._home.prefect / "standby.log").exists()
    wait_for(lambda: not standbys(live), "its time")


def test_its_server_serves_the_next_command_and_has_all_history_once_it_is_cooled_down(site):
    give_prefect_its_database(site.home)
    alone = {"environment": without_a_server(), "cwd": site.folder, "check": True}
    site.cli("ingest", site.package(native()), **alone)
    [warm] = standbys(site)
    family = {warm, *warm.children()}
    [server] = (one for one in family if "gumleaf.service.server_process" in one.cmdline())
    site.cli("ingest", site.package(native(id="second")), **alone)
    assert {warm, *warm.children()} == family
    assert site.cli("cool-down").stdout == "It has ended.\n"
    assert all_gone([server]) and not standbys(site)
    with closing(sqlite3.connect(site.home / "prefect/prefect.db")) as history:
        assert history.execute("SELECT state_type, count(*) FROM task_run GROUP BY 1").fetchall() == [("COMPLETED", 22)]
    assert site.cli("cool-down").stdout == "Nothing was kept warm.\n"


def test_each_command_gets_its_own_warnings_and_todays_credentials_until_it_is_turned_off(live, as_a_command):
    keys = live.folder / "credentials"
    environment = {name: value for name, value in os.environ.items() if "ACCESS_KEY" not in name}
    live.store(native())
    flip(live.stored_files("aip.tar")[0])
    with web.recorder() as refusing:
        environment |= {"AWS_SHARED_CREDENTIALS_FILE": str(keys), "AWS_ENDPOINT_URL": refusing.url}
        live.configure(notify__urls=[refusing.url.replace("http", "json")], audit__repair=False)
        for key in ("OLDKEY", "NEWKEY"):
            keys.write_text(f"[default]\naws_access_key_id = {key}\naws_secret_access_key = secret\n")
            live.cli("ingest", "s3://bucket/sip.zip", environment=environment)
            assert f"Credential={key}/" in refusing.requests[-1][2]
        warned = live.cli("audit", environment=environment).stderr
    assert "403" in warned and "Traceback" not in warned and len(standbys(live)) == 1
    assert as_a_command(live.configure(keep_warm_seconds=0)) is None
    wait_for(lambda: not standbys(live), "it to make way")


def test_a_command_does_the_work_itself_if_the_standby_does_not_answer(site, as_a_command, monkeypatch):
    monkeypatch.setattr(standby, "_SECONDS_TO_ANSWER", 0.1)
    with socket.socket(socket.AF_UNIX) as stuck:
        stuck.bind(standby._address(site._home))
        stuck.listen()
        stuck.settimeout(5)
        assert as_a_command(site) is None
        with stuck.accept()[0] as link:
            assert link.recv(100), "It was greeted"
